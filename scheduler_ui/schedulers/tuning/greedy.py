"""Builds a plan one step at a time.

Replays are costly and chance moves each, so every possible step has an estimate of its gain, which starts as the
tuner's guess and sharpens with each replay. The next replay always goes to the step that might gain most.
"""

from collections import Counter
from statistics import stdev
from typing import NamedTuple

from scheduler_ui.schedulers.tuning.plans import FACTORS, Plan, Step, with_step, without_step
from scheduler_ui.schedulers.tuning.trials import Score, Trials
from scheduler_ui.schedulers.tuning.tuner import Candidate, Hold

FIRST_FACTOR = 3
MAX_STEPS_IN_ROUND = 6  # A round may take as many replays as would confirm this many steps.
# These are fractions of the delay under the config as it is.
MIN_GAIN = 0.01
MAX_TRIMMING_LOSS = 0.005
MIN_NOISE = 0.005
MIN_GAIN_SECONDS = 1  # For each application. Where hardly anything waits, no edit is worth making.


class Estimate(NamedTuple):
    """What a step is believed to gain, in seconds, and the standard error of that."""

    gain: float
    error: float

    @property
    def hope(self) -> float:
        return self.gain + self.error

    def combine(self, other: "Estimate") -> "Estimate":
        """Returns the mean of two estimates, in which the surer one counts for more."""
        weight = other.error**2 / (self.error**2 + other.error**2)
        return Estimate(weight * self.gain + (1 - weight) * other.gain, self.error * weight**0.5)


class Greedy:
    """A search on one workload. `plan` is always the best so far, so it can be stopped at any time."""

    def __init__(self, trials: Trials, recorded_holds: Counter[Hold], batch_size: int) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.batch_size = batch_size
        self.runs = len(trials.list_trials(()))  # This many confirm a gain.
        self.plan: Plan = ()
        self.baseline = trials.score(())
        self.min_gain = max(MIN_GAIN * self.baseline.delay, MIN_GAIN_SECONDS * len(trials.workload.applications), 1)
        self._guesses: Counter[Candidate] = Counter()
        self._estimates: dict[Step, Estimate] = {}  # From the last round.
        self._recorded_guesses = self._guess(self.baseline._replace(holds=recorded_holds))

    def grow(self) -> None:
        """Adds steps, or takes them further, for as long as that pays."""
        while True:
            guesses = self._guess(self.trials.score(self.plan))
            if not self.plan:  # The record tells only of the config as it is.
                guesses |= self._recorded_guesses
            contest = _Round(self, self._estimate_steps(guesses))
            step = contest.find_best_step()
            if not step:
                return
            self._guesses = guesses
            self._estimates = contest.estimates
            self.plan = with_step(self.plan, step)

    def trim(self) -> None:
        """Takes each step back as far as costs next to nothing, since a limit may be there to stop a runaway job."""
        for step in self.plan:
            limit = self.trials.score(self.plan).cost + MAX_TRIMMING_LOSS * self.baseline.delay
            for lower in [*self.planner.list_lower_plans(self.plan, step), without_step(self.plan, step)]:
                if not (self.planner.make_config(lower) and self._costs_at_most(lower, limit)):
                    break
                self.plan = lower

    def _costs_at_most(self, plan: Plan, limit: float) -> bool:
        self.trials.run([plan], self.runs // 2)
        if self.trials.score(plan).cost > limit + self.min_gain:
            return False
        self.trials.run([plan], self.runs)
        return self.trials.score(plan).cost <= limit

    def _guess(self, score: Score) -> Counter[Candidate]:
        """Returns a hopeful guess at each candidate's gain, from what holds up the leaves that cost most."""
        tuner = self.planner.tuner
        held: Counter[str] = Counter()
        for hold, seconds in score.holds.items():
            held[hold.leaf] += seconds
        tuner.delays = Counter()
        for leaf, delay in score.delays.items():
            tuner.delays.update({queue.path: round(delay) for queue in tuner.list_path(leaf)})
        guesses: Counter[Candidate] = Counter()
        for hold, seconds in score.holds.items():
            if hold.leaf in score.delays and hold.leaf in tuner.queues and seconds:
                cost = (score.delays[hold.leaf] + score.penalties.get(hold.leaf, 0)) * seconds / held[hold.leaf]
                for candidate, fraction in tuner.list_candidates(hold):
                    guesses[candidate] += round(cost * fraction)
        return +guesses

    def _estimate_steps(self, guesses: Counter[Candidate]) -> dict[Step, Estimate]:
        """Returns the steps that could come next. What earlier rounds measured moves as its guess has moved."""
        factors = dict(self.plan)
        estimates = {}
        for candidate, guess in guesses.items():
            further = [factor for factor in FACTORS if factor > factors.get(candidate, 0)][:2]
            factor = max(further, default=0) if candidate in factors else FIRST_FACTOR
            if factor:
                estimates[Step(candidate, factor)] = Estimate(guess / 2, guess / 2)
        for step, last in self._estimates.items():
            guess = guesses[step.candidate]
            last_guess = self._guesses[step.candidate]
            if guess and step.candidate not in factors:
                gain = last.gain * min(guess / last_guess, 1) + max(guess - last_guess, 0) / 2
                estimates[step] = Estimate(gain, max(min(last.error, guess / 2), guess / 4))
        return estimates


class _Round:
    """Finds the best step to add to the present plan."""

    def __init__(self, greedy: Greedy, expected: dict[Step, Estimate]) -> None:
        self.greedy = greedy
        self.trials = greedy.trials
        self.planner = greedy.planner
        self.expected = expected  # Before this round's replays.
        self.estimates = dict(expected)
        self.current = self.trials.score(greedy.plan)
        totals = [trial.delays.total() for trial in self.trials.list_trials(greedy.plan)]
        self.noise = max(stdev(totals), MIN_NOISE * greedy.baseline.delay, 1)
        self.runs: Counter[Step] = Counter()
        self.steps_by_config: dict[str | None, Step | None] = {self.planner.make_config(greedy.plan): None}

    def find_best_step(self) -> Step | None:
        while batch := self._choose_batch():
            self.runs.update(batch)
            self.trials.run_each({self._plan_with(step): runs for step, runs in self.runs.items() if step in batch})
            for step in batch:
                self._measure(step)
        best = max(self._list_confirmed(), key=lambda step: self.estimates[step].gain, default=None)
        return best if best and self.estimates[best].gain > self.greedy.min_gain else None

    def _choose_batch(self) -> list[Step]:
        """Returns the steps to replay once more: those that might beat the best confirmed one."""
        greedy = self.greedy
        confirmed = self._list_confirmed()
        to_beat = max([greedy.min_gain, *(self.estimates[step].gain for step in confirmed)])
        prospects = {step: each.hope for step, each in self.estimates.items() if step not in confirmed}
        is_late = self.runs.total() >= MAX_STEPS_IN_ROUND * greedy.runs
        if is_late:  # Then only confirm the leader.
            prospects = {step: self.estimates[step].gain for step in prospects if self.runs[step]}
        batch: list[Step] = []
        for step in sorted(prospects, key=prospects.__getitem__, reverse=True):
            if prospects[step] <= to_beat or len(batch) == (1 if is_late else greedy.batch_size):
                break
            if self._is_possible(step):
                batch.append(step)
        if len(batch) == 1:  # It can have all the cores.
            batch *= min(greedy.batch_size, greedy.runs - self.runs[batch[0]])
        return batch

    def _is_possible(self, step: Step) -> bool:
        """Checks that a step gives a config which is allowed, and which no other step gives."""
        self.trials.run_jobs([])  # Making a config takes time too, and this raises if there is none left.
        config = self.planner.make_config(self._plan_with(step))
        if config and self.steps_by_config.setdefault(config, step) == step:
            return True
        del self.estimates[step]
        return False

    def _measure(self, step: Step) -> None:
        """Updates a step's estimate. One that cuts delay at too high a price to others is also tried less far."""
        plan = self._plan_with(step)
        score = self.trials.score(plan)
        edits = len(self.planner.list_changes((), plan)) - len(self.planner.list_changes((), self.greedy.plan))
        gain = (self.current.cost - score.cost) / max(edits, 1)
        measured = Estimate(gain, self.noise / self.runs[step] ** 0.5)
        is_confirmed = self.runs[step] >= self.greedy.runs
        self.estimates[step] = measured if is_confirmed else measured.combine(self.expected[step])
        saved = (self.current.delay - score.delay) / max(edits, 1)
        if saved <= max(gain + 1, self.greedy.min_gain):
            return
        for lower_plan in self.planner.list_lower_plans(plan, step)[:2]:
            lower = Step(step.candidate, dict(lower_plan)[step.candidate])
            if lower not in self.expected:
                self.expected[lower] = Estimate(saved / 2, saved / 3)
                self.estimates[lower] = self.expected[lower]

    def _list_confirmed(self) -> list[Step]:
        return [step for step, runs in self.runs.items() if runs >= self.greedy.runs]

    def _plan_with(self, step: Step) -> Plan:
        return with_step(self.greedy.plan, step)
