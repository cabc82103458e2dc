"""Finds the users and applications behind the queues that hold a starved queue's guarantee."""

from collections import Counter
from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Share

MAX_NAMED = 3


class Borrower(NamedTuple):
    """A queue that uses more than its guarantee. All amounts are of memory, and the lists start with the largest."""

    path: str
    used: int
    guaranteed: int
    users: list[tuple[str, int]]
    applications: list[tuple[str, str, int]]  # Each with its id and name.


def describe_borrowers(cluster: Cluster, waiting: Waiting) -> list[Borrower]:
    """Returns the borrowers that keep an application waiting, the largest first."""
    partition = waiting.request.partition if waiting.request else cluster.scheduler.default_partition
    memory = cluster.scheduler.memory
    unfinished = cluster.applications.filter(listed=True, queue__in=waiting.borrowers, phase__in=UNFINISHED)
    rows = unfinished.filter(partition=partition).values_list("queue", "user", "application_id", "name", "memory")
    largest_first = sorted((row for row in rows if row[-1]), key=lambda row: row[-1], reverse=True)
    borrowers = []
    for path, shares in cluster.queues.filter(path__in=waiting.borrowers).values_list("path", "partitions"):
        share = shares.get(partition) or Share()
        users: Counter[str] = Counter()
        applications = []
        for queue, user, application_id, name, amount in largest_first:
            if queue == path:
                users[user] += amount
                applications.append((application_id, name, amount))
        used = share.used.get(memory, 0)
        guaranteed = share.guaranteed.get(memory, 0)
        borrowers.append(Borrower(path, used, guaranteed, users.most_common(MAX_NAMED), applications[:MAX_NAMED]))
    return sorted(borrowers, key=lambda borrower: borrower.guaranteed - borrower.used)
