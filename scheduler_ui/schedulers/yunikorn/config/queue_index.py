"""Looks up queues and their written settings by path, in a config that need not be valid."""

from functools import lru_cache
from typing import Any

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, is_lone_root, name_in_path, partition_name
from scheduler_ui.schedulers.yunikorn.config.keys import flatten_settings
from scheduler_ui.schedulers.yunikorn.config.plain_data import Data, read_data


class QueueIndex:
    """The queues of one partition by path, as parts of the config's plain data."""

    def __init__(self, data: Any, partition: str | None) -> None:
        name = partition_name(partition)
        matches = [each for each in _maps_under(data, "partitions") if partition_name(_name_of(each)) == name]
        if not matches:
            raise UnusableInput(f"The config has no partition {name}.")
        self.partition = matches[0]
        top_queues = _maps_under(self.partition, "queues")
        self.has_root = is_lone_root([_name_of(queue) for queue in top_queues])
        self.queues: dict[str, Data] = {}
        self.has_duplicates = False  # Whether two children of one queue share a name.
        # If the file lists no root, the partition stands in for it, as it holds root's children.
        self._add(ROOT, top_queues[0] if self.has_root else self.partition)

    def children(self, path: str) -> dict[str, Data]:
        """Returns the children of a queue, by path."""
        children = _maps_under(self.queues.get(path), "queues")
        return {f"{path}.{name_in_path(_name_of(child))}": child for child in children}

    def _add(self, path: str, queue: Data) -> None:
        self.queues[path] = queue
        children = self.children(path)
        self.has_duplicates |= len(children) < len(_maps_under(queue, "queues"))
        for child_path, child in children.items():
            self._add(child_path, child)


def partition_names(data: Any) -> list[str]:
    return [partition_name(_name_of(each)) for each in _maps_under(data, "partitions")]


def written_settings(config: str, queue: str, partition: str | None) -> dict[str, str]:
    """Returns the settings that the config writes for a queue or, if `queue` is "", for the partition."""
    index = _build_index(config, partition)
    path = queue.lower()
    if index is None or (path == ROOT and not index.has_root):
        return {}
    return flatten_settings(index.queues.get(path, {}) if path else index.partition)


def settings_of_children(config: str, queue: str, partition: str | None) -> dict[str, dict[str, str]]:
    """Returns the written settings of each child of a queue, by path."""
    index = _build_index(config, partition)
    if index is None:
        return {}
    return {path: flatten_settings(child) for path, child in index.children(queue.lower()).items()}


@lru_cache(maxsize=4)
def _build_index(config: str, partition: str | None) -> QueueIndex | None:
    """Returns the index of a partition, or None if the config has no such partition."""
    data = read_data(config)
    try:
        return QueueIndex(data, partition)
    except UnusableInput:
        return None


def _maps_under(section: Any, key: str) -> list[Data]:
    """Returns the maps in the list under a key, and skips whatever has another type."""
    items = section.get(key) if isinstance(section, dict) else None
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]


def _name_of(section: Data) -> str:
    name = section.get("name")
    return name if isinstance(name, str) else ""
