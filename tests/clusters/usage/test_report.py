"""The figures of a report. `test_properties.py` checks its sums."""

from decimal import Decimal

import pytest
from django.utils import timezone
from msgspec.structs import replace

from scheduler_ui.clusters.sync import retention
from scheduler_ui.clusters.usage import sums
from scheduler_ui.clusters.usage.figures import OTHER_TAGS, WaitSeconds
from scheduler_ui.clusters.usage.hours import DAY, HOUR
from scheduler_ui.clusters.usage.report import usual_waits
from scheduler_ui.schedulers.record import to_datetime, to_seconds
from tests.support.usage import MIDNIGHT, add_cluster, count_at, finished_record, report_of, see, store_record

GIB = 1 << 30


@pytest.fixture
def cluster(db):
    return add_cluster()


def see_and_count(cluster, start, end):
    see(cluster, start, end)
    count_at(cluster, end)


def test_use_and_unused_capacity_add_up_to_the_cost_of_the_cluster(cluster):
    cluster.update(price_per_gib_hour=Decimal("0.5"), price_per_core_hour=2)
    store_record(cluster, 1, finished_record(MIDNIGHT, held={"memory-mb": 4096, "vcores": 1}))
    see_and_count(cluster, MIDNIGHT, MIDNIGHT + HOUR)
    report = report_of(cluster, MIDNIGHT, MIDNIGHT + 2 * HOUR)
    assert report.rows[0].share == {"memory-mb": 0.4, "vcores": 0.1}
    assert (report.rows[0].cost, report.unused_cost) == (4, 21)
    assert (report.seen_share, report.capacity_seconds["vcores"]) == (0.5, 10 * HOUR)


def test_yunikorns_units_are_priced_alike_and_do_not_overflow(db):
    cluster = add_cluster(kind="yunikorn", price_per_gib_hour=1, price_per_core_hour=10, price_per_gpu_hour=100)
    held = {"memory": 500_000 * GIB, "vcore": 1500, "nvidia.com/gpu": 2, "pods": 7}
    for number in range(24):
        store_record(cluster, number, finished_record(MIDNIGHT + number * HOUR, held=held))
    count_at(cluster, MIDNIGHT + DAY)
    total = report_of(cluster, MIDNIGHT, MIDNIGHT + 9 * DAY).total
    assert total.resource_seconds["memory"] == held["memory"] * DAY > 1 << 64
    assert total.cost == 24 * 500_215


def test_what_is_unknown_is_none(cluster):
    report = report_of(cluster, MIDNIGHT, MIDNIGHT + DAY)
    assert report.rows == report.tree == report.largest_jobs() == []
    assert report.total.resource_seconds is report.capacity_seconds is report.unused_cost is None
    assert set(report.use_over_time("vcores", []).other) == {None}

    store_record(cluster, 1, finished_record(MIDNIGHT))
    store_record(cluster, 2, replace(finished_record(MIDNIGHT), stretches=[], started=None, is_partial=True), user="bo")
    count_at(cluster, MIDNIGHT + DAY)
    ana, bo = report_of(cluster, MIDNIGHT, MIDNIGHT + DAY, "user").rows
    assert (ana.resource_seconds["vcores"], ana.share, ana.cost) == (HOUR, None, None)
    assert (bo.resource_seconds, bo.wait_seconds.p50, bo.applications, bo.partly_seen) == (None, None, 1, 1)


@pytest.mark.parametrize("days", [1, 7, 30, 90])
@pytest.mark.parametrize("for_chart", [False, True])
def test_shares_and_unused_capacity_are_of_the_time_that_was_seen(cluster, days, for_chart):
    store_record(cluster, 1, finished_record(MIDNIGHT, seconds=DAY, held={"memory-mb": 3072, "vcores": 3}))
    store_record(cluster, 2, finished_record(MIDNIGHT), user="bo")
    see_and_count(cluster, MIDNIGHT + 18 * HOUR + 100, MIDNIGHT + DAY)
    report = report_of(cluster, MIDNIGHT + DAY - days * DAY, MIDNIGHT + DAY, "user", for_chart)
    ana, bo = report.rows
    assert (ana.resource_seconds["vcores"], ana.share["vcores"]) == (3 * DAY, 0.3)
    assert (bo.resource_seconds["vcores"], bo.share) == (HOUR, None)
    assert (report.unused_seconds["vcores"], report.unused_share["vcores"]) == (7 * (6 * HOUR - 100), 0.7)
    assert [job.share for job in report.largest_jobs()] == [ana.share, None]


def test_a_series_gives_mean_use_with_gaps_and_sums_subtrees(cluster):
    for number, queue in enumerate(["root.etl.daily", "root.etl.backfill", "root.etl2"]):
        store_record(cluster, number, finished_record(MIDNIGHT, seconds=1350, queue=queue))
    see_and_count(cluster, MIDNIGHT, MIDNIGHT + 2000)
    series = report_of(cluster, MIDNIGHT + 450, MIDNIGHT + HOUR, for_chart=True).use_over_time("vcores", ["root.etl"])
    assert [to_seconds(time) - MIDNIGHT for time in series.times] == [450, 900, 1800, 2700, 3600]
    assert series.used == {"root.etl": [2, 1, 0, None]}
    assert series.other == [1, 0.5, 0, None]


def test_a_step_that_was_partly_seen_has_the_mean_of_that_part(cluster):
    store_record(cluster, 1, finished_record(MIDNIGHT + 3 * HOUR, seconds=3 * HOUR + 300, held={"vcores": 8}))
    see_and_count(cluster, MIDNIGHT + 6 * HOUR + 100, MIDNIGHT + 6 * HOUR + 500)
    report = report_of(cluster, MIDNIGHT - 6 * HOUR, MIDNIGHT + 2 * DAY, for_chart=True)
    assert report.use_over_time("vcores", []).other[:4] == [None, 4, 4, None]


def test_a_queue_that_became_a_parent_sums_its_own_use_too(cluster):
    for number, queue in enumerate(["root.etl", "root.etl.daily", ""]):
        store_record(cluster, number, finished_record(MIDNIGHT, queue=queue))
    count_at(cluster, MIDNIGHT + HOUR)
    tree = report_of(cluster, MIDNIGHT, MIDNIGHT + HOUR).tree
    assert [(row.key, row.applications) for row in tree] == [
        ("", 1),
        ("root", 2),
        ("root.etl", 2),
        ("root.etl.daily", 1),
    ]


def test_a_job_that_is_small_on_each_day_can_be_the_largest(cluster, monkeypatch):
    monkeypatch.setattr(sums, "LARGEST_JOBS", 1)
    store_record(cluster, 9, finished_record(MIDNIGHT + 23 * HOUR, seconds=2 * DAY + 2 * HOUR))
    for day in range(4):
        store_record(cluster, day, finished_record(MIDNIGHT + day * DAY + HOUR, held={"memory-mb": 30 * 1024}))
    count_at(cluster, MIDNIGHT + 5 * DAY)
    (largest,) = report_of(cluster, MIDNIGHT, MIDNIGHT + 5 * DAY).largest_jobs()
    assert (largest.id, largest.name, largest.resource_seconds["vcores"]) == ("app-9", "job 9", 50 * HOUR)


def test_tags_of_single_jobs_are_merged_before_shared_ones(cluster, monkeypatch):
    monkeypatch.setattr(sums, "MAX_TAGS", 2)
    for number in range(4):
        store_record(cluster, number, finished_record(MIDNIGHT, seconds=100 + number), tags=[f"hive_{number}"])
    for number in (4, 5):
        store_record(cluster, number, finished_record(MIDNIGHT, seconds=1), tags=["team=a", "team=a"])
    count_at(cluster, MIDNIGHT + DAY)
    for length in (HOUR, 9 * DAY):
        rows = report_of(cluster, MIDNIGHT, MIDNIGHT + length, "tag").rows
        assert [(row.key, row.applications) for row in rows] == [(OTHER_TAGS, 3), ("hive_3", 1), ("team=a", 2)]


def test_a_large_tag_stays_although_nothing_was_submitted_with_it(cluster, monkeypatch):
    monkeypatch.setattr(sums, "MAX_TAGS", 2)
    store_record(cluster, 9, finished_record(MIDNIGHT - HOUR, seconds=DAY + HOUR), tags=["team=fraud"])
    for number in range(4):
        store_record(cluster, number, finished_record(MIDNIGHT, wait=number, seconds=5), tags=[f"hive_{number}"])
    count_at(cluster, MIDNIGHT + DAY)
    largest, others, _ = report_of(cluster, MIDNIGHT, MIDNIGHT + DAY, "tag").rows
    assert (largest.key, largest.resource_seconds["vcores"]) == ("team=fraud", DAY)
    assert (others.key, others.applications, others.wait_seconds.count) == (OTHER_TAGS, 3, 3)


def test_sums_that_one_sync_has_no_time_for_are_left_to_the_next(cluster, monkeypatch):
    store_record(cluster, 1, finished_record(MIDNIGHT))
    count_at(cluster, MIDNIGHT + HOUR)
    now = to_datetime(MIDNIGHT + DAY)
    for seconds, is_done in [(-1, False), (60, True)]:
        monkeypatch.setattr(retention, "SUMMING_SECONDS", seconds)
        retention.delete_old_history(cluster, now)
        assert (cluster.usage_sums.exists(), cluster.retention_due_at > now) == (is_done, is_done)


def test_usual_waits_are_those_of_one_queue_in_the_last_week(cluster):
    now = to_seconds(timezone.now())
    for number, (days_ago, wait) in enumerate([(9, 999), (3, 10), (2, 20), (0, 90)]):
        store_record(cluster, number, finished_record(now - days_ago * DAY - 200, wait, seconds=1))
    store_record(cluster, 9, finished_record(now - DAY, 500, queue="root.etl"))
    count_at(cluster, now)
    assert usual_waits(cluster, "root.ml") == WaitSeconds(20, 90, 90, count=3)
    assert usual_waits(cluster, "root.idle") is None
