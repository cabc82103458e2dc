"""Turns a plan, which is a few settings and how far to raise each, into a config that the search may propose."""

from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import SettingChange, changed_settings
from scheduler_ui.schedulers.findings import format_suggestion
from scheduler_ui.schedulers.model import Queue, Scenario, Submission, UnusableInput
from scheduler_ui.schedulers.replay.workload import Workload
from scheduler_ui.schedulers.tuning.results import Options
from scheduler_ui.schedulers.tuning.tuner import Candidate

MAX_SUBMISSIONS = 5000
FACTORS = (1.1, 1.25, 1.5, 2, 3, 5, 10)
UNDO = 1  # The factor of a step that takes its setting out of a plan.


class Step(NamedTuple):
    """A setting, and how many times as generous to make it."""

    candidate: Candidate
    factor: float

    @property
    def undone(self) -> "Step":
        return Step(self.candidate, UNDO)


Plan = tuple[Step, ...]  # In the order in which the search chose them.


def with_step(plan: Plan, step: Step) -> Plan:
    """Returns the plan with one more step or, if it changes that setting already, with the step's factor."""
    if step.factor == UNDO:
        return tuple(each for each in plan if each.candidate != step.candidate)
    if any(each.candidate == step.candidate for each in plan):
        return tuple(step if each.candidate == step.candidate else each for each in plan)
    return (*plan, step)


class Planner:
    """Makes the configs of plans, and keeps to the operator's options."""

    def __init__(self, scheduler: Scheduler, scenario: Scenario, workload: Workload, options: Options) -> None:
        """Raises `UnusableInput` if the scheduler would refuse the config, or if a pin names nothing."""
        self.scheduler = scheduler
        self.source = scenario
        self.options = options
        self.original = str(scenario.config)
        self.scenario = _with_workload(scheduler, scenario, workload)
        evaluation = scheduler.evaluate(replace(self.scenario, explain=True))
        if not evaluation.valid:
            error = next(finding for finding in evaluation.findings if finding.level == "error")
            raise UnusableInput(f"{scheduler.title} would refuse this config. {error.message}")
        self.queues = {queue.path: queue for queue in evaluation.queues}
        self.tuner = scheduler.tuner(self.scenario, self.queues)
        self._check_pins()
        self._pinned_before = self._describe_pinned(evaluation.queues)
        self.make_config = lru_cache(maxsize=200)(self._make_config)
        self.list_changes = lru_cache(maxsize=200)(self._list_changes)
        self._edit = lru_cache(maxsize=200)(self._apply_steps)

    def list_gentler_steps(self, plan: Plan, step: Step) -> list[Step]:
        """Returns the steps that go less far than one of a plan's, the nearest first. Each gives another config."""
        by_config = {}
        for factor in reversed(FACTORS[: FACTORS.index(step.factor)]):
            gentler = Step(step.candidate, factor)
            by_config[self.make_config(with_step(plan, gentler))] = gentler
        no_change = (None, self.make_config(plan), self.make_config(with_step(plan, step.undone)))
        return [gentler for config, gentler in by_config.items() if config not in no_change]

    def _list_changes(self, before: Plan, after: Plan) -> list[SettingChange]:
        return changed_settings(self.scheduler, self._edit(self._sort(before)), self._edit(self._sort(after)))

    def _make_config(self, plan: Plan) -> str | None:
        """Returns a plan's config, or None if that is invalid, has too many edits, or changes what is pinned."""
        try:
            config = self._edit(self._sort(plan))
        except ValueError:  # An edit that cannot be made, or a number that only the scheduler can read.
            return None
        changes = changed_settings(self.scheduler, self.original, config)
        if len(changes) > self.options.max_edits or any(map(self._is_pinned, changes)):
            return None
        evaluation = self.scheduler.evaluate(replace(self.scenario, config=config))
        if not evaluation.valid or self._describe_pinned(evaluation.queues) != self._pinned_before:
            return None
        return config

    def _sort(self, plan: Plan) -> Plan:
        """Puts a limit before those that it bounds."""

        def rank(step: Step) -> tuple[int, int]:
            is_named = [_has_name(step.candidate.setting, name) for name in self.tuner.settings]
            return step.candidate.queue.count("."), is_named.index(True)

        return tuple(sorted(plan, key=rank))

    def _apply_steps(self, steps: Plan) -> str:
        if not steps:
            return self.original
        config = self._edit(steps[:-1])
        return self.scheduler.edit(config, self.tuner.change(*steps[-1], config))

    def _is_pinned(self, change: SettingChange) -> bool:
        names = self.options.pinned_settings
        return self._is_pinned_queue(change.queue) or any(_has_name(change.setting, name) for name in names)

    def _is_pinned_queue(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{pinned}.") for pinned in self.options.pinned_queues)

    def _describe_pinned(self, queues: list[Queue]) -> list[Queue]:
        """Returns the pinned queues with their sizes and limits, which an edit elsewhere must not change either."""
        return [replace(queue, explanation=None) for queue in queues if self._is_pinned_queue(queue.path)]

    def _check_pins(self) -> None:
        """Refuses a pin that names no queue or no setting, since a typo would leave the real one unpinned."""
        for path in self.options.pinned_queues:
            if path not in self.queues:
                raise UnusableInput(f"There is no queue {path} to pin.{format_suggestion(path, self.queues)}")
        for name in self.options.pinned_settings:
            if name not in self.tuner.settings:
                known = ", ".join(self.tuner.settings)
                raise UnusableInput(f"There is no setting {name} to pin. The search changes only these: {known}.")


def _with_workload(scheduler: Scheduler, scenario: Scenario, workload: Workload) -> Scenario:
    """Returns the scenario with the workload's nodes, and with the leaves that its applications would create."""
    submissions: dict[tuple[object, ...], Submission] = {}
    for each in workload.applications:
        submissions.setdefault((each.user, each.queue, *each.tags.items()), each.submission)
    sized = replace(scenario, resources=workload.resources(scheduler.default_partition), current=None)
    samples = list(submissions.values())[:MAX_SUBMISSIONS]
    queues = scheduler.evaluate(replace(sized, submit=samples, counts_submissions=False)).queues
    created = [queue.path for queue in queues if queue.type == "leaf" and queue.creation_method != "static"]
    return replace(sized, submit=[], auto_created=created)


def _has_name(setting: str, name: str) -> bool:
    """Checks whether a setting is the named one, also in a template or on a node label."""
    return f".{setting}".endswith(f".{name}")
