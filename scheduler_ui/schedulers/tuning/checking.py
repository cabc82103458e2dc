"""Checks a plan on the applications that the search did not see, and then fits it to the whole period."""

import pickle
from bisect import bisect_left
from statistics import fmean

from scheduler_ui.schedulers.replay.outcome import Outcome
from scheduler_ui.schedulers.tuning.greedy import Greedy
from scheduler_ui.schedulers.tuning.plans import UNDO, Plan, Step, with_step
from scheduler_ui.schedulers.tuning.results import UnseenCheck
from scheduler_ui.schedulers.tuning.trials import Trials

# An edit that reorders a queue moves some delay from one part of the period to another. So the unseen part may lose a
# little, as a fraction of what the whole gains. If it loses more, the search has only moved delay out of its sight.
MAX_UNSEEN_LOSS = 0.2
ROUGH_RUNS = 2
MAX_TRIMMING_LOSS = 0.005  # For each step, as a fraction of the delay under the config as it is.


class Checker:
    """Replays plans with every application scored. It can be stopped at any time, as `plan` has always passed."""

    def __init__(self, trials: Trials, runs: int) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.runs = runs
        self.plan: Plan = ()
        self.found: Plan = ()  # What the search found without the unseen applications.
        self.unseen: UnseenCheck | None = None  # How that does on them.

    def check(self, found: Plan) -> None:
        """Measures what a plan does for the unseen applications, and takes it if it passes."""
        self.found = found
        self.trials.run([(), found], self.runs)
        if found and self.trials.unseen:
            self.unseen = self._measure_unseen(found)
        self._take_if_better(found)

    def adjust(self, batch_size: int) -> None:
        """Repairs the harm that only the whole period shows, and adds what only it calls for."""
        if self.plan != self.found:
            self._find_fallback()
        greedy = Greedy(self.trials, batch_size, self.found)
        try:
            greedy.repair()
        finally:
            self._take_if_better(greedy.plan)

    def trim(self) -> None:
        """Takes each step back as far as costs next to nothing, since a limit may be there to stop a runaway job."""
        for step in self.plan:
            gentler = [*self.planner.list_gentler_steps(self.plan, step), step.undone]
            affordable = bisect_left(gentler, True, key=self._costs_too_much)
            if affordable:
                self.plan = with_step(self.plan, gentler[affordable - 1])

    def replay_beginnings(self) -> None:
        """Replays what it takes to tell each step's own gain."""
        for runs in (ROUGH_RUNS, self.runs):  # Rough figures first, in case time runs out.
            self.trials.run(self.list_beginnings(self.plan), runs)

    def list_beginnings(self, plan: Plan) -> list[Plan]:
        """Returns the plan's first step, its first two and so on, where those are valid on their own."""
        beginnings = [plan[:length] for length in range(1, len(plan) + 1)]
        return [each for each in beginnings if self.planner.make_config(each)]

    def list_outcomes(self, plan: Plan) -> list[Outcome]:
        return [pickle.loads(trial.outcome) for trial in self.trials.list_trials(plan)]

    def _measure_unseen(self, plan: Plan) -> UnseenCheck:
        return UnseenCheck(len(self.trials.unseen), self._measure_unseen_delay(()), self._measure_unseen_delay(plan))

    def _find_fallback(self) -> None:
        """Tries the plan without each step in turn. One of these may have to do, if the repair runs out of time."""
        for step in self.found:
            shorter = with_step(self.found, step.undone)
            if self.planner.make_config(shorter):
                self.trials.run([shorter], self.runs)
                self._take_if_better(shorter)

    def _take_if_better(self, plan: Plan) -> None:
        """Takes a plan that passes and beats the present one. Each further step has to earn its place."""
        gain = self.trials.score(self.plan).cost - self.trials.score(plan).cost
        if self._passes(plan) and gain > self.trials.find_min_gain() * (len(plan) - len(self.plan)):
            self.plan = plan

    def _costs_too_much(self, gentler: Step) -> bool:
        """Checks whether the plan would fail, or lose more than next to nothing, with one step taken back."""
        plan = with_step(self.plan, gentler)
        if not self.planner.make_config(plan):
            return True
        self.trials.run([plan], self.runs)
        loss = self.trials.score(plan).cost - self.trials.score(self.plan).cost
        if gentler.factor == UNDO:
            return loss >= self.trials.find_min_gain() or not self._passes(plan)
        return loss > MAX_TRIMMING_LOSS * self.trials.score(()).delay or not self._passes(plan)

    def _passes(self, plan: Plan) -> bool:
        """Checks that a plan leaves no queue worse off than allowed, and does not gain at the unseen part's cost."""
        score = self.trials.score(plan)
        gain = self.trials.score(()).delay - score.delay
        unseen = self._measure_unseen(plan)
        return not score.is_harmful and unseen.after - unseen.before <= MAX_UNSEEN_LOSS * gain

    def _measure_unseen_delay(self, plan: Plan) -> int:
        return round(fmean(trial.unseen_delay for trial in self.trials.list_trials(plan)))
