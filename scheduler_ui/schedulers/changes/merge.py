"""Merges two people's changes to one config, setting by setting.

`base` is the text that both started from, `mine` is the user's version of it, and `theirs` is what it has become since.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from functools import partial
from hashlib import sha256

from msgspec import Struct

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.parts import merge_parts
from scheduler_ui.schedulers.model import CHILDREN, Section, Settings, UnusableInput

Choices = Mapping[str, str]  # For a conflict's `id`, the side that wins: "mine" or "theirs".

REMOVED = "removed"
CHANGED = "changed"


class Disagreement(Struct, frozen=True):
    """A setting to which the two sides gave different values.

    With no setting, one side removed a queue that the other changed. With no queue either, the whole files differ.
    """

    queue: str
    setting: str
    base: str
    mine: str
    theirs: str
    partition: str | None = None

    @property
    def id(self) -> str:
        """Names this disagreement with its values, so that a choice does not hold once either value has changed."""
        return sha256(repr(self).encode()).hexdigest()[:16]


class MergeConflict(UnusableInput):
    """Two changes cannot be merged until the user has chosen a side for each disagreement."""

    def __init__(self, disagreements: list[Disagreement]) -> None:
        super().__init__(" ".join(map(_describe, disagreements)))
        self.disagreements = disagreements


def merge(scheduler: Scheduler, base: str | None, mine: str, theirs: str, choices: Choices | None = None) -> str:
    """Returns a config with the changes of both sides. Raises `MergeConflict` if they disagree.

    Without a `base`, or with a text that does not parse, the user has to choose one of the whole files.
    """
    if base == theirs or mine == theirs:
        return mine
    if base == mine:
        return theirs
    merger = SettingsMerger(scheduler, choices or {})
    merged = None
    if base is not None:
        with suppress(UnusableInput):
            settings = merger.merge(*map(scheduler.read_settings, (base, mine, theirs)))
            merged = _write_with_both_layouts(scheduler, settings, base, mine, theirs)
    if merged is None:
        merged = merger.choose(Disagreement("", "", "", mine, theirs))
    if merger.is_undecided:
        raise MergeConflict(merger.disagreements)
    return merged


class SettingsMerger:
    """Merges the settings of two sides, and collects what they disagree on."""

    def __init__(self, scheduler: Scheduler, choices: Choices) -> None:
        self.scheduler = scheduler
        self.choices = choices
        self.disagreements: list[Disagreement] = []

    @property
    def is_undecided(self) -> bool:
        return any(self.choices.get(each.id) not in ("mine", "theirs") for each in self.disagreements)

    def choose(self, disagreement: Disagreement) -> str:
        """Returns the value of the side that the user chose. Until they have, theirs stands in."""
        self.disagreements.append(disagreement)
        return disagreement.mine if self.choices.get(disagreement.id) == "mine" else disagreement.theirs

    def merge(self, base: Settings, mine: Settings, theirs: Settings) -> Settings:
        mine, theirs = self._settle_removals(base, dict(mine), dict(theirs))
        merged = {}
        for section in theirs | mine:
            old, my_values, their_values = (side.get(section, {}) for side in (base, mine, theirs))
            if my_values == old:
                merged[section] = their_values
            else:
                merged[section] = self._merge_section(section, old, my_values, their_values)
        return merged

    def _merge_section(
        self, section: Section, base: dict[str, str], mine: dict[str, str], theirs: dict[str, str]
    ) -> dict[str, str]:
        merged = {}
        for setting in theirs | mine:
            values = (side.get(setting, "") for side in (base, mine, theirs))
            if value := self._merge_value(section, setting, *values):
                merged[setting] = value
        return merged

    def _merge_value(self, section: Section, setting: str, base: str, mine: str, theirs: str) -> str:
        is_same = partial(self.scheduler.same_value, section, setting)
        if is_same(mine, base) or is_same(mine, theirs):
            return theirs
        if is_same(theirs, base):
            return mine
        if setting == CHILDREN:
            return _merge_names(base, mine, theirs)
        merged = merge_parts(self.scheduler.definitions.find(section.queue, setting), base, mine, theirs)
        if merged is None:
            return self.choose(Disagreement(section.queue, setting, base, mine, theirs, section.partition))
        return merged

    def _settle_removals(self, base: Settings, mine: Settings, theirs: Settings) -> tuple[Settings, Settings]:
        """Where one side removed a queue that the other changed, undoes there what the side that loses did."""
        for remover, keeper in ((mine, theirs), (theirs, mine)):
            changed = [section for section in base | keeper if base.get(section, {}) != keeper.get(section, {})]
            for queue in list(_removed_by_one_side(base, remover, keeper)):
                if not any(map(queue.contains, changed)):
                    continue
                outcomes = (REMOVED, CHANGED) if remover is mine else (CHANGED, REMOVED)
                winner = self.choose(Disagreement(queue.queue, "", "", *outcomes, queue.partition))
                _restore(queue, keeper if winner == REMOVED else remover, base)
        return mine, theirs


def _removed_by_one_side(base: Settings, remover: Settings, keeper: Settings) -> Iterator[Section]:
    """Yields the topmost queues that `remover` has dropped and `keeper` still lists."""
    parents = [section for section in base if not section.queue]
    if Section(None, "root") in base and not any(parent.children(base) for parent in parents):
        parents = [Section(None, "root")]  # This scheduler always has a root, so nothing lists it.
    while parents:
        parent = parents.pop()
        remaining = set(parent.children(remover))
        kept = set(parent.children(keeper))
        for child in parent.children(base):
            if child in kept and child in remaining:
                parents.append(child)
            elif child in kept:
                yield child


def _restore(queue: Section, side: Settings, base: Settings) -> None:
    """Gives one side a queue and all below it as they are in the base."""
    for section in filter(queue.contains, base | side):
        side[section] = base.get(section, {})
    parent_path, _, name = queue.queue.rpartition(".")
    parent = Section(queue.partition, parent_path)
    values = side.get(parent, {})
    side[parent] = values | {CHILDREN: _merge_names("", name, values.get(CHILDREN, ""))}


def _merge_names(base: str, mine: str, theirs: str) -> str:
    """Returns their list of names, without those that I removed and with those that I added."""
    old_names = set(base.split(","))
    my_names = mine.split(",")
    removed = old_names.difference(my_names)
    kept = [name for name in theirs.split(",") if name not in removed]
    added = [name for name in my_names if name not in old_names]
    return ",".join(filter(None, dict.fromkeys(kept + added)))


def _write_with_both_layouts(scheduler: Scheduler, settings: Settings, base: str, mine: str, theirs: str) -> str:
    """Returns a text with these settings, and with the changes that both sides made to comments and layout."""
    # Once all three texts have the same settings, they differ in nothing else.
    base, mine, theirs = (scheduler.write_settings(text, settings) for text in (base, mine, theirs))
    if base == mine:
        return theirs
    if base == theirs:
        return mine
    merged = _merge_lines(base, mine, theirs)
    with suppress(UnusableInput):
        if scheduler.same_config(merged, mine) or scheduler.same_config(merged, theirs):
            return merged
    return mine


def _merge_lines(base: str, mine: str, theirs: str) -> str:
    """Returns the base with the lines that either side changed. Where both changed the same lines, mine win."""
    lines = base.splitlines(keepends=True)
    my_changes = _changed_lines(lines, mine)
    my_positions = {position for start, end, _ in my_changes for position in range(start, end)}
    their_changes = {each for each in _changed_lines(lines, theirs) if my_positions.isdisjoint(range(*each[:2]))}
    pieces = []
    position = 0
    for start, end, text in sorted(my_changes | their_changes):
        pieces += [*lines[position:start], text]
        position = max(position, end)
    return "".join(pieces + lines[position:])


def _changed_lines(lines: list[str], text: str) -> set[tuple[int, int, str]]:
    """Returns each range of `lines` that `text` replaces, as its start, its end and what takes its place."""
    new_lines = text.splitlines(keepends=True)
    differences = [each for each in SequenceMatcher(None, lines, new_lines).get_opcodes() if each[0] != "equal"]
    return {(start, end, "".join(new_lines[new_start:new_end])) for _, start, end, new_start, new_end in differences}


def _describe(disagreement: Disagreement) -> str:
    queue = disagreement.queue
    if disagreement.setting:
        name = f"{disagreement.setting} of {queue}" if queue else disagreement.setting
        return f'{name} is "{disagreement.mine}" in your change, and "{disagreement.theirs}" in the other.'
    if queue:
        return f"{queue} is {disagreement.mine} by your change, and {disagreement.theirs} by the other."
    return "The two files cannot be merged setting by setting."
