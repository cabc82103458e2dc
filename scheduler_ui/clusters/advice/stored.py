"""Writes and drops the fixes that are stored with waiting applications. Callers hold the cluster's lock."""

from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_ui.clusters.batches import BATCH_SIZE
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.schedulers.live import Waiting


def read_waits(cluster: Cluster) -> dict[int, Waiting]:
    """Returns why each application waits, by its primary key."""
    rows = cluster.applications.filter(waiting_since__isnull=False).values_list("pk", "waiting")
    return {pk: waiting for pk, waiting in rows if waiting}


def store_waits(waits: Mapping[int, Waiting]) -> None:
    rows = [Application(pk=pk, waiting=waiting) for pk, waiting in waits.items()]
    Application.objects.bulk_update(rows, ["waiting"], batch_size=BATCH_SIZE)


def forget_fixes(cluster: Cluster) -> None:
    """Drops all fixes, for when another config comes into force. On that one, their values could lower a limit."""
    searched = {pk: waiting for pk, waiting in read_waits(cluster).items() if waiting.fix or waiting.no_fix}
    store_waits({pk: replace(waiting, fix=[], no_fix="") for pk, waiting in searched.items()})
