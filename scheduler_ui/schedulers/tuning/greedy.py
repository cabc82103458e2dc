"""Builds a plan one edit at a time. Replays are costly, so it tries only the edits that might beat the best so far."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from scheduler_ui.schedulers.replay.processes import OutOfTime
from scheduler_ui.schedulers.tuning.plans import FACTORS, Plan, Step, with_step, without_step
from scheduler_ui.schedulers.tuning.trials import Score, Trials
from scheduler_ui.schedulers.tuning.tuner import Candidate, Hold

FIRST_FACTOR = 3
CONFIRMING_RUNS = 3
MAX_TRIES_IN_ROUND = 12
# These are fractions of the delay under the config as it is.
MIN_GAIN = 0.015
MAX_TRIMMING_LOSS = 0.005
MIN_GAIN_SECONDS = 1  # For each application. Where hardly anything waits, no edit is worth making.


class Try(NamedTuple):
    """What the last try of a candidate showed."""

    gain: float  # What it can be expected to gain at `next_factor`.
    guess: float  # The tuner's guess at that time.
    next_factor: float


class Greedy:
    """A search on one workload. `plan` is always the best so far, so it can be stopped at any time."""

    def __init__(self, trials: Trials, recorded_holds: Counter[Hold], batch_size: int) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.batch_size = batch_size
        self.plan: Plan = ()
        self.baseline = trials.score(())
        self.min_gain = max(MIN_GAIN * self.baseline.delay, MIN_GAIN_SECONDS * len(trials.workload.applications))
        self.tries: dict[Candidate, Try] = {}
        self.recorded_guesses = self._guess(self.baseline._replace(holds=recorded_holds))

    def grow(self) -> None:
        """Adds steps, or takes them further, for as long as that pays."""
        while plan := self._find_better_plan():
            self.plan = plan
            self.recorded_guesses.clear()  # The record tells only of the config as it is.

    def trim(self) -> None:
        """Takes each step back as far as costs next to nothing, since a limit may be there to stop a runaway job."""
        for step in self.plan:
            limit = self.trials.score(self.plan).cost + MAX_TRIMMING_LOSS * self.baseline.delay
            for lower in [*self.planner.list_lower_plans(self.plan, step), without_step(self.plan, step)]:
                if not self.planner.make_config(lower):
                    break
                self.trials.run([lower], 2)
                if self.trials.score(lower).cost > limit:
                    break
                self.plan = lower

    def _find_better_plan(self) -> Plan | None:
        current = self.trials.score(self.plan)
        guesses = self._guess(current) | self.recorded_guesses
        hopes = {candidate: self._hope(candidate, guess) for candidate, guess in guesses.items()}
        tried: list[Plan] = []
        with suppress(OutOfTime):
            while len(tried) < MAX_TRIES_IN_ROUND:
                to_beat = max([self.min_gain, *(self._gain(plan, current) for plan in tried)])
                batch = self._choose_batch(hopes, to_beat)
                if not batch:
                    break
                self.trials.run(list(batch.values()), 1)
                for step, plan in batch.items():
                    tried.append(plan)
                    self._note_try(step, plan, current, guesses[step.candidate], hopes)
        return self._confirm_best(tried, current)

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
        return guesses

    def _hope(self, candidate: Candidate, guess: float) -> float:
        """Returns the most that a candidate is likely to gain now. A past try counts for more than the guess."""
        if candidate not in self.tries:
            return guess
        last = self.tries[candidate]
        if guess < last.guess:
            return last.gain * guess / last.guess
        return max(last.gain, 0) + guess - last.guess

    def _choose_batch(self, hopes: dict[Candidate, float], to_beat: float) -> dict[Step, Plan]:
        """Takes the most hopeful candidates out of `hopes`, and returns their plans."""
        batch: dict[Step, Plan] = {}
        configs = {None, self.planner.make_config(self.plan)}
        for candidate in sorted(hopes, key=hopes.__getitem__, reverse=True):
            if hopes[candidate] <= (self.min_gain if batch else to_beat) or len(batch) == self.batch_size:
                break
            self.trials.run_jobs([])  # Making a config takes time too, and this raises if there is none left.
            del hopes[candidate]
            last = self.tries.get(candidate)
            step = Step(candidate, last.next_factor if last else FIRST_FACTOR)
            plan = with_step(self.plan, step)
            config = self.planner.make_config(plan)
            if config not in configs:
                configs.add(config)
                batch[step] = plan
        return batch

    def _note_try(self, step: Step, plan: Plan, current: Score, guess: float, hopes: dict[Candidate, float]) -> None:
        """Remembers a try. A step that cuts delay at too high a price to others gets another, going less far."""
        score = self.trials.score(plan)
        gain = current.cost - score.cost
        self.tries[step.candidate] = Try(gain, guess, step.factor)
        gain_if_harmless = (current.delay - score.delay) * 0.7
        lower_plans = self.planner.list_lower_plans(plan, step) if gain_if_harmless > gain else []
        if lower_plans:
            lower = lower_plans[min(1, len(lower_plans) - 1)]
            self.tries[step.candidate] = Try(gain_if_harmless, guess, dict(lower)[step.candidate])
            hopes[step.candidate] = gain_if_harmless

    def _confirm_best(self, tried: list[Plan], current: Score) -> Plan | None:
        """Returns the best of the plans, once more replays show that its gain is not chance."""
        while tried:
            best = max(tried, key=lambda plan: self._gain(plan, current))
            if self._gain(best, current) <= self.min_gain:
                break
            [step] = set(best) - set(self.plan)
            guess = self.tries[step.candidate].guess
            if len(self.trials.list_trials(best)) >= CONFIRMING_RUNS:
                further = FACTORS[min(FACTORS.index(step.factor) + 2, len(FACTORS) - 1)]
                self.tries[step.candidate] = Try(self._gain(best, current), guess, further)
                return best
            self.trials.run([best], CONFIRMING_RUNS)
            self.tries[step.candidate] = Try(self._gain(best, current), guess, step.factor)
        return None

    def _gain(self, plan: Plan, current: Score) -> float:
        return current.cost - self.trials.score(plan).cost
