"""Writes and drops the fixes that are stored with waiting applications. Callers hold the cluster's lock."""

from collections.abc import Mapping

from django.db import connection
from msgspec import json
from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import Waiting


def read_waits(cluster: Cluster) -> dict[int, Waiting]:
    """Returns why each application waits, by its primary key."""
    rows = cluster.applications.filter(waiting_since__isnull=False).values_list("pk", "waiting")
    return {pk: waiting for pk, waiting in rows if waiting}


def store_waits(waits: Mapping[int, Waiting]) -> None:
    # Plain SQL, because `bulk_update` would hold the lock for seconds where thousands wait.
    rows = [(json.encode(waiting).decode(), pk) for pk, waiting in waits.items()]
    with connection.cursor() as cursor:
        cursor.executemany("UPDATE clusters_application SET waiting = %s WHERE id = %s", rows)


def forget_fixes(cluster: Cluster) -> None:
    """Drops all fixes, for when another config comes into force. On that one, their values could lower a limit."""
    searched = {pk: waiting for pk, waiting in read_waits(cluster).items() if waiting.fix or waiting.no_fix}
    store_waits({pk: replace(waiting, fix=[], no_fix="") for pk, waiting in searched.items()})
