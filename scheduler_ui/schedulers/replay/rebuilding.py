"""Turns the record of an application into stages to replay. It keeps the work, and takes out the waiting.

A record shows how many tasks an application held and wanted over time, and each rise in what it wants starts a burst.
We lay out a burst's work as if the application had got all that it wanted at once. A real burst tapers off while its
slowest tasks end, but the tasks of a stage are even, so each burst becomes one wide stage and a few narrower ones.

For example, an application wanted 25 tasks and was held to 5 at a time:

    seconds      100  100  100  100  100  100
    held           5    5    5    5    5    1
    asked for     20   15   10    5    0    0

That is one burst, 25 tasks wide, with 2,600 task-seconds of work. Its last 100 seconds are its taper, and stay as they
are. The slowest of 25 tasks ends later than the slowest of 5, so the taper also grows at its wide end. The stages are:

    75 tasks of 32 seconds, 25 at once    Short tasks free their containers a few at a time, as uneven ones do.
    5 tasks of 20 seconds
    1 task of 100 seconds

They take 216 seconds if nothing waits. The application took 600, so it had a delay of 384.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from scheduler_ui.schedulers.amounts import units_per_shown_unit
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.record import Demand, Record, Stretch
from scheduler_ui.schedulers.replay.workload import Stage
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources, total

NARROWING = 5  # Each stage of a taper is this many times narrower than the one before.
PART_LEFT = 0.6  # The part of its length that a running task has left, on average.
# Uneven tasks that take turns free their containers a few at a time. Even tasks come close to that only if shorter.
MIN_WAVES_IF_UNEVEN = 3
MAX_GUESSED_WAVES = 10  # Past this, a sudden end more likely means long-lived containers, such as Spark's executors.
USUAL_MASTER_GIB = 2
MIN_BURST_SHARE = 0.1  # Of a span in which one burst ends and the next begins, each gets at least this much.
NOISE_TASKS = 0.05  # Rounding times to whole seconds can add this much to a mean number of tasks.
MIN_PAUSE_SECONDS = 3  # A shorter one may come from rounding times to whole seconds.


class Span(NamedTuple):
    """A stretch of the record, counted in tasks. The master is not a task."""

    seconds: float
    work: float  # Task-seconds.
    held: int  # How many tasks ran at its start.
    wanted: int  # How many ran or were asked for at its start.
    size: Resources  # Of one task.
    ended: int = 0  # How many tasks ended at its start, if the scheduler reports that.

    @property
    def mean(self) -> float:
        """How many tasks ran, on average."""
        return self.work / self.seconds

    @property
    def is_waiting(self) -> bool:
        return self.wanted > self.held


class Level(NamedTuple):
    """A time in which a steady number of tasks runs."""

    seconds: float
    tasks: float

    @property
    def work(self) -> float:
        return self.seconds * self.tasks


def find_master(scheduler: Scheduler, record: Record) -> Resources:
    """Returns the size of an application's master, or a guess at it if we never saw it."""
    if record.master:
        return record.master
    for stretch in record.stretches:
        if stretch.demand and stretch.demand.requests and not stretch.demand.containers:
            return _divide(stretch.demand.asked, stretch.demand.requests)
    usual = {
        scheduler.memory: USUAL_MASTER_GIB * units_per_shown_unit(scheduler.memory),
        scheduler.cores: units_per_shown_unit(scheduler.cores),
    }
    in_use = _mean_use(record)
    return {name: min(amount, math.ceil(in_use.get(name) or amount)) for name, amount in usual.items()}


def rebuild_stages(scheduler: Scheduler, record: Record, master: Resources, start: int, end: int) -> list[Stage]:
    """Returns the stages that an application ran between two times. `start` is no earlier than its own start."""
    stages = []
    for burst in _split_bursts(_read_spans(scheduler, record, master, start, end)):
        stages += _build_stages(burst)
    return stages


def split_to_fit(stage: Stage, largest: Resources) -> Stage:
    """Returns a stage that does the same work in tasks no larger than `largest`, in the resources that this names."""
    ratios = [amount / largest[name] for name, amount in stage.resources.items() if largest.get(name, 0) > 0]
    pieces = math.ceil(max(ratios, default=1))
    if pieces <= 1:
        return stage
    size = {name: math.ceil(amount / pieces) for name, amount in stage.resources.items()}
    at_once = stage.at_once * pieces if stage.at_once else None
    return Stage(stage.count * pieces, size, stage.seconds, at_once)


# From a record to spans


def _read_spans(scheduler: Scheduler, record: Record, master: Resources, start: int, end: int) -> list[Span]:
    stretches = [stretch for stretch in record.stretches if stretch.start < end and start < stretch.end]
    sizes = [_task_size(stretch.demand, master) for stretch in stretches]
    size = next(filter(None, sizes), None) or _guess_task(scheduler, record, master)
    kept = 1 - _preempted_share(scheduler, record, master)

    spans = []
    for stretch, seen_size in zip(stretches, sizes, strict=True):
        if stretch.start > start:  # It held nothing in between.
            spans.append(Span(stretch.start - start, 0, 0, 0, size))
        size = seen_size or size
        mean = _mean_tasks(scheduler, stretch, master, size)
        if stretch.demand and stretch.demand.containers:
            held = stretch.demand.containers - 1
            wanted = held + stretch.demand.requests
        else:
            held = wanted = math.ceil(mean - NOISE_TASKS)
        seconds: float = min(stretch.end, end) - max(stretch.start, start)
        if wanted:
            seconds *= kept
        spans.append(Span(seconds, mean * seconds, held, wanted, size, stretch.pods_ended))
        start = stretch.end
    return spans


def _task_size(demand: Demand | None, master: Resources) -> Resources:
    """Returns the mean size of the tasks that are asked for, or else of those that run. {} if there are none."""
    if demand is None or not demand.containers:
        return {}
    if demand.requests:
        return _divide(demand.asked, demand.requests)
    if demand.containers == 1:
        return {}
    tasks = {name: amount - master.get(name, 0) for name, amount in demand.held.items()}
    return _divide(tasks, demand.containers - 1)


def _divide(amounts: Resources, count: int) -> Resources:
    return {name: amount // count for name, amount in amounts.items() if amount >= count}


def _mean_tasks(scheduler: Scheduler, stretch: Stretch, master: Resources, size: Resources) -> float:
    """Returns how many tasks of this size would use as much memory as the stretch did."""
    name = scheduler.memory if scheduler.memory in size else min(size)
    in_use = stretch.used.get(name, 0) / (stretch.end - stretch.start)
    return max(in_use - master.get(name, 0), 0) / size[name]


def _preempted_share(scheduler: Scheduler, record: Record, master: Resources) -> float:
    """Returns the part of the tasks' work that preemption threw away, and that was therefore done twice."""
    lost = record.preempted.get(scheduler.memory, 0)
    if not lost or record.started is None:
        return 0
    used = sum(stretch.used.get(scheduler.memory, 0) for stretch in record.stretches)
    by_tasks = used - master.get(scheduler.memory, 0) * (record.until - record.started)
    return lost / by_tasks if lost < by_tasks else 0


def _mean_use(record: Record) -> dict[str, float]:
    """Returns how much of each resource the application held, on average, once it had started."""
    seconds = max(record.until - (record.started or record.submitted), 1)
    used = total(stretch.used for stretch in record.stretches)
    return {name: amount / seconds for name, amount in used.items()}


def _guess_task(scheduler: Scheduler, record: Record, master: Resources) -> Resources:
    """Returns a likely size for tasks that we never saw: the application's use for each GPU, or else for each core."""
    beside_master = {name: amount - master.get(name, 0) for name, amount in _mean_use(record).items()}
    units = {name: amount / units_per_shown_unit(name) for name, amount in beside_master.items()}
    counts = [amount for name, amount in units.items() if name not in BYTES_PER_UNIT and amount > 0]
    tasks = max(min(counts, default=1), 1)
    size = {name: round(amount / tasks) * units_per_shown_unit(name) for name, amount in units.items()}
    smallest = {name: units_per_shown_unit(name) for name in (scheduler.memory, scheduler.cores)}
    return smallest | {name: amount for name, amount in size.items() if amount > 0}


# From spans to bursts


def _split_bursts(spans: list[Span]) -> Iterator[list[Span]]:
    burst = spans[:1]
    for last, span in pairwise(spans):
        if _starts_burst(burst[0], last, span):
            ending, beginning = _split_span(burst.pop(), span)
            if burst or ending:
                yield burst + ending
            burst = beginning
        burst.append(span)
    if burst:
        yield burst


def _starts_burst(first: Span, last: Span, span: Span) -> bool:
    if span.wanted > last.wanted or (span.wanted == 0 and last.wanted > 0):
        return True
    # While it tapers off with nothing to wait for, a burst asks for no more.
    return span.is_waiting and not last.is_waiting and span.wanted < first.wanted


def _split_span(span: Span, following: Span) -> tuple[list[Span], list[Span]]:
    """Divides the last span of a burst between that burst and the next, which began at some time between two polls."""
    if not following.wanted or math.isclose(span.mean, span.held):
        return [span], []
    if not span.wanted:
        return [], [following._replace(seconds=span.seconds, work=_in_size(span, following), ended=0)]
    # The span's mean is a mix of the old burst's tasks, which were ending, and the new one's. That tells the time.
    old_tasks = PART_LEFT * span.held
    new_tasks = following.held
    old_time = 0.5  # Halfway, unless the two differ enough to tell.
    if abs(new_tasks - old_tasks) >= 1:
        old_time = (new_tasks - span.mean) / (new_tasks - old_tasks)
        old_time = min(max(old_time, MIN_BURST_SHARE), 1 - MIN_BURST_SHARE)
    mix = old_time * old_tasks + (1 - old_time) * new_tasks
    old_work = old_time * old_tasks / mix if mix else old_time

    ending = span._replace(seconds=span.seconds * old_time, work=span.work * old_work)
    new_work = _in_size(span, following) * (1 - old_work)
    return [ending], [following._replace(seconds=span.seconds - ending.seconds, work=new_work, ended=0)]


def _in_size(span: Span, other: Span) -> float:
    """Returns a span's work, counted in tasks of the other span's size."""
    if span.size == other.size:
        return span.work
    shared = span.size.keys() & other.size.keys()
    name = max(shared, key=span.size.__getitem__, default=None)  # Memory has the largest numbers.
    return span.work * span.size[name] / other.size[name] if name else span.work


# From a burst to stages


def _build_stages(burst: list[Span]) -> list[Stage]:
    """Returns a wide stage and then narrower ones. The wide one makes up for rounding the others to whole seconds."""
    widest = max(burst, key=lambda span: span.wanted)
    burst = [span if span.size == widest.size else span._replace(work=_in_size(span, widest)) for span in burst]
    work = sum(span.work for span in burst)
    if work < 1:
        return _build_pause(round(sum(span.seconds for span in burst if not span.is_waiting)))

    width = max(widest.wanted, 1, *(round(span.mean) for span in burst))
    seconds_by_width = _round_widths(_without_waiting(burst, width), width)
    narrower = []
    for count, exact_seconds in seconds_by_width.items():
        seconds = round(exact_seconds)
        if count == 0:
            narrower += _build_pause(seconds)
        elif count < width and 0 < count * seconds < work:
            narrower.append(Stage(count, widest.size, seconds))
            work -= count * seconds

    duration = sum(seconds_by_width.values()) - sum(stage.seconds for stage in narrower)
    waves = _count_waves(burst, duration)
    if narrower and any(span.is_waiting for span in burst):
        waves = max(waves, MIN_WAVES_IF_UNEVEN)
    return [_build_wide_stage(widest.size, work, max(round(duration), 1), waves), *narrower]


def _build_pause(seconds: int) -> list[Stage]:
    """Returns a stage in which the master runs alone, or none if that would be too short to matter."""
    return [Stage(1, {}, seconds)] if seconds >= MIN_PAUSE_SECONDS else []


def _build_wide_stage(size: Resources, work: float, duration: int, waves: int) -> Stage:
    """Returns a stage that does the work in `duration` seconds, and in about this many waves of tasks."""
    if waves <= 1:
        return Stage(max(round(work / duration), 1), size, duration)
    nearest = max(round(duration / waves), 1)
    lengths = [nearest, nearest - 1] if nearest > 3 else [nearest]  # The one that divides the duration best wins.
    seconds = min(lengths, key=lambda length: abs(math.remainder(duration, length)))
    count = max(round(work / seconds), 1)
    return Stage(count, size, seconds, at_once=math.ceil(count / round(duration / seconds)))


def _without_waiting(burst: list[Span], width: float) -> list[Level]:
    """Returns how a burst would have run with nothing to wait for.

    Its taper stays as it was. The work before that runs at full width, and then narrows to where the taper begins.
    """
    waiting = [index for index, span in enumerate(burst) if span.is_waiting]
    if not waiting:
        return [Level(span.seconds, span.mean) for span in burst]
    last_wait, *unhindered = burst[waiting[-1] :]
    top = max((max(span.held, span.mean) for span in unhindered), default=0)
    if not math.isclose(last_wait.mean, last_wait.held):  # It changed between two polls, so the taper began unseen.
        top = max(top, last_wait.mean)
    taper = [Level(span.seconds, span.mean) for span in unhindered if span.mean < top - NOISE_TASKS]
    taper_work = sum(level.work for level in taper)
    work = sum(span.work for span in burst) - taper_work
    if work < 1:
        return taper
    steady_seconds = sum(span.seconds for span in unhindered if span.mean >= top - NOISE_TASKS)
    if steady_seconds:  # More room would not have shortened the tasks that ran all through this time.
        width = min(width, work / steady_seconds)
    if not taper_work or top >= width:
        return [Level(work / width, width), *taper]

    # The more tasks run at once, the longer the slowest of them takes. So we extend the taper up to the full width,
    # at its own pace: the same share of the tasks ends each second, so that each has `seconds_left` to run on average.
    seconds_left = min(taper_work / top, PART_LEFT * _measure_task_seconds(burst))
    narrowing_work = min(seconds_left * (width - top), work)
    real_seconds = sum(span.seconds for span in burst) - sum(level.seconds for level in taper)
    mean_tasks = (width - top) / math.log(width / top)
    mean_tasks = max(mean_tasks, work / real_seconds)  # It is never slower than it really was.
    return [Level((work - narrowing_work) / width, width), Level(narrowing_work / mean_tasks, mean_tasks), *taper]


def _round_widths(profile: list[Level], width: int) -> dict[int, float]:
    """Returns the seconds to spend at each of a few falling widths, which add up to the profile's time and work."""
    widths = [width]
    while widths[-1] > 1:
        widths.append(max(widths[-1] // NARROWING, 1))
    widths.append(0)
    seconds_by_width = dict.fromkeys(widths, 0.0)
    for seconds, tasks in profile:
        wide, narrow = next(pair for pair in pairwise(widths) if tasks >= pair[1])
        share = min((tasks - narrow) / (wide - narrow), 1)
        seconds_by_width[wide] += seconds * share
        seconds_by_width[narrow] += seconds * (1 - share)
    return seconds_by_width


def _count_waves(burst: list[Span], duration: float) -> int:
    """Returns how many tasks of a burst's mean length fit in `duration`, one after another."""
    waves = round(duration / max(_measure_task_seconds(burst), 1))
    is_guess = not any(span.ended for span in burst[1:])
    return 1 if is_guess and waves > MAX_GUESSED_WAVES else waves


def _measure_task_seconds(burst: list[Span]) -> float:
    """Returns the mean length of a burst's tasks, which is some work divided by the number of tasks that did it."""
    ended = sum(span.ended for span in burst[1:])
    if ended:
        return sum(span.work for span in burst) / (ended + max(burst[-1].wanted, 1))
    # Once it wants fewer, it wants all the tasks that it has left. Those that run then are partly done.
    falling = next((index for index, span in enumerate(burst) if span.wanted < burst[0].wanted), len(burst) - 1)
    tasks_left = burst[falling].wanted - (1 - PART_LEFT) * burst[falling].held
    return sum(span.work for span in burst[falling:]) / max(tasks_left, PART_LEFT)
