"""Applies edits to a config. They change its plain data first, and `rewriting` then updates the text to match."""

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from scheduler_ui.schedulers.model import Edit, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG, ROOT, partition_name
from scheduler_ui.schedulers.yunikorn.config.keys import TREE_KEYS, parse_value, split_setting
from scheduler_ui.schedulers.yunikorn.config.parsing import parse_first_document
from scheduler_ui.schedulers.yunikorn.config.plain_data import Data, read_data
from scheduler_ui.schedulers.yunikorn.config.queue_index import QueueIndex, partition_names
from scheduler_ui.schedulers.yunikorn.config.rewriting import rewrite


def edit(config: str, edits: Sequence[Edit]) -> str:
    """Returns the config with the edits applied. Comments and lines that no edit touches stay as they are."""
    if not edits:
        return config
    text = config.removeprefix("\ufeff") or BUILT_IN_CONFIG
    document = parse_first_document(text)
    if document is None:
        raise UnusableInput("The config has no partitions.")
    old_data = read_data(text)
    data = to_builtins(old_data)  # A deep copy, many times as fast as `deepcopy`.
    indexes: dict[str, QueueIndex] = {}
    for each in edits:
        partition = partition_name(each.partition)
        if each.queue == ROOT and each.action != "set":
            _add_or_remove_partition(data, partition, each)
            indexes.pop(partition, None)
            continue
        if partition not in indexes:
            indexes[partition] = QueueIndex(data, partition)
        _apply(indexes[partition], each)
    edited = rewrite(text, document, old_data, data)
    if not _parses_to(edited, data):
        raise UnusableInput(
            "The layout of this YAML cannot take the edit without other changes. Edit its text instead."
        )
    return edited


def _parses_to(text: str, data: Data) -> bool:
    try:
        return bool(read_data(text) == data)
    except UnusableInput:
        return False


def _add_or_remove_partition(data: Data, name: str, edit: Edit) -> None:
    """Applies an edit that adds or removes a root queue, which stands for its partition."""
    names = partition_names(data)
    if edit.action == "add":
        if name in names or not names:
            raise UnusableInput(f"The partition {name} cannot be added.")
        data["partitions"].append({"name": name, "queues": [{"name": ROOT}]})
    elif name in names and len(names) > 1:
        data["partitions"].remove(QueueIndex(data, name).partition)
    else:
        raise UnusableInput("root cannot be removed.")


def _apply(index: QueueIndex, edit: Edit) -> None:
    """Applies one edit to the data. An `add` may also carry a setting for the new queue."""
    path = edit.queue.lower()
    if edit.action == "add":
        _add_queue(index, edit.queue)
    elif path and path not in index.queues:
        raise UnusableInput(f"The config does not list the queue {edit.queue}.")
    if edit.action == "remove":
        _remove_queue(index, path)
    elif edit.setting or edit.action == "set":
        _change_setting(index, path, edit)


def _change_setting(index: QueueIndex, path: str, edit: Edit) -> None:
    keys = split_setting(edit.setting)
    if keys[0] in TREE_KEYS or not all(keys):
        raise UnusableInput(f'"{edit.setting}" is not a setting. Add or remove a queue to change the tree.')
    has_value = edit.value.strip() or keys[-1].endswith("acl")  # A space alone is an ACL.
    value = parse_value(keys, edit.value) if has_value else None
    if path == ROOT and not index.has_root:
        if not value:
            return
        _insert_root(index)
    _set_value(index.queues[path] if path else index.partition, keys, value)


def _add_queue(index: QueueIndex, path: str) -> None:
    parent_path, _, name = path.rpartition(".")
    if path.lower() in index.queues:
        raise UnusableInput(f"The config already lists the queue {path}.")
    parent = index.queues.get(parent_path.lower())
    if parent is None:
        raise UnusableInput(f"The config does not list a parent for {path}.")
    if not isinstance(parent.get("queues"), list):
        parent["queues"] = []
    queue = {"name": name}
    parent["queues"].append(queue)
    index.queues[path.lower()] = queue


def _remove_queue(index: QueueIndex, path: str) -> None:
    """Removes a queue and all the queues below it."""
    parent = index.queues.get(path.rpartition(".")[0])
    if parent is None:
        raise UnusableInput(f"{path or 'The partition'} cannot be removed.")
    queue = index.queues[path]
    parent["queues"] = [child for child in parent["queues"] if child is not queue]
    if not parent["queues"] and parent is not index.partition:
        del parent["queues"]
    pending = [path]
    while pending:
        removed = pending.pop()
        pending += index.children(removed)
        index.queues.pop(removed, None)


def _insert_root(index: QueueIndex) -> None:
    """Puts a root above the queues of a partition that lists none, so that it can hold a setting."""
    root = {"name": ROOT, "queues": index.partition.get("queues") or []}
    index.partition["queues"] = [root]
    index.queues[ROOT] = root
    index.has_root = True


def _set_value(section: Data, keys: list[str], value: Any) -> None:
    """Sets the value that the keys lead to. An empty value deletes its key, and any maps that this leaves empty."""
    key, *inner_keys = keys
    if inner_keys:
        inner = section.get(key)
        if not isinstance(inner, dict):
            inner = {}
        if not value and not inner:
            return
        _set_value(inner, inner_keys, value)
        value = inner
    if value:
        section[key] = value
    else:
        section.pop(key, None)
