"""Where a queue's numbers, settings and access come from."""

from scheduler_ui.schedulers.model import Arithmetic, Explanation, Grant, Setting
from scheduler_ui.schedulers.resources import Resources, format_amount, format_resources
from scheduler_ui.schedulers.yunikorn.config.configuration import ChildTemplate
from scheduler_ui.schedulers.yunikorn.config.keys import flow
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import spell
from scheduler_ui.schedulers.yunikorn.engine.tree import NO_BOUNDS, TreeQueue

TAGS = "an application's namespace tags"


def explain(queue: TreeQueue) -> Explanation:
    return Explanation(_settings(queue), {}, _access(queue))


def arithmetic(queue: TreeQueue, ceiling: Resources) -> Arithmetic:
    if not queue.parent:
        size = f"The sum of the nodes: {format_resources(ceiling)}." if ceiling else "The sum of the nodes, not given."
        return Arithmetic("root has no guarantee: it holds the whole partition.", size)
    guaranteed = "None is set, and a guarantee is never inherited."
    if queue.guaranteed:
        typed = _typed(queue, queue.guaranteed, queue.bounds.guaranteed)
        guaranteed = f"{typed}, from {_source(queue)} = {format_resources(queue.guaranteed)}."
    parts = [f"{format_amount(name, amount)} ({_bound_by(queue, name, amount)})" for name, amount in ceiling.items()]
    maximum = f"The lowest maximum from here up to root: {', '.join(parts)}."
    return Arithmetic(guaranteed, maximum if parts else "Nothing bounds it but the size of the partition.")


def template_settings(template: ChildTemplate | None) -> dict[str, str]:
    if template is None:
        return {}
    bounds = template.resources or NO_BOUNDS
    settings = {
        "resources.guaranteed": bounds.guaranteed and flow(bounds.guaranteed),
        "resources.max": bounds.max and flow(bounds.max),
        "maxapplications": template.maxapplications,
        **{f"properties.{key}": value for key, value in template.properties.items()},
    }
    return {name: str(value) for name, value in settings.items() if value}


def _bound_by(queue: TreeQueue, resource: str, amount: int) -> str:
    for each in queue.lineage():
        if each.maximum.get(resource) == amount:
            return f"from {_source(each)}" if each is queue else f"the maximum of {each.path}"
    return "the size of the partition"


def _template_path(queue: TreeQueue) -> str:
    return queue.parent.template_owner.path if queue.parent and queue.parent.template_owner else ""


def _source(queue: TreeQueue) -> str:
    if queue.tagged:
        return TAGS
    return f"the child template of {_template_path(queue)}" if queue.is_dynamic else "its own setting"


def _typed(queue: TreeQueue, resources: Resources, written: dict[str, str] | None) -> str:
    return flow({name: spell(name, amount) for name, amount in resources.items()} if queue.tagged else written)


def _settings(queue: TreeQueue) -> list[Setting]:
    def own(name: str, value: str, is_tagged: bool = False) -> Setting:
        if not queue.is_dynamic:
            return Setting(name, value, "here")
        return (
            Setting(name, value, "here", TAGS) if is_tagged else Setting(name, value, "template", _template_path(queue))
        )

    settings = []
    for name, resources, written in (
        ("resources.guaranteed", queue.guaranteed, queue.bounds.guaranteed),
        ("resources.max", queue.maximum, queue.bounds.max),
    ):
        is_set = bool(resources)
        settings.append(
            own(name, _typed(queue, resources, written), queue.tagged) if is_set else Setting(name, "none", "default")
        )
    if count := queue.max_applications:
        settings.append(own("maxapplications", str(count), count != queue.config.maxapplications))
    else:
        settings.append(Setting("maxapplications", "no limit", "default"))
    settings += [own(right, getattr(queue.config, right)) for right in queue.acls]
    for key in PROPERTIES | queue.properties:
        name, value = f"properties.{key}", queue.properties.get(key)
        if value is None:
            is_parent_order = key == "application.sort.policy" and not queue.is_leaf
            settings.append(Setting(name, "fair" if is_parent_order else PROPERTIES[key].default, "default"))
        elif (owner := next(each for each in queue.lineage() if key in each.config.properties)) is queue:
            settings.append(own(name, value))
        elif owner.config.properties[key] == value:
            settings.append(Setting(name, value, "inherited", owner.path))
        else:
            settings.append(Setting(name, value, "default"))  # Fences and offsets are not passed down.
    return settings


def _access(queue: TreeQueue) -> list[Grant]:
    grants = []
    for each in queue.lineage():
        for right, acl in each.acls.items():
            if acl.anyone:
                grants.append(Grant("anyone", "", each.path, right))
            grants += [Grant("user", name, each.path, right) for name in acl.users]
            grants += [Grant("group", name, each.path, right) for name in acl.groups]
    return grants
