"""A config as plain data, and its settings by dotted name, as forms and edits see them."""

import re
from functools import lru_cache
from typing import Any

from scheduler_ui.schedulers.files.yaml_elements import NULLS, Element, parse_documents
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT, is_root, partition_name, path_name
from scheduler_ui.schedulers.yunikorn.config.parsing import entries, first_document

Data = dict[str, Any]  # Every scalar is its text, or None.

AMOUNTS = ("guaranteed", "max", "resourceweights")
OPEN_MAPS = (*AMOUNTS, "properties")  # Their keys are free text, dots included.
SECTIONS = ("resources", "childtemplate", "properties", "preemption", "nodesortpolicy", "usergroupresolver")
LISTS = ("limits", "placementrules")
STRUCTURE = ("name", "queues")
NEEDS_NO_QUOTES = re.compile(r"-?[A-Za-z0-9_.][A-Za-z0-9_./@+-]*(?: [A-Za-z0-9_./@+-]+)*")
UNPRINTABLE = re.compile(r'[^ -~\xa1-\u2027\u2030-\ud7ff\ue000-\ufefe\U00010000-\U0010ffff]|["\\]')


def plain(node: Element) -> Any:
    """A copy with aliases and merges spelled out, so that no two places share anything."""
    if node.kind == "scalar":
        return None if node.is_null else node.text
    if node.kind == "list":
        return [plain(item) for item in node.children]
    return {name: plain(value) for name, (_, value) in entries(node, []).items()}


def flow(value: Any) -> str:
    """YAML on one line. The scheduler takes any scalar's literal text, so `no` and `010` need no quotes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if value is None:
        return "null"
    if NEEDS_NO_QUOTES.fullmatch(value) and value not in NULLS:
        return str(value)
    return '"' + UNPRINTABLE.sub(_escape, value) + '"'


def _escape(character: re.Match[str]) -> str:
    return "\\" + character[0] if character[0] in '"\\' else f"\\u{ord(character[0]):04x}"


def split_setting(setting: str) -> list[str]:
    """`properties.preemption.delay` has two keys."""
    head, dot, rest = setting.partition(".")
    if not dot:
        return [head]
    return [head, rest] if head not in SECTIONS + OPEN_MAPS or head in OPEN_MAPS else [head, *split_setting(rest)]


def read_value(keys: list[str], text: str) -> Any:
    """What a person typed for a setting. The spaces of an ACL are part of it."""
    key = "" if len(keys) > 1 and keys[-2] in OPEN_MAPS else keys[-1]
    if key not in SECTIONS + OPEN_MAPS + LISTS:
        return text if key.endswith("acl") else text.strip()
    typed = text.strip()
    if key in AMOUNTS:
        typed = re.sub(r"=|:(?=[0-9])", ": ", typed.removeprefix("{").removesuffix("}"))
        typed = "{" + ", ".join(filter(None, (line.strip(" ,") for line in typed.splitlines()))) + "}"
    try:
        value: Any = next(map(plain, parse_documents(typed)), None)
    except UnusableInput as error:
        raise UnusableInput(f"{'.'.join(keys)}: {error}") from None
    if type(value) is not (list if key in LISTS else dict) or (key in AMOUNTS and not all(dict(value).values())):
        form = "a list such as [{...}, {...}]" if key in LISTS else "a map such as {memory: 10Gi, vcore: 4}"
        raise UnusableInput(f'{".".join(keys)} must be {form}, not "{text}".')
    return value


class Outline:
    """Finds one partition's queues in plain data, which need not be a valid config."""

    def __init__(self, data: Any, partition: str | None) -> None:
        name = partition_name(partition)
        found = [each for each in _maps(data, "partitions") if partition_name(_name(each)) == name]
        if not found:
            raise UnusableInput(f"The config has no partition {name}.")
        self.partition = found[0]
        top = _maps(self.partition, "queues")
        self.has_root = is_root([_name(queue) for queue in top])
        # Without a root of its own, the partition holds root's children.
        self.queues: dict[str, Data] = {}
        self._index(ROOT, top[0] if self.has_root else self.partition)

    def children(self, path: str) -> dict[str, Data]:
        return {f"{path}.{path_name(_name(child))}": child for child in _maps(self.queues.get(path), "queues")}

    def _index(self, path: str, queue: Data) -> None:
        self.queues[path] = queue
        for child_path, child in self.children(path).items():
            self._index(child_path, child)


def written_settings(config: str, queue: str, partition: str | None) -> dict[str, str]:
    outline, path = _outline(config, partition), queue.lower()
    if outline is None or (path == ROOT and not outline.has_root):
        return {}
    return _flatten(outline.queues.get(path, {}) if path else outline.partition)


def settings_of_children(config: str, queue: str, partition: str | None) -> dict[str, dict[str, str]]:
    outline = _outline(config, partition)
    return {path: _flatten(child) for path, child in outline.children(queue.lower()).items()} if outline else {}


@lru_cache(maxsize=4)
def _outline(config: str, partition: str | None) -> Outline | None:
    document = first_document(config)
    try:
        return Outline(document and plain(document), partition)
    except UnusableInput:
        return None


def _flatten(section: Data, prefix: str = "") -> dict[str, str]:
    settings: dict[str, str] = {}
    for key, value in section.items():
        if isinstance(value, dict) and key in SECTIONS and not prefix.endswith("properties."):
            settings |= _flatten(value, f"{prefix}{key}.")
        elif value and (prefix or key not in STRUCTURE):
            settings[prefix + key] = value if isinstance(value, str) else flow(value)
    return settings


def _maps(holder: Any, key: str) -> list[Data]:
    items = holder.get(key) if isinstance(holder, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _name(section: Data) -> str:
    return name if isinstance(name := section.get("name"), str) else ""
