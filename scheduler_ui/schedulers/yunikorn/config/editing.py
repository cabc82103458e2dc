"""Applies edits to a config's data. `splice` then carries the difference into the text."""

from collections.abc import Sequence
from typing import Any

from scheduler_ui.schedulers.model import Edit, UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import BUILT_IN_CONFIG, ROOT, partition_name
from scheduler_ui.schedulers.yunikorn.config.keys import STRUCTURE, Data, Outline, plain, read_value, split_setting
from scheduler_ui.schedulers.yunikorn.config.parsing import first_document
from scheduler_ui.schedulers.yunikorn.config.splice import splice


def edit(config: str, edits: Sequence[Edit]) -> str:
    if not edits:
        return config
    text = config.removeprefix("\ufeff") or BUILT_IN_CONFIG
    document = first_document(text)
    if document is None:
        raise UnusableInput("The config has no partitions.")
    data = plain(document)
    outlines: dict[str, Outline] = {}
    for each in edits:
        name = partition_name(each.partition)
        if name not in outlines:
            outlines[name] = Outline(data, name)
        _apply(outlines[name], each)
    edited = splice(text, document, data)
    if not _reads_as(edited, data):
        raise UnusableInput(
            "The layout of this YAML cannot take the edit without other changes. Edit its text instead."
        )
    return edited


def _reads_as(text: str, data: Data) -> bool:
    try:
        document = first_document(text)
    except UnusableInput:
        return False
    return document is not None and plain(document) == data


def _apply(outline: Outline, edit: Edit) -> None:
    path = edit.queue.lower()
    if edit.action == "add":
        _add(outline, edit.queue)
    elif path and path not in outline.queues:
        raise UnusableInput(f"The config does not list the queue {edit.queue}.")
    if edit.action == "remove":
        _remove(outline, path)
    elif edit.setting or edit.action == "set":
        keys = split_setting(edit.setting)
        if keys[0] in STRUCTURE or not all(keys):
            raise UnusableInput(f'"{edit.setting}" is not a setting. Add or remove a queue to change the tree.')
        value = read_value(keys, edit.value) if edit.value.strip() or keys[-1].endswith("acl") else None
        if path == ROOT and not outline.has_root:
            if not value:
                return
            _write_root(outline)
        _set(outline.queues[path] if path else outline.partition, keys, value)


def _add(outline: Outline, path: str) -> None:
    parent_path, _, name = path.rpartition(".")
    if path.lower() in outline.queues:
        raise UnusableInput(f"The config already lists the queue {path}.")
    if (parent := outline.queues.get(parent_path.lower())) is None:
        raise UnusableInput(f"The config does not list a parent for {path}.")
    if not isinstance(parent.get("queues"), list):
        parent["queues"] = []
    outline.queues[path.lower()] = queue = {"name": name}
    parent["queues"].append(queue)


def _remove(outline: Outline, path: str) -> None:
    parent = outline.queues.get(path.rpartition(".")[0])
    if parent is None:
        raise UnusableInput(f"{path or 'The partition'} cannot be removed.")
    queue, gone = outline.queues[path], [path]
    parent["queues"] = [child for child in parent["queues"] if child is not queue]
    if not parent["queues"] and parent is not outline.partition:
        del parent["queues"]
    for each in gone:
        gone += outline.children(each)
        outline.queues.pop(each, None)


def _write_root(outline: Outline) -> None:
    root = {"name": ROOT, "queues": outline.partition.get("queues") or []}
    outline.partition["queues"], outline.queues[ROOT], outline.has_root = [root], root, True


def _set(section: Data, keys: list[str], value: Any) -> None:
    """An empty value deletes the key, and the maps that this leaves empty."""
    key, *deeper = keys
    if deeper:
        inner = section.get(key)
        if not value and not (isinstance(inner, dict) and inner):
            return
        inner = inner if isinstance(inner, dict) else {}
        _set(inner, deeper, value)
        value = inner
    if value:
        section[key] = value
    else:
        section.pop(key, None)
