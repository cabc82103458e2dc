"""Puts the result of a search into words: each edit with its gain and who pays, and how it was checked."""

from itertools import pairwise

from scheduler_ui.schedulers.changes.wording import SettingInWords, describe_settings
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.replay.comparison import History, Runs, compare_runs
from scheduler_ui.schedulers.replay.delays import allowed_rise
from scheduler_ui.schedulers.replay.results import Comparison
from scheduler_ui.schedulers.replay.wording import format_delay, format_from_to, name_queue
from scheduler_ui.schedulers.tuning.checking import Checker
from scheduler_ui.schedulers.tuning.periods import Periods
from scheduler_ui.schedulers.tuning.plans import Plan
from scheduler_ui.schedulers.tuning.results import Payer, Suggestion, Tuning
from scheduler_ui.schedulers.tuning.trials import Trials

MAX_PAYERS = 3
MIN_PAYMENT = 0.3  # Of the allowed rise. Less is mostly chance.
OUT_OF_TIME = "The search ran out of time. With more, it may find more."


def write_result(
    checker: Checker, periods: Periods, history: History | None, is_complete: bool, has_found_edits: bool
) -> Tuning:
    plan = checker.find_best_plan()
    notes = [_describe_periods(periods)]
    is_anchored = periods.is_whole and _ran_unchanged(checker, history)
    comparison = _compare(checker, plan, history if is_anchored else None) if plan else None
    if not comparison or not (comparison.total.direction == "better" or comparison.rescued):
        headline = _explain_no_edits(is_complete, has_found_edits)
        return Tuning(headline=headline, suggestions=[], config=checker.planner.original, notes=notes)

    stages = _list_stages(checker, plan)
    suggestions = [_suggest(checker.trials, before, after) for before, after in pairwise(stages)]
    unseen = checker.measure_unseen(plan) if periods.unseen else None
    if unseen:
        verb = "cut" if unseen.after < unseen.before else "do not help: they take"
        notes.append(f"There, the edits {verb} waiting {format_from_to(unseen.before, unseen.after)}.")
    if checker.has_repaired:
        notes.append("The check showed a queue paying too much, so the edits were adjusted with that part in view.")
    notes.append("In these replays, no queue's mean delay rises by over 10% and 30 seconds.")
    if not periods.is_whole:
        notes.append("The figures are for those two stretches. Replay the whole period to see its own.")
    if not is_complete:
        notes.append(OUT_OF_TIME)
    edits = format_count(len(checker.planner.list_changes((), plan)), "edit")
    scope = "" if periods.is_whole else ", in the busiest stretches"
    return Tuning(
        headline=f"{edits} found{scope}. {comparison.headline}",
        suggestions=[each for each in suggestions if each.edits],
        config=checker.planner.make_config(plan) or "",
        notes=notes,
        unseen=unseen,
        comparison=comparison if periods.is_whole and (is_anchored or not history) else None,
    )


def _compare(checker: Checker, plan: Plan, history: History | None) -> Comparison:
    before = checker.list_outcomes(())
    return compare_runs(checker.trials.workload, Runs(before, checker.list_outcomes(plan), before), history)


def _list_stages(checker: Checker, plan: Plan) -> list[Plan]:
    """Returns the beginnings of a plan at which a suggestion ends. A step that gains nothing joins the next one."""
    trials = checker.trials
    stages: list[Plan] = [()]
    for beginning in checker.list_beginnings(plan)[:-1]:
        if trials.list_trials(beginning):
            gain = trials.score(stages[-1]).delay - trials.score(beginning).delay
            if gain >= trials.find_min_gain():
                stages.append(beginning)
    return [*stages, plan]


def _ran_unchanged(checker: Checker, history: History | None) -> bool:
    """Checks whether what really ran is what the search started from, so that no further replay is needed to anchor."""
    if not history or history.nodes not in (None, checker.trials.workload.nodes):
        return False
    return all(scenario == checker.planner.source for _, scenario in history.configs or [])


def _explain_no_edits(is_complete: bool, has_found_edits: bool) -> str:
    if not is_complete:
        return "No edit could be confirmed in the time allowed. A shorter period, or more time, may find one."
    if has_found_edits:
        return "Nothing worth changing: the best edits that were found bring no clear gain over the whole period."
    return "Nothing worth changing: no edit clearly cuts waiting without making some queue wait much longer."


def _describe_periods(periods: Periods) -> str:
    seen = format_count(len(periods.checked.applications) - len(periods.unseen), "application")
    if not periods.is_whole:
        return (
            f"The period is too long for the time allowed. The search saw its busiest stretch, of {seen}, "
            f"and kept the next busiest, of {len(periods.unseen):,}, for a check."
        )
    if not periods.unseen:
        return f"The search saw all {seen}, which are too few to keep some for a check."
    kept = f"three slices of the period, with {len(periods.unseen):,}"
    return f"The search saw the delays of {seen}, and kept {kept}, for a check."


def _suggest(trials: Trials, before: Plan, after: Plan) -> Suggestion:
    """Returns what `after` changes and brings on top of `before`."""
    changes = trials.planner.list_changes(before, after)
    old = trials.score(before)
    new = trials.score(after)
    payers = []
    for leaf, applications in trials.list_trials(())[0].applications.items():
        payer = Payer(leaf, round(old.delays[leaf] / applications), round(new.delays[leaf] / applications))
        if payer.after - payer.before > MIN_PAYMENT * allowed_rise(payer.before):
            payers.append(payer)
    payers.sort(key=lambda payer: old.delays[payer.queue] - new.delays[payer.queue])
    return Suggestion(
        description="; ".join(map(_describe_setting, describe_settings(trials.planner.scheduler, changes))),
        edits=[Edit("set", change.queue, change.setting, change.after, change.partition) for change in changes],
        gain=round(old.delay - new.delay),
        gain_fraction=round((old.delay - new.delay) / trials.score(()).delay, 3),
        payers=payers[:MAX_PAYERS],
    )


def describe_payers(suggestion: Suggestion) -> str:
    """Returns a phrase such as `ml (+2 minutes), bi (+40 seconds)`, with the rise of each mean delay."""
    phrases = [f"{name_queue(each.queue)} (+{format_delay(each.after - each.before)})" for each in suggestion.payers]
    return ", ".join(phrases) or "nobody"


def _describe_setting(change: SettingInWords) -> str:
    subject = name_queue(change.queue) if change.queue not in ("", "root") else "All queues"
    before = "default" if change.only_before == "not set" else change.only_before
    return f"{subject}: {change.label} {before} → {change.only_after}"
