"""Makes the sections that show what a change of config does. `check --current` and `plan` share them."""

from collections.abc import Mapping, Sequence

from scheduler_ui.cli.report import Section, Sentences, Table
from scheduler_ui.cli.trees import format_shares
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes import upgrade as upgrades
from scheduler_ui.schedulers.changes.access import AccessChange, changed_access, may_change_access
from scheduler_ui.schedulers.changes.effects import Change, changes_between, format_gain, gain, nonzero, overuse
from scheduler_ui.schedulers.changes.placements import PlacementCheck
from scheduler_ui.schedulers.changes.settings import SettingChange, changed_settings
from scheduler_ui.schedulers.changes.wording import describe_move, describe_settings
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Evaluation, Queue, Scenario, Share
from scheduler_ui.schedulers.resources import Resources, format_resources


def describe_change(
    scheduler: Scheduler, old_scenario: Scenario, new_scenario: Scenario, old: Evaluation, new: Evaluation
) -> list[Section]:
    """Returns the sections that show how two evaluated scenarios differ, for when there is no cluster to ask."""
    settings = changed_settings(scheduler, str(old_scenario.config), str(new_scenario.config))
    sections = [tabulate_settings(scheduler, settings)]
    if old.valid and new.valid:
        sections.append(_tabulate_percentages(scheduler, old.queues, new.queues))
        sections.append(tabulate_sizes(scheduler, changes_between(scheduler, old.queues, new.queues, {}), {}))
        if may_change_access(settings):
            sections.append(list_access(changed_access(scheduler, old_scenario, new_scenario)))
        if not settings:
            sections.append(Sentences("Settings", ["No setting changes."]))
    return sections


def describe_upgrade(scheduler: Scheduler, upgrade: upgrades.Upgrade, old: str, new: str) -> list[Section]:
    """Returns the sections that show what an upgrade from the `old` release to the `new` one changes."""
    return [
        Sentences("Upgrade", [upgrades.describe_verdict(upgrade, old, new)]),
        tabulate_sizes(scheduler, upgrade.changes, {}),
        Sentences("Placement", [upgrades.describe_upgrade_move(move) for move in upgrade.moves]),
    ]


def tabulate_settings(scheduler: Scheduler, settings: Sequence[SettingChange]) -> Section:
    rows = []
    for each in describe_settings(scheduler, settings):
        queue = _name_queue(scheduler, each.queue or "(global)", each.partition)
        rows.append((queue, each.label, _quote_spaces(each.before), _quote_spaces(each.after)))
    return Table("Settings", ("Queue", "Setting", "Before", "After"), rows)


def tabulate_sizes(scheduler: Scheduler, changes: Sequence[Change], now: Mapping[str, Mapping[str, Share]]) -> Section:
    """Returns the table of sizes and limits. `now` gives each queue's use, by path and partition, where it is known."""
    rows = []
    for change in changes:
        share = now.get(change.path, {}).get(change.partition)
        rows.append(_format_cells(scheduler, change, share.used if share else {}))
    return Table("Sizes and limits", ("Queue", "Change", "Guaranteed", "Can reach", "Notes"), rows)


def list_access(access: Sequence[AccessChange]) -> Section:
    return Sentences("Access", [str(change) for change in access])


def list_moves(placements: PlacementCheck) -> Section:
    lines = [describe_move(move) for move in placements.moves]
    if unlisted := placements.moved - sum(move.applications for move in placements.moves):
        lines.append(f"{format_count(unlisted, 'more application')} would land elsewhere.")
    return Sentences("Placement of last week's applications", lines)


def _tabulate_percentages(scheduler: Scheduler, before: Sequence[Queue], after: Sequence[Queue]) -> Section:
    """Returns the changes in the partitions whose size is not known, where a queue has only a percentage."""
    old_shares = {queue.path: queue.partitions for queue in before}
    rows = []
    for queue in after:
        for partition, share in queue.partitions.items():
            old = old_shares.get(queue.path, {}).get(partition)
            if old is None or _has_amounts(old) or _has_amounts(share):
                continue
            cells = list(map(_format_before_and_after, format_shares(old), format_shares(share)))
            if any(cells):
                rows.append((_name_queue(scheduler, queue.path, partition), *cells))
    return Table("Shares of the cluster", ("Queue", "Guaranteed", "Can reach"), rows)


def _format_cells(scheduler: Scheduler, change: Change, used: Resources) -> tuple[str, ...]:
    before = change.before
    after = change.after
    notes = list(change.also)
    if not (before and after):
        notes.append("added" if after else "removed")
    if passed := overuse(change, used):
        notes.append(f"uses {_format_amounts(used)}, above its new {passed}")
    amount = gain(change, scheduler.memory)
    return (
        _name_queue(scheduler, change.path, change.partition),
        format_gain(scheduler.memory, amount) if amount else "",
        _compare_amounts(before.guaranteed if before else {}, after.guaranteed if after else {}),
        _compare_amounts(before.maximum if before else {}, after.maximum if after else {}),
        "; ".join(notes),
    )


def _name_queue(scheduler: Scheduler, path: str, partition: str | None) -> str:
    return path if partition in (None, scheduler.default_partition) else f"{path} ({partition})"


def _has_amounts(share: Share) -> bool:
    return any(share.guaranteed.values()) or any(share.ceiling.values())


def _compare_amounts(old: Resources, new: Resources) -> str:
    """Returns a before and after, with more figures where the usual ones hide the change."""
    usual = _format_before_and_after(_format_amounts(old), _format_amounts(new))
    return usual or _format_before_and_after(_format_amounts(old, figures=7), _format_amounts(new, figures=7))


def _format_amounts(amounts: Resources, figures: int = 3) -> str:
    return format_resources(nonzero(amounts), figures)


def _format_before_and_after(before: str, after: str) -> str:
    """Returns a text such as `1 GiB → 2 GiB`, or "" if the two are equal."""
    return "" if before == after else f"{before or 'none'} → {after or 'none'}"


def _quote_spaces(value: str) -> str:
    """Quotes a value that starts or ends with a space, which in an ACL has a meaning."""
    return value if value == value.strip() else f'"{value}"'
