"""Edits a config's text in place, so that comments, order and unknown keys survive."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from scheduler_ui.schedulers.model import CHILDREN, Edit, Section, Settings, UnusableInput
from scheduler_ui.schedulers.size_limits import Budget
from scheduler_ui.schedulers.yarn.config.keys import (
    PREFIX,
    Sections,
    full_key,
    parent_path,
    queue_names,
    split_key,
)
from scheduler_ui.schedulers.yarn.config.parsing import LinesDocument, Splice, XmlDocument, parse

QUEUE_NAME = re.compile(r"[^\s,.*$]+")
EMPTY_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")

TextDocument = XmlDocument | LinesDocument


def written_sections(config: str) -> Sections:
    """Returns a config's settings by queue, as they are written, with variables unexpanded."""
    return parse(config).sections


@lru_cache(maxsize=4)
def read_settings(config: str) -> Settings:
    """Returns a config's settings. A property that is not YARN's is the global setting `${key}`."""
    document = parse(config)
    settings = {Section(None, queue): dict(values) for queue, values in document.sections.items()}
    for key, value in document.properties.items():
        if not key.startswith("yarn."):
            settings[Section(None, "")][f"${{{key}}}"] = value
    for values in settings.values():
        if CHILDREN in values:
            values[CHILDREN] = ",".join(queue_names(values[CHILDREN]))
    return settings


def write_settings(config: str, wanted: Settings) -> str:
    """Returns the config's text with the wanted settings in place of its own."""
    document = parse(config)
    current = read_settings(config)
    properties = dict(document.properties)
    for section in current | wanted:
        old = current.get(section, {})
        new = wanted.get(section, {})
        for setting in old | new:
            key = full_key(section.queue, setting)
            if setting not in new:
                properties.pop(key, None)
            elif old.get(setting) != new[setting]:
                properties[key] = new[setting]
    return rewrite(config, document, properties)


def edit(config: str, edits: Sequence[Edit]) -> str:
    """Returns the config's text with the edits made."""
    document = parse(config)
    editor = PropertyEditor(document.properties)
    for change in edits:
        editor.apply(change)
    editor.drop_removed_keys()
    return rewrite(config, document, editor.properties)


def rewrite(config: str, document: TextDocument, properties: dict[str, str]) -> str:
    """Returns the config's text with these properties. Only the lines of those that differ change."""
    newline = "\r\n" if "\r\n" in config else "\n"
    pieces = []
    position = 0
    for start, end, text in sorted(plan_splices(document, properties), key=lambda splice: splice[:2]):
        is_insertion = start == end
        pieces.append(config[position:start])
        pieces.append(text.replace("\n", newline) if is_insertion else text)
        position = max(position, end)
    pieces.append(config[position:])
    return "".join(pieces)


def check_queue_name(name: str) -> None:
    if not QUEUE_NAME.fullmatch(name):
        raise UnusableInput(f'"{name}" cannot name a queue. Leave out spaces, commas, dots, * and $.')


class PropertyEditor:
    """Applies edits to a copy of a config's properties."""

    def __init__(self, properties: dict[str, str]) -> None:
        self.properties = dict(properties)
        self.removed_queues: set[str] = set()  # Their keys are dropped later, all in one pass.
        self.budget = Budget()

    def apply(self, change: Edit) -> None:
        if change.action == "remove":
            self.remove_from_parent(change.queue)
            self.removed_queues.add(change.queue)
            return
        if self.is_under_removed_queue(f"{change.queue}."):  # A queue that is added again starts with no keys.
            self.drop_removed_keys()
        if change.action == "add":
            self.add_to_parent(change.queue)
        if setting := change.setting.strip():
            self.properties[full_key(change.queue, setting)] = change.value
        elif change.action == "set":
            raise UnusableInput("An edit names no setting.")

    def is_listed(self, queue: str) -> bool:
        """Returns whether the `queues` setting of the queue's parent names it."""
        parent, _, name = queue.rpartition(".")
        names = queue_names(self.properties.get(full_key(parent, "queues"), ""))
        self.budget.steps.spend(len(names) // 4)
        return name in names

    def remove_from_parent(self, queue: str) -> None:
        parent, _, name = queue.rpartition(".")
        if not parent or not self.is_listed(queue):
            raise UnusableInput(f"{queue} is not a child of any queue.")
        key = full_key(parent, "queues")
        siblings = [item for item in self.properties[key].split(",") if item.strip() != name]
        self.properties[key] = ",".join(siblings).strip()

    def add_to_parent(self, queue: str) -> None:
        parent, _, name = queue.rpartition(".")
        if not parent:
            raise UnusableInput(f"{queue} is not a child of any queue.")
        if self.is_listed(queue):
            raise UnusableInput(f"{queue} exists already.")
        check_queue_name(name)
        if parent != "root" and not self.is_listed(parent):
            raise UnusableInput(f"There is no queue {parent} to add {name} to.")
        key = full_key(parent, "queues")
        siblings = self.properties.get(key, "").rstrip(", \t\r\n")
        separator = ", " if ", " in siblings else ","
        self.properties[key] = siblings + separator + name if siblings else name

    def is_under_removed_queue(self, name: str) -> bool:
        """Returns whether a dotted name, such as `root.a.capacity`, starts with the path of a removed queue."""
        if not self.removed_queues:
            return False
        self.budget.steps.spend(name.count("."))
        return any(name[: dot.start()] in self.removed_queues for dot in re.finditer(r"\.", name))

    def drop_removed_keys(self) -> None:
        """Drops the keys of removed queues and their descendants, and the keys whose value is now empty."""
        self.properties = {
            key: value
            for key, value in self.properties.items()
            if value and not (key.startswith(PREFIX) and self.is_under_removed_queue(key.removeprefix(PREFIX)))
        }
        self.removed_queues.clear()


def plan_splices(document: TextDocument, wanted: dict[str, str]) -> Iterator[Splice]:
    """Yields the changes of text that give the document exactly the wanted properties."""
    kept = {}  # For each wanted key that the text has, the definition to rewrite. Its value may be empty so far.
    for index, (key, _, _) in enumerate(document.definitions):
        if key in wanted:
            kept[key] = document.in_force.get(key, index)
        elif key in document.properties:
            yield plan_removal(document, index)
    for key, index in kept.items():
        if wanted[key] != document.properties.get(key):
            yield document.replace_value(index, wanted[key])
    if added := {key: value for key, value in wanted.items() if key not in kept}:
        yield from plan_insertions(document, kept, added)


def plan_removal(document: TextDocument, index: int) -> Splice:
    """Returns the splice that removes a definition, with its whole line if nothing else is on that line."""
    start = document.start_offsets[index]
    end = document.end_offset(index)
    indent = document.text[max(start - 200, 0) : start].rpartition("\n")[2]
    rest_of_line = EMPTY_REST_OF_LINE.match(document.text, end)
    if rest_of_line and not indent.strip():
        return start - len(indent), rest_of_line.end(), ""
    return start, end, ""


def plan_insertions(document: TextDocument, kept: dict[str, int], added: dict[str, str]) -> Iterator[Splice]:
    """Yields the splices that add new keys, each after the last key of its queue.

    The keys of a new queue go after the last key under its nearest ancestor.
    """
    last_of_queue = {}
    last_of_subtree = {}
    for key in sorted(kept, key=kept.__getitem__):
        queue, _ = split_key(key)
        last_of_queue[queue] = kept[key]
        while queue:
            last_of_subtree[queue] = kept[key]
            queue = parent_path(queue)
    last_of_all = max(kept.values(), default=None)

    properties_after: dict[int | None, dict[str, str]] = {}
    for key, value in added.items():
        queue, _ = split_key(key)
        ancestor = queue
        while ancestor and ancestor not in last_of_subtree:
            ancestor = parent_path(ancestor)
        index = last_of_queue.get(queue, last_of_subtree.get(ancestor, last_of_all))
        properties_after.setdefault(index, {})[key] = value
    for index, properties in properties_after.items():
        yield document.insert_after(index, properties)
