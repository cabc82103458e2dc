"""Stores applications with given records, and counts them, as a sync would."""

from datetime import timedelta

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import RECORD_FIELDS
from scheduler_ui.clusters.usage import counting, coverage
from scheduler_ui.clusters.usage.report import Report
from scheduler_ui.schedulers.record import Record, Stretch, Wait, to_datetime, to_seconds
from tests.support.factories import NOON, report

MIDNIGHT = to_seconds(NOON - timedelta(hours=12))
SIZE = {"memory-mb": 10_240, "vcores": 10}


def add_cluster(name="live", kind="yarn", **fields):
    fields = {"resources": {"": SIZE}} | fields
    return Cluster.objects.create(name=name, kind=kind, urls=["http://127.0.0.1:1"], **fields)


def finished_record(submitted, wait=0, seconds=3600, held=None, queue="root.ml"):
    """Returns the record of an application that waited, then held 1 GiB and one core, or `held`, and ended."""
    started = submitted + wait
    ended = started + seconds
    used = {name: amount * seconds for name, amount in (held or {"memory-mb": 1024, "vcores": 1}).items()}
    waits = [Wait(submitted, started, queue, "queue_am_limit", wait)] if wait else []
    return Record(submitted, ended, queue, started, ended, [Stretch(started, ended, queue, used)], waits)


def store_record(cluster, number, record, **fields):
    """Inserts an application, or gives it a new record."""
    reported = report(number, submitted_at=to_datetime(record.submitted), **fields)
    application = Application.from_report(cluster, reported, None)
    application.set_record(record)
    Application.objects.bulk_create(
        [application], update_conflicts=True, unique_fields=["cluster", "key"], update_fields=RECORD_FIELDS
    )


def count_at(cluster, seconds):
    cluster.update(synced_at=to_datetime(seconds))
    counting.count_all(cluster)


def see(cluster, start, end):
    coverage.mark_seen(cluster, to_datetime(start), to_datetime(end))


def report_of(cluster, start, end, by="queue", for_chart=False):
    return Report(cluster, to_datetime(start), to_datetime(end), by, for_chart=for_chart)
