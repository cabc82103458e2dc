"""Records changes to a cluster's settings."""

from collections.abc import Iterable
from decimal import Decimal

from django.utils.text import capfirst

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.models import Cluster, Event
from scheduler_ui.clusters.models.cluster import Visitor

# These are secret or long, so the record gives no value.
SENTENCES = {
    "encrypted_credentials": "Changed the credentials.",
    "resources": "Changed the size.",
    "site": "Changed the site settings.",
}


def record_changes(before: Cluster, after: Cluster, field_names: Iterable[str], user: Visitor) -> None:
    """Records one event that names each of these fields in which two states of a cluster differ."""
    sentences = []
    for name in field_names:
        old = getattr(before, name)
        new = getattr(after, name)
        if old != new:
            label = capfirst(str(Cluster._meta.get_field(name).verbose_name))  # type: ignore[union-attr]
            sentences.append(SENTENCES.get(name) or f"{label}: {_format(new)}, was {_format(old)}.")
    if sentences:
        activity.record(after, Event.Action.SETTINGS, user, " ".join(sentences))


def _format(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "none" if value in (None, "") else str(value)
