"""Builds the table of who gains and who loses by a change of config."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.usage.guarantees import HoursAbove, count_hours_above
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.presenters.capacity_bar import Usage
from scheduler_ui.dashboard.presenters.formatting import format_before_and_after
from scheduler_ui.schedulers.changes.effects import Change, Size, format_gain, gain, overuse
from scheduler_ui.schedulers.resources import Resources

ROWS_PER_PAGE = 50
LAST_WEEK = timedelta(hours=167)  # With the hour under way, that makes 168.
NO_SIZE = Size({}, {})


class EffectRow(NamedTuple):
    """What a change does to one queue."""

    change: Change
    partition_label: str  # Empty for the default partition.
    usage: Usage  # Today's use, against the new guarantee and maximum.
    old_guarantee: int
    gain: int
    old_text: str  # The guarantee before and after, as shown.
    new_text: str
    exceeded_limit: str  # `guarantee` or `maximum`, if the change lowers that below today's use.
    other_effects: list[str]
    last_week: HoursAbove | None = None  # How often a queue that loses wanted more than it is left, if it was seen.

    @property
    def gain_text(self) -> str:
        return format_gain(self.usage.resource, self.gain)


class EffectsTable(NamedTuple):
    page: "Page[Change]"
    rows: list[EffectRow]
    overused_count: int  # The queues, on all pages, that use more than the change leaves them.
    is_preemption_on: bool | None  # None if that is not known, or if no queue is overused.


def build_effects_table(
    cluster: Cluster, config: str, changes: Sequence[Change], page_number: str | None, page_size: int = ROWS_PER_PAGE
) -> EffectsTable | None:
    """Returns one page of the effects of moving to `config`, or None if no queue changes."""
    if not changes:
        return None
    queues = cluster.queues.present().values_at({change.path for change in changes}, "pk", "partitions")
    ids_by_path = {path: queue_id for path, queue_id, _ in queues}
    shares_by_path = {path: shares for path, _, shares in queues}
    rule = StatusRule(cluster)

    def current_use(change: Change) -> Resources:
        share = shares_by_path.get(change.path, {}).get(change.partition)
        return share.used if share else {}

    def exceeded_limit(change: Change) -> str:
        used = current_use(change)
        return overuse(change, rule.enforced(used)) if used else ""

    overused = [change for change in changes if exceeded_limit(change)]
    is_preemption_on = None
    if overused:
        is_preemption_on = cluster.scheduler.is_preemption_enabled(config, cluster.site, overused[0].partition)
    page = Paginator(changes, page_size).get_page(page_number)
    rows = [_build_row(cluster, change, current_use(change), exceeded_limit(change)) for change in page]
    _add_last_week(cluster, rows, ids_by_path)
    return EffectsTable(page, rows, len(overused), is_preemption_on)


def _add_last_week(cluster: Cluster, rows: list[EffectRow], ids_by_path: dict[str, int]) -> None:
    """Gives each row of a queue that loses the hours of the last week in which it wanted more than it is left."""
    losers: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)  # The index of each queue's row, by its id.
    for index, row in enumerate(rows):
        if row.gain < 0 and row.change.path in ids_by_path:
            losers[row.change.partition, row.usage.resource][ids_by_path[row.change.path]] = index
    now = timezone.now()
    for (partition, resource), indexes in losers.items():
        guarantees = {queue_id: rows[index].usage.guaranteed for queue_id, index in indexes.items()}
        counts = count_hours_above(cluster, partition, resource, guarantees, now - LAST_WEEK, now)
        for queue_id, count in counts.items():
            rows[indexes[queue_id]] = rows[indexes[queue_id]]._replace(last_week=count)


def _build_row(cluster: Cluster, change: Change, used: Resources, exceeded_limit: str) -> EffectRow:
    """Returns the row for one queue. It shows memory, unless only another resource's guarantee changes."""
    scheduler = cluster.scheduler
    before = change.before or NO_SIZE
    after = change.after or NO_SIZE
    resources = dict.fromkeys([scheduler.memory, *before.guaranteed, *after.guaranteed])
    changed_resources = [name for name in resources if gain(change, name)]
    resource = changed_resources[0] if changed_resources else scheduler.memory

    old_guarantee = before.guaranteed.get(resource, 0)
    new_guarantee = after.guaranteed.get(resource, 0)
    maximum = (change.after or before).maximum.get(resource, 0)
    old_text, new_text = format_before_and_after(resource, old_guarantee, new_guarantee)
    other_gains = [format_gain(name, gain(change, name)) for name in changed_resources[1:]]
    return EffectRow(
        change=change,
        partition_label="" if change.partition == scheduler.default_partition else change.partition,
        usage=Usage(resource, guaranteed=new_guarantee, used=used.get(resource, 0), maximum=maximum),
        old_guarantee=old_guarantee,
        gain=new_guarantee - old_guarantee,
        old_text=old_text,
        new_text=new_text,
        exceeded_limit=exceeded_limit,
        other_effects=other_gains
        + _describe_new_maximum(change)
        + change.also
        + _describe_drain(cluster, change, used),
    )


def _describe_drain(cluster: Cluster, change: Change, used: Resources) -> list[str]:
    if cluster.is_live and change.after is None and any(used.values()):
        return ["drains: takes no new applications, and goes when its own have ended"]
    return []


def _describe_new_maximum(change: Change) -> list[str]:
    """Returns a phrase such as `maximum 512 → 640 GiB` in a list, which is empty if the maximum stays the same."""
    if not (change.before and change.after):
        return []
    differences = []
    for resource, new in change.after.maximum.items():
        old = change.before.maximum.get(resource, 0)
        if old != new:
            differences.append(" → ".join(format_before_and_after(resource, old, new)))
    return [f"maximum {', '.join(differences)}"] if differences else []
