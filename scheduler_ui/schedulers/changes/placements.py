"""Finds the submissions that a change of config would send to another queue, or reject."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.caching import ask
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import Evaluation, Scenario, Submission

MAX_TRIED = 2000
MAX_MOVES = 200


class PastSubmission(NamedTuple):
    """Applications that were submitted alike."""

    submission: Submission
    applications: int = 1
    ran_in: str = ""  # If given, the submission has its queue and its user's groups only where they were reported.


class Move(Struct):
    """A submission that lands elsewhere under the new config. A queue of None means that it is rejected."""

    submission: Submission
    applications: int
    before: str | None
    after: str | None
    reason: str  # The rule of the new config that decides.
    is_certain: bool = True  # False if this holds only where the submission's guessed queue and groups are right.

    @property
    def condition(self) -> str:
        """What the move depends on, such as `if they name no queue`. Empty if it is certain."""
        if self.is_certain:
            return ""
        asked = f"they ask for {self.submission.queue}" if self.submission.queue else "they name no queue"
        groups = self.submission.groups
        return f"if {asked} and the user is in {format_list(groups)}" if groups else f"if {asked}"


class PlacementCheck(Struct):
    """The outcome of placing past applications under both configs. Each count is of applications."""

    was_run: bool = False  # False if the change could move no application.
    tried: int = 0
    moved: int = 0
    unexplained: int = 0  # Those of which nothing that we know leads to the queue they ran in.
    left_out: int = 0  # Those of the rarest submissions, past `MAX_TRIED`.
    moves: list[Move] = []  # Rejections first, and at most `MAX_MOVES`.


def may_move_submissions(scheduler: Scheduler, settings: Sequence[SettingChange], after: Evaluation) -> bool:
    """Returns whether these changes could place a job elsewhere. A size or limit can only if it admits none."""
    has_closed_queue = any(queue.max_applications == 0 for queue in after.queues)
    return any(has_closed_queue or not change.setting.endswith(scheduler.limit_settings) for change in settings)


def check_placements(
    scheduler: Scheduler, before: Scenario, after: Scenario, past: Sequence[PastSubmission]
) -> PlacementCheck:
    """Places each past submission under both configs, on its own, and returns those that land differently."""
    if not past:
        return PlacementCheck()
    before, after = map(scheduler.assume_acls, (before, after))
    left_out = past[MAX_TRIED:]
    past = past[:MAX_TRIED]
    guesses = _list_guesses(scheduler, before, past)
    submissions = [submission for _, submission in guesses]
    old = ask(scheduler.place, replace(before, submit=submissions, counts_submissions=False))
    new = ask(scheduler.place, replace(after, submit=submissions, counts_submissions=False))
    if not (old.valid and new.valid):
        return PlacementCheck()

    outcomes = defaultdict(list)  # By index in `past`, for each of its guesses that explains where it ran.
    for (index, submission), was, now, reason in zip(
        guesses, old.placements, new.placements, new.placement_reasons, strict=True
    ):
        if past[index].ran_in in ("", was):
            outcomes[index].append(Move(submission, past[index].applications, was, now, reason))
    found = [move for move in map(_likeliest_move, outcomes.values()) if move]
    found.sort(key=lambda move: (move.after is not None, not move.is_certain, -move.applications))
    tried = sum(past[index].applications for index in outcomes)
    return PlacementCheck(
        tried=tried,
        moved=sum(move.applications for move in found),
        unexplained=sum(each.applications for each in past) - tried,
        left_out=sum(each.applications for each in left_out),
        moves=found[:MAX_MOVES],
    )


def guess_submissions(
    scheduler: Scheduler, scenario: Scenario, past: Sequence[PastSubmission]
) -> dict[int, Submission]:
    """Returns, by index in `past`, the likeliest submission that leads to the queue it ran in, if any does."""
    guesses = _list_guesses(scheduler, scenario, past[:MAX_TRIED])
    submissions = [submission for _, submission in guesses]
    evaluation = scheduler.place(replace(scenario, submit=submissions, counts_submissions=False))
    likeliest: dict[int, Submission] = {}
    if evaluation.valid:
        for (index, submission), queue in zip(guesses, evaluation.placements, strict=True):
            if queue == past[index].ran_in:
                likeliest.setdefault(index, submission)
    return likeliest


def _likeliest_move(outcomes: list[Move]) -> Move | None:
    """Returns the first of a submission's outcomes that is a move, if there is one."""
    for outcome in outcomes:
        if outcome.before != outcome.after:
            return replace(outcome, is_certain=all(other.after == outcome.after for other in outcomes))
    return None


def _list_guesses(
    scheduler: Scheduler, before: Scenario, past: Sequence[PastSubmission]
) -> list[tuple[int, Submission]]:
    """Returns the submissions to try, likeliest first, each with its index in `past`."""
    admitted_groups = {}
    if any(each.ran_in for each in past):
        for path, grants in ask(scheduler.grants, replace(before, submit=[])).items():
            admitted_groups[path] = [grant.name for grant in grants if grant.kind == "group"]
    return [(index, guess) for index, each in enumerate(past) for guess in _guesses(each, admitted_groups)]


def _guesses(past: PastSubmission, admitted_groups: dict[str, list[str]]) -> Iterator[Submission]:
    """Yields the ways in which an application may have come to its queue: by a rule or by name, and through a group."""
    if not past.ran_in:
        yield past.submission
        return
    known = past.submission
    queues = [known.queue] if known.queue else [None, past.ran_in]
    if known.groups:
        yield from (replace(known, queue=queue) for queue in queues)
        return
    parent, _, leaf = past.ran_in.rpartition(".")
    admitted = admitted_groups.get(past.ran_in) or admitted_groups.get(parent, [])
    for groups in dict.fromkeys([(), tuple(admitted)]):
        yield from (replace(known, groups=list(groups), queue=queue) for queue in queues)
    for group in (leaf, parent.rpartition(".")[2]):  # A rule may have named the queue, or its parent, after a group.
        yield replace(known, groups=[group, *admitted])
