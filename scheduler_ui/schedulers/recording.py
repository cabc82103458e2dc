"""Appends what a poll shows of an application to its record."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct, field

from scheduler_ui.schedulers.record import Demand, OpenPod, Pods, Record, Stretch
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.thinning import thin

UNKNOWN = "unknown"
RECENT_SECONDS = 10  # What a sync sees of a new application is taken to have held for this long before we looked.

PodChange = Literal["asked", "started", "withdrawn", "ended", "preempted", "cut short"]


class PodEvent(Struct, gc=False):
    """One change to one pod, from a scheduler's event log."""

    time: int
    change: PodChange
    pod: int  # A hash of its key.
    resources: Resources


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
    _Update(record, seen, reason, times.now, is_watched).apply()
    record.queue = queue
    thin(record, counted_until)
    return record


def close_record(record: Record, events: list[PodEvent], times: SyncTimes, counted_until: int | None) -> Record:
    """Returns the record of an application that has vanished. It ends with its last event, or when we last saw it."""
    if record.ended is not None and not events:
        return record
    record = record.extended_to(times.last_sync)
    ended = events[-1].time if events else record.until
    seen = Observation(record.submitted, ended=ended, pods={}, events=events, events_since=record.until)
    seen.started = next((event.time for event in events if event.change == "started"), None)
    return update_record(record, seen, record.queue, "", times, counted_until)


class _Update:
    """Moves one record on, from its `until` to the time of one observation."""

    def __init__(self, record: Record, seen: Observation, reason: str, now: int, is_watched: bool) -> None:
        self._record = record
        self._seen = seen
        self._reason = reason
        self._start = record.until
        self._end = max(now if seen.ended is None else seen.ended, record.until)
        self._is_watched = is_watched

    def apply(self) -> None:
        record = self._record
        seen = self._seen
        if record.started is None and seen.started is not None:
            record.started = min(max(seen.started, self._start), self._end)
        if seen.pods is None:
            self._follow_totals()
        else:
            self._follow_pods(seen.pods)
        record.groups = seen.groups or record.groups
        record.requested_queue = record.requested_queue or seen.requested_queue
        record.ended = seen.ended
        if seen.ended is not None:
            record.demand = Demand()
            record.reason = ""
            record.until = max(record.until, (record.started or record.submitted) + 1)
        elif record.started is None or record.demand.requests:
            record.reason = self._reason or UNKNOWN
        else:
            record.reason = ""

    def _follow_totals(self) -> None:
        record = self._record
        seen = self._seen
        if record.started is not None and record.started >= self._start:
            self._advance(record.started)
            record.demand = seen.demand  # It is nearer to the time since the start than that of before the start.
        if not self._is_watched and not self._has_same_reason():
            record.demand = Demand(record.demand.held, record.demand.containers)  # Its requests may have been met.
        start = record.until
        self._advance(self._end)
        self._correct_to(seen.used or {}, start)
        record.demand = seen.demand
        record.master = record.master or seen.master
        record.preempted = seen.preempted or record.preempted

    def _follow_pods(self, present: dict[int, OpenPod]) -> None:
        record = self._record
        seen = self._seen
        has_all_events = seen.events_since is not None and seen.events_since <= self._start
        pods = _PodTracker(record)
        # With a whole log, a pod that it does not account for has ended since we read it.
        gone_at = self._end if has_all_events else self._start
        events = _without_past_pods(record, seen.events)
        events = [*events, *_missed_events(record, events, present, gone_at, self._end)]
        if not has_all_events:
            events.sort(key=lambda event: event.time)
        for event in events:
            time = min(event.time, self._end)
            if time > record.until:
                self._advance_pods(pods, time)
            pods.apply(event)
        self._advance_pods(pods, self._end)
        if has_all_events:
            return
        if seen.used is not None:
            self._correct_to(total([seen.used, pods.used_by_running()]), max(self._start, record.started or 0))
        elif record.started is not None and self._end > self._start:
            record.is_partial = True

    def _advance_pods(self, pods: "_PodTracker", time: int) -> None:
        record = self._record
        record.demand = pods.demand()
        count = len(record.stretches)
        self._advance(time)
        if len(record.stretches) > count:
            record.stretches[count].pods_ended = pods.take_ended()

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

    def _correct_to(self, used: Resources, start: int) -> None:
        """Replaces the stretches after `start` by one, so that the record adds up to the scheduler's own totals.

        A total below what we had already counted has been reset, as by a restart. Our own estimate then stays.
        """
        record = self._record
        old = [stretch for stretch in record.stretches if stretch.end <= start]
        new = record.stretches[len(old) :]
        counted = total(stretch.used for stretch in old)
        estimate = total(stretch.used for stretch in new)
        corrected = dict(estimate)
        for name, amount in used.items():
            missing = amount - counted.get(name, 0)
            least = 0 if self._seen.pods is None else estimate.get(name, 0)  # A total of pods drops fractions.
            if missing >= least and missing != estimate.get(name, 0):
                corrected[name] = missing
        if corrected == estimate and (self._is_watched or not new):
            return
        if record.until <= start:
            if self._seen.ended is None:  # No second has passed, so the next poll makes the correction.
                return
            record.until = start + 1
        demand = new[0].demand if new and self._is_watched else None
        record.stretches = [*old, Stretch(start, record.until, record.queue, corrected, demand)]


def _without_past_pods(record: Record, events: list[PodEvent]) -> list[PodEvent]:
    """Returns the events without those of pods that the record is done with, as when a log is read a second time."""
    past = {event.pod for event in events if event.time < record.until and event.change not in ("asked", "started")}
    past -= record.open_pods.keys()
    return [event for event in events if event.pod not in past]


def _missed_events(
    record: Record, events: list[PodEvent], present: dict[int, OpenPod], gone_at: int, end: int
) -> Iterable[PodEvent]:
    """Yields the events that the log lacks, if the record is to end up with the pods that are present."""
    is_running = {key: pod.started is not None for key, pod in record.open_pods.items()}
    last_heard = {}
    for event in events:
        last_heard[event.pod] = event.time
        if event.change == "asked":
            is_running.setdefault(event.pod, False)
        elif event.change == "started":
            is_running[event.pod] = True
        elif event.change != "withdrawn" or not is_running.get(event.pod):
            is_running.pop(event.pod, None)
    for key in is_running.keys() - present.keys():
        change: PodChange = "ended" if is_running[key] else "withdrawn"
        yield PodEvent(max(last_heard.get(key, 0), gone_at), change, key, {})
    for key, pod in present.items():
        if key not in is_running:
            yield PodEvent(pod.asked, "asked", key, pod.resources)
        if pod.started is not None and not is_running.get(key):
            yield PodEvent(end if key in is_running else pod.started, "started", key, pod.resources)


class _PodTracker:
    """Applies events to a record's pods, each at the record's `until`. An event that brings no news changes nothing."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._open = record.open_pods = dict(record.open_pods)
        self._held = dict(record.demand.held)
        self._asked = dict(record.demand.asked)
        self._running = record.demand.containers
        self._ended = 0

    def demand(self) -> Demand:
        held = {name: amount for name, amount in self._held.items() if amount}
        asked = {name: amount for name, amount in self._asked.items() if amount}
        return Demand(held, self._running, asked, len(self._open) - self._running)

    def take_ended(self) -> int:
        """Returns how many pods have run to their end since the last call."""
        ended = self._ended
        self._ended = 0
        return ended

    def used_by_running(self) -> Resources:
        used: Resources = {}
        for pod in self._open.values():
            if pod.started is not None:
                _add(used, pod.resources, self._record.until - pod.started)
        return used

    def apply(self, event: PodEvent) -> None:
        pod = self._open.get(event.pod)
        if event.change in ("asked", "started"):
            if pod is None:
                pod = self._ask(event)
            if event.change == "started" and pod.started is None:
                self._start(event.pod, pod)
        elif pod is None:
            return
        elif pod.started is None:
            del self._open[event.pod]
            _add(self._asked, pod.resources, -1)
        elif event.change != "withdrawn":  # A running pod's request is withdrawn too, apart from its release.
            self._release(event, pod, pod.started)

    def _ask(self, event: PodEvent) -> OpenPod:
        self._record.master = self._record.master or event.resources
        pod = self._open[event.pod] = OpenPod(event.resources, self._record.until)
        _add(self._asked, pod.resources, 1)
        return pod

    def _start(self, key: int, pod: OpenPod) -> None:
        self._open[key] = OpenPod(pod.resources, pod.asked, self._record.until)
        self._running += 1
        _add(self._asked, pod.resources, -1)
        _add(self._held, pod.resources, 1)

    def _release(self, event: PodEvent, pod: OpenPod, started: int) -> None:
        record = self._record
        del self._open[event.pod]
        self._running -= 1
        _add(self._held, pod.resources, -1)
        seconds = record.until - started
        is_complete = event.change == "ended"
        record.pods.append(Pods(pod.resources, 1, pod.asked, started, seconds, is_complete))
        if is_complete:
            self._ended += 1
        if event.change == "preempted":
            _add(record.preempted, pod.resources, seconds)


def _add(amounts: Resources, part: Resources, times: int) -> None:
    for name, amount in part.items():
        amounts[name] = amounts.get(name, 0) + amount * times
