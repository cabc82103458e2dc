"""What is counted, when, and how long it is kept."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters import deletion
from scheduler_ui.clusters.leases import LeaseLost
from scheduler_ui.clusters.models import Cluster, UsageCounters, UsageHour, UsageSum
from scheduler_ui.clusters.sync import retention
from scheduler_ui.clusters.usage import counting, coverage
from scheduler_ui.clusters.usage.hours import DAY, HOUR, Hour, Job
from scheduler_ui.clusters.usage.totals import Totals
from scheduler_ui.schedulers.record import Demand, Record, to_datetime, to_seconds
from tests.support.usage import MIDNIGHT, add_cluster, count_at, finished_record, report_of, store_record

RUNNING = Record(MIDNIGHT, MIDNIGHT + 1, "root.ml", started=MIDNIGHT, demand=Demand(held={"vcores": 1}))
# An hour and a day, as the first release with totals wrote them. Never change these.
HOUR_BYTES = (
    "785e6b5e92959f543c71fae2ecd4ca4599294bf21273531727e6252e2fcacf2fd1cbcd591a1ce018e43d71714962fa8adcd4c4e2d2a2d4"
    "e249ab4b8b5353acca92f38b528b971797241695a4a62c4fcd2b29ca4c2d3ea2c200065c0c22208a818141c50144323270317083180c0c"
    "0c320e008bfd265b"
)
DAY_BYTES = (
    "785e6b5d929d5a593c7171625ee28adcd4c4e2d2a2d4e249cb8b4b128b4a5253569716a7a6589525e717a5162f4fcccd2fcd2b293e22c0"
    "0006320e20928141c56165796266497c517e79f1111690c8d2f2c4cc92e2232cec0c0c0c0018d520dd"
)


@pytest.fixture
def cluster(db):
    return add_cluster()


def core_seconds(cluster, start=0, end=MIDNIGHT + 999 * DAY):
    return (report_of(cluster, start, end).total.resource_seconds or {}).get("vcores")


def test_an_application_that_does_not_change_counts_up_to_each_sync(cluster):
    store_record(cluster, 1, RUNNING)
    for seconds in (10, 901, 1000, 2 * DAY):
        count_at(cluster, MIDNIGHT + seconds)
        assert core_seconds(cluster) == seconds - 1


def test_what_was_counted_while_the_clock_was_ahead_is_taken_back(cluster):
    store_record(cluster, 1, RUNNING)
    count_at(cluster, MIDNIGHT + 2 * DAY + 950)
    store_record(cluster, 1, finished_record(MIDNIGHT, seconds=50))
    count_at(cluster, MIDNIGHT + 60)
    assert core_seconds(cluster) == 50


def test_a_worker_that_lost_its_lease_writes_nothing(cluster):
    store_record(cluster, 1, finished_record(MIDNIGHT))
    Cluster.objects.update(lease="00000000-0000-0000-0000-000000000001")
    with pytest.raises(LeaseLost):
        count_at(cluster, MIDNIGHT + DAY)
    assert not cluster.usage_hours.exists()
    assert cluster.applications.uncounted().count() == 1


def test_applications_are_counted_in_batches(cluster, monkeypatch):
    monkeypatch.setattr(counting, "APPLICATIONS_AT_ONCE", 2)
    for number in range(5):
        store_record(cluster, number, finished_record(MIDNIGHT, seconds=10))
    count_at(cluster, MIDNIGHT + HOUR)
    assert core_seconds(cluster) == 50


def test_long_lives_are_counted_over_several_syncs_when_time_runs_out(cluster):
    store_record(cluster, 1, RUNNING)
    store_record(cluster, 2, finished_record(MIDNIGHT + DAY - 100, seconds=DAY + 90))
    cluster.update(synced_at=to_datetime(MIDNIGHT + 3 * DAY + 1000))
    counts = 0
    while cluster.counted_at is None and counts < 9:
        counting.count_all(cluster, deadline=0)
        counts += 1
    assert counts == 4
    assert core_seconds(cluster) == (3 * DAY + 999) + (DAY + 90)
    assert cluster.applications.uncounted().count() == 1


def test_a_busy_cluster_is_counted_every_two_minutes_or_on_request(cluster, monkeypatch):
    monkeypatch.setattr(counting, "PAUSE_PER_APPLICATION", 100)
    now = timezone.now()

    def count_two_more(first_number, seconds_since_count, is_requested):
        cluster.update(synced_at=now, counted_at=now - timedelta(seconds=seconds_since_count))
        for number in (first_number, first_number + 1):
            store_record(cluster, number, finished_record(to_seconds(now) - 100, seconds=10))
        counting.count_in_sync(cluster, is_requested)
        return cluster.applications.uncounted().count()

    assert count_two_more(0, 10, is_requested=False) == 2
    assert count_two_more(2, 10, is_requested=True) == 0
    assert count_two_more(4, 121, is_requested=False) == 0


def test_an_application_is_not_pruned_before_it_is_counted(cluster):
    store_record(cluster, 1, finished_record(MIDNIGHT))
    cluster.applications.update(dropped_at=to_datetime(MIDNIGHT + HOUR))
    later = to_datetime(MIDNIGHT + 100 * DAY)
    retention.delete_old_history(cluster, later)
    count_at(cluster, to_seconds(later))
    retention.delete_old_history(cluster, later)
    assert not cluster.applications.exists()
    assert core_seconds(cluster) == HOUR


def test_totals_are_kept_for_whole_months_in_every_time_zone(cluster):
    store_record(cluster, 1, finished_record(MIDNIGHT - 3 * DAY, seconds=4 * DAY))
    coverage.mark_seen(cluster, to_datetime(MIDNIGHT - 3 * DAY), to_datetime(MIDNIGHT + DAY))
    count_at(cluster, MIDNIGHT + DAY)
    retention.delete_old_history(cluster, datetime(2027, 7, 31, tzinfo=UTC))
    assert core_seconds(cluster) == 2 * DAY  # 31 May and 1 June 2026.
    assert report_of(cluster, 0, MIDNIGHT + DAY).seen_seconds == 2 * DAY
    retention.delete_old_history(cluster, datetime(2027, 8, 1, tzinfo=UTC))
    assert core_seconds(cluster) is None
    assert not cluster.usage_sums.exists()


def test_totals_go_with_their_cluster(cluster):
    store_record(cluster, 1, finished_record(MIDNIGHT))
    count_at(cluster, MIDNIGHT + DAY)
    deletion.purge(cluster)
    assert [model.objects.count() for model in (UsageHour, UsageSum, UsageCounters)] == [0, 0, 0]


def test_counters_are_kept_only_for_queues_that_the_cluster_has(cluster):
    cluster.queues.create(path="root.ml")
    for number, queue in enumerate(["root.ml", "typo"]):
        store_record(cluster, number, finished_record(MIDNIGHT, queue=queue))
    count_at(cluster, MIDNIGHT + DAY)
    retention.delete_old_history(cluster, to_datetime(MIDNIGHT + DAY))
    assert list(UsageCounters.objects.get().amounts) == ["root.ml"]


def test_stored_bytes_stay_readable():
    hour = Hour.unpack(0, bytes.fromhex(HOUR_BYTES))
    assert hour.jobs == [Job("key", "id", "name", "ana", "root.ml", "SPARK", ("tag",))]
    assert hour.totals("user", 0, 15).column("used:vcores").tolist() == [5]
    day = Totals.unpack(bytes.fromhex(DAY_BYTES))
    assert (day.keys, day.column("used:vcores").tolist(), day.waits.tolist()) == (["ana"], [10], [7])
