"""Finds the best move to add to a plan, with few replays.

Replays are costly and chance moves each. So every move has an estimate of its gain, which starts as the tuner's guess
and sharpens with each replay, and the next replay always goes to the move that might gain most.
"""

from collections import Counter
from functools import reduce
from statistics import stdev
from typing import NamedTuple

from scheduler_ui.schedulers.tuning.plans import UNDO, Plan, Step, with_step
from scheduler_ui.schedulers.tuning.trials import Score, Trials
from scheduler_ui.schedulers.tuning.tuner import Candidate

FIRST_FACTOR = 3
# A round may take as many replays as would confirm this many moves, if one stands out and if none does.
MOVES_WITH_LEADER = 6
MOVES_WITHOUT_LEADER = 12
MIN_NOISE = 0.005  # As a fraction of the delay under the config as it is.

Move = tuple[Step, ...]  # One step, two that pay only together, or one in place of another.


class Estimate(NamedTuple):
    """What a move is believed to gain for each setting that it changes, in seconds, and the standard error of that."""

    gain: float
    error: float

    @property
    def hope(self) -> float:
        return self.gain + self.error

    def combine(self, other: "Estimate") -> "Estimate":
        """Returns the mean of two estimates, in which the surer one counts for more."""
        weight = other.error**2 / (self.error**2 + other.error**2)
        return Estimate(weight * self.gain + (1 - weight) * other.gain, self.error * weight**0.5)


def guess_gains(trials: Trials, score: Score) -> Counter[Candidate]:
    """Returns a hopeful guess at each candidate's gain, from what holds up the leaves that cost most."""
    tuner = trials.planner.tuner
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
    penalty = sum(score.penalties.values())
    if score.is_harmful:  # Then it may pay to hold back the leaf that gains most.
        before = trials.score(()).delays
        winner = max(before, key=lambda leaf: before[leaf] - score.delays[leaf])
        guesses.update(dict.fromkeys(tuner.list_restraints(winner), round(penalty)))
    return +guesses


class Round:
    """A contest among the moves that could follow one plan."""

    def __init__(
        self, trials: Trials, plan: Plan, guesses: Counter[Candidate], expected: dict[Move, Estimate], batch_size: int
    ) -> None:
        self.trials = trials
        self.planner = trials.planner
        self.plan = plan
        self.guesses = guesses
        self.expected = expected  # Before this round's replays.
        self.estimates = dict(expected)
        self.batch_size = batch_size
        self.min_gain = trials.find_min_gain()
        self.confirming_runs = len(trials.list_trials(()))
        self.current = trials.score(plan)
        totals = [trial.delays.total() for trial in trials.list_trials(plan)]
        self.noise = max(stdev(totals), MIN_NOISE * trials.score(()).delay, 1)
        self.runs: Counter[Move] = Counter()
        self.moves_by_config: dict[str | None, Move] = {self.planner.make_config(plan): ()}

    def find_better_plan(self) -> Plan | None:
        while batch := self._choose_batch():
            self.runs.update(batch)
            self.trials.run_each({self._plan_with(move): self.runs[move] for move in batch})
            for move in dict.fromkeys(batch):
                self._measure(move)
        best = max(self._list_confirmed(), key=lambda move: self.estimates[move].gain, default=None)
        return self._plan_with(best) if best and self.estimates[best].gain > self.min_gain else None

    def _choose_batch(self) -> list[Move]:
        """Returns the moves to replay once more: those that might beat the best confirmed one."""
        confirmed = self._list_confirmed()
        to_beat = max([self.min_gain, *(self.estimates[move].gain for move in confirmed)])
        prospects = {move: each.hope for move, each in self.estimates.items() if move not in confirmed}
        has_leader = any(self.estimates[move].gain > 2 * self.min_gain for move in self.runs)
        allowed_moves = MOVES_WITH_LEADER if has_leader else MOVES_WITHOUT_LEADER
        is_late = self.runs.total() >= allowed_moves * self.confirming_runs
        if is_late:  # Then only confirm the leader.
            prospects = {move: self.estimates[move].gain for move in prospects if self.runs[move]}
            to_beat += self.min_gain if confirmed else 0
        batch: list[Move] = []
        for move in sorted(prospects, key=prospects.__getitem__, reverse=True):
            if prospects[move] <= to_beat or len(batch) == (1 if is_late else self.batch_size):
                break
            if self._is_possible(move):
                batch.append(move)
        if len(batch) == 1:  # It can have all the cores.
            batch *= min(self.batch_size, self.confirming_runs - self.runs[batch[0]])
        return batch

    def _is_possible(self, move: Move) -> bool:
        """Checks that a move gives a config which is allowed, and which no other move gives."""
        self.trials.run_jobs([])  # Making a config takes time too, and this raises if there is none left.
        config = self.planner.make_config(self._plan_with(move))
        if config and self.moves_by_config.setdefault(config, move) == move:
            return True
        del self.estimates[move]
        return False

    def _measure(self, move: Move) -> None:
        """Updates a move's estimate, and adds the moves that its replays point to."""
        plan = self._plan_with(move)
        score = self.trials.score(plan)
        added_edits = len(self.planner.list_changes((), plan)) - len(self.planner.list_changes((), self.plan))
        edits = max(added_edits, 1)
        measured = Estimate((self.current.cost - score.cost) / edits, self.noise / edits / self.runs[move] ** 0.5)
        is_confirmed = self.runs[move] >= self.confirming_runs
        self.estimates[move] = measured if is_confirmed else measured.combine(self.expected[move])
        relief = sum(max(cost - score.penalties.get(leaf, 0), 0) for leaf, cost in self.current.penalties.items())
        saved = (self.current.delay - score.delay + relief) / edits
        if saved > max(measured.gain + 1, self.min_gain) and move[0].factor != UNDO:
            self._add_gentler_moves(move, saved)
        if len(move) == 1 and move[0].factor != UNDO:
            self._add_pair(move, score, measured.gain)

    def _add_gentler_moves(self, move: Move, saved: float) -> None:
        """Adds moves that go less far than one which helps some queues at too high a price to others."""
        step, *others = move
        for gentler in self.planner.list_gentler_steps(self._plan_with(move), step)[:2]:
            self._add((gentler, *others), Estimate(saved / 2, saved / 3))

    def _add_pair(self, move: Move, score: Score, gain: float) -> None:
        """Adds the move together with what then comes into play: the next limit, or help for a queue that pays."""
        guesses = guess_gains(self.trials, score)
        for step in self._plan_with(move):
            del guesses[step.candidate]
        for candidate, growth in (guesses - self.guesses).most_common(1):
            if growth > 2 * self.min_gain:
                guess = guesses[candidate]
                self._add((*move, Step(candidate, FIRST_FACTOR)), Estimate((gain + guess / 2) / 2, guess / 4))

    def _add(self, move: Move, estimate: Estimate) -> None:
        if move not in self.expected:
            self.expected[move] = estimate
            self.estimates[move] = estimate

    def _list_confirmed(self) -> list[Move]:
        return [move for move, runs in self.runs.items() if runs >= self.confirming_runs]

    def _plan_with(self, move: Move) -> Plan:
        return reduce(with_step, move, self.plan)
