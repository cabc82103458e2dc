"""Lays out a replay, a comparison and a search's result as reports for the terminal."""

from scheduler_ui.cli.report import Report, Section, Sentences, Table
from scheduler_ui.schedulers.findings import format_count
from scheduler_ui.schedulers.replay.delays import QueueTotals, ReplayReport
from scheduler_ui.schedulers.replay.results import Change, Comparison, JobChange
from scheduler_ui.schedulers.replay.wording import format_delay, format_from_to
from scheduler_ui.schedulers.tuning.results import Suggestion, Tuning
from scheduler_ui.schedulers.tuning.suggestions import describe_payers

MAX_JOBS = 5
DIRECTIONS = {"better": "better", "worse": "worse", "unclear": "no clear change"}


def describe_replay(replay: ReplayReport) -> Report:
    headings = ("Queue", "Applications", "Unfinished", "Total delay", "Mean", "95th percentile", "Main reason")
    queues = sorted(replay.queues, key=lambda queue: -queue.total_delay)
    table = Table("", headings, [_format_totals(queue) for queue in queues])
    rejected = sum(application.queue is None for application in replay.applications)
    unfinished = sum(queue.unfinished for queue in queues)
    applications = format_count(len(replay.applications), "application")
    parts = [applications, f"{format_delay(replay.total_delay)} of delay in all"]
    if rejected:
        parts.append(f"{rejected:,} rejected")
    if unfinished:
        parts.append(f"{unfinished:,} never finished")
    if replay.preempted:
        parts.append(f"{format_count(replay.preempted, 'container')} preempted")
    return Report(", ".join(parts) + ".", [table, Sentences("Left out", replay.left_out)])


def describe_comparison(comparison: Comparison) -> Report:
    lost = [
        (job.id, job.user, job.queue, "is rejected" if job.is_rejected else "never finishes") for job in comparison.lost
    ]
    sections: list[Section] = [
        _tabulate_queues(comparison),
        Table("Lost", ("Application", "User", "Queue", "After the change"), lost),
        _tabulate_jobs("Gain most", comparison.winners),
        _tabulate_jobs("Lose most", comparison.losers),
        Sentences("How far to trust it", comparison.trust),
    ]
    return Report(comparison.headline, sections)


def describe_tuning(tuning: Tuning) -> Report:
    sections: list[Section] = [_tabulate_queues(tuning.comparison)] if tuning.comparison else []
    edits = [_format_suggestion(suggestion) for suggestion in tuning.suggestions]
    sections.append(Sentences("Edits, each on top of those before it", edits, is_numbered=True))
    sections.append(Sentences("How it was checked", tuning.notes))
    return Report(tuning.headline, sections)


def _format_totals(queue: QueueTotals) -> list[str]:
    delays = map(format_delay, (queue.total_delay, queue.mean_delay, queue.p95_delay))
    unfinished = f"{queue.unfinished:,}" if queue.unfinished else ""
    main_reason = next(iter(queue.waited), "").replace("_", " ")
    return [queue.queue, f"{queue.applications:,}", unfinished, *delays, main_reason]


def _tabulate_queues(comparison: Comparison) -> Table:
    headings = ("Queue", "Applications", "Lost", "Mean delay", "95th percentile", "Result")
    return Table("", headings, [_format_change(change) for change in comparison.queues])


def _format_change(change: Change) -> list[str]:
    applications = f"{change.before.applications:,}"
    if change.after.applications != change.before.applications:
        applications += f" → {change.after.applications:,}"
    mean = _format_pair(change.before.mean, change.after.mean)
    p95 = _format_pair(change.before.p95, change.after.p95)
    lost = f"{change.lost:,}" if change.lost else ""
    return [change.queue, applications, lost, mean, p95, DIRECTIONS[change.direction]]


def _tabulate_jobs(title: str, jobs: list[JobChange]) -> Table:
    rows = [(job.id, job.user, job.queue, _format_pair(job.before, job.after)) for job in jobs[:MAX_JOBS]]
    return Table(title, ("Application", "User", "Queue", "Delay"), rows)


def _format_suggestion(suggestion: Suggestion) -> str:
    effect = "Saves" if suggestion.gain >= 0 else "Spares a queue that the other edits hurt, and costs"
    gain = f"{format_delay(abs(suggestion.gain))} ({abs(suggestion.gain_fraction):.0%})"
    return f"{suggestion.description}. {effect} {gain}. Who pays: {describe_payers(suggestion)}."


def _format_pair(before: float, after: float) -> str:
    """Returns two delays in a form such as `2 → 9 minutes`."""
    return format_from_to(before, after).removeprefix("from ").replace(" to ", " → ")
