from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_ui.clusters.models import UsageSample
from scheduler_ui.clusters.models.queue import Load, Waits
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers.model import Share
from tests.support.factories import NOON

SECOND = timedelta(seconds=1)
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


def play(cluster, steps):
    """Records root.ml at each step: how many cores it uses, and for how many seconds. Returns the queue."""
    now = NOON
    for cores, seconds in steps:
        share = Share(used={"vcores": cores}, pending={"vcores": 2 * cores})
        cluster.queues.filter(path="root.ml").update(partitions={"": share}, waits={"": Waits(cores)})
        samples.record(cluster, now)
        now += seconds * SECOND
    cluster.update(synced_at=now)
    return cluster.queues.get(path="root.ml")


def mean_of(queue):
    return samples.overall_mean(samples.recorded(queue, "", NOON, NOON + timedelta(days=1)))


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([1, 10, 45, 700])), min_size=1, max_size=12))
def test_means_are_weighted_by_time_through_merging_and_thinning(planned, steps):
    UsageSample.objects.all().delete()
    queue = play(planned, steps)
    expected = sum(cores * seconds for cores, seconds in steps) / sum(seconds for _, seconds in steps)
    for days in (0, 3, 10):
        samples.thin(planned, NOON + timedelta(days=days))
        mean = mean_of(queue)
        found = (mean.used["vcores"], mean.pending["vcores"] / 2, mean.waiting)
        assert found == pytest.approx((expected,) * 3, abs=0.001)


def test_a_burst_has_its_peak_beside_its_mean_on_the_page_and_in_the_api(admin_client, api, planned):
    play(planned, [(0, 30), (8, 15), (0, 15)])
    start = int(NOON.timestamp())
    page = admin_client.get(f"/clusters/plan/history/root.ml/?resource=vcores&range={start}-{start + 60}")
    assert "use peaked at 8 cores (Mon 01 Jun 12:00), averaging 2 cores" in page.text
    (sample,) = api.get("/api/v1/clusters/plan/queues/root.ml/history/", {"start": NOON}).json()
    assert (sample["used"], sample["mean"]["used"]) == ({"vcores": 8}, {"vcores": 2})


def test_a_sample_from_before_means_were_kept_ends_and_its_mean_stays_unknown(planned):
    queue = planned.queues.get(path="root.ml")
    queue.samples.create(start=NOON - SECOND, used={"vcores": 1}, pending={"vcores": 2}, waiting=1)
    play(planned, [(1, 10)])
    old, new = samples.recorded(queue, "", NOON - MINUTE, NOON + MINUTE)
    assert (old.mean, new.mean) == (None, Load({"vcores": 1}, {"vcores": 2}, 1))
    assert samples.overall_mean([old, new]) is None
