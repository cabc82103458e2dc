"""Decides when each receiver has its turn, and sends it what is due then.

A notice is marked as sent after its receiver took it. So a crash between the two repeats it, and none is lost.
"""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from scheduler_ui.clusters.leases import CLOCK_SKEW, LeaseLost
from scheduler_ui.clusters.models import Receiver
from scheduler_ui.clusters.notices import episodes, events, troubles
from scheduler_ui.clusters.notices.notice import Notice
from scheduler_ui.clusters.notices.sending import Undelivered, send

logger = logging.getLogger(__name__)

PAUSE = timedelta(seconds=10)  # Between two turns. It doubles with each failure.
MAX_DOUBLINGS = 6
LONGEST_PAUSE = PAUSE * 2**MAX_DOUBLINGS
GATHERING = timedelta(minutes=1)  # After a notice of troubles, further ones wait this long, to go out together.
# How many receivers have their turn at once, on the whole site. The workers' other threads stay free for syncs.
MAX_SOUND = 4
MAX_FAILING = 2


def due_receivers() -> QuerySet[Receiver]:
    """Returns the receivers whose turn it is. A worker may hold them already. Failing ones have a line of their own."""
    now = timezone.now()
    due = Receiver.objects.exclude(due_at__gt=now, due_at__lte=now + LONGEST_PAUSE + CLOCK_SKEW)
    line = due.order_by("due_at", "pk").values_list("pk", "failures")
    sound = [pk for pk, failures in line if not failures]
    failing = [pk for pk, failures in line if failures]
    return Receiver.objects.filter(pk__in=sound[:MAX_SOUND] + failing[:MAX_FAILING])


def take_turn(receiver: Receiver) -> None:
    """Sends a leased receiver what is due, and schedules its next turn."""
    try:
        _tell_troubles(receiver)
        _tell_events(receiver)
    except Undelivered as error:
        if str(error) != receiver.error:
            logger.warning("Cannot tell the receiver %r of %s: %s", receiver.name, receiver.cluster, error)
        _record_failure(receiver, str(error))
    except LeaseLost:
        raise
    except Exception as error:  # It counts as a failure too, or the receiver would stay at the head of the line.
        logger.exception("Cannot tell the receiver %r of %s", receiver.name, receiver.cluster)
        _record_failure(receiver, f"Scheduler UI met an unexpected {type(error).__name__}. See its log.")
    else:
        _store(receiver, failures=0, due_at=timezone.now() + PAUSE)


def _record_failure(receiver: Receiver, message: str) -> None:
    failures = receiver.failures + 1
    pause = PAUSE * 2 ** min(failures, MAX_DOUBLINGS)
    _store(receiver, error=message, failures=failures, due_at=timezone.now() + pause)


def _tell_events(receiver: Receiver) -> None:
    for notice, event_id in events.notices_after(receiver.cluster, receiver.last_event_id):
        _send(receiver, notice)
        _store(receiver, last_event_id=event_id)


def _tell_troubles(receiver: Receiver) -> None:
    now = timezone.now()
    observed = troubles.observe(receiver)
    followed = {
        trouble.name: episodes.follow(receiver.episodes.get(trouble.name, {}), trouble.subjects, now)
        for trouble in observed
    }
    if any(receiver.episodes.get(name) != found for name, found in followed.items()):
        _store(receiver, episodes=receiver.episodes | followed)
    if receiver.episodes_told_at and abs(now - receiver.episodes_told_at) < GATHERING:
        return
    for trouble in observed:
        _tell_episodes(receiver, trouble, now)


def _tell_episodes(receiver: Receiver, trouble: troubles.Trouble, now: datetime) -> None:
    by_subject = receiver.episodes[trouble.name]
    if ended := episodes.ended(by_subject, now):
        _send(receiver, trouble.ended(ended))
        for subject in ended:
            del by_subject[subject]
        _store(receiver, episodes=receiver.episodes, episodes_told_at=now)
    if begun := episodes.begun(by_subject, trouble.patience, now):
        _send(receiver, trouble.began(begun))
        for subject in begun:
            by_subject[subject].is_told = True
        _store(receiver, episodes=receiver.episodes, episodes_told_at=now)


def _send(receiver: Receiver, notice: Notice) -> None:
    send(receiver, notice)
    _store(receiver, sent_at=timezone.now(), error="", failures=0)


def _store(receiver: Receiver, **fields: Any) -> None:
    """Writes these fields. Raises `LeaseLost` if the receiver is removed, or another worker has it."""
    if not Receiver.objects.filter(pk=receiver.pk, lease=receiver.lease).update(**fields):
        raise LeaseLost
    for name, value in fields.items():
        setattr(receiver, name, value)
