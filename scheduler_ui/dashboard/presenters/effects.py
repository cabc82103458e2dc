"""A change of config as table rows: who gains and who loses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import QueryDict

from scheduler_ui.clusters.changes.diff import diff, settings_diff
from scheduler_ui.clusters.changes.effects import gain, overuse
from scheduler_ui.clusters.models import Change, Cluster, ConfigVersion, Size
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.dashboard.presenters.formatting import before_and_after
from scheduler_ui.dashboard.presenters.queue_status import Figures
from scheduler_ui.schedulers.resources import Resources, format_amount

EFFECTS_PER_PAGE = 50
DIFF_LINES = 300
DIFF_STYLES = {"+": "added", "-": "removed", "@": "hunk"}


class Effect(NamedTuple):
    change: Change
    sizes: tuple[str, str]  # The guarantee before and after.
    gain: int
    figures: Figures
    old_guarantee: int
    overuse: str
    also: list[str]


def effects_of(
    cluster: Cluster, config: str, changes: Sequence[Change], query: QueryDict, size: int = EFFECTS_PER_PAGE
) -> dict[str, Any]:
    if not changes:
        return {}
    shares = dict(cluster.queues.present().values_list("path", "partitions"))
    rule = StatusRule(cluster)

    def use_of(change: Change) -> Resources:
        share = shares.get(change.path, {}).get(change.partition)
        return share.used if share else {}

    def overuse_of(change: Change) -> str:
        used = rule.enforced(use_of(change))
        return overuse(change, used) if used else ""

    overused = [change for change in changes if overuse_of(change)]
    page = Paginator(changes, size).get_page(query.get("page"))
    return {
        "page": page,
        "rows": [effect_of(cluster, change, use_of(change), overuse_of(change)) for change in page],
        "overused": len(overused),
        "preempts": cluster.scheduler.preempts(config, cluster.site, overused[0].partition) if overused else None,
    }


def effect_of(cluster: Cluster, change: Change, used: Resources, exceeded: str) -> Effect:
    """In memory, unless only another resource's guarantee moves."""
    before, after = change.before or Size({}, {}), change.after or Size({}, {})
    names = list(dict.fromkeys([cluster.scheduler.memory, *before.guaranteed, *after.guaranteed]))
    resource, *others = [name for name in names if gain(change, name)] or names[:1]
    old, new = before.guaranteed.get(resource, 0), after.guaranteed.get(resource, 0)
    also = [f"{'+' * (gain(change, name) > 0)}{format_amount(name, gain(change, name))}" for name in others]
    limits = [(name, before.maximum.get(name, 0), now) for name, now in after.maximum.items()]
    if change.before and (moved := [" → ".join(before_and_after(*each)) for each in limits if each[1] != each[2]]):
        also.append(f"maximum {', '.join(moved)}")
    figures = Figures(resource, new, used.get(resource, 0), 0, (change.after or before).maximum.get(resource, 0))
    sizes = before_and_after(resource, old, new)
    return Effect(change, sizes, new - old, figures, old, exceeded, also + change.also)


def diff_of(old: ConfigVersion | None, new: ConfigVersion) -> dict[str, Any]:
    if old and not (old.author and new.author):  # One is the scheduler's own copy, in a layout that nobody chose.
        lines = settings_diff(new.cluster, old.config, new.config)
    else:
        lines = diff(old.config if old else "", new.config)
    shown = [(DIFF_STYLES.get(line[:1], ""), line[:300].rstrip("\r\n")) for line in lines[:DIFF_LINES]]
    return {"lines": shown, "hidden": len(lines) - len(shown)}
