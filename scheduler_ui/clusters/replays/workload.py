"""Reads what a cluster ran in a period from its stored applications, as a workload to replay."""

from datetime import datetime

from msgspec import Struct

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.replay.outcome import Outcome
from scheduler_ui.schedulers.replay.workload import Workload


class RecordedPeriod(Struct):
    """What a cluster ran in a period, and what really became of it. Applications are cut off at both its edges."""

    start: datetime  # Time 0 of the workload.
    end: datetime
    workload: Workload
    actual: Outcome  # In the workload's order, so that it compares with a replay's outcome.
    row_ids: list[int]  # The primary key of each application's row, in the same order.
    notes: list[str]  # A sentence for each way in which the workload is rough or incomplete.


def count_applications(cluster: Cluster, start: datetime, end: datetime) -> int:
    """Returns how many applications the cluster had at some time in the period."""
    raise NotImplementedError


def rebuild_period(cluster: Cluster, start: datetime, end: datetime) -> RecordedPeriod:
    """Rebuilds the workload of a period from the record of its applications."""
    raise NotImplementedError
