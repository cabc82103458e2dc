"""Syncs and history while the machine's clock jumps."""

from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from scheduler_ui.clusters.leases import LEASE
from scheduler_ui.clusters.usage import samples
from tests.support.factories import report, work

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


@pytest.fixture
def set_clock(monkeypatch):
    """Sets how far the clock is from the real time."""
    real_now = timezone.now
    return lambda offset: monkeypatch.setattr(timezone, "now", lambda: real_now() + offset)


def is_synced_by_worker(cluster):
    before = cluster.synced_at
    work()
    cluster.refresh_from_db()
    return cluster.synced_at != before


def test_syncs_go_on_after_the_clock_is_set_back(cluster, sync, set_clock, api):
    sync()
    assert not is_synced_by_worker(cluster)
    cluster.update(leased_until=timezone.now() + LEASE)  # By a worker that has died since.
    set_clock(-HOUR)
    assert cluster.is_stale
    assert int(api.get("/api/v1/clusters/live/")["X-Data-Age"]) > 0
    assert is_synced_by_worker(cluster)
    assert not cluster.is_stale
    assert not is_synced_by_worker(cluster)


def test_history_does_not_overlap_after_the_clock_is_set_back(cluster, sync, set_clock):
    for minutes, used in [(0, 1), (30, 2), (-30, 3), (15, 4), (45, 5), (46, 5)]:
        set_clock(timedelta(minutes=minutes))
        cluster.update(sync_pause=3600)  # So that these syncs count as following one another.
        sync(used=used)
    now = timezone.now()
    series = samples.series(cluster.queues.get(path="root"), "", now - DAY, now)
    assert all(first.end <= second.start <= second.end for first, second in pairwise(series))
    assert (series[0].used, series[-1].used) == ({"vcores": 3}, {"vcores": 5})


def test_nothing_is_lost_while_the_clock_is_far_ahead(cluster, sync, set_clock):
    sync(report(1, state="FINISHED", phase="finished"), used=1, queues=["root", "root.old"])
    sync(used=1)
    history = set(cluster.queues.values_list("samples", flat=True))
    for seconds in (0, 15):
        set_clock(100 * DAY + timedelta(seconds=seconds))
        assert is_synced_by_worker(cluster)
    set_clock(timedelta(seconds=20))
    assert is_synced_by_worker(cluster)
    assert cluster.applications.count() == 1
    assert history <= set(cluster.queues.values_list("samples", flat=True))


def test_old_history_is_still_deleted_a_day_after_a_real_outage(cluster, sync, set_clock):
    sync(report(1, state="FINISHED", phase="finished"))
    sync()
    for hours in range(26):
        set_clock(100 * DAY + hours * HOUR)
        sync()
    assert not cluster.applications.exists()
