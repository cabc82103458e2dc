"""Follows an application's pods through a scheduler's events, for its record."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from scheduler_ui.schedulers.record import Demand, OpenPod, Record
from scheduler_ui.schedulers.resources import Resources

PodChange = Literal["asked", "started", "withdrawn", "ended", "preempted", "cut short"]
RELEASES = ("ended", "preempted", "cut short")  # A running pod's request is withdrawn too, but that frees nothing.


class PodEvent(Struct, gc=False):
    """One change to one pod, from a scheduler's event log."""

    time: int
    change: PodChange
    pod: int  # A hash of its key.
    resources: Resources


def without_past_pods(record: Record, events: list[PodEvent]) -> list[PodEvent]:
    """Returns the events without those of pods that the record is done with, as when a log is read a second time."""
    if not events or events[0].time >= record.until:
        return events
    past = set()
    for event in events:
        is_last_of_pod = event.change not in ("asked", "started")
        if is_last_of_pod and event.time < record.until and event.pod not in record.open_pods:
            past.add(event.pod)
    return [event for event in events if event.pod not in past]


def missed_events(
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
        elif event.change in RELEASES or not is_running.get(event.pod):
            is_running.pop(event.pod, None)
    for key in is_running.keys() - present.keys():
        change: PodChange = "ended" if is_running[key] else "withdrawn"
        yield PodEvent(max(last_heard.get(key, 0), gone_at), change, key, {})
    for key, pod in present.items():
        if key not in is_running and pod.started != pod.asked:
            yield PodEvent(pod.asked, "asked", key, pod.resources)
        if pod.started is not None and not is_running.get(key):
            yield PodEvent(end if key in is_running else pod.started, "started", key, pod.resources)


class PodTracker:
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
        if pod is None:
            self._record.master = self._record.master or event.resources
            if event.change == "asked":
                self._open[event.pod] = OpenPod(event.resources, self._record.until)
                _add(self._asked, event.resources, 1)
            elif event.change == "started":
                self._start(event.pod, OpenPod(event.resources, self._record.until))
        elif pod.started is not None:
            if event.change in RELEASES:
                self._release(event, pod.resources, pod.started)
        elif event.change != "asked":
            del self._open[event.pod]
            _add(self._asked, pod.resources, -1)
            if event.change == "started":
                self._start(event.pod, pod)

    def _start(self, key: int, pod: OpenPod) -> None:
        self._open[key] = OpenPod(pod.resources, pod.asked, self._record.until)
        self._running += 1
        _add(self._held, pod.resources, 1)

    def _release(self, event: PodEvent, resources: Resources, started: int) -> None:
        del self._open[event.pod]
        self._running -= 1
        _add(self._held, resources, -1)
        if event.change == "ended":
            self._ended += 1
        elif event.change == "preempted":
            _add(self._record.preempted, resources, self._record.until - started)


def _add(amounts: Resources, part: Resources, times: int) -> None:
    for name, amount in part.items():
        amounts[name] = amounts.get(name, 0) + amount * times
