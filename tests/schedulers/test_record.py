"""What a record makes of a scheduler's totals and of its pods' events."""

import random
from collections import Counter

import msgspec
import pytest

from scheduler_ui.schedulers.record import Demand, OpenPod, Record, Wait, part_between
from scheduler_ui.schedulers.record.pod_events import PodEvent
from scheduler_ui.schedulers.record.thinning import MAX_STRETCHES, MAX_WAITS
from scheduler_ui.schedulers.record.updating import Observation, SyncTimes, close_record, update_record

T = 1_800_000_000
GIB = {"memory": 1 << 30}


class Watcher:
    """Feeds one application's observations to its record, as syncs do. Times count from `T`."""

    def __init__(self, last_sync=0):
        self.record = None
        self.last_sync = last_sync
        self.counted_until = None

    def times(self, now):
        is_first = self.last_sync is None
        last_sync = now if is_first else self.last_sync
        self.last_sync = now
        return SyncTimes(T + now, T + last_sync, is_first or now - last_sync > 30)

    def see(self, now, reason="", queue="root.a", started=None, ended=None, **fields):
        seen = Observation(T, None if started is None else T + started, ended and T + ended, **fields)
        self.record = update_record(self.record, seen, queue, reason, self.times(now), self.counted_until)
        return self.record

    def see_totals(self, now, used, held=0, asked=0, **fields):
        demand = Demand({"mb": held} if held else {}, held, {"mb": asked} if asked else {}, asked)
        return self.see(now, used={"mb": used}, demand=demand, **fields)

    def see_pods(self, now, events=(), running=(), waiting=(), since=0, **fields):
        pods = {key: OpenPod(GIB, T, T + fields["started"]) for key in running}
        pods |= {key: OpenPod(GIB, T) for key in waiting}
        events = [PodEvent(T + time, change, key, GIB) for time, change, key in events]
        return self.see(now, pods=pods, events=events, events_since=None if since is None else T + since, **fields)


def waits(record):
    return [(wait.start - T, wait.end - T, wait.reason) for wait in record.waits]


def used(record, start, end):
    return {queue: amount for (queue, name), amount in sums(record, T + start, T + end).items() if name == "mb"}


def gib_seconds(record):
    return record.resource_seconds["memory"] / GIB["memory"]


def test_a_life_of_waiting_running_and_waiting_again():
    job = Watcher()
    job.see_totals(5, 0, asked=1, reason="queue_am_limit")
    job.last_sync = 35  # Three syncs found it unchanged.
    job.see_totals(45, 0, asked=1, reason="cluster_full")
    job.see_totals(55, 9, held=3, asked=2, started=52, reason="user_limit")
    job.see_totals(65, 39, held=5, started=52)
    record = job.see_totals(75, 66, started=52, ended=70)
    assert waits(record) == [(0, 45, "queue_am_limit"), (45, 52, "cluster_full"), (52, 65, "user_limit")]
    assert [record.is_before_start(wait) for wait in record.waits] == [True, True, False]
    assert (record.wait_seconds, record.resource_seconds, used(record, 55, 65)) == (52, {"mb": 66}, {"root.a": 30})


def test_one_that_ended_before_the_first_sync_has_its_totals_but_no_reason_or_demand():
    record = Watcher(last_sync=None).see_totals(5000, 600, started=40, ended=100)
    assert (waits(record), used(record, 70, 9000)) == ([(0, 40, "unknown")], {"root.a": 300})
    assert [stretch.demand for stretch in record.stretches] == [None]


@pytest.mark.parametrize(("reason_after", "meanwhile"), [("user_limit", "user_limit"), ("cluster_full", "unknown")])
def test_a_reason_spans_an_outage_only_if_it_held_on_both_sides(reason_after, meanwhile):
    job = Watcher()
    job.see_totals(10, 0, asked=1, reason="user_limit")
    record = job.see_totals(1000, 0, asked=1, reason=reason_after)
    assert sums(record, T + 10, T + 1000) == {("root.a", meanwhile): 990}


def test_a_move_splits_its_use():
    job = Watcher()
    job.see_totals(10, 10, held=1, started=0)
    job.see_totals(20, 20, held=1, started=0, queue="root.b")
    record = job.see_totals(30, 25, started=0, ended=25, queue="root.b")
    assert used(record, 0, 30) == {"root.a": 20, "root.b": 5}
    assert (record.queue_at(T), record.queue_at(T + 99)) == ("root.a", "root.b")


def test_totals_that_a_restart_has_reset_neither_lose_nor_repeat_any_use():
    job = Watcher()
    job.see_totals(10, 20, held=2, started=0)
    assert job.see_totals(20, 0, held=2, started=0).resource_seconds == {"mb": 40}
    assert job.see_totals(30, 60, held=2, started=0).resource_seconds == {"mb": 60}


def test_one_that_ends_within_the_second_of_a_sync_still_gets_its_last_use():
    job = Watcher()
    job.see_totals(10, 20, held=2, started=0)
    record = job.see_totals(20, 21, started=0, ended=10)
    assert used(record, 0, record.until - T) == {"root.a": 21}


def test_a_pod_shorter_than_a_sync_counts_and_a_preempted_one_is_told_apart():
    events = [(1, "asked", 1), (1, "asked", 2), (3, "started", 1), (3, "started", 2), (5, "ended", 1)]
    events += [(5, "withdrawn", 1), (7, "withdrawn", 2), (8, "preempted", 2)]
    record = Watcher().see_pods(10, events, started=3, ended=8)
    assert [stretch.pods_ended for stretch in record.stretches] == [0, 0, 1]
    assert (gib_seconds(record), record.preempted, record.is_partial) == (7, {"memory": 5 << 30}, False)
    assert waits(record) == [(0, 3, "unknown")]


def test_events_that_the_list_of_pods_was_ahead_of_do_not_count_again():
    job = Watcher()
    job.see_pods(10, [(0, "started", 1), (0, "started", 2)], running=[1, 3], started=0)
    late = [(10, "ended", 2), (10, "asked", 3), (10, "started", 3), (15, "ended", 1), (15, "ended", 3)]
    record = job.see_pods(20, late, since=10, started=0, ended=15)
    assert gib_seconds(record) == 30


def test_without_a_log_the_schedulers_history_fills_in_the_pods_that_we_never_saw():
    job = Watcher()
    job.see_pods(10, running=[1], since=None, started=0, used={})
    record = job.see_pods(20, running=[1], since=None, started=0, used={"memory": 6 << 30})
    assert (gib_seconds(record), record.is_partial) == (26, False)


def test_one_that_completed_before_the_log_begins_has_unknown_use():
    assert Watcher(last_sync=None).see_pods(500, since=400, started=3, ended=90).resource_seconds is None
    assert Watcher(last_sync=None).see_pods(500, since=400, ended=90).resource_seconds == {}  # It never started.


def test_one_that_vanishes_ends_with_its_last_event_and_may_come_back():
    job = Watcher()
    job.see_pods(10, [(0, "started", 1)], running=[1], started=0)
    job.last_sync = 100
    job.record = close_record(job.record, [PodEvent(T + 104, "ended", 1, GIB)], job.times(110), None)
    assert (job.record.ended, gib_seconds(job.record)) == (T + 104, 104)
    record = job.see_pods(120, [(115, "started", 2)], running=[2], since=104, started=115)
    assert (record.started, record.ended, gib_seconds(record)) == (T, None, 109)


@pytest.mark.parametrize(("held", "now", "is_partial"), [(0, 20, False), (1, 20, True), (0, 90_000, True)])
def test_one_that_vanished_while_running_or_in_an_outage_may_have_used_more(held, now, is_partial):
    job = Watcher()
    job.see_totals(10, 10, held=held, started=0)
    record = close_record(job.record, [], job.times(now), None)
    assert (record.resource_seconds, record.ended, record.is_partial) == ({"mb": 10}, T + 10, is_partial)


def test_an_end_far_ahead_of_our_clock_is_cut_and_its_use_kept():
    record = Watcher().see_totals(10, 500, started=0, ended=10**11)
    assert (record.ended, record.until, record.resource_seconds) == (T + 70, T + 70, {"mb": 500})


def test_an_unchanged_record_extends_without_being_changed():
    record = Watcher().see_pods(10, [(0, "started", 1), (0, "asked", 2)], [1], [2], started=0, reason="user_limit")
    before = msgspec.json.encode(record)
    extended = record.extended_to(T + 500)
    assert (gib_seconds(extended), extended.waits) == (500, [Wait(T, T + 500, "root.a", "user_limit", 500)])
    assert msgspec.json.encode(record) == before


def sums(record, start, end):
    """Returns the use and the waiting inside an interval, by queue and by resource or reason."""
    amounts = [(stretch, *used) for stretch in record.stretches for used in stretch.used.items()]
    amounts += [(wait, wait.reason, wait.seconds) for wait in record.waits]
    found = Counter()
    for span, name, amount in amounts:
        if span.start < end and start < span.end:
            found[span.queue, name] += part_between(amount, span, start, end)
    return +found


@pytest.mark.parametrize("seed", range(3))
def test_a_long_uneven_life_stays_small_and_exact_and_keeps_its_counted_past(seed):
    rng = random.Random(seed)
    job = Watcher()
    total = 0
    for now in range(10, 3000, 10):
        counted = job.counted_until and sums(job.record, 0, job.counted_until)
        total += rng.randrange(100)
        reason = rng.choice(["", "user_limit", "cluster_full"])
        queue = f"root.q{now // 1000}"
        record = job.see_totals(now, total, rng.randrange(1, 9), len(reason), started=4, reason=reason, queue=queue)
        assert not job.counted_until or sums(record, 0, job.counted_until) == counted
        if now % 200 == 0:
            job.counted_until = T + now - 63
    assert record.resource_seconds == {"mb": total}
    assert len(record.stretches) <= MAX_STRETCHES
    assert len(record.waits) <= MAX_WAITS
    start, middle, end = sorted(rng.randrange(T, T + 3000) for _ in range(3))
    assert sums(record, start, middle) + sums(record, middle, end) == sums(record, start, end)


def test_thousands_of_pods_stay_small_and_exact():
    rng = random.Random(1)
    starts = [rng.randrange(5000) for _ in range(3000)]
    lengths = [rng.randrange(1, 60) for _ in starts]
    events = [(start, "started", key) for key, start in enumerate(starts)]
    events += [(start + lengths[key], "ended", key) for key, start in enumerate(starts)]
    record = Watcher().see_pods(6000, sorted(events), started=0, ended=5100)
    assert gib_seconds(record) == sum(lengths)
    assert sum(stretch.pods_ended for stretch in record.stretches) >= 2990
    assert len(record.stretches) <= MAX_STRETCHES


def test_a_terabyte_for_a_year_can_be_stored():
    record = Record(T, T, "root.a", T, demand=Demand({"memory": 1 << 40}, 1)).extended_to(T + 365 * 86400)
    assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record
