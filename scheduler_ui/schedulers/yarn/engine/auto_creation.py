"""Auto-created queues, of both kinds, and the templates that shape them."""

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES, TemplateKind
from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_maximum_vector, kinds_used
from scheduler_ui.schedulers.yarn.config.java import f32, parse_int
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, labelled
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import read_capacity
from scheduler_ui.schedulers.yarn.engine.loading import ONLY_DEFAULT, make_node
from scheduler_ui.schedulers.yarn.engine.sizing import size_lineage
from scheduler_ui.schedulers.yarn.engine.tree import Kind, Node, Part, Tree

LEAF_DEFAULTS = {"user-limit-factor": "-1", AM_SHARE: "1"}
DEPTH = FLEXIBLE + "maximum-queue-depth"
Sourced = dict[str, tuple[str, str]]  # For each setting, its value and the path that the template is written under.


class Rejected(Exception):
    """Why an application, or the queue that it needs, is turned away."""


def templates_of(tree: Tree, parent: Node) -> dict[TemplateKind, Sourced]:
    """What applies to new children of `parent`. The most specific path wins."""
    names, paths = parent.path.split("."), [parent.path]
    if parent.kind != "managed":
        depth = tree.config.globals[DEPTH] if DEPTH in (parent.sources or ()) else tree.setting(parent, DEPTH)
        paths += [".".join(names[:-stars] + ["*"] * stars) for stars in range(1, min(len(names) - 1, depth) + 1)]
    resolved: dict[TemplateKind, Sourced] = {}
    for path in reversed(paths):
        for kind, template in tree.config.templates.get(path, {}).items():
            if (kind == "legacy") == (parent.kind == "managed"):
                resolved.setdefault(kind, {}).update({name: (value, path) for name, value in template.items()})
    return resolved


def draft_child(tree: Tree, parent: Node, name: str, kind: Kind) -> Node:
    """A queue as `parent` would create it, not yet in the tree. Raises Rejected where its settings are refused."""
    config, path, managed = tree.config, f"{parent.path}.{name}", parent.kind == "managed"
    own, templates = config.sections.get(path, {}), templates_of(tree, parent)
    if managed:
        applied = templates.get("legacy", {})
        own = {setting: text for setting, text in own.items() if not setting.endswith("capacity")}
    else:
        offered = templates.get("common", {}) | templates.get("leaf" if kind == "leaf" else "parent", {})
        applied = {setting: sourced for setting, sourced in offered.items() if setting not in own}
        if kind == "leaf":
            applied = {setting: (value, "") for setting, value in LEAF_DEFAULTS.items()} | applied
    texts = own | {setting: value for setting, (value, _) in applied.items()}
    labels = config.labels.get((parent.path, "legacy" if managed else "common")) or config.labels.get((path, None))
    known = len(config.errors)
    node = make_node(tree, parent, name, kind, texts, labels or ONLY_DEFAULT)
    node.creation = "dynamicLegacy" if managed else "dynamicFlexible"
    node.sources = {setting: source for setting, (_, source) in applied.items()}
    (adopt_template_vectors if managed else give_default_weights)(tree, parent, node)
    for label in () if config.legacy else parent.parts:
        check_maximum_vector(tree, node, label)
    if refusals := config.errors[known:]:
        del config.errors[known:]
        raise Rejected(refusals[0].message)
    return node


def give_default_weights(tree: Tree, parent: Node, node: Node) -> None:
    for part in node.parts.values():
        if not part.capacity.vector:
            weight, whole = (read_capacity(text, tree.cluster.names, False, False, False) for text in ("1w", "100"))
            part.capacity, part.weight = weight, 1.0
            part.limit = part.limit if tree.config.legacy else whole
    for label in parent.parts if tree.config.legacy else ():
        part = node.parts.setdefault(label, tree.blank_part())
        if part.fraction > 0 or part.capacity.is_absolute:
            tree.config.refuse(
                f"In legacy queue mode its template needs a weight, such as 1w, not {part.capacity.text}."
            )
        if part.weight == -1:
            part.weight = 1.0


def adopt_template_vectors(tree: Tree, parent: Node, node: Node) -> None:
    if tree.config.legacy and len(kinds_used([node], parent.parts)) > 1:
        tree.config.refuse("In legacy queue mode its template needs one kind of capacity on all labels.")
    for label in node.parts.keys() & parent.parts.keys():
        if labelled(label, "capacity") not in node.texts:
            node.parts[label].capacity = read_capacity("0", tree.cluster.names, False, False, False)


class Creator:
    """Adds queues to a tree as applications call for them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.entitled: dict[
            tuple[str, str], float
        ] = {}  # The absolute capacity given out, by managed parent and label.

    def nearest(self, path: str) -> tuple[Node, list[str]]:
        """The existing parent that may create `path`, and the names that are missing below it."""
        above = path.split(".")
        if len(above) > MAX_DEPTH or self.tree.count >= MAX_QUEUES:
            raise Rejected(f"The queue would be past the limit of {MAX_QUEUES:,} queues or {MAX_DEPTH} levels.")
        missing = [above.pop()]
        while above and not self.tree.find(".".join(above)):
            missing.insert(0, above.pop())
        parent = self.tree.find(".".join(above))
        if parent and all(missing) and (parent.kind == "flexible" or (parent.kind, len(missing)) == ("managed", 1)):
            return parent, missing
        raise Rejected(f"There is no queue {path}, and no parent that may create it.")

    def create(self, path: str, limited: bool = True) -> Node:
        """Without `limited`, counts and depths keep nothing out."""
        parent, missing = self.nearest(path)
        steps, static = next(pair for pair in enumerate(parent.lineage()) if pair[1].creation == "static")
        depth = self.tree.setting(static, DEPTH)
        if limited and parent.kind == "flexible" and steps + len(missing) > depth:
            raise Rejected(f"{path} is more than {depth} levels below {static.path} ({DEPTH}).")
        for name in missing[:-1]:
            parent = self.add(parent, name, "flexible", limited)
        return self.add(parent, missing[-1], "leaf", limited)

    def add(self, parent: Node, name: str, kind: Kind, limited: bool) -> Node:
        tree, managed = self.tree, parent.kind == "managed"
        setting = (MANAGED if managed else FLEXIBLE) + "max-queues"
        if limited and len(parent.children) >= (most := max_queues(parent, setting)):
            raise Rejected(f"{parent.path} already has its {most:,} children ({setting}).")
        check_can_create(tree, parent)
        size_lineage(tree, parent)
        node = draft_child(tree, parent, name, kind)
        if managed:
            self.entitle(parent, node, limited)
        parent.children.append(node)
        tree.register(node)
        (parent if tree.config.legacy else parent.parent or parent).resized_at = tree.count
        return node

    def entitle(self, parent: Node, leaf: Node, limited: bool) -> None:
        """A managed parent's leaf gets the template's whole capacity while that lasts, and then none."""
        tree = self.tree
        for label, part in leaf.parts.items():
            above = parent.parts.get(label, tree.absent)
            if parent.is_absolute:
                derive_fractions(tree, part, above)
            wanted, given = f32(part.fraction * above.absolute), self.entitled.get((parent.path, label), 0.0)
            if limited and not label and parent.values.get(MANAGED + "fail-on-exceeding-parent-capacity"):
                self.check_room(parent, wanted)
            if f32(f32(above.absolute - given) + f32(0.001)) >= wanted:
                self.entitled[parent.path, label] = f32(given + wanted)
            else:
                part.fraction, part.asked = 0.0, tree.cluster.nothing

    def check_room(self, parent: Node, wanted: float) -> None:
        taken = 0.0
        if parent.children:
            size_lineage(self.tree, parent.children[-1])
        for child in parent.children:
            taken = f32(taken + child.parts[""].absolute)
        if parent.children and f32(wanted + taken) > parent.parts[""].absolute:
            raise Rejected(
                f"The leaves of {parent.path} have used up its capacity (fail-on-exceeding-parent-capacity)."
            )


def derive_fractions(tree: Tree, part: Part, above: Part) -> None:
    cluster = tree.cluster
    most = cluster.smaller(part.asked_max, above.asked_max, cluster.whole) if any(part.asked_max) else above.asked_max
    part.fraction = cluster.ratio(part.asked, above.asked, cluster.whole)
    part.max_fraction = cluster.ratio(most, above.asked_max, cluster.whole)
    part.absolute_max = f32(part.max_fraction * above.absolute_max)


def max_queues(parent: Node, setting: str) -> int:
    try:
        return parse_int(parent.texts.get(setting, "1000"))
    except ValueError as advice:
        raise Rejected(f"{setting} of {parent.path} cannot be {parent.texts[setting]}. {advice}.") from None


def check_can_create(tree: Tree, parent: Node) -> None:
    if tree.config.legacy and parent.kind == "flexible" and parent.children:
        parts = (child.parts.get(label) for child in parent.children for label in parent.parts)
        if not any(part and part.weight >= 0 for part in parts):
            raise Rejected(f"In legacy queue mode, {parent.path} creates queues only if its children use weights.")
