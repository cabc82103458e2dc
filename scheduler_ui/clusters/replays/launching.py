"""Decides which replays run now, and runs each in a process of its own."""

import subprocess

from django.db.models import QuerySet

from scheduler_ui.clusters.models import Replay
from scheduler_ui.runtime.server import PROGRAM

MAX_RUNNING = 2  # On the whole site. Each uses every core of its machine.
MAX_ATTEMPTS = 3
GAVE_UP = f"It was interrupted {MAX_ATTEMPTS} times. Its process may have run out of memory."


def due_replays() -> QuerySet[Replay]:
    """Returns the replays whose turn it is, which are the oldest unfinished ones. A worker may hold them already."""
    unfinished = Replay.objects.unfinished()
    in_line = unfinished.filter(cluster__is_deleted=False, source__is_deleted=False).order_by("pk")
    return unfinished.filter(pk__in=in_line.values("pk")[:MAX_RUNNING])


def run(replay: Replay) -> None:
    """Makes one attempt at a leased replay. If that is killed, the replay stays unfinished, and so is due again."""
    row = Replay.objects.held_as(replay)
    if replay.attempts >= MAX_ATTEMPTS:
        row.update(status=Replay.Status.FAILED, headline=GAVE_UP)
    elif row.update(status=Replay.Status.RUNNING, attempts=replay.attempts + 1, percent_done=0):
        compute_in_child(replay)


def compute_in_child(replay: Replay) -> None:
    """Waits for a process that computes the replay. In this one, a large replay would slow the syncs' threads."""
    subprocess.run([*PROGRAM, "compute_replay", str(replay.pk), str(replay.lease)], check=False)
