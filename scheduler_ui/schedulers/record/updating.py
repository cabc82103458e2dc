"""Appends what a poll shows of an application to its record."""

from abc import ABC, abstractmethod
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, field

from scheduler_ui.schedulers.record import Demand, OpenPod, Record, Stretch
from scheduler_ui.schedulers.record.pod_events import PodEvent, PodTracker, missed_events, without_past_pods
from scheduler_ui.schedulers.record.thinning import thin
from scheduler_ui.schedulers.resources import Resources, total

UNKNOWN = "unknown"
RECENT_SECONDS = 10  # What a sync sees of a new application is taken to have held for this long before we looked.
MAX_CLOCK_LEAD = 60  # An end that lies more seconds ahead of our clock than this is taken to be wrong.


class Observation(Struct, gc=False):
    """What a scheduler shows of one application at one moment. Times are Unix seconds."""

    submitted: int
    started: int | None = None
    ended: int | None = None
    groups: list[str] = []
    requested_queue: str | None = None
    # From a scheduler that keeps totals:
    used: Resources | None = None  # Resource-seconds so far. With `pods`, only those of the pods that have ended.
    preempted: Resources = {}
    demand: Demand = field(default_factory=Demand)
    master: Resources = {}
    # From one that reports single pods:
    pods: dict[int, OpenPod] | None = None  # Those that it has now. A running one's `started` is only a guess.
    events: list[PodEvent] = []  # In order.
    events_since: int | None = None  # The time from which `events` lacks none.


class SyncTimes(NamedTuple):
    """When a sync took place, and how it follows the one before."""

    now: int
    last_sync: int  # An application that it did not report had not changed by then.
    follows_outage: bool  # Whether we were not watching since `last_sync`. The first sync follows an outage.


def update_record(
    record: Record | None, seen: Observation, queue: str, reason: str, times: SyncTimes, counted_until: int | None
) -> Record:
    """Returns the record with the observation added. It may change `record`, but no sum before `counted_until`.

    `queue` is where the application is now, and `reason` is why it waits now, if it does.
    """
    is_watched = not times.follows_outage
    if record is None:
        record = Record(seen.submitted, seen.submitted, queue)
        is_watched = seen.submitted >= (times.now if times.follows_outage else times.last_sync) - RECENT_SECONDS
    elif seen.pods is None and record.demand.held:  # The scheduler's totals will say what it used since `until`.
        record = record.extended_to(counted_until or 0)
    else:
        record = record.extended_to(times.last_sync)
    update = _UpdateFromTotals if seen.pods is None else _UpdateFromPods
    update(record, seen, reason, times.now, is_watched).apply()
    record.queue = queue
    thin(record, counted_until)
    return record


def close_record(record: Record, events: list[PodEvent], times: SyncTimes, counted_until: int | None) -> Record:
    """Returns the record of an application that has vanished. It ends with its last event, or when we last saw it."""
    if record.ended is not None and not events:
        return record
    record = record.extended_to(times.last_sync)
    if not events and (record.demand.held or times.follows_outage):  # It may have run on since we last saw it.
        record.is_partial = True
    return update_record(
        record, observe_end(record.submitted, events, record.until), record.queue, "", times, counted_until
    )


def observe_end(submitted: int, events: list[PodEvent], since: int) -> Observation:
    """Returns what its last events, which are all since a time, show of an application that is gone."""
    seen = Observation(submitted, pods={}, events=events, events_since=since)
    seen.started = next((event.time for event in events if event.change == "started"), None)
    seen.ended = events[-1].time if events else since
    return seen


class _Update(ABC):
    """Moves one record on, from its `until` to the time of one observation."""

    def __init__(self, record: Record, seen: Observation, reason: str, now: int, is_watched: bool) -> None:
        self._record = record
        self._seen = seen
        self._reason = reason
        self._is_watched = is_watched
        self._ended = None if seen.ended is None else min(seen.ended, max(now + MAX_CLOCK_LEAD, record.until))
        self._start = record.until
        self._end = max(now if self._ended is None else self._ended, record.until)

    def apply(self) -> None:
        record = self._record
        seen = self._seen
        if record.started is None and seen.started is not None:
            record.started = min(max(seen.started, self._start), self._end)
        self._follow()
        record.groups = seen.groups or record.groups
        record.requested_queue = record.requested_queue or seen.requested_queue
        record.ended = self._ended
        if record.ended is not None:
            record.demand = Demand()
            record.reason = ""
            record.until = max(record.until, (record.started or record.submitted) + 1)
        elif record.started is None or record.demand.requests:
            record.reason = self._reason or UNKNOWN
        else:
            record.reason = ""

    @abstractmethod
    def _follow(self) -> None:
        """Appends the stretches and waits up to the observation, and sets the demand at that time."""

    def _advance(self, time: int) -> None:
        """Moves the record on to `time`, with its demand as it is and the waits that this means."""
        record = self._record
        before_start = time if record.started is None else min(record.started, time)
        if before_start > record.until:
            record.add_wait(before_start, self._reason_meanwhile())
            record.advance(before_start)
        if record.until == record.started:
            record.reason = ""  # What held up its start is over.
        if record.demand.requests:
            record.add_wait(time, self._reason_meanwhile())
        record.advance(time)

    def _has_same_reason(self) -> bool:
        return bool(self._reason) and self._reason == self._record.reason

    def _reason_meanwhile(self) -> str:
        """Returns the reason for a wait between the last sync and this one."""
        last_reason = self._record.reason
        if not self._is_watched:
            return last_reason if self._has_same_reason() else UNKNOWN
        if last_reason in ("", UNKNOWN):
            return self._reason or UNKNOWN
        return last_reason

    def _correct_to(self, used: Resources, start: int, can_lower: bool) -> None:
        """Replaces the stretches after `start` by one, so that the record adds up to the scheduler's own totals.

        A total below what we had already counted has been reset, as by a restart. Our own estimate then stays.
        """
        record = self._record
        old = [stretch for stretch in record.stretches if stretch.end <= start]
        new = record.stretches[len(old) :]
        counted = total([stretch.used for stretch in old])
        estimate = total([stretch.used for stretch in new])
        corrected = dict(estimate)
        for name, amount in used.items():
            missing = amount - counted.get(name, 0)
            estimated = estimate.get(name, 0)
            if missing > estimated or (can_lower and 0 <= missing < estimated):
                corrected[name] = missing
        if corrected == estimate and (self._is_watched or not new):
            return
        if record.until <= start:
            if self._ended is None:  # No second has passed, so the next poll makes the correction.
                return
            record.until = start + 1
        demand = new[0].demand if new and self._is_watched else None
        record.stretches = [*old, Stretch(start, record.until, record.queue, corrected, demand)]


class _UpdateFromTotals(_Update):
    """Follows a scheduler that reports an application's resource-seconds so far, as YARN does."""

    def _follow(self) -> None:
        record = self._record
        seen = self._seen
        if record.started is not None and record.started >= self._start:
            self._advance(record.started)
            record.demand = seen.demand  # It is nearer to the time since the start than that of before the start.
        if not self._is_watched and not self._has_same_reason():
            record.demand = Demand(record.demand.held, record.demand.containers)  # Its requests may have been met.
        start = record.until
        self._advance(self._end)
        self._correct_to(seen.used or {}, start, can_lower=True)
        record.demand = seen.demand
        record.master = record.master or seen.master
        record.preempted = seen.preempted or record.preempted


class _UpdateFromPods(_Update):
    """Follows a scheduler that reports single pods and their events, as YuniKorn does."""

    def _follow(self) -> None:
        record = self._record
        seen = self._seen
        has_all_events = seen.events_since is not None and seen.events_since <= self._start
        pods = PodTracker(record)
        # With a whole log, a pod that it does not account for has ended since we read it.
        gone_at = self._end if has_all_events else self._start
        events = without_past_pods(record, seen.events)
        events = [*events, *missed_events(record, events, seen.pods or {}, gone_at, self._end)]
        if not has_all_events:
            events.sort(key=attrgetter("time"))
        for event in events:
            if record.until < event.time and record.until < self._end:
                self._advance_pods(pods, min(event.time, self._end))
            pods.apply(event)
        self._advance_pods(pods, self._end)
        if has_all_events:
            return
        if seen.used is not None:  # The scheduler's total drops each pod's fractions of a second, so it can be low.
            used = total([seen.used, pods.used_by_running()])
            self._correct_to(used, max(self._start, record.started or 0), can_lower=False)
        elif record.started is not None and self._end > self._start:
            record.is_partial = True

    def _advance_pods(self, pods: PodTracker, time: int) -> None:
        record = self._record
        record.demand = pods.demand()
        count = len(record.stretches)
        self._advance(time)
        if len(record.stretches) > count:
            record.stretches[count].pods_ended = pods.take_ended()
