"""What admins do to a cluster's receivers: add, change, test and remove them."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.models import Event, Receiver
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.notices.notice import Notice
from scheduler_ui.clusters.notices.sending import send
from scheduler_ui.clusters.permissions import require_admin

SETTINGS = ["name", "service", "encrypted_address", "site_url", "starved_minutes"]


@transaction.atomic
def add(receiver: Receiver, user: Visitor) -> None:
    """Stores a new receiver, which is told only of later events."""
    receiver.last_event_id = _record(receiver, user, f"Added the receiver “{receiver}” ({receiver.service}).").pk
    receiver.save()


@transaction.atomic
def change(receiver: Receiver, changed: list[str], user: Visitor) -> None:
    """Stores a receiver's settings, and leaves alone what a worker writes. `changed` has the labels of those edited."""
    _record(receiver, user, f"Changed the receiver “{receiver}”: {', '.join(changed)}.")
    receiver.save(update_fields=SETTINGS)
    if "address" in changed:
        _forget_failures(receiver)


@transaction.atomic
def remove(receiver: Receiver, user: Visitor) -> None:
    _record(receiver, user, f"Removed the receiver “{receiver}”.")
    receiver.delete()


def send_test(receiver: Receiver, user: Visitor) -> None:
    """Sends a test notice now, or raises `Undelivered`. If it arrives, so will those that have waited."""
    require_admin(receiver.cluster, user)
    send(receiver, Notice("A test", [f"{user.get_username()} has tested the receiver “{receiver}”."], "", "info"))
    _forget_failures(receiver)


def forget_the_past() -> None:
    """Keeps every receiver from being told of the events and episodes that a restored backup holds."""
    last_event_id = Event.objects.aggregate(last=Max("pk"))["last"]
    Receiver.objects.update(last_event_id=last_event_id or 0, episodes={})


def _record(receiver: Receiver, user: Visitor, sentence: str) -> Event:
    require_admin(receiver.cluster, user)
    return activity.record(receiver.cluster, Event.Action.SETTINGS, user, sentence)


def _forget_failures(receiver: Receiver) -> None:
    Receiver.objects.filter(pk=receiver.pk).update(error="", failures=0, due_at=timezone.now())
