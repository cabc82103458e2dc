"""Works out which YuniKorn setting raises a limit, and to which value."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from scheduler_ui.schedulers.limit_raiser import CannotRaise, LimitRaiser, Shortage, round_up
from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Edit, Queue, Scenario
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources, total
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION, ROOT
from scheduler_ui.schedulers.yunikorn.config.plain_data import Data, read_data, to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.queue_index import QueueIndex
from scheduler_ui.schedulers.yunikorn.config.settings import PROPERTIES
from scheduler_ui.schedulers.yunikorn.config.syntax import format_quantities, format_quantity, parse_quantities
from scheduler_ui.schedulers.yunikorn.live.queue_settings import ANNOTATIONS

STAND_IN = "siblings-stand-in"
GIB = 1 << 30
INHERITED_PROPERTIES = {"application.sort.policy", "application.sort.priority", "preemption.policy", "preemption.delay"}
COUNT = ""  # Stands for `maxapplications` among the resources of a limit.


class YuniKornLimitRaiser(LimitRaiser):
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._data = read_data(str(scenario.config))
        self._indexes: dict[str, QueueIndex] = {}
        self._guarantees: dict[tuple[str, str], Resources] = {}  # The children's sum, by partition and parent.

    def narrow(self, leaf: str, partition: str) -> Scenario:
        """Keeps the leaf and its ancestors. One stand-in beside each has the guarantees of all its siblings."""
        if partition not in self._indexes:
            self._indexes[partition] = QueueIndex(self._data, partition)
        index = self._indexes[partition]
        children: list[Data] = []
        taken: Resources = {}
        for path in _up_to_root(leaf):
            if path not in index.queues:
                continue
            of_children = self._guarantee_of_children(partition, path)
            rest = {name: amount - taken.get(name, 0) for name, amount in of_children.items()}
            if any(rest.values()):
                stand_in = {"name": STAND_IN, "resources": {"guaranteed": format_quantities(rest)}}
                children.append(stand_in | _only(index.queues[path], "maxapplications"))
            queue = index.queues[path] if path != ROOT or index.has_root else {"name": ROOT}
            is_parent = {"parent": "true"} if queue.get("queues") else {}
            children = [queue | is_parent | {"queues": children}]
            taken = self._guarantee_of(partition, path)
        narrowed = _only(index.partition, "name", "limits") | {"queues": children}
        config = to_flow_yaml({"partitions": [narrowed]})
        return replace(self._scenario, config=config, current=None, submit=[], auto_created=[])

    def raise_limit(
        self, shortage: Shortage, scenario: Scenario, queues: Mapping[str, Queue], limits: list[Limit]
    ) -> list[Edit]:
        path, limit, _ = shortage
        if limit.setting in ANNOTATIONS.values():
            raise CannotRaise(f"A limit of {path} comes from its namespace. Raise the annotation {limit.setting}.")
        if path == ROOT and not limit.user:
            raise CannotRaise("YuniKorn reads the maxapplications of root only when it starts.")
        index = QueueIndex(read_data(str(scenario.config)), limit.partition)
        if limit.user:
            edits = _raise_quota(index, shortage)
        elif path in index.queues:
            edits = [_raise_own_limit(index, shortage)]
            if not limit.resource:
                edits += [replace(edits[0], queue=each) for each in self._listed_with_count_of(path, index, limit)]
        else:
            edits = list(_list_dynamic_queue(index, path, queues, limit.partition))
        partition = None if limit.partition == DEFAULT_PARTITION else limit.partition
        return [replace(edit, partition=partition) for edit in edits]

    def _listed_with_count_of(self, path: str, index: QueueIndex, limit: Limit) -> list[str]:
        """Returns the dynamic queues that earlier edits have listed with the `maxapplications` of this ancestor."""
        listed = self._indexes[limit.partition].queues
        below = [each for each in index.queues if each.startswith(f"{path}.") and each not in listed]
        count = _count_of(index.queues[path])
        return [each for each in below if _count_of(index.queues[each]) == count and not each.endswith(STAND_IN)]

    def _guarantee_of(self, partition: str, path: str) -> Resources:
        """Returns what a queue takes of its parent's guarantee. One that has none takes that of its children."""
        own = _amounts(self._indexes[partition].queues[path], "guaranteed")
        return own if any(own.values()) else self._guarantee_of_children(partition, path)

    def _guarantee_of_children(self, partition: str, path: str) -> Resources:
        if (partition, path) not in self._guarantees:
            children = self._indexes[partition].children(path)
            self._guarantees[partition, path] = total(self._guarantee_of(partition, child) for child in children)
        return self._guarantees[partition, path]


def _raise_own_limit(index: QueueIndex, shortage: Shortage) -> Edit:
    """Raises `resources.max` or `maxapplications` of a queue that the config lists."""
    path, limit, _ = shortage
    amount = _new_amount(shortage, _queue_limits(index, path.rpartition(".")[0]))
    if not limit.resource:
        return Edit("set", path, "maxapplications", str(amount))
    maximum = index.queues[path]["resources"]["max"] | {limit.resource: format_quantity(limit.resource, amount)}
    return Edit("set", path, "resources.max", to_flow_yaml(maximum))


def _list_dynamic_queue(index: QueueIndex, leaf: str, queues: Mapping[str, Queue], partition: str) -> Iterator[Edit]:
    """Yields the edits that list a dynamic queue as it is now. A changed template would reach only new queues."""
    for path in reversed([path for path in _up_to_root(leaf) if path not in index.queues]):
        queue = queues[path]
        share = queue.partitions[partition]
        above = _queue_limits(index, path.rpartition(".")[0])
        own = share.maximum | {COUNT: queue.max_applications or above.get(COUNT, 0)}
        own = _capped(own, above)
        settings = {
            "maxapplications": str(own.pop(COUNT) or ""),
            "resources.max": _format_amounts(own),
            "resources.guaranteed": _format_amounts(share.guaranteed),
        }
        # A dynamic queue inherits no properties, and a listed one does.
        inherited = queues[path.rpartition(".")[0]].properties.keys() & INHERITED_PROPERTIES
        properties = {name: PROPERTIES[name].default for name in sorted(inherited)} | queue.properties
        settings |= {f"properties.{name}": value for name, value in properties.items()}
        if queue.type == "parent":  # Once listed, it would lose the template that it has inherited.
            settings["parent"] = "true"
            settings |= {f"childtemplate.{name}": value for name, value in queue.templates.get("leaf", {}).items()}
        yield Edit("add", path)
        yield from (Edit("set", path, setting, value) for setting, value in settings.items() if value)


def _raise_quota(index: QueueIndex, shortage: Shortage) -> list[Edit]:
    """Raises the limit of one user or group. Where others share its entry in `limits`, it gets an entry of its own."""
    path, limit, _ = shortage
    kind = "groups" if limit.group else "users"
    name = limit.group or limit.user
    entries = _entries_of(index, path)
    old = _find_entry(entries, kind, name)
    if old is None:
        raise CannotRaise(f"The config in force has no limit for {limit.user} in {path}.")
    ceiling = _queue_limits(index, path)
    for ancestor in _up_to_root(path.rpartition(".")[0]):
        ceiling = _lowest(ceiling, _allowance_of(_find_entry(_entries_of(index, ancestor), kind, name) or {}))
    allowance = _capped(_allowance_of(old), ceiling) | {limit.resource: _new_amount(shortage, ceiling)}

    raised = _only(old, "limit") | {kind: [name]}
    if count := allowance.pop(COUNT, 0):
        raised["maxapplications"] = str(count)
    if allowance:
        raised["maxresources"] = format_quantities(allowance)
    others = old | {kind: [each for each in old[kind] if each != name]}
    others = {key: value for key, value in others.items() if value}
    position = entries.index(old)
    if not _only(others, "users", "groups"):
        entries[position] = raised
    elif name == "*":  # It has to come after all names.
        entries[position : position + 1] = [others, raised]
    else:
        entries[position : position + 1] = [raised | {"limit": name}, others]
    return [Edit("set", owner, "limits", to_flow_yaml(entries)) for owner in _owners_of_limits(index, path)]


def _owners_of_limits(index: QueueIndex, path: str) -> list[str]:
    """Returns where a queue's `limits` are written. Root's may be on the partition, on root, or the same on both."""
    if path != ROOT:
        return [path]
    sections = {"": index.partition, ROOT: index.queues[ROOT] if index.has_root else {}}
    return [owner for owner, section in sections.items() if section.get("limits")]


def _entries_of(index: QueueIndex, path: str) -> list[Data]:
    entries = index.queues.get(path, {}).get("limits")
    if path == ROOT and not entries:
        entries = index.partition.get("limits")
    return list(entries or [])


def _find_entry(entries: list[Data], kind: str, name: str) -> Data | None:
    """Returns the entry of `limits` that applies to one of the `users` or `groups`. The one for `*` comes last."""
    return next((entry for entry in entries if {name, "*"}.intersection(entry.get(kind) or ())), None)


def _allowance_of(entry: Data) -> Resources:
    return parse_quantities(entry.get("maxresources")) | _count_of(entry)


def _queue_limits(index: QueueIndex, path: str) -> Resources:
    """Returns the lowest maximums of a queue and its ancestors, which no setting below them may exceed."""
    lowest: Resources = {}
    for each in _up_to_root(path):
        queue = index.queues.get(each, {})
        lowest = _lowest(lowest, _amounts(queue, "max") | _count_of(queue))
    return lowest


def _new_amount(shortage: Shortage, ceiling: Resources) -> int:
    """Returns a round amount that ends the shortage, or the ceiling's if that is lower and enough."""
    resource = shortage.limit.resource
    step = 1
    if resource in BYTES_PER_UNIT:
        step = GIB if shortage.needed > GIB else GIB // 8
    elif resource == "vcore":
        step = 1000 if shortage.needed > 1000 else 100
    return max(min(int(round_up(shortage.needed, step)), ceiling.get(resource, NO_LIMIT)), shortage.needed)


def _capped(amounts: Resources, ceiling: Resources) -> Resources:
    return {name: min(amount, ceiling.get(name, amount)) for name, amount in amounts.items()}


def _lowest(one: Resources, other: Resources) -> Resources:
    return other | _capped(one, other)


def _count_of(section: Data) -> Resources:
    text = section.get("maxapplications") or ""
    return {COUNT: int(text)} if text.isdecimal() and int(text) else {}


def _amounts(queue: Data, kind: str) -> Resources:
    return parse_quantities((queue.get("resources") or {}).get(kind))


def _format_amounts(amounts: Resources) -> str:
    return to_flow_yaml(format_quantities(amounts)) if amounts else ""


def _only(section: Data, *keys: str) -> Data:
    return {key: section[key] for key in keys if section.get(key)}


def _up_to_root(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(".")[0]
