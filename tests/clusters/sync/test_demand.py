from datetime import timedelta

from django.utils import timezone

from scheduler_ui.clusters.usage import demand
from scheduler_ui.clusters.usage.guarantees import report_demand


def test_syncs_record_each_queues_demand(cluster, sync, monkeypatch):
    monkeypatch.setattr(demand, "RECORDING_INTERVAL", timedelta(0))
    start = timezone.now()
    sync(used=3)
    sync(used=3)
    (row,) = report_demand(cluster, "", "vcores", start, timezone.now()).queues
    assert (row.queue, row.mean) == ("root.ml", 3)
