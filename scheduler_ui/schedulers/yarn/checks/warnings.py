"""Warnings about a config that loads as written, and then does what its author cannot have wanted."""

import math
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import listing, version_of
from scheduler_ui.schedulers.model import Finding, Queue
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yarn.checks.parent_and_children import as_typed, on
from scheduler_ui.schedulers.yarn.config.acls import RIGHTS
from scheduler_ui.schedulers.yarn.config.configuration import warning
from scheduler_ui.schedulers.yarn.config.java import finite
from scheduler_ui.schedulers.yarn.config.keys import FLEXIBLE, MANAGED, labelled
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE, LATEST
from scheduler_ui.schedulers.yarn.engine.auto_creation import Rejected, check_can_create, draft_child
from scheduler_ui.schedulers.yarn.engine.placement import acls_of
from scheduler_ui.schedulers.yarn.engine.refresh import in_refresh_order
from scheduler_ui.schedulers.yarn.engine.sizing import size_children
from scheduler_ui.schedulers.yarn.engine.tree import Node, Part, Tree

Problem = tuple[str, str]  # The rest of a sentence that starts with the queue, and the setting at fault.


def static_queues(tree: Tree) -> Iterator[Node]:
    return (node for node in tree.nodes.values() if node.parent and node.creation == "static")


def undersized_partitions(tree: Tree, resources: dict[str, Resources]) -> Iterator[Finding]:
    for label, amounts in resources.items():
        if any(amounts.values()) and not any(tree.cluster.total(label)):
            least = tree.cluster.show(tree.cluster.step)
            yield warning(f"The cluster counts as empty{on(label)}: a node needs at least {least} to register.")


def guarantees_above_maximums(tree: Tree, release: str) -> Iterator[Finding]:
    for node in static_queues(tree):
        for label, part in node.parts.items():
            legacy_percent = tree.config.legacy and not node.is_absolute
            above = part.absolute > part.absolute_max * 1.001 if legacy_percent else part.cut == "capped"
            if above and part.limit.text and (part.max_fraction < 1 or not legacy_percent):
                outcome = "can never use all of" if legacy_percent else "is cut down from"
                finding = warning(
                    f"{node.path} {outcome} its capacity of {part.capacity.text}{on(label)}, because its maximum is "
                    f"only {part.limit.text}. Raise the maximum.",
                    node.path,
                    labelled(label, "maximum-capacity"),
                )
                yield as_older_releases_see_it(finding, release) if legacy_percent else finding


def as_older_releases_see_it(finding: Finding, release: str) -> Finding:
    """Apache's 3.3 refuses a percentage above its maximum. A vendor's build, with a longer number, may differ."""
    if re.fullmatch(r"3\.3\.\d+", release):
        return replace(finding, level="error", message=f"{finding.message} Hadoop {release} refuses this.")
    if version_of(release, LATEST) < LATEST:
        return replace(finding, message=f"{finding.message} Hadoop {release} may refuse this.")
    return finding


def oversubscribed_parents(tree: Tree) -> Iterator[Finding]:
    for parent in tree.nodes.values():
        for label, part in parent.parts.items() if parent.children and parent.kind != "managed" else ():
            cut = [child for child in parent.children if child.parts.get(label, tree.absent).cut in ("scaled", "short")]
            if cut and part.guaranteed[0] and part.cut != "scaled":  # A scaled parent has its warning higher up.
                first = cut[0].parts[label]
                outcome = f"{cut[0].name} gets {tree.cluster.show(first.guaranteed)}"
                if first.cut == "scaled":
                    outcome = f"They are scaled down: {outcome}"
                else:
                    outcome = f"The last in line go short: {outcome}{after_refresh(tree, parent, cut[0], label)}"
                yield warning(
                    f"Children of {parent.path} ask for more than its {tree.cluster.show(part.guaranteed)}{on(label)}: "
                    f"{as_typed(parent.children, label)}. {outcome}. Lower their capacities.",
                    parent.path,
                    "queues",
                )


def after_refresh(tree: Tree, parent: Node, child: Node, label: str) -> str:
    """What `child` gets in the other of the two orders, which are those of a start and of a refresh."""
    children, now = parent.children, child.parts[label].guaranteed
    listed = {name: index for index, name in enumerate(parent.values.get("queues", ()))}
    at_start = sorted(children, key=lambda each: listed.get(each.name, len(listed)))
    parent.children = at_start if tree.refreshing else in_refresh_order(parent)
    size_children(tree, parent)
    other = child.parts[label].guaranteed
    parent.children = children
    size_children(tree, parent)
    event = "restart" if tree.refreshing else "refresh"
    return f" now, and {tree.cluster.show(other)} after a {event}, which changes the order" if other != now else ""


def leftover_sizes(tree: Tree) -> Iterator[Finding]:
    for node in static_queues(tree) if tree.refreshing else ():
        for label, part in node.parts.items():
            if part.cut == "stale" and is_left_over(tree, node, label, part):
                yield warning(
                    f"After a refresh {node.path} keeps {tree.cluster.show(part.guaranteed)}{on(label)} from its old "
                    "capacity, which the ResourceManager fails to clear. Restart it to get the new size.",
                    node.path,
                    labelled(label, "capacity"),
                )


def is_left_over(tree: Tree, node: Node, label: str, part: Part) -> bool:
    above = (node.parent or node).parts.get(label, tree.absent)
    if tree.config.legacy and part.configured:
        return not node.is_absolute and part.absolute > part.fraction * above.absolute * 1.0001
    return any(part.guaranteed)


def unusable_leaves(tree: Tree, queues: dict[str, Queue]) -> Iterator[Finding]:
    """At most one for each leaf, about the worst thing."""
    for node in static_queues(tree):
        if node.kind == "leaf" and not node.stopped and (found := leaf_problem(tree, node, queues[node.path])):
            problem, setting = found
            empty = [each for each in node.lineage() if not any(part.absolute > 0 for part in each.parts.values())]
            if setting == "capacity" and len(empty) > 1:  # The cause lies higher up, and is reported once.
                node, problem = empty[-1], "has no capacity, so neither has any queue below it. Give it some."
            yield warning(f"{node.path} {problem}", node.path, setting)


def leaf_problem(tree: Tree, node: Node, queue: Queue) -> Problem | None:
    cluster = tree.cluster
    if not queue.max_applications or queue.max_applications < 0:
        if node.values.get("maximum-applications") == 0:
            return "can take no application, because its maximum-applications is 0.", "maximum-applications"
        if any(cluster.whole) or not node.is_absolute:
            return (
                "can take no application: its share allows 0. Raise its capacity, or set maximum-applications.",
                "capacity",
            )
    elif (queue.max_applications_per_user or 0) <= 0:
        return "can take no application: each user may have 0. Raise its user-limit-factor.", "user-limit-factor"
    if any(map(int.__gt__, cluster.step, node.max_allocation)):
        setting = "maximum-allocation" if "maximum-allocation" in node.texts else "maximum-allocation-mb"
        return (
            "can start no container: its maximum allocation is below the cluster's minimum, or omits a type.",
            setting,
        )
    return size_problem(tree, node, queue) if cluster.total(node.default_label or "")[0] else share_problem(node, queue)


def size_problem(tree: Tree, node: Node, queue: Queue) -> Problem | None:
    cluster, label = tree.cluster, node.default_label or ""
    part, share = node.parts.get(label, tree.absent), queue.partitions[label]
    ceiling = share.ceiling["memory-mb"]
    if not part.guaranteed[0]:
        if part.cut in ("short", "capped") or any(each.guaranteed[0] for each in node.parts.values()):
            return None
        outcome = "runs only on what others leave idle" if ceiling else "has a maximum of 0, so nothing runs in it"
        return f"is guaranteed nothing{on(label)}, and {outcome}. Give it a capacity.", labelled(label, "capacity")
    if not label and ceiling * part.am_share < cluster.step[0]:
        limit, container = cluster.show((int(max(ceiling * finite(part.am_share), 0)),)), cluster.show(cluster.step[:1])
        assumed = "" if any("minimum-allocation" in key for key in tree.config.site) else " (Hadoop's default)"
        problem = f"runs one application at a time: its AM limit of {limit} is below one container of {container}"
        return f"{problem}{assumed}. Raise {AM_SHARE}.", AM_SHARE
    return lone_user_problem(part, queue, part.guaranteed[0], ceiling, lambda size: cluster.show((int(size),)))


def share_problem(node: Node, queue: Queue) -> Problem | None:
    """What shows without the cluster's size."""
    part = node.parts[""]
    if node.default_label or not 0 < part.absolute < part.absolute_max:
        return None
    ceiling = min(each.parts[""].absolute_max for each in node.lineage())
    return lone_user_problem(part, queue, part.absolute, ceiling, lambda size: f"{size * 100:.3g}% of the cluster")


def lone_user_problem(
    part: Part, queue: Queue, guarantee: float, ceiling: float, show: Callable[[float], str]
) -> Problem | None:
    """Only where a maximum is written: there the author meant the queue to grow."""
    factor = queue.user_limit_factor or 0
    if not (part.limit.text and 0 < guarantee * factor < ceiling * 0.9):
        return None
    needed = math.ceil(round(ceiling / guarantee * 10, 1)) / 10  # A guarantee is often 1 MB short of round.
    problem = f"may grow to {show(ceiling)}, but a lone user stops at {show(guarantee * factor)}"
    return f"{problem}, {factor:g} × its guarantee. A user-limit-factor of {needed:g} lifts that.", "user-limit-factor"


def void_acls(tree: Tree) -> Iterator[Finding]:
    """One for each open queue that has a restricted one below it."""
    restricted: dict[tuple[str, str], list[str]] = {}
    for node in static_queues(tree):
        causes = ((setting, cause) for setting in RIGHTS if (cause := why_void(tree, node, setting)))
        if found := next(causes, None):
            restricted.setdefault(found, []).append(node.path)
    for (setting, cause), paths in restricted.items():
        message = f"The {RIGHTS[setting]} ACL of {listing(paths, most=1)} keeps nobody out, because {cause}"
        yield warning(message, paths[0], setting)


def why_void(tree: Tree, node: Node, setting: str) -> str:
    if not (acl := node.values.get(setting)) or acl.anyone:
        return ""
    if not tree.cluster.enforces_acls and "yarn.acl.enable" in tree.config.site:
        return "yarn.acl.enable is not true."
    granting = list(RIGHTS) if RIGHTS[setting] == "submit" else [setting]
    for queue in node.lineage():
        for name, own in acls_of(queue).items():
            if own.anyone and name in granting:
                remedy = f"Set its {' and '.join(granting)} to one space, or to names."
                return f"{name} of {queue.path} admits everyone. {remedy}"
    return ""


def barren_parents(tree: Tree) -> Iterator[Finding]:
    for node in tree.nodes.values():
        if node.kind in ("flexible", "managed") and node.creation == "static":
            try:
                check_can_create(tree, node)
                draft_child(tree, node, "<new>", "leaf")
                if node.kind == "flexible":
                    draft_child(tree, node, "<new>", "flexible")
            except Rejected as problem:
                setting = (MANAGED if node.kind == "managed" else FLEXIBLE) + "enabled"
                yield warning(f"{node.path} will fail to create queues. {problem}", node.path, setting)
