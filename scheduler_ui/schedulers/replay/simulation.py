"""The event loop that replays a workload. It serves every scheduler, and each gives its own `Rules`.

The loop plays the applications: they arrive, ask for containers, and release them as their tasks end. The rules play
the scheduler, and decide which containers start, and where.
"""

from collections import deque
from heapq import heappop, heappush
from random import Random
from typing import Any

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome, Usage
from scheduler_ui.schedulers.replay.processes import OnProgress, ignore_progress
from scheduler_ui.schedulers.replay.state import Batch, Request, Run
from scheduler_ui.schedulers.replay.waits import Waits
from scheduler_ui.schedulers.replay.workload import Stage, Workload
from scheduler_ui.schedulers.resources import Resources, total

MAX_IDLE_TIMERS = 4000  # After so many timers in a row, the rules wait for a task to end or an application to arrive.
EVENTS_PER_REPORT = 200  # How often the caller hears of progress. An event is a moment, or an application's request.
ENDLESS_PREEMPTION = "Some applications were preempted again and again, so the replay spared them from then on."


def simulate(
    scheduler: Scheduler,
    scenario: Scenario,
    workload: Workload,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
    timelines: bool = False,
) -> Outcome:
    """Replays a workload under the scenario's config, site and release. The workload's nodes give the cluster's size.

    The same seed gives the same outcome, and another seed breaks ties differently. `on_progress` is called many times
    a second with the fraction that is done, and may raise to end the replay. `timelines` adds each application's usage
    and stretches of waiting. Raises `UnusableInput` if the scheduler would refuse the config.
    """
    scenario = replace(scenario, resources=workload.resources(scheduler.default_partition), submit=[], explain=False)
    return Simulation(scheduler, scenario, workload, seed, on_progress, timelines).play()


class Simulation:
    """One replay. It jumps from each moment at which something happens to the next."""

    def __init__(
        self,
        scheduler: Scheduler,
        scenario: Scenario,
        workload: Workload,
        seed: int,
        on_progress: OnProgress,
        timelines: bool,
    ) -> None:
        self.workload = workload
        self.now = 0
        self.random = Random(seed)
        self._on_progress = on_progress
        self._timelines = timelines
        self._outcomes = [ApplicationOutcome(each.id, each.at, each.ideal_duration) for each in workload.applications]
        by_arrival = sorted(zip(workload.applications, self._outcomes, strict=True), key=lambda pair: pair[0].at)
        self._arrivals = deque(Run(*pair, serial) for serial, pair in enumerate(by_arrival))
        self._due: dict[int, list[Batch]] = {}  # By the time at which they end.
        self._due_times: list[int] = []  # A heap of those times.
        self._may_ask: dict[Run, None] = {}  # Dicts serve as sets that keep their order, so that a replay repeats.
        self._changed: dict[Run, None] = {}
        self._idle_timers = 0
        self._events = 0
        self._tasks = workload.tasks
        self._ended_tasks = 0
        self._has_spared = False
        self._rules = scheduler.replay_rules(scenario, self)
        self._waits = Waits(self._rules, timelines)

    # What the rules call

    def start(self, request: Request, nodes: list[Any]) -> None:
        """Starts one of a request's pending containers on each of the nodes. It keeps the list."""
        now = self.now
        run = request.run
        request.pending -= len(nodes)
        request.running += len(nodes)
        self._changed[run] = None
        if request.batches and request.batches[-1].started == now:
            request.batches[-1].nodes += nodes
            return
        batch = Batch(request, now, nodes)
        request.batches.append(batch)
        if run.outcome.started is None:
            run.outcome.started = now
        if request.seconds is None:
            self._may_ask[run] = None
        else:
            self._plan_end(batch, now + request.seconds)

    def preempt(self, batch: Batch, node: Any) -> None:
        """Kills a batch's container on a node, and has the rules release it. The application asks for it again.

        One that loses its master keeps its tasks, and asks for no more until the master is back.
        """
        request = batch.request
        batch.nodes.remove(node)
        if not batch.nodes:
            request.batches.remove(batch)
        request.running -= 1
        request.run.outcome.preempted += 1
        self._has_spared = self._has_spared or not request.run.may_be_preempted
        self._may_ask[request.run] = None
        self._rules.release(request, [node])

    # The loop

    def play(self) -> Outcome:
        while self._advance():
            self._end_tasks()
            self._submit_arrivals()
            self._settle()
            self._rules.run_timers()
            if self._may_ask:
                self._settle()
            self._record_changes()
        return self._outcome()

    def _advance(self) -> bool:
        """Moves to the next moment at which something happens. Returns False if there is none."""
        moment = self._due_times[0] if self._due_times else None
        if self._arrivals and (moment is None or self._arrivals[0].application.at < moment):
            moment = self._arrivals[0].application.at
        timer = self._rules.next_timer
        if timer is not None and self._idle_timers < MAX_IDLE_TIMERS:
            timer = max(timer, self.now + 1)
            timer += -timer % self.workload.step
            if moment is None or timer < moment:
                self._idle_timers += 1
                moment = timer
        if moment is None:
            return False
        self.now = moment
        return True

    def _plan_end(self, batch: Batch, moment: int) -> None:
        if moment in self._due:
            self._due[moment].append(batch)
        else:
            self._due[moment] = [batch]
            heappush(self._due_times, moment)

    def _end_tasks(self) -> None:
        if self.now not in self._due:
            return
        heappop(self._due_times)
        for batch in self._due.pop(self.now):
            if batch.nodes:  # Preemption may have emptied it.
                request = batch.request
                if request.resources:  # A pause holds nothing.
                    self._release(batch)
                request.unfinished -= len(batch.nodes)
                self._ended_tasks += len(batch.nodes)
                self._idle_timers = 0
                if request.unfinished or self._begin_stage(request.run):
                    self._may_ask[request.run] = None

    def _release(self, batch: Batch) -> None:
        request = batch.request
        request.batches.remove(batch)
        request.running -= len(batch.nodes)
        self._rules.release(request, batch.nodes)

    def _submit_arrivals(self) -> None:
        while self._arrivals and self._arrivals[0].application.at == self.now:
            run = self._arrivals.popleft()
            self._idle_timers = 0
            self._count_events(1)
            if not self._rules.submit(run):
                self._ended_tasks += run.application.tasks
            elif run.application.master:
                run.master = Request(run, run.application.master, None, is_master=True)
                self._changed[run] = None
                self._ask(run.master)
            else:
                self._may_ask[run] = None

    def _settle(self) -> None:
        """Lets the applications ask and the scheduler answer, until neither has more to do."""
        while True:
            runs = self._may_ask
            self._may_ask = {}
            self._changed.update(runs)
            self._count_events(1 + len(runs))
            for run in runs:
                if run.master and not run.master.running:
                    self._ask(run.master)
                    continue
                if not run.tasks:
                    self._begin_stage(run)
                if run.tasks:
                    self._ask(run.tasks)
            self._rules.schedule()
            if not self._may_ask:
                return

    def _ask(self, request: Request) -> None:
        count = min(request.unfinished, request.at_once) - request.running - request.pending
        if count:
            request.pending += count
            self._rules.ask(request, count)

    def _begin_stage(self, run: Run) -> bool:
        """Moves an application on to its next stage. After the last, finishes it and returns False."""
        if run.stages_begun == len(run.application.stages):
            self._finish(run)
            return False
        stage = run.application.stages[run.stages_begun]
        run.stages_begun += 1
        if stage.resources:
            run.tasks = Request(run, stage.resources, stage.seconds, stage.count, stage.at_once or stage.count)
        else:
            self._pause(run, stage)
        return True

    def _pause(self, run: Run, stage: Stage) -> None:
        """Lets the time of a stage pass, and asks the rules for nothing."""
        run.tasks = Request(run, {}, stage.seconds, stage.count, at_once=0)
        self._plan_end(Batch(run.tasks, self.now, [None] * stage.count), self.now + stage.ideal_duration)
        if run.outcome.started is None:
            run.outcome.started = self.now

    def _finish(self, run: Run) -> None:
        if run.master and run.master.batches:
            self._release(run.master.batches[0])
        self._rules.finish(run)
        run.master = run.tasks = run.state = None
        run.outcome.finished = self.now
        if run.outcome.started is None:  # It had neither a master nor a task.
            run.outcome.started = self.now
        self._may_ask.pop(run, None)
        self._changed[run] = None

    # Results

    def _count_events(self, count: int) -> None:
        self._events += count
        if self._events >= EVENTS_PER_REPORT:
            self._events = 0
            self._on_progress(self._ended_tasks / max(self._tasks, 1))

    def _record_changes(self) -> None:
        self._waits.update(self._changed, self.now)
        if self._timelines:
            for run in self._changed:
                _record_usage(run, self.now)
        self._changed = {}

    def _outcome(self) -> Outcome:
        ends = [each.at + each.ideal_duration if each.finished is None else each.finished for each in self._outcomes]
        end = max(ends, default=0)
        self._waits.close(end)
        left_out = [*self._rules.left_out, ENDLESS_PREEMPTION] if self._has_spared else self._rules.left_out
        return Outcome(self._outcomes, end, left_out, dict(self._waits.held))


def _record_usage(run: Run, now: int) -> None:
    """Adds what an application holds and asks for to its timeline, if that has changed."""
    used = total(_multiply(request.resources, request.running) for request in run.requests if request.running)
    pending = total(_multiply(request.resources, request.pending) for request in run.requests if request.pending)
    timeline = run.outcome.usage
    if not timeline or (timeline[-1].used, timeline[-1].pending) != (used, pending):
        timeline.append(Usage(now, used, pending))


def _multiply(resources: Resources, count: int) -> Resources:
    return {name: amount * count for name, amount in resources.items()}
