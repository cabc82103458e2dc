"""Checks the `limits` that queues set on users and groups."""

from collections import ChainMap
from typing import NamedTuple

from scheduler_ui.schedulers.resources import Resources, excess
from scheduler_ui.schedulers.size_limits import MAX_LENGTH, check_limit
from scheduler_ui.schedulers.yunikorn.checks.quantities import check_quantities
from scheduler_ui.schedulers.yunikorn.checks.report import Report, list_first
from scheduler_ui.schedulers.yunikorn.config.configuration import Limit
from scheduler_ui.schedulers.yunikorn.config.syntax import NAME_PATTERNS, format_quantity, parse_quantities
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue

Subject = tuple[str, str]  # Whom a limit applies to: "user" or "group", and a name or `*`.


class Quota(NamedTuple):
    """What one user or group may have under the limits of a queue and of its ancestors."""

    queue: TreeQueue
    resources: Resources
    applications: int


def check_user_limits(report: Report) -> None:
    """Checks the limits of every queue. The partition's own limits count as root's."""
    root = report.tree.root
    of_root = root.config.limits
    of_partition = report.tree.config.limits
    if of_partition and of_root and not _are_alike(of_partition, of_root):
        message = "The partition and its root queue both have limits, and they differ. Keep one of the two lists."
        report.error("invalid-limit", None, "limits", message, report.make_fix(None, "limits", ""))
    _check_queue(report, root, report.tree.limits_of(root), ChainMap())


def check_limits_against_last_partition(report: Report, last: Tree) -> None:
    """Warns where a partition's limits differ from those of the file's last, which hold in their place."""
    tree = report.tree
    if tree is last:
        return
    cause = f"the scheduler takes user and group limits only from the last partition, {last.name}"
    for queue in tree.root.walk():
        namesake = last.by_path.get(queue.path)
        enforced = last.limits_of(namesake) if namesake else []
        written = tree.limits_of(queue)
        if _are_alike(written, enforced):
            continue
        if written:
            message = f"The limits of {queue.path} are not enforced: {cause}. Set them there."
        else:
            message = f"{queue.path} has limits here too: {cause}. Repeat them here, or remove them there."
        report.warn("ineffective-setting", queue, "limits", message)


def _are_alike(limits: list[Limit], others: list[Limit]) -> bool:
    return list(map(_values_of, limits)) == list(map(_values_of, others))


def _values_of(limit: Limit) -> tuple[object, ...]:
    return limit.limit, limit.users, limit.groups, limit.maxresources, limit.maxapplications


def _check_queue(report: Report, queue: TreeQueue, limits: list[Limit], inherited: ChainMap[Subject, Quota]) -> None:
    """Checks the limits of a queue and of all below it. `inherited` holds the quotas that its ancestors set."""
    if limits:
        quotas = _check_limits(report, queue, limits, inherited)
        _warn_about_capitals(report, queue)
        inherited = inherited.new_child(quotas)
    for child in queue.children:
        _check_queue(report, child, child.config.limits, inherited)


def _check_limits(
    report: Report, queue: TreeQueue, limits: list[Limit], inherited: ChainMap[Subject, Quota]
) -> dict[Subject, Quota]:
    """Reports the first error in each of a queue's limits, and returns the quotas that they set."""
    quotas: dict[Subject, Quota] = {}
    names_a_group = any(name != "*" for limit in limits for name in limit.groups or ())
    for limit in limits:
        resources = parse_quantities(limit.maxresources)
        check_quantities(report, queue, "limits", limit.maxresources or {}, resources, limit)
        own = Quota(queue, resources, limit.maxapplications)
        subjects = [("user", name) for name in limit.users or ()]
        subjects += [("group", name) for name in limit.groups or ()]
        error = _find_limit_error(queue, limit, resources)
        for subject in subjects:
            above = inherited.get(subject)
            error = error or _find_name_error(subject, quotas)
            error = error or _find_excess(subject, limit, resources, above or inherited.get((subject[0], "*")))
            quotas[subject] = own._replace(resources=above.resources | resources) if above else own
            report.budget.steps.spend(20 + queue.depth + 5 * len(quotas[subject].resources))
        if not error and ("group", "*") in subjects and not names_a_group:
            error = "is for the group *, which needs a limit for a named group before it."
        if error:
            label = f'The limit "{limit.limit}"' if limit.limit else "A limit"
            report.error("invalid-limit", queue, "limits", f"{label} of {queue.path} {error}", at=limit)
    return quotas


def _warn_about_capitals(report: Report, queue: TreeQueue) -> None:
    """Warns if a name in the queue's path has capitals, because the scheduler then does not enforce its limits."""
    if named := queue.find_name_with_capitals():
        message = (
            f"The limits of {queue.path} are not enforced, because the name {named.config.name} has capitals. "
            f"Write {named.name}."
        )
        report.warn("ineffective-setting", queue, "limits", message)


def _find_limit_error(queue: TreeQueue, limit: Limit, resources: Resources) -> str:
    """Returns what is wrong with a limit, whomever it applies to, or ""."""
    if not limit.users and not limit.groups:
        return "applies to nobody. Give it users or groups."
    if not limit.maxresources and not limit.maxapplications:
        return "limits nothing. Give it maxresources or maxapplications."
    all_are_valid = len(resources) == len(limit.maxresources or ())
    if resources and all_are_valid and not any(resources.values()):
        return "has only zeros in maxresources. Raise one of them."
    allowed = queue.config.maxapplications
    if 0 < allowed < limit.maxapplications:
        return f"allows {limit.maxapplications} applications, more than the queue's {allowed}. Lower it."
    return ""


def _find_name_error(subject: Subject, earlier: dict[Subject, Quota]) -> str:
    """Returns why a limit may not name this user or group after the `earlier` ones of its queue, or ""."""
    kind, name = subject
    check_limit(len(name), MAX_LENGTH, "characters in the name of a user or group")
    if name != "*" and not NAME_PATTERNS[f"{kind}s"].fullmatch(name):
        return f'names the {kind} "{name}", which is not a valid name.'
    if subject in earlier:
        return f"names the {kind} {name} a second time. Keep one."
    if name != "*" and (kind, "*") in earlier:
        return f"names the {kind} {name} after the {kind} *. Put * last."
    return ""


def _find_excess(subject: Subject, limit: Limit, resources: Resources, above: Quota | None) -> str:
    """Returns how a limit gives a user or group more than their quota from an ancestor does, or ""."""
    if above is None:
        return ""
    kind, name = subject
    if over := excess(resources, above.resources):
        written = limit.maxresources or {}

        def compare(resource: str) -> str:
            allowed = format_quantity(resource, above.resources[resource])
            return f"{resource} {written[resource].strip()} against {allowed}"

        found = list_first(list(over), compare)
        return f"gives the {kind} {name} more than the limits at {above.queue.path} and above: {found}. Lower it."
    if above.applications and not 0 < limit.maxapplications <= above.applications:
        return (
            f"gives the {kind} {name} {limit.maxapplications or 'any number of'} applications, and {above.queue.path} "
            f"allows {above.applications}. Set its maxapplications to {above.applications} or fewer."
        )
    return ""
