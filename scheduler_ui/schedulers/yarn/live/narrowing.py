"""Cuts a config down to what bears on one leaf, so that the search for a fix can evaluate it many times."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.keys import LABELS, Sections, full_key, parent_path, queue_names, split_label
from scheduler_ui.schedulers.yarn.config.parsing import write_lines
from scheduler_ui.schedulers.yarn.config.syntax import MAX_WEIGHT, WEIGHT, Vector, parse_capacity
from scheduler_ui.schedulers.yarn.config.transfer import format_vector

STAND_IN = "siblings-stand-in-"

Capacities = dict[tuple[str, str, str], float]  # A queue's values, by setting, resource and kind of capacity.


class Narrower:
    """Narrows one scenario. It keeps a leaf and its ancestors, and replaces their siblings with a few stand-ins."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._sections = Config(scenario.config, scenario.site).sections
        self._resource_types = tuple(dict.fromkeys(["memory-mb", "vcores", *scenario.resources.get("", {})]))
        self._shared = {path: section for path, section in self._sections.items() if "*" in path}
        self._shared[""] = {name: text for name, text in self._sections[""].items() if "mapping" not in name}
        self._children: dict[str, _Children] = {}
        self._auto_created: dict[str, list[str]] = defaultdict(list)  # By the closest ancestor that has keys.
        for path in scenario.auto_created:
            ancestor = parent_path(path)
            while ancestor not in self._sections:
                ancestor = parent_path(ancestor)
            self._auto_created[ancestor].append(path)

    def narrow(self, leaf: str) -> Scenario:
        kept = dict(self._shared)
        auto_created = []
        path = leaf
        child = ""
        while path:
            kept[path] = dict(self._sections.get(path, {}))
            if "queues" in kept[path]:
                if path not in self._children:
                    self._children[path] = _Children(self._sections, path, self._resource_types)
                children = self._children[path].around(child)
                kept[path]["queues"] = ",".join(each.removeprefix(f"{path}.") for each in children)
                kept = children | kept
            auto_created += self._auto_created[path]
            child = path
            path = parent_path(path)
        config = write_lines({full_key(queue, name): text for queue in kept for name, text in kept[queue].items()})
        current = config if self._scenario.current else None
        return replace(self._scenario, config=config, current=current, submit=[], auto_created=auto_created)


class _Children:
    """The listed children of one queue. Those that use the same kinds of capacity are added up."""

    def __init__(self, sections: Sections, parent: str, resource_types: tuple[str, ...]) -> None:
        self._parent = parent
        paths = [f"{parent}.{name}" for name in queue_names(sections[parent]["queues"])]
        self._sections = {path: _sizing_settings(sections.get(path, {})) for path in paths}
        self._capacities = {path: _parse_capacities(self._sections[path], resource_types) for path in paths}
        self._sums: dict[frozenset[object], Capacities] = defaultdict(dict)
        self._counts: Counter[frozenset[object]] = Counter()
        largest: dict[object, tuple[float, str]] = {}
        for path, capacities in self._capacities.items():
            self._counts[frozenset(capacities)] += 1
            sums = self._sums[frozenset(capacities)]
            for key, value in capacities.items():
                sums[key] = sums.get(key, 0) + value
                largest[key] = max(largest.get(key, (0, "")), (value, path))
        self._donors = sorted({path for _, path in largest.values()})  # A fix may take capacity from these.

    def around(self, child: str) -> Sections:
        """Returns the settings of this child, of the largest ones, and of stand-ins for all others."""
        named = {path: self._sections[path] for path in (*self._donors, child) if path in self._sections}
        stand_ins: list[dict[str, str]] = []
        for kinds, sums in self._sums.items():
            alike = [self._capacities[path] for path in named if self._capacities[path].keys() == kinds]
            if self._counts[kinds] > len(alike):
                rest = {key: max(value - sum(each[key] for each in alike), 0) for key, value in sums.items()}
                stand_ins += _format_stand_ins(rest)
        return named | {f"{self._parent}.{STAND_IN}{number}": section for number, section in enumerate(stand_ins)}


def _sizing_settings(section: dict[str, str]) -> dict[str, str]:
    """Returns the settings that say how much a queue takes of its parent."""
    return {
        name: text
        for name, text in section.items()
        if name == LABELS or split_label(name)[1] in ("capacity", "maximum-capacity")
    }


def _parse_capacities(section: dict[str, str], resource_types: tuple[str, ...]) -> Capacities:
    capacities = {}
    for name, text in section.items():
        if split_label(name)[1] == "capacity":
            for resource, (value, kind) in parse_capacity(text, resource_types).vector.items():
                capacities[name, resource, kind] = value
    return capacities


def _format_stand_ins(capacities: Capacities) -> Iterator[dict[str, str]]:
    """Yields the settings of a queue with these capacities, or of several if a weight is too high for one."""
    weights = [value for (_, _, kind), value in capacities.items() if kind == WEIGHT]
    count = max(math.ceil(max(weights, default=0) / MAX_WEIGHT), 1)
    vectors: dict[str, Vector] = defaultdict(dict)
    for (name, resource, kind), value in capacities.items():
        vectors[name][resource] = (value / count, kind)
    for _ in range(count):
        yield {name: format_vector(vector, "") for name, vector in vectors.items()}
