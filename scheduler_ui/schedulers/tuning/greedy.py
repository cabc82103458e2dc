"""Builds a plan by adding the best move for as long as one pays, and repairs the harm that it does."""

from collections import Counter

from scheduler_ui.schedulers.tuning.plans import FACTORS, Plan, Step
from scheduler_ui.schedulers.tuning.rounds import FIRST_FACTOR, Estimate, Move, Round, guess_gains
from scheduler_ui.schedulers.tuning.trials import Trials
from scheduler_ui.schedulers.tuning.tuner import Candidate, Hold

SEVERITIES = (2, 10, 60)  # At the last, any harm to a queue outweighs all gains.


class Greedy:
    """A search on one workload. `plan` is always the best so far, so it can be stopped at any time."""

    def __init__(self, trials: Trials, batch_size: int, plan: Plan = ()) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.batch_size = batch_size
        self.runs = len(trials.list_trials(()))  # This many confirm a gain.
        self.baseline = trials.score(())
        self.plan = plan

    def grow(self, recorded_holds: Counter[Hold]) -> None:
        """Adds steps, or takes them further. What really held up the applications guides the first round too."""
        recorded = self.baseline._replace(holds=recorded_holds)
        guesses = guess_gains(self.trials, self.baseline) | guess_gains(self.trials, recorded)
        expected = self._estimate_from_guesses(guesses)
        while True:
            this_round = Round(self.trials, self.plan, guesses, expected, self.batch_size)
            plan = this_round.find_better_plan()
            if plan is None:
                return
            self.plan = plan
            guesses = guess_gains(self.trials, self.trials.score(plan))
            expected = self._estimate_from_guesses(guesses) | self._carry_over(this_round, guesses)

    def repair(self) -> None:
        """Changes the plan until no queue is worse off than allowed, at as small a loss as it can find."""
        for severity in SEVERITIES:
            self.trials.severity = severity
            while self.trials.score(self.plan).is_harmful:
                if not self._improve():
                    break
        while self._improve():  # The repair may have freed an edit.
            pass

    def _improve(self) -> bool:
        """Runs one round, and returns whether it has changed the plan."""
        score = self.trials.score(self.plan)
        guesses = guess_gains(self.trials, score)
        expected = self._estimate_from_guesses(guesses)
        if score.penalties:
            expected |= self._estimate_repairs(expected, sum(score.penalties.values()))
        plan = Round(self.trials, self.plan, guesses, expected, self.batch_size).find_better_plan()
        if plan is not None:
            self.plan = plan
        return plan is not None

    def _estimate_repairs(self, additions: dict[Move, Estimate], penalty: float) -> dict[Move, Estimate]:
        """Returns the moves that take a step back and, if no edit is left, those that replace the last step."""
        estimates: dict[Move, Estimate] = {}
        if len(self.planner.list_changes((), self.plan)) >= self.planner.options.max_edits:
            last = self.plan[-1]
            for move, estimate in additions.items():
                if move[0].candidate != last.candidate:
                    estimates[(*move, last.undone)] = estimate
        for step in self.plan:
            for gentler in [*self.planner.list_gentler_steps(self.plan, step)[:2], step.undone]:
                estimates[(gentler,)] = Estimate(penalty / 2, penalty / 2)
        return estimates

    def _estimate_from_guesses(self, guesses: Counter[Candidate]) -> dict[Move, Estimate]:
        """Returns a move for each candidate. One that is in the plan already would go further."""
        factors = dict(self.plan)
        estimates: dict[Move, Estimate] = {}
        for candidate, guess in guesses.items():
            further = [factor for factor in FACTORS if factor > factors.get(candidate, 0)][:2]
            factor = max(further, default=0) if candidate in factors else FIRST_FACTOR
            if factor:
                estimates[(Step(candidate, factor),)] = Estimate(guess / 2, guess / 2)
        return estimates

    def _carry_over(self, last_round: Round, guesses: Counter[Candidate]) -> dict[Move, Estimate]:
        """Returns the last round's estimates, each moved as the guess for its first step has moved."""
        in_plan = dict(self.plan)
        estimates = {}
        for move, last in last_round.estimates.items():
            guess = guesses[move[0].candidate]
            last_guess = last_round.guesses[move[0].candidate]
            if guess and not any(step.candidate in in_plan for step in move):
                gain = last.gain * min(guess / last_guess, 1) + max(guess - last_guess, 0) / 2
                estimates[move] = Estimate(gain, max(min(last.error, guess / 2), guess / 4))
        return estimates
