"""The rule that says whether a queue is starved, limited, waiting or borrowing. Pages and metrics share it."""

from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import Share
from scheduler_ui.schedulers.resources import Resources, excess

QueueStatus = Literal["starved", "limited", "waiting", "borrowing", "ok"]

LONG_WAIT = timedelta(seconds=60)


class StatusRule:
    """Gives the status of any queue of one cluster. Creating it costs one small query, and using it costs none.

    starved:   something has waited for a minute, and the queue is below its guarantee in every resource
    limited:   something has waited for a minute, and the queue has reached its guarantee or has none
    waiting:   something has waited for less than a minute, or waits on a planned cluster
    borrowing: the queue uses more than its guarantee, and nothing waits
    ok:        none of these
    """

    def __init__(self, cluster: Cluster) -> None:
        self.runs_applications = cluster.runs_applications
        self.long_wait_cutoff = (cluster.synced_at or timezone.now()) - LONG_WAIT
        self.enforced_resources = _find_enforced_resources(cluster)

    def status(self, share: Share, waiting_since: datetime | None) -> QueueStatus:
        """Returns a queue's status in one partition, where the oldest wait began at `waiting_since`."""
        if waiting_since is None:
            is_borrowing = any(share.used.values()) and excess(share.used, self.enforced(share.guaranteed))
            return "borrowing" if is_borrowing else "ok"
        if waiting_since > self.long_wait_cutoff or not self.runs_applications:
            return "waiting"
        guaranteed = self.enforced(share.guaranteed)
        if guaranteed and all(share.used.get(name, 0) < amount for name, amount in guaranteed.items()):
            return "starved"
        return "limited"

    def enforced(self, amounts: Resources) -> Resources:
        """Returns the amounts that are above zero, without the resources that the scheduler ignores."""
        names = self.enforced_resources or amounts
        return {name: amount for name, amount in amounts.items() if amount and name in names}


def _find_enforced_resources(cluster: Cluster) -> set[str]:
    """Returns the resources that the scheduler sets limits on, or an empty set if it reports no limits.

    YARN ignores cores by default. Two queues are read, because root may have no limits of its own.
    """
    first_queues = cluster.queues.present().order_by("pk").values_list("limits", flat=True)[:2]
    return {limit.resource for limits in first_queues for limit in limits if limit.resource}
