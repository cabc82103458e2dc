"""A change of config as table rows: who gains and who loses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.http import QueryDict

from scheduler_ui.clusters.models import Change, Cluster, Size
from scheduler_ui.clusters.preview import diff, gain, overuse
from scheduler_ui.dashboard.standing import Figures
from scheduler_ui.dashboard.words import before_and_after
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import format_amount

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
    cluster: Cluster, changes: Sequence[Change], query: QueryDict, size: int = EFFECTS_PER_PAGE
) -> dict[str, Any]:
    if not changes:
        return {}
    shares = dict(cluster.queues.present().values_list("path", "partitions"))

    def share_of(change: Change) -> Share:
        return shares.get(change.path, {}).get(change.partition) or Share()

    page = Paginator(changes, size).get_page(query.get("page"))
    return {
        "page": page,
        "rows": [effect_of(cluster, change, share_of(change)) for change in page],
        "overused": sum(bool(overuse(change, used)) for change in changes if (used := share_of(change).used)),
    }


def effect_of(cluster: Cluster, change: Change, share: Share) -> Effect:
    """In memory, unless only another resource's guarantee moves."""
    before, after = change.before or Size({}, {}), change.after or Size({}, {})
    names = list(dict.fromkeys([cluster.scheduler.memory, *before.guaranteed, *after.guaranteed]))
    resource, *others = [name for name in names if gain(change, name)] or names[:1]
    old, new = before.guaranteed.get(resource, 0), after.guaranteed.get(resource, 0)
    also = [f"{'+' * (gain(change, name) > 0)}{format_amount(name, gain(change, name))}" for name in others]
    limits = [(name, before.maximum.get(name, 0), now) for name, now in after.maximum.items()]
    if change.before and (moved := [" → ".join(before_and_after(*each)) for each in limits if each[1] != each[2]]):
        also.append(f"maximum {', '.join(moved)}")
    figures = Figures(resource, new, share.used.get(resource, 0), 0, (change.after or before).maximum.get(resource, 0))
    sizes = before_and_after(resource, old, new)
    return Effect(change, sizes, new - old, figures, old, overuse(change, share.used), also + change.also)


def diff_of(old: str, new: str) -> dict[str, Any]:
    lines = diff(old, new)
    shown = [(DIFF_STYLES.get(line[:1], ""), line[:300].rstrip("\r\n")) for line in lines[:DIFF_LINES]]
    return {"lines": shown, "hidden": len(lines) - len(shown)}
