from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.http import QueryDict
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.dashboard.presenters import formatting
from scheduler_ui.dashboard.presenters.queue_status import Figures
from scheduler_ui.schedulers.resources import format_amount, format_resources

TRACK = 200
THINNEST = 3

register = template.Library()
register.filter("ago", formatting.ago)
register.filter("moment", formatting.moment)
register.filter("resources", format_resources)


@register.filter
def age(time: datetime) -> str:
    return formatting.duration(timezone.now() - time)


@register.filter
def amount(value: int, resource: str) -> str:
    return format_amount(resource, value) if resource and value else f"{value:,}"


@register.filter
def held(amounts: dict[str, int], resource: str) -> str:
    return format_amount(resource, amounts[resource]) if amounts.get(resource) else ""


@register.filter
def exact(amounts: dict[str, int]) -> str:
    """In the scheduler's own names and units."""
    return ", ".join(f"{name}={value}" for name, value in amounts.items())


@register.filter
def reason(code: str) -> str:
    return formatting.REASONS.get(code, code)


@register.filter
def state(application: Application) -> str:
    """YARN calls one FINISHED whatever its outcome."""
    word = application.state.replace("_", " ").capitalize()
    return "Failed" if (application.phase, word) == ("failed", "Finished") else word


@register.filter
def resource_name(name: str) -> str:
    return formatting.RESOURCES.get(name, name)


@register.filter
def short_path(path: str) -> str:
    short = path.removeprefix("root.")
    return short if len(short) <= 40 else f"…{short[-39:]}"


@register.filter
def ancestors(path: str) -> list[tuple[str, str]]:
    return [(above, above.rpartition(".")[2]) for above in lineage(path)[:-1]]


@register.simple_tag
def query(**values: str) -> str:
    """One that keeps nothing of the present address. Only a queue may be empty, which means the global settings."""
    given = urlencode({name: value for name, value in values.items() if value or name == "queue"})
    return f"?{given}" if given else ""


@register.simple_tag
def toggled(present: QueryDict, path: str, is_open: bool) -> str:
    """The query with one branch of the tree opened or shut."""
    changed = present.copy()
    undone, done = ("open", "shut") if is_open else ("shut", "open")
    if path in present.getlist(undone):
        changed.setlist(undone, [each for each in present.getlist(undone) if each != path])
    else:
        changed.appendlist(done, path)
    return f"?{changed.urlencode()}"


@register.simple_tag(takes_context=True)
def keep(context: Any, *replaced: str) -> SafeString:
    """Hidden fields that carry the rest of the address through a form."""
    present = context["request"].GET
    pairs = ((name, value) for name, values in present.lists() if name not in replaced for value in values)
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', pairs)


@register.simple_tag
def bar(figures: Figures, old_guarantee: int = 0) -> SafeString:
    """Use within the guarantee, borrowed use and pending demand, on a track as long as the maximum."""
    resource, guaranteed, used, pending, maximum = figures
    scale = TRACK / (maximum or used + pending or 1)
    within = min(used, guaranteed) if guaranteed else used
    strokes, at = [], 0
    for part, size in [("own", within), ("lent", used - within), ("asked", pending)]:
        if size and (length := min(max(round(size * scale), THINNEST), TRACK - at)):
            strokes.append((part, f"M{at} 7h{length}"))
            at += length
    for mark, size in [("was", old_guarantee), ("mark", guaranteed)]:
        if size:
            strokes.append((mark, f"M{min(round(size * scale), TRACK)} 0v14"))
    named = {"used": used, "guaranteed": guaranteed, "pending": pending, "maximum": maximum}
    return format_html(
        '<svg class="bar{}" viewBox="0 0 200 14" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>',
        " over" * (used + pending > maximum),
        ", ".join(f"{amount(size, resource)} {name}" for name, size in named.items() if size or name == "used"),
        format_html_join("", '<path class="{}" d="{}"/>', strokes),
    )


@register.simple_tag
def meter(used: int, allowed: int, resource: str = "") -> SafeString:
    return bar(Figures(resource, 0, used, 0, allowed))
