from datetime import timedelta
from itertools import pairwise

import pytest

from scheduler_ui.clusters.models import UsageSample
from scheduler_ui.clusters.usage import samples
from tests.support.factories import NOON

MINUTE = timedelta(minutes=1)


@pytest.fixture
def queue(planned):
    """A day of samples from NOON, with one spike."""
    queue = planned.queues.get(path="root.ml")
    UsageSample.objects.bulk_create(
        UsageSample(
            queue=queue,
            start=NOON + n * MINUTE,
            end=NOON + (n + 1) * MINUTE,
            used={"vcores": 99 if n == 777 else n % 5},
        )
        for n in range(1440)
    )
    return queue


def peak(found):
    return max(sample.used["vcores"] for sample in found)


@pytest.mark.parametrize(("days", "left"), [(0, 1440), (3, 144), (10, 24)])
def test_samples_are_thinned_as_they_age_and_keep_their_peak(queue, days, left):
    samples.thin(queue.cluster, NOON + timedelta(days=days))
    found = list(queue.samples.order_by("start"))
    assert (len(found), peak(found), found[-1].end) == (left, 99, NOON + timedelta(days=1))


def test_a_series_fits_a_chart_and_keeps_its_peak(queue):
    found = samples.series(queue, "", NOON, NOON + timedelta(days=1))
    assert len(found) <= samples.MAX_POINTS
    assert peak(found) == 99


def gap_count(found):
    return sum(later.start > earlier.end for earlier, later in pairwise(found))


def test_thinning_keeps_a_gap(queue):
    queue.samples.filter(start=NOON + 62 * MINUTE).delete()
    assert gap_count(samples.series(queue, "", NOON, NOON + timedelta(days=1))) == 1
    samples.thin(queue.cluster, NOON + timedelta(days=10))
    assert gap_count(queue.samples.order_by("start")) == 1


def test_a_series_with_too_many_gaps_keeps_the_longest(queue):
    queue.samples.filter(start__in=[NOON + n * MINUTE for n in (*range(0, 1440, 2), 101)]).delete()
    found = samples.series(queue, "", NOON, NOON + timedelta(days=1))
    assert len(found) <= samples.MAX_POINTS
    assert (NOON + 100 * MINUTE, NOON + 103 * MINUTE) in [(one.end, other.start) for one, other in pairwise(found)]


def test_the_api_serves_a_period(api, queue):
    period = {"start": "2026-06-01T12:00:30Z", "end": "2026-06-01T12:02:30Z"}
    found = api.get("/api/v1/clusters/plan/queues/root.ml/history/", period).json()
    assert [sample["used"]["vcores"] for sample in found] == [0, 1, 2]
    assert (found[0]["start"], found[-1]["end"]) == (period["start"], period["end"])
