"""Creates queues on demand from templates, under parents with flexible or legacy auto-creation."""

from scheduler_ui.schedulers.model import MAX_DEPTH, MAX_QUEUES, TemplateKind
from scheduler_ui.schedulers.yarn.checks.parent_and_children import check_maximum_is_no_weight, find_capacity_kinds
from scheduler_ui.schedulers.yarn.config.java import INT_MAX, f32, parse_int
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import parse_capacity
from scheduler_ui.schedulers.yarn.engine.loading import DEFAULT_PARTITION_ONLY, make_queue
from scheduler_ui.schedulers.yarn.engine.sizing import size_queue
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, QueueKind, Quota, Tree

# For each setting, its value and the path that its template is written under. The path is "" for a built-in default.
TemplateSettings = dict[str, tuple[str, str]]

FLEXIBLE_LEAF_DEFAULTS: TemplateSettings = {"user-limit-factor": ("-1", ""), AM_SHARE: ("1", "")}
MANAGED_LEAF_DEFAULTS: TemplateSettings = {AM_SHARE: ("0.1", ""), "max-parallel-apps": (str(INT_MAX), "")}
MAX_DEPTH_SETTING = FLEXIBLE + "maximum-queue-depth"


class Rejected(Exception):
    """The scheduler turns away an application, or the queue that it needs. The message says why."""


def resolve_templates(tree: Tree, parent: CSQueue) -> dict[TemplateKind, TemplateSettings]:
    """Returns the templates for a parent's new children, with wildcards resolved. The most specific path wins."""
    is_managed = parent.kind == "managed"
    resolved: dict[TemplateKind, TemplateSettings] = {}
    for path in reversed(template_paths(tree, parent)):
        tree.budget.steps.spend(1 + len(path) // 50)
        for kind, template in tree.config.templates.get(path, {}).items():
            if (kind == "legacy") == is_managed:
                tree.budget.steps.spend(len(template))
                settings = resolved.setdefault(kind, {})
                settings.update({name: (value, path) for name, value in template.items()})
    return resolved


def template_paths(tree: Tree, parent: CSQueue) -> list[str]:
    """Returns the paths whose templates apply to a parent, most specific first: `root.a.b`, `root.a.*`, `root.*.*`."""
    paths = [parent.path]
    if parent.kind == "managed":
        return paths
    if MAX_DEPTH_SETTING in (parent.template_sources or ()):  # A depth that came from a template does not count here.
        max_depth = tree.config.globals[MAX_DEPTH_SETTING]
    else:
        max_depth = tree.own_or_global(parent, MAX_DEPTH_SETTING)
    names = parent.path.split(".")
    for wildcard_count in range(1, min(len(names) - 1, max_depth) + 1):
        paths.append(".".join(names[:-wildcard_count] + ["*"] * wildcard_count))
    return paths


def preview_child(tree: Tree, parent: CSQueue, name: str, kind: QueueKind) -> CSQueue:
    """Returns a queue as `parent` would create it, without adding it. Raises Rejected if its settings are refused."""
    config = tree.config
    path = f"{parent.path}.{name}"
    is_managed = parent.kind == "managed"
    own_texts = config.sections.get(path, {})
    from_templates = select_template_settings(tree, parent, kind, own_texts)
    if is_managed and not tree.release.managed_leaves_read_whole_config:
        from_templates = without_amounts(MANAGED_LEAF_DEFAULTS | from_templates)
        own_texts = {}
    elif is_managed:
        own_texts = {setting: text for setting, text in own_texts.items() if not setting.endswith("capacity")}
    texts = own_texts | {setting: value for setting, (value, _) in from_templates.items()}
    template_labels = config.labels.get((parent.path, "legacy" if is_managed else "common"))
    labels = template_labels or config.labels.get((path, None)) or DEFAULT_PARTITION_ONLY
    tree.budget.steps.spend(len(parent.quotas))

    earlier_error_count = len(config.errors)
    queue = make_queue(tree, parent, name, kind, texts, labels)
    queue.template_sources = {setting: source for setting, (_, source) in from_templates.items()}
    if is_managed:
        queue.creation_method = "dynamicLegacy"
        set_managed_capacities(tree, parent, queue)
    else:
        queue.creation_method = "dynamicFlexible"
        set_default_weights(tree, parent, queue)
    if not config.legacy:
        for label in parent.quotas:
            check_maximum_is_no_weight(tree, queue, label)

    # These errors reject the one queue, and leave the config valid.
    if new_errors := config.errors[earlier_error_count:]:
        del config.errors[earlier_error_count:]
        raise Rejected(new_errors[0].message)
    return queue


def select_template_settings(
    tree: Tree, parent: CSQueue, kind: QueueKind, own_texts: dict[str, str]
) -> TemplateSettings:
    """Returns the settings that a new child takes from templates. Its own keys beat flexible templates only."""
    templates = resolve_templates(tree, parent)
    if parent.kind == "managed":
        return templates.get("legacy", {})
    offered = templates.get("common", {}) | templates.get("leaf" if kind == "leaf" else "parent", {})
    selected = {setting: entry for setting, entry in offered.items() if setting not in own_texts}
    return FLEXIBLE_LEAF_DEFAULTS | selected if kind == "leaf" else selected


def without_amounts(template: TemplateSettings) -> TemplateSettings:
    """Returns a template without its absolute capacities, for a release that takes them for unset."""
    return {
        setting: (value, path)
        for setting, (value, path) in template.items()
        if not (setting.endswith("capacity") and value.startswith("["))
    }


def set_default_weights(tree: Tree, parent: CSQueue, queue: CSQueue) -> None:
    """Gives a flexible parent's new child a weight of 1 wherever it has no capacity."""
    resource_types = tree.cluster.resource_types
    for quota in queue.quotas.values():
        if not quota.capacity.vector:
            quota.capacity = parse_capacity("1w", resource_types)
            quota.weight = 1.0
            if not tree.config.legacy:  # The scheduler also resets the maximum, even one from a template.
                quota.max_capacity = parse_capacity("100", resource_types)
    if not tree.config.legacy:
        return
    for label in parent.quotas:
        quota = queue.quotas.setdefault(label, tree.make_empty_quota())
        if quota.fraction > 0 or quota.capacity.is_absolute:
            message = f"In legacy queue mode its template needs a weight, such as 1w, not {quota.capacity.text}."
            tree.config.refuse(message, code="mixed-capacities")
        if quota.weight == -1:
            quota.weight = 1.0


def set_managed_capacities(tree: Tree, parent: CSQueue, leaf: CSQueue) -> None:
    """Gives a managed parent's new leaf a capacity of 0 wherever its template has none."""
    if tree.config.legacy and len(find_capacity_kinds(tree, [leaf], parent.quotas)) > 1:
        tree.config.refuse(
            "In legacy queue mode its template needs one kind of capacity on all labels.", code="mixed-capacities"
        )
    for label in leaf.quotas.keys() & parent.quotas.keys():
        if setting_for_label(label, "capacity") not in leaf.texts:
            leaf.quotas[label].capacity = parse_capacity("0", tree.cluster.resource_types)


class QueueCreator:
    """Adds queues to a tree as applications ask for them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        # The absolute capacity that leaves have been given so far, by managed parent and label.
        self.entitled_capacity: dict[tuple[str, str], float] = {}

    def find_creating_parent(self, path: str) -> tuple[CSQueue, list[str]]:
        """Returns the existing parent that may create `path`, and the missing names below it. Raises Rejected."""
        tree = self.tree
        names = path.split(".")
        tree.budget.steps.spend(len(names))
        if len(names) > MAX_DEPTH or tree.queue_count >= MAX_QUEUES:
            raise Rejected(f"The queue would be past the limit of {MAX_QUEUES:,} queues or {MAX_DEPTH} levels.")
        missing = [names.pop()]
        while names and not tree.find(".".join(names)):
            tree.budget.steps.spend(1 + len(path) // 100)
            missing.insert(0, names.pop())
        parent = tree.find(".".join(names))
        if parent and all(missing) and (parent.kind == "flexible" or (parent.kind == "managed" and len(missing) == 1)):
            return parent, missing
        raise Rejected(f"There is no queue {path}, and no parent that may create it.")

    def create_leaf(self, path: str, enforce_limits: bool = True) -> CSQueue:
        """Creates a leaf and any missing parents above it. Raises Rejected if the scheduler would not.

        Pass `enforce_limits=False` for a leaf that exists already, to skip the config's limits on depth and count.
        """
        parent, missing = self.find_creating_parent(path)
        static_ancestor = parent
        depth = len(missing)
        while static_ancestor.parent and static_ancestor.creation_method != "static":
            static_ancestor = static_ancestor.parent
            depth += 1
        max_depth = self.tree.own_or_global(static_ancestor, MAX_DEPTH_SETTING)
        if enforce_limits and parent.kind == "flexible" and depth > max_depth:
            raise Rejected(
                f"{path} is more than {max_depth} levels below {static_ancestor.path} ({MAX_DEPTH_SETTING})."
            )
        for name in missing[:-1]:
            parent = self.add_child(parent, name, "flexible", enforce_limits)
        return self.add_child(parent, missing[-1], "leaf", enforce_limits)

    def add_child(self, parent: CSQueue, name: str, kind: QueueKind, enforce_limits: bool) -> CSQueue:
        tree = self.tree
        if enforce_limits:
            check_max_queues(parent)
        check_can_create(tree, parent)
        size_queue(tree, parent)
        queue = preview_child(tree, parent, name, kind)
        if parent.kind == "managed":
            self.set_entitlement(parent, queue, enforce_limits)
        parent.children.append(queue)
        tree.register(queue)
        # The scheduler now recalculates from the parent down, or outside legacy mode from the grandparent.
        recalculated = parent.parent if parent.parent and not tree.config.legacy else parent
        if not tree.release.managed_leaves_read_whole_config:
            recalculated = queue  # Older releases size only the new leaf, and so ignore all the limits above it.
        recalculated.resized_at = tree.queue_count
        return queue

    def set_entitlement(self, parent: CSQueue, leaf: CSQueue, enforce_limits: bool) -> None:
        """Gives a managed parent's new leaf the template's whole capacity if enough is left, and otherwise none."""
        tree = self.tree
        must_fit = enforce_limits and parent.values.get(MANAGED + "fail-on-exceeding-parent-capacity")
        for label, quota in leaf.quotas.items():
            parent_quota = tree.quota(parent, label)
            wanted = find_wanted_share(tree, parent, quota, parent_quota)
            if must_fit and not label:
                self.check_capacity_left(parent, wanted)
            given = self.entitled_capacity.get((parent.path, label), 0.0)
            left = f32(parent_quota.absolute_capacity - given)
            if f32(left + f32(tree.release.entitlement_tolerance)) >= wanted:
                self.entitled_capacity[parent.path, label] = f32(given + wanted)
            else:
                quota.fraction = quota.absolute_capacity = 0.0
                quota.configured_min = tree.cluster.zero

    def check_capacity_left(self, parent: CSQueue, wanted: float) -> None:
        """Raises Rejected if a managed parent's leaves leave less than the `wanted` absolute capacity."""
        if not parent.children:
            return
        size_queue(self.tree, parent.children[-1])
        self.tree.budget.steps.spend(len(parent.children) // 2)
        taken = 0.0
        for child in parent.children:
            taken = f32(taken + child.quotas[""].absolute_capacity)
        if f32(wanted + taken) > parent.quotas[""].absolute_capacity:
            raise Rejected(
                f"The leaves of {parent.path} have used up its capacity (fail-on-exceeding-parent-capacity)."
            )


def find_wanted_share(tree: Tree, parent: CSQueue, quota: Quota, parent_quota: Quota) -> float:
    """Returns the share of a partition that a managed parent must have left, to give a new leaf its capacity."""
    if not tree.release.managed_leaves_read_whole_config:
        return f32(quota.fraction * parent_quota.share_at_template_load)
    if parent.is_absolute:
        derive_fractions(tree, quota, parent_quota)
    return f32(quota.fraction * parent_quota.absolute_capacity)


def derive_fractions(tree: Tree, quota: Quota, parent_quota: Quota) -> None:
    """Calculates a managed leaf's fractions of its parent from the absolute amounts of both."""
    cluster = tree.cluster
    maximum = parent_quota.configured_max
    if any(quota.configured_max):
        maximum = cluster.smaller(quota.configured_max, maximum, cluster.total)
    quota.fraction = cluster.ratio(quota.configured_min, parent_quota.configured_min, cluster.total)
    quota.max_fraction = cluster.ratio(maximum, parent_quota.configured_max, cluster.total)
    quota.absolute_max_capacity = f32(quota.max_fraction * parent_quota.absolute_max_capacity)


def check_max_queues(parent: CSQueue) -> None:
    """Raises Rejected if a parent already has as many children as its `max-queues` allows."""
    setting = (MANAGED if parent.kind == "managed" else FLEXIBLE) + "max-queues"
    try:
        max_queues = parse_int(parent.texts.get(setting, "1000"))
    except ValueError as advice:
        raise Rejected(f"{setting} of {parent.path} cannot be {parent.texts[setting]}. {advice}.") from None
    if len(parent.children) >= max_queues:
        raise Rejected(f"{parent.path} already has its {max_queues:,} children ({setting}).")


def check_can_create(tree: Tree, parent: CSQueue) -> None:
    """Raises Rejected if a flexible parent in legacy queue mode has children, and none of them uses a weight."""
    if not (tree.config.legacy and parent.kind == "flexible" and parent.children):
        return
    for child in parent.children:
        tree.budget.steps.spend(len(child.quotas))
        if any(quota.weight >= 0 and label in parent.quotas for label, quota in child.quotas.items()):
            return
    raise Rejected(f"In legacy queue mode, {parent.path} creates queues only if its children use weights.")
