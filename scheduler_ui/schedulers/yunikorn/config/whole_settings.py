"""Reads all the settings of a config at once, and makes a config have exactly the wanted ones."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from scheduler_ui.schedulers.model import CHILDREN, Edit, Section, Settings, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG, ROOT, partition_name
from scheduler_ui.schedulers.yunikorn.config.editing import edit
from scheduler_ui.schedulers.yunikorn.config.keys import flatten_settings, parse_value, split_setting
from scheduler_ui.schedulers.yunikorn.config.plain_data import read_data
from scheduler_ui.schedulers.yunikorn.config.queue_index import QueueIndex, partition_names

# What the scheduler adds when it reports its config, by queue and setting.
IMPLIED = {(ROOT, "parent"): "true", ("", "nodesortpolicy.type"): "fair"}


@lru_cache(maxsize=4)
def read_settings(config: str) -> Settings:
    """Returns the settings of each partition and queue. Children are sorted, since their order means nothing."""
    data = read_data(config.removeprefix("\ufeff") or BUILT_IN_CONFIG)
    settings: Settings = {}
    for name in partition_names(data):
        partition = None if name == partition_name(None) else name
        index = QueueIndex(data, name)
        if Section(partition, "") in settings or index.has_duplicates:
            raise UnusableInput(f"The partition {name}, or a queue in it, is listed twice.")
        settings[Section(partition, "")] = flatten_settings(index.partition) | {CHILDREN: ROOT}
        for path, queue in index.queues.items():
            values = {} if queue is index.partition else flatten_settings(queue)
            if children := index.children(path):
                values[CHILDREN] = ",".join(sorted(child.removeprefix(f"{path}.") for child in children))
            settings[Section(partition, path)] = values
    return settings


def write_settings(config: str, wanted: Settings) -> str:
    """Returns the config with the edits that give it the wanted settings."""
    current = read_settings(config)
    partitions = [section for section in current | wanted if not section.queue]
    edited = edit(config, [each for partition in partitions for each in _edits_below(partition, current, wanted)])
    written = read_settings(edited)
    if any(next(_edits_below(partition, written, wanted), None) for partition in partitions):
        raise UnusableInput("The config has a setting that can only be changed in its text.")
    return edited


def _edits_below(section: Section, current: Settings, wanted: Settings) -> Iterator[Edit]:
    """Yields the edits that a section and all the queues below it need."""
    old_children = set(section.children(current))
    new_children = section.children(wanted)
    for child in old_children.difference(new_children):
        yield Edit("remove", child.queue, partition=child.partition)
    if not section.queue and not new_children:
        return  # The partition goes with its root.
    for child in new_children:
        if child not in old_children:
            yield Edit("add", child.queue, partition=child.partition)
    old = current.get(section, {})
    new = wanted.get(section, {})
    for setting in old | new:
        if setting != CHILDREN and not same_value(section, setting, old.get(setting, ""), new.get(setting, "")):
            yield Edit("set", section.queue, setting, new.get(setting, ""), section.partition)
    for child in new_children:
        yield from _edits_below(child, current, wanted)


def same_value(section: Section, setting: str, one: str, other: str) -> bool:
    """Returns whether two values differ at most in the order of their keys, and in what goes without saying."""
    implied = IMPLIED.get((section.queue, setting), "")
    if (one or implied) == (other or implied):
        return True
    if not (one and other):
        return False
    keys = split_setting(setting)
    try:
        return bool(_without_empty(parse_value(keys, one)) == _without_empty(parse_value(keys, other)))
    except UnusableInput:
        return False


def _without_empty(value: Any) -> Any:
    """Returns plain data without the keys of maps whose value is empty or false."""
    if isinstance(value, list):
        return [_without_empty(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_empty(item) for key, item in value.items() if item and item != "false"}
    return value
