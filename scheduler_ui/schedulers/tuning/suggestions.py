"""Puts the result of a search into words: each edit with its gain and who pays, and how it was checked."""

from itertools import pairwise

from scheduler_ui.schedulers.changes.wording import SettingInWords, describe_settings
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.replay.comparison import History, Runs, compare_runs
from scheduler_ui.schedulers.replay.delays import ALLOWED_RISE_IN_WORDS, allowed_rise, rises_too_much
from scheduler_ui.schedulers.replay.results import Comparison
from scheduler_ui.schedulers.replay.wording import format_delay, format_from_to, name_queue
from scheduler_ui.schedulers.tuning.checking import Checker
from scheduler_ui.schedulers.tuning.periods import Periods
from scheduler_ui.schedulers.tuning.plans import Plan
from scheduler_ui.schedulers.tuning.results import Payer, Suggestion, Tuning
from scheduler_ui.schedulers.tuning.trials import Trials

MAX_PAYERS = 3
MIN_PAYMENT = 0.3  # Of the allowed rise. Less is mostly chance.
OUT_OF_TIME = "The search ran out of time. With more, it may find more, or find that lower limits will do."


def write_result(checker: Checker, periods: Periods, history: History | None, is_complete: bool) -> Tuning:
    plan = checker.plan
    notes = [_describe_periods(periods)]
    is_anchored = periods.is_whole and _ran_unchanged(checker, history)
    comparison = _compare(checker, plan, history if is_anchored else None) if plan else None
    if not comparison or not (comparison.total.direction == "better" or comparison.rescued):
        headline = _explain_no_edits(checker, is_complete)
        return Tuning(headline=headline, suggestions=[], config=checker.planner.original, notes=notes)

    stages = _list_stages(checker, plan)
    suggestions = [_suggest(checker.trials, before, after) for before, after in pairwise(stages)]
    notes += _describe_check(checker)
    notes.append(_describe_harm(comparison))
    if not periods.is_whole:
        notes.append("The figures are for those two stretches.")
    if not is_complete:
        notes.append(OUT_OF_TIME)
    edits = format_count(len(checker.planner.list_changes((), plan)), "edit")
    scope = "" if periods.is_whole else ", in the busiest stretches"
    return Tuning(
        headline=f"{edits} found{scope}. {comparison.headline}",
        suggestions=[each for each in suggestions if each.edits],
        config=checker.planner.make_config(plan) or "",
        notes=notes,
        unseen=checker.unseen,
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
    if not history:
        return False
    return all(scenario == checker.planner.source for _, scenario in history.configs or [])


def _explain_no_edits(checker: Checker, is_complete: bool) -> str:
    if not is_complete:
        return "No edit could be confirmed in the time allowed. A shorter period, or more time, may find one."
    if checker.trials.score(()).delay < checker.trials.find_min_gain():
        return "Nothing worth changing: hardly anything waits."
    options = checker.planner.options
    edit = "edit that the pins allow" if options.pinned_queues or options.pinned_settings else "edit"
    return f"Nothing worth changing: no {edit} both cuts waiting clearly and spares every queue."


def _describe_check(checker: Checker) -> list[str]:
    """Says what the search's own edits do on the unseen part, and whether the final ones are others."""
    unseen = checker.unseen
    if not checker.trials.unseen:
        return []
    if not unseen:
        return ["Only that part calls for these edits, so they were found with it in view, and are unchecked."]
    if not (unseen.before or unseen.after):
        sentences = ["Nothing waits there, with or without its edits, so the check shows only that they do no harm."]
    else:
        verb = "cut" if unseen.after < unseen.before else "do not help: they take"
        sentences = [f"There, its edits {verb} waiting {format_from_to(unseen.before, unseen.after)}."]
    if dict(checker.plan).keys() != dict(checker.found).keys():
        sentences.append("Some edits were then added or dropped with that part in view, which no check has followed.")
    elif checker.plan != checker.found:
        sentences.append("Their values were then set with that part in view.")
    return sentences


def _describe_harm(comparison: Comparison) -> str:
    """Says that no queue pays too much. The search judges by the simulation, so the anchored figures may differ."""
    sentence = f"In these replays, no queue's mean delay rises by over {ALLOWED_RISE_IN_WORDS}."
    worse = [each for each in comparison.queues if rises_too_much(each)]
    if not worse:
        return sentence
    names = ", ".join(name_queue(each.queue) for each in worse)
    return f"{sentence} Starting from what really happened, it does in {names}."


def _describe_periods(periods: Periods) -> str:
    seen = format_count(len(periods.checked.applications) - len(periods.unseen), "application")
    if not periods.is_whole:
        return (
            f"The period is too long for the time allowed. The search saw its busiest stretch, of {seen}, "
            f"and kept the next busiest, of {len(periods.unseen):,}, for a check."
        )
    if not periods.unseen:
        return f"With only {seen}, the search kept none aside for a check."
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
