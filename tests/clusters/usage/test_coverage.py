"""When a cluster counts as seen, and how large it was then."""

from datetime import timedelta

import pytest

from scheduler_ui.clusters.usage import coverage
from scheduler_ui.clusters.usage.hours import HOUR
from scheduler_ui.schedulers.record import to_datetime
from tests.support.usage import MIDNIGHT, add_cluster, count_at, report_of, see


@pytest.fixture
def cluster(db):
    return add_cluster()


def test_an_outage_is_not_seen_and_no_time_is_seen_twice(cluster):
    for second in (0, 10, 20, 5, 15, 25, 1000, 1010):  # The clock is set back after 20.
        now = to_datetime(MIDNIGHT + second)
        coverage.record_sync(cluster, now)
        cluster.update(synced_at=now)
    periods = cluster.seen_periods.order_by("start")
    assert [(each.start - MIDNIGHT, each.end - MIDNIGHT) for each in periods] == [(0, 25), (1000, 1010)]


def test_a_cluster_that_scales_has_its_mean_size_and_few_rows(cluster):
    for step in range(12):
        cluster.resources = {"": {"vcores": 1000}, "spot": {"vcores": 2000 * (step % 2)}}
        start = to_datetime(MIDNIGHT + step * 600)
        coverage.mark_seen(cluster, start, start + timedelta(seconds=600))
    assert [each.capacity for each in cluster.seen_periods.all()] == [{"vcores": pytest.approx(2000, abs=1)}] * 2


def test_a_small_change_of_size_moves_the_mean(cluster):
    see(cluster, MIDNIGHT, MIDNIGHT + 3000)
    cluster.resources = {"": {"vcores": 12, "yarn.io/gpu": 8}}
    for second in range(3000, HOUR, 30):
        see(cluster, MIDNIGHT + second, MIDNIGHT + second + 30)
    count_at(cluster, MIDNIGHT + HOUR)
    capacity = report_of(cluster, MIDNIGHT, MIDNIGHT + HOUR).capacity_seconds
    assert (capacity["vcores"], capacity["yarn.io/gpu"]) == (10 * 3000 + 12 * 600, 8 * 600)
