"""The filters that templates get with `{% load replays %}`."""

from django import template

from scheduler_ui.clusters.models import Replay
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.dashboard.presenters.formatting import format_seconds
from scheduler_ui.dashboard.presenters.period import Period
from scheduler_ui.dashboard.presenters.replay import latest_replay
from scheduler_ui.schedulers.tuning.results import Payer

ROUND_FROM_HOURS = 10

register = template.Library()
register.filter("latest_replay", latest_replay)


@register.filter
def period_label(replay: Replay) -> str:
    return Period(replay.start, replay.end).label


@register.filter
def delay(seconds: float) -> str:
    """Returns a delay for a table, such as `45 s`, `2 h 5 min` or `310 h`. Delays add up, so it counts no days."""
    if seconds >= ROUND_FROM_HOURS * HOUR:
        return f"{seconds / HOUR:,.0f} h"
    if seconds < 1:
        return "0"
    return format_seconds(seconds)


@register.filter
def change_of_delay(gain: int) -> str:
    """Returns how a delay changes if it falls by this many seconds, with a sign."""
    sign = "−" if gain > 0 else "+"
    return f"{sign}{delay(abs(gain))}" if gain else "0"


@register.filter
def rise_of_delay(payer: Payer) -> str:
    return change_of_delay(payer.before - payer.after)
