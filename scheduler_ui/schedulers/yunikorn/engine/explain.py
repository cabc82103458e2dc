"""Explains where a queue's numbers, settings and access come from."""

from scheduler_ui.schedulers.model import Arithmetic, Explanation, Grant, Setting
from scheduler_ui.schedulers.resources import Resources, format_named_amount, format_resources
from scheduler_ui.schedulers.size_limits import Budget, check_limit
from scheduler_ui.schedulers.yunikorn.config.configuration import ChildTemplate
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import format_quantities
from scheduler_ui.schedulers.yunikorn.engine.tree import NO_BOUNDS, TreeQueue

TAGS = "an application's namespace tags"


def explain_queue(queue: TreeQueue, budget: Budget) -> Explanation:
    """Returns each of a queue's settings with its origin, and everyone who may submit to the queue."""
    budget.steps.spend(queue.depth * (1 + len(queue.properties)))
    explanation = Explanation(settings=_list_settings(queue), access=list_grants(queue, budget))
    _check_repeated_paths(queue, len(explanation.settings) + len(explanation.access), budget)
    return explanation


def explain_amounts(queue: TreeQueue, ceiling: Resources, budget: Budget) -> Arithmetic:
    """Returns sentences that say where a queue's guarantee and ceiling come from."""
    if not queue.parent:
        size = f"The sum of the nodes: {format_resources(ceiling)}." if ceiling else "The sum of the nodes, not given."
        return Arithmetic("root has no guarantee: it holds the whole partition.", size)
    guaranteed = "None is set, and a guarantee is never inherited."
    if queue.guaranteed:
        written = _format_bound(queue, queue.guaranteed, queue.bounds.guaranteed)
        guaranteed = f"{written}, from {_describe_source(queue)} = {format_resources(queue.guaranteed)}."
    if not ceiling:
        return Arithmetic(guaranteed, "Nothing bounds it but the size of the partition.")
    budget.steps.spend(queue.depth * len(ceiling))
    _check_repeated_paths(queue, len(ceiling), budget)
    parts = [
        f"{format_named_amount(resource, amount)} ({_describe_ceiling(queue, resource, amount)})"
        for resource, amount in ceiling.items()
    ]
    return Arithmetic(guaranteed, f"The lowest maximum from here up to root: {', '.join(parts)}.")


def template_settings(template: ChildTemplate) -> dict[str, str]:
    """Returns the settings of a child template by their dotted names, leaving out empty ones."""
    bounds = template.resources or NO_BOUNDS
    settings = {
        "resources.guaranteed": bounds.guaranteed and to_flow_yaml(bounds.guaranteed),
        "resources.max": bounds.max and to_flow_yaml(bounds.max),
        "maxapplications": template.maxapplications,
        **{f"properties.{key}": value for key, value in template.properties.items()},
    }
    return {name: str(value) for name, value in settings.items() if value}


def _check_repeated_paths(queue: TreeQueue, count: int, budget: Budget) -> None:
    """Raises if `count` copies of an ancestor's path could alone pass the limit on the reply, before any are made."""
    check_limit(count * len(queue.path), budget.queue_bytes.limit, budget.queue_bytes.unit)


def _describe_ceiling(queue: TreeQueue, resource: str, amount: int) -> str:
    """Returns the maximum that limits a queue to `amount` of a resource, in words."""
    for holder in queue.up_to_root():
        if holder.maximum.get(resource) == amount:
            return f"from {_describe_source(queue)}" if holder is queue else f"the maximum of {holder.path}"
    return "the size of the partition"


def _describe_source(queue: TreeQueue) -> str:
    """Returns where a queue's own guarantee and maximum come from, in words."""
    if queue.is_sized_by_tags:
        return TAGS
    return f"the child template of {_template_path(queue)}" if queue.is_dynamic else "its own setting"


def _template_path(queue: TreeQueue) -> str:
    """Returns the path of the queue whose child template a dynamic queue got."""
    return queue.parent.template_owner.path if queue.parent and queue.parent.template_owner else ""


def _format_bound(queue: TreeQueue, amounts: Resources, written: dict[str, str] | None) -> str:
    """Returns a guarantee or a maximum as the config writes it, or as it would if tags set the amounts."""
    return to_flow_yaml(format_quantities(amounts) if queue.is_sized_by_tags else written)


def _list_settings(queue: TreeQueue) -> list[Setting]:
    settings = [
        _explain_bound(queue, "resources.guaranteed", queue.guaranteed, queue.bounds.guaranteed),
        _explain_bound(queue, "resources.max", queue.maximum, queue.bounds.max),
    ]
    if queue.max_applications:
        is_from_tags = queue.max_applications != queue.config.maxapplications
        settings.append(_own_setting(queue, "maxapplications", str(queue.max_applications), is_from_tags))
    else:
        settings.append(Setting("maxapplications", "no limit", "default"))
    settings += [_own_setting(queue, right, getattr(queue.config, right)) for right in queue.acls]
    settings += [_explain_property(queue, key) for key in PROPERTIES | queue.properties]
    return settings


def _explain_bound(queue: TreeQueue, name: str, amounts: Resources, written: dict[str, str] | None) -> Setting:
    if not amounts:
        return Setting(name, "none", "default")
    return _own_setting(queue, name, _format_bound(queue, amounts, written), queue.is_sized_by_tags)


def _explain_property(queue: TreeQueue, key: str) -> Setting:
    name = f"properties.{key}"
    value = queue.properties.get(key)
    if value is None:
        is_order_of_parent = key == "application.sort.policy" and not queue.is_leaf
        return Setting(name, "fair" if is_order_of_parent else PROPERTIES[key].default, "default")
    owner = next(each for each in queue.up_to_root() if key in each.config.properties)
    if owner is queue:
        return _own_setting(queue, name, value)
    if owner.config.properties[key] == value:
        return Setting(name, value, "inherited", owner.path)
    return Setting(name, value, "default")  # Fences and offsets are not inherited.


def _own_setting(queue: TreeQueue, name: str, value: str, is_from_tags: bool = False) -> Setting:
    """Returns a setting that the queue has itself. A dynamic queue got it from a template, or from tags."""
    if not queue.is_dynamic:
        return Setting(name, value, "here")
    if is_from_tags:
        return Setting(name, value, "here", TAGS)
    return Setting(name, value, "template", _template_path(queue))


def list_grants(queue: TreeQueue, budget: Budget) -> list[Grant]:
    """Returns everyone whom an ACL of the queue or of an ancestor admits."""
    grants = []
    for holder in queue.up_to_root():
        for right, acl in holder.acls.items():
            if acl.anyone:
                grants.append(Grant("anyone", "", holder.path, right))
            grants += [Grant("user", name, holder.path, right) for name in acl.users]
            grants += [Grant("group", name, holder.path, right) for name in acl.groups]
    _check_repeated_paths(queue, len(grants), budget)
    return grants
