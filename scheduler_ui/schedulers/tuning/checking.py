"""Checks a plan on more applications than the search saw, and takes back the steps that do harm there."""

from itertools import pairwise
from statistics import fmean

from scheduler_ui.schedulers.replay.delays import ALLOWED_RISE_SECONDS
from scheduler_ui.schedulers.tuning.greedy import MIN_GAIN
from scheduler_ui.schedulers.tuning.plans import Plan, Step, without_step
from scheduler_ui.schedulers.tuning.results import UnseenCheck
from scheduler_ui.schedulers.tuning.trials import Trials


class Checker:
    """Finds the best part of a plan that passes. `passed` is the best so far, so it can be stopped at any time."""

    def __init__(self, trials: Trials, unseen: frozenset[str], runs: int) -> None:
        self.runs = runs
        self.trials = trials
        self.planner = trials.planner
        self.unseen = unseen
        self.passed: Plan = ()

    def check(self, plan: Plan) -> None:
        while plan and not self._passes(plan):
            plan = self._take_back(plan)
        self.passed = plan
        self.trials.run(self.list_beginnings(plan), self.runs)
        for step in reversed(plan):
            shorter = without_step(self.passed, step)
            if self._brings_nothing(step) and self._does_as_well(shorter):
                self.passed = shorter
                self.trials.run(self.list_beginnings(shorter), self.runs)

    def list_beginnings(self, plan: Plan) -> list[Plan]:
        """Returns the plan's first step, its first two and so on, where those are valid on their own."""
        beginnings = [plan[:length] for length in range(1, len(plan) + 1)]
        return [each for each in beginnings if self.planner.make_config(each)]

    def measure_unseen(self, plan: Plan) -> UnseenCheck:
        return UnseenCheck(len(self.unseen), self._delay_of_unseen(()), self._delay_of_unseen(plan))

    def _passes(self, plan: Plan) -> bool:
        """Checks that a plan cuts delay, leaves no queue worse off than allowed, and does the unseen part no harm."""
        self.trials.run([(), plan], self.runs)
        if self.trials.score(plan, forgives_noise=False).penalties and not self.trials.score(plan).penalties:
            self.trials.run([(), plan], 2 * self.runs)  # It fails so narrowly that chance may be the cause.
        score = self.trials.score(plan, forgives_noise=False)
        if score.penalties or score.delay >= self.trials.score(()).delay - self._min_gain():
            return False
        unseen = self.measure_unseen(plan)
        return unseen.after - unseen.before <= max(0.05 * unseen.before, 0.1 * ALLOWED_RISE_SECONDS * len(self.unseen))

    def _does_as_well(self, plan: Plan) -> bool:
        if not (self.planner.make_config(plan) and self._passes(plan)):
            return False
        return self.trials.score(plan).delay <= self.trials.score(self.passed).delay + self._min_gain()

    def _brings_nothing(self, step: Step) -> bool:
        """Checks whether a step of the passed plan cuts no delay to speak of, on top of the steps before it."""
        for before, after in pairwise([(), *self.list_beginnings(self.passed)]):
            if after[-1] == step:
                return self.trials.score(before).delay - self.trials.score(after).delay < self._min_gain()
        return False

    def _min_gain(self) -> float:
        return MIN_GAIN * self.trials.score(()).delay

    def _take_back(self, plan: Plan) -> Plan:
        """Returns the plan with the step that does most harm going less far, or without that step."""
        penalties = self.trials.score(plan, forgives_noise=False).penalties

        def measure_harm(beginning: Plan) -> float:
            if penalties:
                return self.trials.score(beginning).delays.get(max(penalties, key=penalties.__getitem__), 0)
            return self._delay_of_unseen(beginning)

        beginnings = [(), *self.list_beginnings(plan)]
        self.trials.run(beginnings, self.runs // 2)
        harms = {after[-1]: measure_harm(after) - measure_harm(before) for before, after in pairwise(beginnings)}
        step = max(harms, key=harms.__getitem__)
        lower_plans = self.planner.list_lower_plans(plan, step)
        smaller = lower_plans[len(lower_plans) // 2] if lower_plans else without_step(plan, step)
        return smaller if self.planner.make_config(smaller) else beginnings[-2]

    def _delay_of_unseen(self, plan: Plan) -> int:
        outcomes = [trial.outcome for trial in self.trials.list_trials(plan) if trial.outcome]
        totals = []
        for outcome in outcomes:
            totals.append(sum(each.delay(outcome.end) for each in outcome.applications if each.id in self.unseen))
        return round(fmean(totals))
