"""Rewrites YAML text so that it parses to new data, and changes only the places that differ."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from scheduler_ui.schedulers.files.yaml_elements import Element
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT
from scheduler_ui.schedulers.yunikorn.config.keys import LISTS
from scheduler_ui.schedulers.yunikorn.config.parsing import is_merge_key, read_entries
from scheduler_ui.schedulers.yunikorn.config.plain_data import (
    Data,
    is_written_as_block,
    to_block_yaml,
    to_data,
    to_flow_yaml,
)

LIST_DASH = re.compile(r"^ *-(?=\s)", re.MULTILINE)
NONEMPTY_LINE_START = re.compile(r"^(?=[^\r\n])", re.MULTILINE)
NAMED_LISTS = ("queues", "partitions")  # Their items are matched by name.
DELETED = object()


class Entry(NamedTuple):
    """A key with its value, or a list's item, in the old text, and what must become of it."""

    start: int
    element: Element
    wanted: Any  # Its new data, or DELETED.
    key: str
    added_after: list[Any]  # New items that follow it. In a map, each is a dict with one key.


def rewrite(text: str, document: Element, old_data: Data, data: Data) -> str:
    """Returns `text`, whose top element is `document` and parses to `old_data`, changed so that it parses to `data`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    added_ending = "" if text.endswith("\n") else newline
    rewriter = _Rewriter(text + added_ending, newline)
    rewriter.old_data[id(document)] = old_data
    rewriter.update(document, data, key="")
    return rewriter.finish().removesuffix(added_ending)


class _Rewriter:
    """Copies the old text from start to end, and replaces the parts that differ from the wanted data.

    It meets a changed anchor before the aliases of that anchor, and writes those out with their old values.
    """

    def __init__(self, text: str, newline: str) -> None:
        self.text = text
        self.newline = newline
        self.pieces: list[str] = []
        self.copied_to = 0
        self.changed_anchors: set[str] = set()
        self.old_data: dict[int, Any] = {}  # By the id of an element. It spares a walk through all that stays the same.

    def finish(self) -> str:
        """Returns the new text."""
        return "".join([*self.pieces, self.text[self.copied_to :]])

    def update(self, element: Element, wanted: Any, key: str) -> None:
        """Makes an element parse to the `wanted` data. `key` is the key that the element is the value of."""
        if wanted and self.old_data.get(id(element)) == wanted and not self.changed_anchors:
            return
        if element.is_alias:
            if self._uses_changed_anchor(element) or to_data(element) != wanted:
                self._write(element.start, element.end, to_flow_yaml(wanted))
        elif element.kind == "scalar" and to_data(element) == wanted:
            self.changed_anchors.discard(element.anchor or "")  # An anchor's name may be used again.
        elif _can_update_entries(element, wanted):
            self._update_collection(element, wanted, key)
            if element.anchor and to_data(element) == wanted:
                self.changed_anchors.discard(element.anchor)
            elif element.anchor:
                self.changed_anchors.add(element.anchor)
        elif to_data(element) != wanted or self._uses_changed_anchor(element):
            self._replace(element, wanted)

    def _update_collection(self, element: Element, wanted: Any, key: str) -> None:
        self._note_old_data_of_children(element)
        added_first: list[Any] = []
        if element.kind == "map":
            entries = self._match_map_entries(element, wanted)
        elif key == "queues" and not element.style and _gains_root(element, wanted):
            self._insert_root(element, wanted[0])
            return
        elif key in LISTS and self.text[element.start] == "-" and _is_reordered(element, wanted):
            self._reorder_block(element, wanted)
            return
        else:
            added_first, entries = self._match_list_items(element, wanted, key)
        if not element.style:
            self._update_block(element, added_first, entries)
        elif any(entry.wanted is not DELETED for entry in entries):
            self._update_flow(element, added_first, entries)
        else:
            self._replace(element, wanted)

    def _note_old_data_of_children(self, element: Element) -> None:
        data = self.old_data.get(id(element))
        if element.kind == "map" and isinstance(data, dict):
            self.old_data |= {id(value): data.get(key.text) for key, value in element.pairs()}
        elif element.kind == "list" and isinstance(data, list):
            self.old_data.update(zip(map(id, element.children), data, strict=False))

    def _match_map_entries(self, element: Element, wanted: Data) -> list[Entry]:
        """Pairs each entry of a map with its new value, and decides where the new keys go."""
        own_keys = {key.text for key, _ in element.pairs()}
        merged: Data = {}
        entries: list[Entry] = []
        for key, value in element.pairs():
            wanted_value = wanted.get(key.text, DELETED)
            if is_merge_key(key):
                merged = to_data(Element("map", "", [key, value], "", None, None, 0, 0, 0))
                # A merge stays unless it would bring back a deleted key, or its source has changed.
                if merged.keys() <= wanted.keys() and not self._uses_changed_anchor(value):
                    wanted_value = to_data(value)
                else:
                    merged = {}
            entries.append(Entry(key.start, value, wanted_value, key.text, []))
        # A queue's settings read best above its children.
        ends_with_children = len(entries) > 1 and entries[-1].key == "queues"
        last_setting = entries[-2] if ends_with_children else entries[-1]
        for name, new_value in wanted.items():
            if name not in own_keys and merged.get(name, DELETED) != new_value:
                last_setting.added_after.append({name: new_value})
        return entries

    def _match_list_items(self, element: Element, wanted: list[Any], key: str) -> tuple[list[Any], list[Entry]]:
        """Pairs each item of a list with its new value. Also returns the new items that go before the first one."""
        if key in NAMED_LISTS:
            old_items = [_read_name(item) for item in element.children]
            new_items = [item.get("name") if isinstance(item, dict) else item for item in wanted]
        else:
            old_items = [to_data(item) for item in element.children]
            new_items = wanted
        matcher = SequenceMatcher(None, list(map(to_flow_yaml, old_items)), list(map(to_flow_yaml, new_items)))
        added_first: list[Any] = []
        entries: list[Entry] = []
        position = self._line_start(element.start)
        for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            replacements = wanted[new_start:new_end]
            # A queue with another name is another queue, and must not take over the old one's comments.
            is_one_for_one = action == "equal" or (old_end - old_start == len(replacements) and key != "queues")
            for index, item in enumerate(element.children[old_start:old_end]):
                dash = None if element.style else LIST_DASH.search(self.text, position)
                start = dash.end() - 1 if dash else item.start
                entries.append(Entry(start, item, replacements[index] if is_one_for_one else DELETED, "", []))
                position = item.end
            if not is_one_for_one:
                added = entries[-1].added_after if entries else added_first
                added.extend(replacements)
        return added_first, entries

    def _update_block(self, element: Element, added_first: list[Any], entries: list[Entry]) -> None:
        """Updates a map or a list that is written as indented lines."""
        first_line = self._line_start(entries[0].start)
        indent = " " * (entries[0].start - first_line)
        self._insert_lines(first_line, indent, to_block_yaml(added_first))
        for entry in entries:
            end = self._next_line_start(entry.element)
            added = entry.added_after
            if entry.wanted is DELETED:
                self._delete_lines(entry, end)
            elif _needs_new_lines(entry):
                self._delete_lines(entry, end)
                rewritten = {entry.key: entry.wanted} if element.kind == "map" else entry.wanted
                added = [rewritten, *added]
            else:
                self.update(entry.element, entry.wanted, entry.key)
            if element.kind == "map":
                lines = [line for new_entry in added for line in to_block_yaml(new_entry)]
            else:
                lines = to_block_yaml(added)
            self._insert_lines(end, indent, lines)

    def _reorder_block(self, element: Element, wanted: list[Any]) -> None:
        """Writes a list's items in a new order. An unchanged item keeps its lines, and the comments above them."""
        start = self._line_start(element.start)
        indent = " " * (element.start - start)
        while self.text[self._line_start(start - 1) : start].lstrip().startswith("#"):
            start = self._line_start(start - 1)
        texts = []
        end = start
        for item in element.children:
            texts.append(self.text[end : self._next_line_start(item)])
            end = self._next_line_start(item)
        self._write(start, end, "")
        for item, old_index in zip(wanted, _find_old_indexes(element, wanted), strict=True):
            if old_index is None:
                self._insert_lines(end, indent, to_block_yaml([item]))
            else:
                self._write(end, end, texts[old_index])

    def _delete_lines(self, entry: Entry, end: int) -> None:
        """Deletes an entry's lines up to `end`. If it shares its first line with a list's dash, the dash stays."""
        self._mark_anchors_changed(entry.element)
        line_start = self._line_start(entry.start)
        if self.text[line_start : entry.start].strip():
            self._write(entry.start - 1, end, self.newline)
        else:
            self._write(line_start, end, "")

    def _update_flow(self, element: Element, added_first: list[Any], entries: list[Entry]) -> None:
        """Updates a map or a list that is written in brackets, and that keeps at least one entry."""

        def format_entry(item: Any) -> str:
            return to_flow_yaml(item)[1:-1] if element.kind == "map" else to_flow_yaml(item)

        first_kept = next(index for index, entry in enumerate(entries) if entry.wanted is not DELETED)
        for entry in entries[:first_kept]:
            self._mark_anchors_changed(entry.element)
            added_first += entry.added_after
        opening = "".join(f"{format_entry(item)}, " for item in added_first)
        self._write(entries[0].start, entries[first_kept].start, opening)
        for index, entry in enumerate(entries[first_kept:], first_kept):
            end = entry.element.end
            if entry.wanted is DELETED:
                self._mark_anchors_changed(entry.element)
                self._write(entries[index - 1].element.end, end, "")
            else:
                self.update(entry.element, entry.wanted, entry.key)
            self._write(end, end, "".join(f", {format_entry(item)}" for item in entry.added_after))

    def _insert_root(self, element: Element, root: Data) -> None:
        """Moves a partition's queues, with their comments, below a root that the text did not list."""
        added_first, entries = self._match_list_items(element, root["queues"], "queues")
        start = self._line_start(entries[0].start)
        end = self._next_line_start(element)
        indent = " " * (entries[0].start - start)
        settings = {key: value for key, value in root.items() if key != "queues"}
        self._insert_lines(start, indent, [*to_block_yaml([settings]), "  queues:"])
        first_piece = len(self.pieces)
        self._update_block(element, added_first, entries)
        self._write(end, end, "")
        children = "".join(self.pieces[first_piece:])
        self.pieces[first_piece:] = [NONEMPTY_LINE_START.sub("    ", children)]
        self.changed_anchors.add(element.anchor or "")

    def _uses_changed_anchor(self, element: Element) -> bool:
        if element.is_alias:
            return element.anchor in self.changed_anchors
        return any(map(self._uses_changed_anchor, element.children))

    def _replace(self, element: Element, wanted: Any) -> None:
        """Replaces a whole element with one-line YAML."""
        self._mark_anchors_changed(element)
        space = " " if element.start == element.end else ""  # An empty value starts right after its colon.
        self._write(element.start, element.end, space + to_flow_yaml(wanted))

    def _mark_anchors_changed(self, element: Element) -> None:
        """Records that the anchors in an element, which is being deleted or replaced, can no longer be used."""
        if element.is_alias:
            return
        if element.anchor:
            self.changed_anchors.add(element.anchor)
        for child in element.children:
            self._mark_anchors_changed(child)

    def _write(self, start: int, end: int, replacement: str) -> None:
        """Copies the old text up to `start`, and writes `replacement` in place of the text from there to `end`."""
        self.pieces += [self.text[self.copied_to : start], replacement]
        self.copied_to = max(self.copied_to, end)

    def _insert_lines(self, position: int, indent: str, lines: list[str]) -> None:
        if lines:
            self._write(position, position, "".join(indent + line + self.newline for line in lines))

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _next_line_start(self, element: Element) -> int:
        return self.text.index("\n", element.end - 1) + 1


def _can_update_entries(element: Element, wanted: Any) -> bool:
    """Checks whether the element and its new data are both maps or both lists, and neither is empty."""
    return bool(element.children and wanted) and isinstance(wanted, dict if element.kind == "map" else list)


def _needs_new_lines(entry: Entry) -> bool:
    """Checks whether an entry must be deleted and written anew, because its new value cannot stand in the old place."""
    element = entry.element
    if not element.is_alias and _can_update_entries(element, entry.wanted):
        return False
    if to_data(element) == entry.wanted:
        return False
    is_block = element.style in ("|", ">") or (element.kind != "scalar" and not element.style)
    if is_block and not element.is_alias:
        return True
    return not element.children and is_written_as_block(entry.key, entry.wanted)


def _find_old_indexes(element: Element, wanted: list[Any]) -> list[int | None]:
    """Returns where each wanted item is in the old list, or None for one that is new or changed."""
    unused = defaultdict(list)
    for index, item in enumerate(element.children):
        unused[to_flow_yaml(to_data(item))].append(index)
    candidates = [unused[to_flow_yaml(item)] for item in wanted]
    return [indexes.pop(0) if indexes else None for indexes in candidates]


def _is_reordered(element: Element, wanted: list[Any]) -> bool:
    """Checks whether a list's items change their order, and can be moved as text, which anchors would not allow."""
    kept = [index for index in _find_old_indexes(element, wanted) if index is not None]
    return kept != sorted(kept) and not _has_anchor(element)


def _has_anchor(element: Element) -> bool:
    return bool(element.anchor) or any(map(_has_anchor, element.children))


def _read_name(item: Element) -> Any:
    """Returns the name of a queue or a partition, without converting all that is below it."""
    if item.kind != "map":
        return to_data(item)
    entry = read_entries(item, []).get("name")
    return to_data(entry[1]) if entry else None


def _gains_root(queues: Element, wanted: list[Any]) -> bool:
    """Checks whether a list of queues with no root is to become a root with children."""
    first = wanted[0]
    if len(wanted) > 1 or not isinstance(first, dict) or first.get("name") != ROOT or not first.get("queues"):
        return False
    return not any(item.kind == "map" and _read_name(item) == ROOT for item in queues.children)
