"""Rewrites YAML text so that it reads as some data, and touches only the places that differ."""

import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from scheduler_ui.schedulers.files.yaml_elements import Element
from scheduler_ui.schedulers.yunikorn.config.configuration import ROOT
from scheduler_ui.schedulers.yunikorn.config.keys import AMOUNTS, Data, flow, plain
from scheduler_ui.schedulers.yunikorn.config.parsing import entries, is_merge

DASH = re.compile(r"^ *-(?=\s)", re.MULTILINE)
GONE = object()


class Entry(NamedTuple):
    """A key and its value, or a list's item."""

    start: int
    node: Element
    want: Any  # GONE deletes it.
    key: str
    followers: list[Any]  # New items, or for a map one-key maps, that come after it.


def splice(text: str, document: Element, data: Data) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    ending = "" if text.endswith("\n") else newline
    splicer = _Splicer(text + ending, newline)
    splicer.sync(document, data, "")
    return "".join([*splicer.pieces, splicer.text[splicer.copied :]]).removesuffix(ending)


def block(value: Any) -> list[str]:
    """Lines for a map or a list. Amounts and lists of names stay on one line."""
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = block(item) if item and isinstance(item, dict) else [flow(item)]
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for key, item in sorted(value.items(), key=lambda pair: pair[0] == "queues"):
        if _is_nested(key, item):
            lines += [f"{flow(key)}:", *(f"  {line}" for line in block(item))]
        else:
            lines.append(f"{flow(key)}: {flow(item)}")
    return lines


def _is_nested(key: str, value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value) and key not in (*AMOUNTS, "maxresources")


class _Splicer:
    """Walks in the text's order, so it knows of a changed anchor before it meets the aliases, and spells them out."""

    def __init__(self, text: str, newline: str) -> None:
        self.text, self.newline = text, newline
        self.pieces: list[str] = []
        self.copied = 0
        self.changed_anchors: set[str] = set()

    def sync(self, node: Element, want: Any, key: str) -> None:
        if node.is_alias:
            if self._is_stale(node) or plain(node) != want:
                self._put(node.start, node.end, flow(want))
            return
        if node.kind == "scalar" and plain(node) == want:
            self.changed_anchors.discard(node.anchor or "")
            return
        if _can_descend(node, want):
            self._sync_collection(node, want, key)
            if node.anchor:
                (self.changed_anchors.discard if plain(node) == want else self.changed_anchors.add)(node.anchor)
        elif plain(node) != want or self._is_stale(node):
            self._replace(node, want)

    def _sync_collection(self, node: Element, want: Any, key: str) -> None:
        leading: list[Any] = []
        if node.kind == "map":
            kept = self._map_entries(node, want)
        elif key == "queues" and not node.style and _gains_root(node, want):
            self._insert_root(node, want[0])
            return
        else:
            leading, kept = self._list_entries(node, want, key)
        if not node.style:
            self._sync_block(node, leading, kept)
        elif any(entry.want is not GONE for entry in kept):
            self._sync_flow(node, leading, kept)
        else:
            self._replace(node, want)

    def _map_entries(self, node: Element, want: Data) -> list[Entry]:
        own = {key.text for key, _ in node.pairs()}
        merged: Data = {}
        kept: list[Entry] = []
        for key, value in node.pairs():
            wanted = want.get(key.text, GONE)
            if is_merge(key):
                merged = plain(Element("map", "", [key, value], "", None, None, 0, 0, 0))
                # A merge stays unless it would bring back a deleted key, or its source has changed.
                if merged.keys() <= want.keys() and not self._is_stale(value):
                    wanted = plain(value)
                else:
                    merged = {}
            kept.append(Entry(key.start, value, wanted, key.text, []))
        for name, value in want.items():
            if name not in own and merged.get(name, GONE) != value:
                # A queue's settings read best above its children.
                before_children = len(kept) > 1 and kept[-1].key == "queues"
                kept[-2 if before_children else -1].followers.append({name: value})
        return kept

    def _list_entries(self, node: Element, want: list[Any], key: str) -> tuple[list[Any], list[Entry]]:
        def identity(item: Any) -> str:
            return flow(item.get("name") if isinstance(item, dict) and key in ("queues", "partitions") else item)

        old = [identity(_shallow(item) if key in ("queues", "partitions") else plain(item)) for item in node.children]
        leading: list[Any] = []
        kept: list[Entry] = []
        position = self._line_start(node.start)
        for action, start, end, new_start, new_end in SequenceMatcher(None, old, [*map(identity, want)]).get_opcodes():
            fresh = want[new_start:new_end]
            in_place = action == "equal" or (end - start == len(fresh) and key != "queues")
            for index, item in enumerate(node.children[start:end]):
                dash = None if node.style else DASH.search(self.text, position)
                position = item.end
                kept.append(
                    Entry(dash.end() - 1 if dash else item.start, item, fresh[index] if in_place else GONE, "", [])
                )
            if not in_place:
                (kept[-1].followers if kept else leading).extend(fresh)
        return leading, kept

    def _sync_block(self, node: Element, leading: list[Any], kept: list[Entry]) -> None:
        first_line = self._line_start(kept[0].start)
        indent = " " * (kept[0].start - first_line)
        self._put_lines(first_line, indent, block(leading))
        for entry in kept:
            end, followers = self._next_line(entry.node), entry.followers
            is_rewritten = entry.want is not GONE and _needs_own_lines(entry)
            if entry.want is GONE or is_rewritten:
                self._drop(entry.node)
                line = self._line_start(entry.start)
                shares_line = self.text[line : entry.start].strip()  # With the dash of its list item.
                self._put(entry.start - 1 if shares_line else line, end, self.newline if shares_line else "")
            else:
                self.sync(entry.node, entry.want, entry.key)
            if is_rewritten:
                followers = [{entry.key: entry.want} if node.kind == "map" else entry.want, *followers]
            lines = [line for each in followers for line in block(each)] if node.kind == "map" else block(followers)
            self._put_lines(end, indent, lines)

    def _sync_flow(self, node: Element, leading: list[Any], kept: list[Entry]) -> None:
        def spelled(item: Any) -> str:
            return flow(item)[1:-1] if node.kind == "map" else flow(item)

        first = next(index for index, entry in enumerate(kept) if entry.want is not GONE)
        for entry in kept[:first]:
            self._drop(entry.node)
            leading += entry.followers
        self._put(kept[0].start, kept[first].start, "".join(f"{spelled(item)}, " for item in leading))
        for index, entry in enumerate(kept[first:], first):
            if entry.want is GONE:
                self._drop(entry.node)
                self._put(kept[index - 1].node.end, entry.node.end, "")
            else:
                self.sync(entry.node, entry.want, entry.key)
            self._put(entry.node.end, entry.node.end, "".join(f", {spelled(item)}" for item in entry.followers))

    def _insert_root(self, node: Element, root: Data) -> None:
        """Moves a partition's queues, with their comments, below a root that the text did not list."""
        leading, kept = self._list_entries(node, root["queues"], "queues")
        start, end = self._line_start(kept[0].start), self._next_line(node)
        settings = {key: value for key, value in root.items() if key != "queues"}
        self._put_lines(start, " " * (kept[0].start - start), [*block([settings]), "  queues:"])
        first = len(self.pieces)
        self._sync_block(node, leading, kept)
        self._put(end, end, "")
        self.pieces[first:] = [re.sub(r"(?m)^(?=[^\r\n])", "    ", "".join(self.pieces[first:]))]
        self.changed_anchors.add(node.anchor or "")

    def _is_stale(self, node: Element) -> bool:
        if node.is_alias:
            return node.anchor in self.changed_anchors
        return any(map(self._is_stale, node.children))

    def _replace(self, node: Element, want: Any) -> None:
        self._drop(node)
        self._put(node.start, node.end, " " * (node.start == node.end) + flow(want))

    def _drop(self, node: Element) -> None:
        if node.is_alias:
            return
        if node.anchor:
            self.changed_anchors.add(node.anchor)
        for child in node.children:
            self._drop(child)

    def _put(self, start: int, end: int, replacement: str) -> None:
        self.pieces += [self.text[self.copied : start], replacement]
        self.copied = max(self.copied, end)

    def _put_lines(self, position: int, indent: str, lines: list[str]) -> None:
        if lines:
            self._put(position, position, "".join(indent + line + self.newline for line in lines))

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _next_line(self, node: Element) -> int:
        return self.text.index("\n", node.end - 1) + 1


def _can_descend(node: Element, want: Any) -> bool:
    return bool(node.children and want) and isinstance(want, dict if node.kind == "map" else list)


def _needs_own_lines(entry: Entry) -> bool:
    """Whether the new value cannot simply stand where the old one does."""
    node = entry.node
    if (not node.is_alias and _can_descend(node, entry.want)) or plain(node) == entry.want:
        return False
    spans_lines = not node.is_alias and (node.style in ("|", ">") or (node.kind != "scalar" and not node.style))
    return spans_lines or (not node.children and _is_nested(entry.key, entry.want))


def _shallow(item: Element) -> Any:
    """No more of a queue than its name."""
    if item.kind != "map":
        return plain(item)
    name = entries(item, []).get("name")
    return {"name": name and plain(name[1])}


def _gains_root(node: Element, want: list[Any]) -> bool:
    if len(want) > 1 or not isinstance(want[0], dict) or want[0].get("name") != ROOT or not want[0].get("queues"):
        return False
    return all(_shallow(item) != {"name": ROOT} for item in node.children)
