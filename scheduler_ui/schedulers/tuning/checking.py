"""Checks a plan on the applications that the search did not see, and repairs it if it does harm there."""

import pickle
from itertools import pairwise
from statistics import fmean

from scheduler_ui.schedulers.replay.outcome import Outcome
from scheduler_ui.schedulers.tuning.greedy import Greedy
from scheduler_ui.schedulers.tuning.plans import Plan, with_step
from scheduler_ui.schedulers.tuning.results import UnseenCheck
from scheduler_ui.schedulers.tuning.trials import Trials

# An edit that reorders a queue moves some delay from one part of the period to another. So the unseen part may lose a
# little, as a fraction of what the whole gains. If it loses more, the search has only moved delay out of its sight.
MAX_UNSEEN_LOSS = 0.2


class Checker:
    """Replays a plan and its near relatives with every application scored. It can be stopped at any time."""

    def __init__(self, trials: Trials, runs: int) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.runs = runs
        self.has_repaired = False

    def check(self, plan: Plan, batch_size: int) -> None:
        self.trials.run([(), plan], self.runs)
        if self.trials.score(plan).penalties:
            self.has_repaired = True
            for beginning in self.list_beginnings(plan):  # One of these may have to do, if time runs out.
                self.trials.run([beginning], self.runs)
            greedy = Greedy(self.trials, batch_size, plan)
            greedy.repair()
            plan = greedy.plan
        self.trials.run(self.list_beginnings(plan), self.runs)
        for before, after in pairwise([(), *self.list_beginnings(plan)]):
            shorter = with_step(plan, after[-1].undone)
            gain = self.trials.score(before).delay - self.trials.score(after).delay
            if gain < self.trials.find_min_gain() and self.planner.make_config(shorter):
                self.trials.run([shorter], self.runs)
        self.trials.run(self.list_beginnings(self.find_best_plan()), self.runs)

    def find_best_plan(self) -> Plan:
        """Returns the best of the plans that have passed. Each step has to earn its place."""
        passed = [plan for plan in self.trials.list_confirmed_plans() if self._passes(plan)]
        if not passed:
            return ()
        min_gain = self.trials.find_min_gain()
        return min(passed, key=lambda plan: self.trials.score(plan).delay + min_gain * len(plan))

    def list_beginnings(self, plan: Plan) -> list[Plan]:
        """Returns the plan's first step, its first two and so on, where those are valid on their own."""
        beginnings = [plan[:length] for length in range(1, len(plan) + 1)]
        return [each for each in beginnings if self.planner.make_config(each)]

    def list_outcomes(self, plan: Plan) -> list[Outcome]:
        return [pickle.loads(trial.outcome) for trial in self.trials.list_trials(plan)]

    def measure_unseen(self, plan: Plan) -> UnseenCheck:
        return UnseenCheck(len(self.trials.unseen), self._measure_unseen_delay(()), self._measure_unseen_delay(plan))

    def _passes(self, plan: Plan) -> bool:
        """Checks that a plan leaves no queue worse off than allowed, and does not gain at the unseen part's cost."""
        score = self.trials.score(plan)
        gain = self.trials.score(()).delay - score.delay
        unseen = self.measure_unseen(plan)
        return not score.penalties and unseen.after - unseen.before <= MAX_UNSEEN_LOSS * gain

    def _measure_unseen_delay(self, plan: Plan) -> int:
        return round(fmean(trial.unseen_delay for trial in self.trials.list_trials(plan)))
