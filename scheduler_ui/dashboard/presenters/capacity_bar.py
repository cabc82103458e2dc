"""Draws the bar that shows use and demand against a guarantee and a maximum."""

from typing import NamedTuple

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from scheduler_ui.dashboard.presenters.formatting import format_amount_or_count
from scheduler_ui.schedulers.model import Share

BAR_LENGTH = 200  # In SVG units. The browser stretches the bar to fit.
MIN_SEGMENT_LENGTH = 3  # Keeps a tiny amount visible.


class Usage(NamedTuple):
    """The four amounts of one resource that a bar shows."""

    resource: str
    guaranteed: int = 0
    used: int = 0
    pending: int = 0
    maximum: int = 0

    @classmethod
    def from_share(cls, share: Share, resource: str) -> "Usage":
        return cls(
            resource,
            share.guaranteed.get(resource, 0),
            share.used.get(resource, 0),
            share.pending.get(resource, 0),
            share.ceiling.get(resource, 0),
        )

    @classmethod
    def from_root_share(cls, share: Share, resource: str) -> "Usage":
        """Returns the usage of a whole partition. Root is guaranteed all of it, so no guarantee is shown."""
        return cls.from_share(share, resource)._replace(guaranteed=0)


def draw_bar(usage: Usage, old_guarantee: int = 0) -> SafeString:
    """Returns an SVG bar of used, borrowed and pending amounts. Its full length is the maximum.

    A draft passes `old_guarantee`, which adds a second mark.
    """
    demand = usage.used + usage.pending
    scale = BAR_LENGTH / (usage.maximum or demand or 1)
    paths = _segment_paths(usage, scale)
    for css_class, amount in [("old-guarantee", old_guarantee), ("guarantee", usage.guaranteed)]:
        if amount:
            position = min(round(amount * scale), BAR_LENGTH)
            paths.append((css_class, f"M{position} 0v14"))
    return format_html(
        '<svg class="{}" viewBox="0 0 200 14" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>',
        "bar overflows" if demand > usage.maximum else "bar",
        _describe(usage),
        format_html_join("", '<path class="{}" d="{}"/>', paths),
    )


def draw_share_bar(share: float | None, css_class: str = "") -> str:
    """Returns an SVG bar of a share of 1, or "" if that is unknown. It only repeats the percentage beside it."""
    if share is None:
        return ""
    length = min(max(round(share * BAR_LENGTH), MIN_SEGMENT_LENGTH), BAR_LENGTH) if share else 0
    return format_html(
        '<svg class="bar" viewBox="0 0 200 14" preserveAspectRatio="none" aria-hidden="true">'
        '<path class="{}" d="M0 7h{}"/></svg>',
        css_class or "share",
        length,
    )


def _segment_paths(usage: Usage, scale: float) -> list[tuple[str, str]]:
    """Returns the CSS class and the SVG path of each segment of a bar, from left to right."""
    borrowed = max(usage.used - usage.guaranteed, 0) if usage.guaranteed else 0
    paths = []
    position = 0
    for css_class, amount in [("used", usage.used - borrowed), ("borrowed", borrowed), ("pending", usage.pending)]:
        if amount and position < BAR_LENGTH:
            length = max(round(amount * scale), MIN_SEGMENT_LENGTH)
            length = min(length, BAR_LENGTH - position)
            paths.append((css_class, f"M{position} 7h{length}"))
            position += length
    return paths


def _describe(usage: Usage) -> str:
    """Returns the text that a screen reader speaks for a bar."""
    parts = [f"{format_amount_or_count(usage.used, usage.resource)} used"]
    for label, amount in [("guaranteed", usage.guaranteed), ("pending", usage.pending), ("maximum", usage.maximum)]:
        if amount:
            parts.append(f"{format_amount_or_count(amount, usage.resource)} {label}")
    return ", ".join(parts)
