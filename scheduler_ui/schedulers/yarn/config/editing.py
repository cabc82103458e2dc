"""Changes a config's text in place, so that comments, order and unknown keys survive."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from scheduler_ui.schedulers.model import Edit, UnusableInput
from scheduler_ui.schedulers.yarn.config.keys import PREFIX, Sections, full_key, queue_names, sections_of, split_key
from scheduler_ui.schedulers.yarn.config.parsing import LinesDocument, Splice, XmlDocument, parse

QUEUE_NAME = re.compile(r"[^\s,.*$]+")


@lru_cache(maxsize=4)
def written_sections(config: str) -> Sections:
    return sections_of(parse(config).properties)


def edit(config: str, edits: Sequence[Edit]) -> str:
    document = parse(config)
    draft = Draft(document.properties)
    for change in edits:
        draft.apply(change)
    newline = "\r\n" if "\r\n" in config else "\n"
    pieces, position = [], 0
    for start, end, text in sorted(splices(document, draft.result()), key=lambda splice: splice[:2]):
        pieces += [config[position:start], text.replace("\n", newline) if start == end else text]
        position = max(position, end)
    return "".join(pieces) + config[position:]


class Draft:
    """The properties as the edits so far leave them."""

    def __init__(self, properties: dict[str, str]) -> None:
        self.properties = dict(properties)
        self.removed: set[str] = set()  # Their keys go in one sweep, not one for each queue.

    def apply(self, change: Edit) -> None:
        if self.is_removed(f"{change.queue}.") and change.action != "remove":
            self.result()
        if change.action != "set":
            self.relist(change.queue, change.action == "add")
        if change.action == "remove":
            self.removed.add(change.queue)
        elif change.setting.strip():
            self.properties[full_key(change.queue, change.setting.strip())] = change.value
        elif change.action == "set":
            raise UnusableInput("An edit names no setting.")

    def relist(self, queue: str, adding: bool) -> None:
        parent, _, name = queue.rpartition(".")
        key = full_key(parent, "queues")
        listed = self.properties.get(key, "")
        if not parent or (name in queue_names(listed)) == adding:
            raise UnusableInput(f"{queue} {'exists already' if adding and parent else 'is not a child of any queue'}.")
        if not adding:
            self.properties[key] = ",".join(item for item in listed.split(",") if item.strip() != name).strip()
            return
        if not QUEUE_NAME.fullmatch(name):
            raise UnusableInput(f'"{name}" cannot name a queue. Leave out spaces, commas, dots, * and $.')
        above, _, parent_name = parent.rpartition(".")
        if parent != "root" and parent_name not in queue_names(self.properties.get(full_key(above, "queues"), "")):
            raise UnusableInput(f"There is no queue {parent} to add {name} to.")
        body = listed.rstrip(", \t\r\n")
        self.properties[key] = body + (", " if ", " in body else ",") * bool(body) + name

    def is_removed(self, name: str) -> bool:
        return bool(self.removed) and any(name[: dot.start()] in self.removed for dot in re.finditer(r"\.", name))

    def result(self) -> dict[str, str]:
        self.properties = {
            key: value
            for key, value in self.properties.items()
            if value and not (key.startswith(PREFIX) and self.is_removed(key.removeprefix(PREFIX)))
        }
        self.removed.clear()
        return self.properties


def splices(document: XmlDocument | LinesDocument, wanted: dict[str, str]) -> Iterator[Splice]:
    places = {}  # The definition to rewrite, which for a key with no value may be an empty one.
    for index, (key, _, _) in enumerate(document.definitions):
        if key in wanted:
            places[key] = document.in_force.get(key, index)
        elif key in document.properties:
            yield removal(document, index)
    for key, index in places.items():
        if wanted[key] != document.properties.get(key):
            yield document.replacement(index, wanted[key])
    if added := {key: value for key, value in wanted.items() if key not in places}:
        yield from insertions(document, places, added)


def removal(document: XmlDocument | LinesDocument, index: int) -> Splice:
    """Takes the whole line, where nothing else is on it."""
    text, start, end = document.text, document.starts[index], document.end(index)
    indent = text[max(start - 200, 0) : start].rpartition("\n")[2]
    rest = re.compile(r"[ \t]*\r?\n").match(text, end)
    return (start - len(indent), rest.end(), "") if rest and not indent.strip() else (start, end, "")


def insertions(
    document: XmlDocument | LinesDocument, places: dict[str, int], added: dict[str, str]
) -> Iterator[Splice]:
    """A new key follows those of its queue, or for a new queue those of the nearest ancestor's branch."""
    last_own, last_below = {}, {}
    for key, index in sorted(places.items(), key=lambda place: place[1]):
        queue = split_key(key)[0]
        last_own[queue] = index
        while queue:
            last_below[queue] = index
            queue = queue.rpartition(".")[0]
    groups: dict[int | None, dict[str, str]] = {}
    last = max(places.values(), default=None)
    for key, value in added.items():
        queue = branch = split_key(key)[0]
        while branch and branch not in last_below:
            branch = branch.rpartition(".")[0]
        groups.setdefault(last_own.get(queue, last_below.get(branch, last)), {})[key] = value
    for after, properties in groups.items():
        yield document.insertion(after, properties)
