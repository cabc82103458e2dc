from datetime import timedelta

import pytest

from scheduler_ui.clusters.usage.demand import record_hours
from scheduler_ui.clusters.usage.guarantees import HoursAbove, count_hours_above, list_hours, report_demand
from tests.support.demand import HOUR, add_demand
from tests.support.factories import NOON

MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)


def report(cluster, start=NOON, end=NOON + 9 * DAY):
    return {queue.queue: queue for queue in report_demand(cluster, "", "memory-mb", start, end).queues}


def hours_of(cluster, queue):
    hours = list_hours(cluster, "", "memory-mb", [queue.pk], NOON - DAY, NOON + 9 * DAY)[queue.pk]
    return [((hour.start - NOON) / HOUR, hour.demand, hour.guaranteed) for hour in hours]


def test_short_and_idle_queues_come_first_with_their_mean_and_percentile(planned):
    add_demand(planned, "root.etl", NOON, range(1, 101), guaranteed=80)
    add_demand(planned, "root.etl.daily", NOON, [0] * 97 + [900] * 3, guaranteed=500)
    add_demand(planned, "root.etl.backfill", NOON, [5] * 100, guaranteed=0)
    add_demand(planned, "root.ml", NOON, [30] * 60 + [10] * 40, guaranteed=10)
    record_hours(planned, NOON + 100 * HOUR)
    found = [(row.queue, row.verdict, row.mean, row.p95, row.hours_above) for row in report(planned).values()]
    assert found == [
        ("root.ml", "short", 22, 30, 60),
        ("root.etl.daily", "idle", 27, 0, 3),
        ("root.etl", "fits", 50.5, 95, 20),
        ("root.etl.backfill", "no_guarantee", 5, 5, 100),
    ]
    assert report(planned, NOON + 10 * HOUR, NOON + 40 * HOUR)["root.etl"].mean == 25.5


def test_hours_that_were_not_seen_are_unknown_and_not_zero(planned):
    queue = add_demand(planned, "root.ml", NOON, [8, None, 4], guaranteed=5)
    queue.samples.create(start=NOON - HOUR, end=NOON, used={"memory-mb": 99})  # From before means were kept.
    add_demand(planned, "root.etl", NOON, [1, 1, 1], guaranteed=5)
    record_hours(planned, NOON + 5 * HOUR)
    assert hours_of(planned, queue) == [(0, 8, 5), (2, 4, 5)]
    rows = report(planned)
    assert (set(rows), rows["root.ml"].mean) == ({"root.ml", "root.etl"}, 6)
    assert count_hours_above(planned, "", "memory-mb", {queue.pk: 4, 0: 1}, NOON, NOON + DAY) == {
        queue.pk: HoursAbove(1, 2)
    }


@pytest.mark.parametrize("minutes", [[900], [7, 20, 61, 700, 725, 900], [500, 100, 900]], ids=["once", "often", "back"])
def test_the_hours_are_the_same_however_often_they_are_recorded(planned, minutes):
    queue = add_demand(planned, "root.ml", NOON, range(45), guaranteed=9, step=20 * MINUTE)
    late = add_demand(planned, "root.etl", NOON + 13.5 * HOUR, [6], guaranteed=2)
    for minute in minutes:
        record_hours(planned, NOON + minute * MINUTE)
    assert hours_of(planned, queue) == [(hour, 3 * hour + 1, 9) for hour in range(15)]
    assert hours_of(planned, late) == [(13, 6, 2), (14, 6, 2)]


def test_a_queue_that_has_just_appeared_has_its_own_means_and_no_verdict(planned):
    add_demand(planned, "root.etl", NOON, [0] * 3, guaranteed=10)
    add_demand(planned, "root.ml", NOON + 179 * MINUTE, [25], guaranteed=512, step=MINUTE)
    record_hours(planned, NOON + 3 * HOUR)
    found = [(row.queue, row.verdict, row.mean, row.guaranteed) for row in report(planned).values()]
    assert found == [("root.etl", "idle", 0, 10), ("root.ml", "unknown", 25, 512)]


def test_each_hour_is_compared_with_the_guarantee_of_its_time(planned):
    add_demand(planned, "root.ml", NOON, [20], guaranteed=10)
    add_demand(planned, "root.ml", NOON + HOUR, [20, 20, 20], guaranteed=30)
    record_hours(planned, NOON + DAY)
    row = report(planned)["root.ml"]
    assert (row.guaranteed, row.hours_above, row.verdict) == (25, 1, "fits")
