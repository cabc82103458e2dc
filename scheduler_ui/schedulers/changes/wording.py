"""Puts the effects of a change into words, for pages, commands and summaries."""

from collections.abc import Sequence
from typing import NamedTuple

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.effects import Change, format_gain, gain
from scheduler_ui.schedulers.changes.placements import Move
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.findings import format_count, format_list
from scheduler_ui.schedulers.model import CHILDREN

NAMED_IN_SUMMARY = 3
MAX_VALUE_IN_SUMMARY = 40


class SettingInWords(NamedTuple):
    queue: str
    partition: str | None
    setting: str
    label: str
    before: str
    after: str

    @property
    def before_entries(self) -> list[str]:
        """The entries of a list, such as placement rules, one by one. Any other value is a single entry."""
        return self.before.split("; ")

    @property
    def after_entries(self) -> list[str]:
        return self.after.split("; ")

    @property
    def only_before(self) -> str:
        """The entries that the change takes away."""
        return _entries_only_in(self.before_entries, self.after_entries)

    @property
    def only_after(self) -> str:
        """The entries that the change brings."""
        return _entries_only_in(self.after_entries, self.before_entries)


def describe_settings(scheduler: Scheduler, changes: Sequence[SettingChange]) -> list[SettingInWords]:
    return [_describe_setting(scheduler, change) for change in changes]


def describe_move(move: Move) -> str:
    """Returns a sentence such as `12 applications of ana would go to root.b, not root.a.`"""
    jobs = f"{format_count(move.applications, 'application')} of {move.submission.user}"
    if move.after is None:
        outcome = f"in {move.before} would be rejected"
    elif move.before is None:
        outcome = f"would go to {move.after}, and no longer be rejected"
    else:
        outcome = f"would go to {move.after}, not {move.before}"
    return f"{jobs} {outcome}, {move.condition}." if move.condition else f"{jobs} {outcome}."


def summarize(scheduler: Scheduler, changes: Sequence[Change], settings: Sequence[SettingChange]) -> str:
    """Names the largest changes in one line, such as `etl +205 GiB, ml -205 GiB, ml user limit factor 1 → 2`."""
    resized = [change for change in changes if _size_phrase(scheduler, change)]
    resized.sort(key=lambda change: -abs(gain(change, scheduler.memory)))
    others = _not_told_by_sizes(scheduler, settings, resized)
    phrases = [_size_phrase(scheduler, change) for change in resized[:NAMED_IN_SUMMARY]]
    phrases += map(_setting_phrase, describe_settings(scheduler, others[: NAMED_IN_SUMMARY - len(phrases)]))
    if more := len(resized) + len(others) - len(phrases):
        phrases.append(f"{more:,} more")
    return ", ".join(phrases)


def _not_told_by_sizes(
    scheduler: Scheduler, settings: Sequence[SettingChange], resized: Sequence[Change]
) -> list[SettingChange]:
    """Leaves out the settings that only give a queue its new guarantee, or that add or remove it."""
    paths = {change.path for change in resized}
    added_or_removed = {change.path for change in resized if not (change.before and change.after)}
    others = []
    for change in settings:
        sets_guarantee = change.queue in paths and change.setting == scheduler.guarantee_setting
        lists_children = change.setting == CHILDREN and bool(added_or_removed)
        if not (sets_guarantee or lists_children or change.queue in added_or_removed):
            others.append(change)
    return others


def _describe_setting(scheduler: Scheduler, change: SettingChange) -> SettingInWords:
    place = (change.queue, change.partition, change.setting)
    if change.setting == CHILDREN:
        return SettingInWords(*place, "Children", _format_names(change.before), _format_names(change.after))
    definition = scheduler.definitions.find(change.queue, change.setting)
    before = definition.describe(change.before)
    after = definition.describe(change.after)
    if before == after:  # Such as 1024Mi and 1Gi.
        return SettingInWords(*place, definition.label, change.before, change.after)
    return SettingInWords(*place, definition.label, before, after)


def _format_names(names: str) -> str:
    return format_list(names.split(","), most=20) or "none"


def _size_phrase(scheduler: Scheduler, change: Change) -> str:
    """Returns a phrase such as `etl +205 GiB`, or "" if the queue keeps its guarantee."""
    name = change.path.rpartition(".")[2]
    if change.before is None:
        return f"{name} added"
    if change.after is None:
        return f"{name} removed"
    for resource in (scheduler.memory, *change.before.guaranteed, *change.after.guaranteed):
        if amount := gain(change, resource):
            return f"{name} {format_gain(resource, amount)}"
    return ""


def _setting_phrase(change: SettingInWords) -> str:
    """Returns a phrase such as `ml: User limit factor 1 → 2`. Of a list, it names only the entries that differ."""
    name = change.queue.rpartition(".")[2]
    subject = f"{name}: {change.label}" if name else change.label
    old = _shorten(change.only_before)
    new = _shorten(change.only_after)
    if old and new and "→" not in old + new:  # A placement rule has an arrow of its own.
        return f"{subject} {old} → {new}"
    if new and new != "not set":
        return f"{subject} with {new}"
    return f"{subject} without {old}" if old else f"{subject} in a new order"


def _entries_only_in(one: list[str], other: list[str]) -> str:
    other_entries = set(other)
    return "; ".join(entry for entry in one if entry not in other_entries)


def _shorten(text: str) -> str:
    return text if len(text) <= MAX_VALUE_IN_SUMMARY else text[:MAX_VALUE_IN_SUMMARY] + "…"
