"""The filters and tags that templates get with `{% load pages %}`."""

from datetime import datetime
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.contrib.auth.models import User
from django.http import QueryDict
from django.template import RequestContext
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from scheduler_ui.accounts.models import is_linked
from scheduler_ui.clusters.changes.fates import fate_of_run
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.usage.prices import unit_hours
from scheduler_ui.dashboard.presenters import formatting
from scheduler_ui.dashboard.presenters.capacity_bar import Usage, draw_bar, draw_share_bar
from scheduler_ui.dashboard.presenters.links import applications_url
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.resources import Resources, format_amount, format_resources

MAX_PATH_LENGTH = 40

register = template.Library()
register.filter("ago", formatting.format_ago)
register.filter("age", formatting.format_age_in_data)
register.filter("full_time", formatting.format_full_time)
register.filter("last_sync", formatting.format_last_sync)
register.filter("amount", formatting.format_amount_or_count)
register.filter("mean", formatting.format_mean)
register.filter("percent", formatting.format_percent)
register.filter("resources", format_resources)
register.filter(fate_of_run)
register.simple_tag(draw_bar, name="capacity_bar")
register.simple_tag(draw_share_bar, name="share_bar")
register.simple_tag(applications_url)


@register.filter
def signs_in_by_password(user: User) -> bool:
    """Returns whether a user's password works. That of an account which is linked to the provider does not."""
    if settings.OIDC_ISSUER and is_linked(user):
        return False
    return user.has_usable_password()


@register.filter
def duration(application: Application, cluster: Cluster) -> str:
    """Returns the time from an application's submission to its end, or to the last sync if it has not ended."""
    submitted_at = application.known_submitted_at
    if application.phase in UNFINISHED:
        return formatting.format_age_in_data(submitted_at, cluster)
    if submitted_at and application.finished_at:
        return formatting.format_duration(application.finished_at - submitted_at)
    if submitted_at and application.phase == VANISHED and application.dropped_at:
        return f"≥ {formatting.format_duration(application.dropped_at - submitted_at)}"
    return "–"


@register.filter
def time_waited(application: Application) -> str:
    """Returns how long an application has waited in all, or a dash if that is unknown."""
    waited = application.waited
    return "–" if waited is None else formatting.format_seconds(sum(waited.values()))


@register.filter
def gib_hours(application: Application) -> str:
    """Returns the GiB-hours that an application has used, or a dash if they are unknown."""
    used = application.resource_seconds
    return "–" if used is None else formatting.format_figure(unit_hours(used).get("GiB", 0))


@register.filter(expects_localtime=True)
def day_and_time(time: datetime | None) -> str:
    """Returns a time as `02 Jan 14:05`, or a dash if it is unknown. It is several times faster than `date`."""
    return f"{time:%d %b %H:%M}" if time else "–"


@register.filter
def amount_of(amounts: Resources, resource: str) -> str:
    """Returns the amount of one resource with its unit, or "" if there is none."""
    if not amounts.get(resource):
        return ""
    return format_amount(resource, amounts[resource])


@register.filter
def without_cores_unit(text: str) -> str:
    """Returns `4` for `4 cores`, for a column whose header names the unit."""
    return text.removesuffix(" cores").removesuffix(" core")


@register.filter
def raw_resources(amounts: Resources) -> str:
    """Returns exact amounts in the scheduler's own names and units, such as `memory-mb=2048, vcores=2`."""
    return ", ".join(f"{name}={value}" for name, value in amounts.items())


@register.filter
def reason_label(code: str) -> str:
    return formatting.REASON_LABELS.get(code, code)


@register.filter
def past_reason_label(code: str) -> str:
    return formatting.PAST_REASON_LABELS.get(code, code)


@register.filter
def resource_label(name: str) -> str:
    return formatting.RESOURCE_LABELS.get(name, name)


@register.filter
def state_label(application: Application) -> str:
    """Returns an application's state in words. One that failed reads `Failed`, even where YARN says FINISHED."""
    label = application.state.replace("_", " ").capitalize()
    if application.phase == "failed" and label == "Finished":
        return "Failed"
    return label


@register.filter
def short_path(path: str) -> str:
    """Returns a queue's path without `root.`, and with its start cut off if it is still long."""
    path = path.removeprefix("root.")
    if len(path) <= MAX_PATH_LENGTH:
        return path
    return "…" + path[1 - MAX_PATH_LENGTH :]


@register.filter(name="lineage")
def named_lineage(path: str) -> list[tuple[str, str]]:
    """Returns the path and the name of each queue from root down to this one."""
    return [(ancestor, ancestor.rpartition(".")[2]) for ancestor in lineage(path) if ancestor]


@register.filter
def ancestors(path: str) -> list[tuple[str, str]]:
    """Returns the path and the name of each queue above this one, starting at root."""
    return named_lineage(path)[:-1]


@register.simple_tag
def new_querystring(**values: str) -> str:
    """Returns a query string of these values alone, unlike Django's `querystring`, which keeps the current ones.

    Empty values are left out, apart from an empty `queue`, which means the global settings.
    """
    kept = {name: value for name, value in values.items() if value or name == "queue"}
    return f"?{urlencode(kept)}" if kept else ""


@register.simple_tag
def toggle_branch_querystring(query: QueryDict, path: str, is_open: bool) -> str:
    """Returns the current query string, changed so that it opens or closes one branch of the queue tree."""
    current_state = "open" if is_open else "shut"
    new_state = "shut" if is_open else "open"
    toggled = query.copy()
    paths = query.getlist(current_state)
    if path in paths:  # Undo the user's earlier click.
        toggled.setlist(current_state, [other for other in paths if other != path])
    else:
        toggled.appendlist(new_state, path)
    return f"?{toggled.urlencode()}"


@register.simple_tag(takes_context=True)
def hidden_query_fields(context: RequestContext, *excluded: str) -> SafeString:
    """Returns a hidden input for each current query parameter but the named ones, so that a form keeps them."""
    fields = []
    for name, values in context["request"].GET.lists():
        if name not in excluded:
            fields += [(name, value) for value in values]
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)


@register.simple_tag
def limit_bar(limit: Limit) -> SafeString:
    """Returns a bar that shows how much of a limit is used."""
    return draw_bar(Usage(limit.resource, used=limit.used, maximum=limit.allowed))
