"""Works out the result of one replay, from the record of its period."""

import logging
import time

from django.db import DatabaseError
from django.db.models import QuerySet
from msgspec.structs import replace

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.models import Cluster, Replay
from scheduler_ui.clusters.models.replay import ApplicationLink
from scheduler_ui.clusters.replays.history import find_history, scenario_of
from scheduler_ui.clusters.replays.workload import RecordedPeriod, rebuild_period
from scheduler_ui.schedulers.findings import format_count, format_list
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History, compare
from scheduler_ui.schedulers.replay.delays import ALLOWED_RISE_IN_WORDS, rises_too_much
from scheduler_ui.schedulers.replay.processes import ProcessKilled
from scheduler_ui.schedulers.replay.results import Comparison
from scheduler_ui.schedulers.replay.spare_nodes import find_spare_nodes
from scheduler_ui.schedulers.replay.wording import name_queue
from scheduler_ui.schedulers.replay.workload import Workload, check_workload
from scheduler_ui.schedulers.tuning.results import Options, Tuning
from scheduler_ui.schedulers.tuning.search import tune

logger = logging.getLogger(__name__)

Status = Replay.Status

MAX_TASKS = 5_000_000
MAX_MINUTES = 30
MAX_NAMED_SETTINGS = 10
SEARCH_SHARE = 0.8  # Of the progress bar. The rest is for replaying the whole period with the edits.
MOSTLY_ROUGH = (
    "Take this as a rough guide: we did not watch most of these applications run, so their waits are unknown."
)
SIMULATED_RECORD = "This example's record was made by the same simulator, so a good fit proves nothing here."


def compute(replay: Replay) -> None:
    """Works out a leased replay. Stores its result or why it has none, unless it has been cancelled meanwhile."""
    row = Replay.objects.held_as(replay)
    try:
        _work_out(replay, _Progress(row))
    except ProcessKilled:
        logger.warning("A simulator's process was killed, so %s starts again", replay)
    except UnusableInput as error:
        row.update(status=Status.FAILED, headline=str(error).replace("\0", ""))
    except DatabaseError:
        raise  # It is tried again.
    except Exception:
        logger.exception("Cannot work out %s", replay)
        row.update(status=Status.FAILED, headline="Scheduler UI met an unexpected error. See its log.")
    else:
        result = {field: getattr(replay, field) for field in Replay.LARGE_FIELDS}
        row.update(status=Status.DONE, headline=replay.headline.replace("\0", ""), **result)


class _Progress:
    """Stores how far a replay has come, and ends one that takes too long."""

    def __init__(self, row: QuerySet[Replay]) -> None:
        self._row = row
        self._deadline = time.monotonic() + MAX_MINUTES * 60
        self._percent_done = 0

    def report(self, fraction: float) -> None:
        if time.monotonic() > self._deadline:
            raise UnusableInput(f"It was stopped after {MAX_MINUTES} minutes. Choose a shorter period.")
        percent_done = int(fraction * 100)
        if percent_done > self._percent_done:
            self._percent_done = percent_done
            self._row.update(percent_done=percent_done)

    def report_search(self, fraction: float) -> None:
        self.report(SEARCH_SHARE * fraction)

    def report_check(self, fraction: float) -> None:
        self.report(SEARCH_SHARE + (1 - SEARCH_SHARE) * fraction)


def _work_out(replay: Replay, progress: _Progress) -> None:
    """Sets the fields of a replay's result, without saving them."""
    period = rebuild_period(replay.source, replay.start, replay.end)
    _check_period(replay, period)
    history, notes = find_history(replay.source, period)
    replay.notes = [*_describe_source(replay), *notes, *period.notes]
    match replay.kind:
        case Replay.Kind.SUGGEST:
            _suggest_changes(replay, period.workload, history, progress)
        case Replay.Kind.SPARE_NODES:
            _count_spare_nodes(replay, period.workload, history, progress)
        case _:
            _compare(replay, period.workload, history, progress)
    if replay.comparison:
        replay.application_links = _link_applications(replay.source, period, replay.comparison)
    if period.is_mostly_rough and not replay.has_poor_fit:  # A poor fit has such a warning already.
        replay.headline = f"{MOSTLY_ROUGH} {replay.headline}"


def _check_period(replay: Replay, period: RecordedPeriod) -> None:
    if not period.workload.applications:
        raise UnusableInput(" ".join(["No application of this period can be replayed.", *period.notes]))
    tasks = round(period.workload.tasks * replay.what_if.load_percent / 100)
    if tasks > MAX_TASKS:
        raise UnusableInput(
            f"It would play {tasks:,} tasks, and the limit is {MAX_TASKS:,}. Choose a shorter period, or less load."
        )
    check_workload(period.workload)


def _describe_source(replay: Replay) -> list[str]:
    """Returns notes on the cluster whose record is played: that it is an example, or set up unlike the planned one."""
    notes = []
    if replay.source.is_example and not replay.source.is_live:
        notes.append(SIMULATED_RECORD)
    differing = {key for key, _ in replay.cluster.site.items() ^ replay.source.site.items()}
    if differing and not replay.cluster.site:
        notes.append(f"{replay.cluster} has no site settings, so the replay gives it those of {replay.source}.")
    elif differing:
        names = format_list(sorted(differing), most=MAX_NAMED_SETTINGS)
        notes.append(f"Each side has its own site settings, and those of {replay.cluster} differ in {names}.")
    return notes


def _read_sides(replay: Replay) -> tuple[Scenario, Scenario]:
    """Returns the simulator's input before and after the change."""
    try:
        config = editing.text_with_digest(replay.cluster, replay.digest)
    except Conflict:
        raise UnusableInput("The draft has been edited, and its earlier text is no longer kept.") from None
    before = scenario_of(replay.source, replay.base.config)
    after = scenario_of(replay.cluster, config)
    return before, replace(after, site=after.site or before.site)


def _compare(replay: Replay, workload: Workload, history: History | None, progress: _Progress) -> None:
    scheduler = replay.cluster.scheduler
    before, after = _read_sides(replay)
    comparison = compare(
        scheduler, before, after, workload, history=history, what_if=replay.sized_what_if, on_progress=progress.report
    )
    replay.comparison = comparison
    replay.headline = comparison.headline
    if replay.what_if.nodes_percent != 100 and comparison.nodes_after == comparison.nodes_before:
        replay.headline += f" The change in nodes rounds to none, so it kept {comparison.nodes_before:,}."


def _count_spare_nodes(replay: Replay, workload: Workload, history: History | None, progress: _Progress) -> None:
    scheduler = replay.cluster.scheduler
    before, after = _read_sides(replay)
    load_percent = replay.what_if.load_percent
    spare = find_spare_nodes(
        scheduler, before, after, workload, history=history, load_percent=load_percent, on_progress=progress.report
    )
    replay.comparison = spare.comparison
    replay.headline = spare.headline
    if replay.cluster != replay.source:
        replay.headline += f" This counts the nodes of {replay.source}, and not the planned size."


def _suggest_changes(replay: Replay, workload: Workload, history: History | None, progress: _Progress) -> None:
    """Searches for edits. If the search did not replay the whole period with them, they must pass that too."""
    scheduler = replay.cluster.scheduler
    before = scenario_of(replay.source, replay.base.config)
    options = replay.options or Options()
    tuning = tune(scheduler, before, workload, options, history=history, on_progress=progress.report_search)
    if tuning.suggestions and not tuning.comparison:
        after = replace(before, config=tuning.config)
        comparison = compare(scheduler, before, after, workload, history=history, on_progress=progress.report_check)
        tuning = _judge_on_whole_period(tuning, comparison, replay.base.config)
    replay.comparison = tuning.comparison
    replay.headline = tuning.headline
    replay.tuning = replace(tuning, comparison=None)


def _judge_on_whole_period(tuning: Tuning, comparison: Comparison, original_config: str) -> Tuning:
    """Returns a search's result with the figures of the whole period, or with no edits if they fail there."""
    if objection := _find_objection(comparison):
        headline = f"Nothing worth changing. The search found edits, but over the whole period {objection}."
        return Tuning(headline=headline, suggestions=[], config=original_config, notes=[])
    edits = format_count(sum(len(each.edits) for each in tuning.suggestions), "edit")
    notes = [*tuning.notes, "The edits then passed a replay of the whole period, which gives the other figures here."]
    return replace(tuning, headline=f"{edits} found. {comparison.headline}", notes=notes, comparison=comparison)


def _find_objection(comparison: Comparison) -> str:
    """Returns why a change should not be suggested, or "" if nothing speaks against it."""
    if comparison.total.lost:
        return f"{format_count(comparison.total.lost, 'application')} would not run"
    if comparison.total.direction != "better" and not comparison.rescued:
        return "they bring no clear gain"
    for change in comparison.queues:
        if change.direction == "worse" and rises_too_much(change):
            return f"the mean delay of {name_queue(change.queue)} rises by over {ALLOWED_RISE_IN_WORDS}"
    return ""


def _link_applications(source: Cluster, period: RecordedPeriod, comparison: Comparison) -> dict[str, ApplicationLink]:
    """Returns what finds the page of each application that the comparison names."""
    named = {job.id for job in comparison.winners + comparison.losers} | {job.id for job in comparison.lost}
    ids_by_row = {}
    for application, row_id in zip(period.workload.applications, period.row_ids, strict=True):
        if application.id in named:
            ids_by_row[row_id] = application.id
    rows = source.applications.filter(pk__in=ids_by_row).only("cluster", "key", "application_id")
    return {ids_by_row[row.pk]: ApplicationLink(row.application_id, row.run) for row in rows}
