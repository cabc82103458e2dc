"""Template filters for the figures in an application's record."""

from datetime import timedelta

from django import template

from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.usage.prices import unit_hours
from scheduler_ui.dashboard.presenters.formatting import format_duration, format_figure

register = template.Library()


@register.filter
def time_waited(application: Application) -> str:
    """Returns how long an application has waited in all, or a dash if that is unknown."""
    waited = application.waited
    return "–" if waited is None else format_duration(timedelta(seconds=sum(waited.values())))


@register.filter
def gib_hours(application: Application) -> str:
    """Returns the GiB-hours that an application has used, or a dash if they are unknown."""
    used = application.resource_seconds
    return "–" if used is None else format_figure(unit_hours(used).get("GiB", 0))
