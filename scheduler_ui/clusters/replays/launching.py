"""Decides which replays run now, and runs each in a process of its own."""

import subprocess
from collections import Counter

from django.db.models import QuerySet

from scheduler_ui.clusters.models import Replay
from scheduler_ui.runtime.server import PROGRAM

MAX_RUNNING = 2  # On the whole site. Each uses every core of its machine.
MAX_ATTEMPTS = 3
GAVE_UP = f"It was interrupted {MAX_ATTEMPTS} times, by restarts of its worker or for lack of memory."


def list_in_line() -> list[int]:
    """Returns the ids of the unfinished replays in the order of their turns, which starts with those that run.

    Each cluster's first comes before any cluster's second, so that one cluster cannot hold up all the others.
    """
    wanted = Replay.objects.unfinished().filter(cluster__is_deleted=False, source__is_deleted=False)
    count_by_cluster = Counter[int]()
    turns = {}
    for replay_id, cluster_id, status in wanted.order_by("pk").values_list("pk", "cluster", "status"):
        count_by_cluster[cluster_id] += 1
        turns[replay_id] = 0 if status == Replay.Status.RUNNING else count_by_cluster[cluster_id]
    return sorted(turns, key=turns.__getitem__)


def due_replays() -> QuerySet[Replay]:
    """Returns the replays whose turn it is. A worker may hold them already."""
    return Replay.objects.unfinished().filter(pk__in=list_in_line()[:MAX_RUNNING])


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
