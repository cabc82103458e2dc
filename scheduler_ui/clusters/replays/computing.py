"""Works out the result of one replay, from the record of its period."""

import logging
import time

from django.db import DatabaseError
from django.db.models import QuerySet
from msgspec.structs import replace

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.models import Cluster, Replay
from scheduler_ui.clusters.models.replay import ApplicationLink
from scheduler_ui.clusters.replays.history import find_history, scenario_of
from scheduler_ui.clusters.replays.workload import RecordedPeriod, rebuild_period
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.comparison import History, compare
from scheduler_ui.schedulers.replay.results import Comparison, WhatIf
from scheduler_ui.schedulers.replay.spare_nodes import find_spare_nodes
from scheduler_ui.schedulers.replay.workload import Workload, check_workload
from scheduler_ui.schedulers.tuning.results import Options
from scheduler_ui.schedulers.tuning.search import tune

logger = logging.getLogger(__name__)

Status = Replay.Status

MAX_TASKS = 5_000_000
MAX_MINUTES = 30


def compute(replay: Replay) -> None:
    """Works out a leased replay. Stores its result or why it has none, unless it has been cancelled meanwhile."""
    row = Replay.objects.held_as(replay)
    try:
        _work_out(replay, _Progress(row))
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


def _work_out(replay: Replay, progress: _Progress) -> None:
    """Sets the fields of a replay's result, without saving them."""
    config = editing.text_with_digest(replay.cluster, replay.digest)
    period = rebuild_period(replay.source, replay.start, replay.end)
    if not period.workload.applications:
        raise UnusableInput(" ".join(["No application of this period can be replayed.", *period.notes]))
    check_workload(period.workload, max_tasks=MAX_TASKS)
    history, notes = find_history(replay.source, period)
    replay.notes = [*notes, *period.notes]
    if replay.kind == Replay.Kind.SUGGEST:
        _suggest_changes(replay, period.workload, history, progress)
    else:
        _compare(replay, config, period.workload, history, progress)
    if replay.comparison:
        replay.application_links = _link_applications(replay.source, period, replay.comparison)


def _compare(replay: Replay, config: str, workload: Workload, history: History | None, progress: _Progress) -> None:
    scheduler = replay.cluster.scheduler
    before = scenario_of(replay.source, replay.base.config)
    after = scenario_of(replay.cluster, config)
    if replay.kind == Replay.Kind.SPARE_NODES:
        load_percent = replay.what_if.load_percent
        spare = find_spare_nodes(
            scheduler, before, after, workload, history=history, load_percent=load_percent, on_progress=progress.report
        )
        replay.comparison = spare.comparison
        replay.headline = spare.headline
    else:
        what_if = _on_own_size(replay)
        replay.comparison = compare(
            scheduler, before, after, workload, history=history, what_if=what_if, on_progress=progress.report
        )
        replay.headline = replay.comparison.headline


def _suggest_changes(replay: Replay, workload: Workload, history: History | None, progress: _Progress) -> None:
    scheduler = replay.cluster.scheduler
    before = scenario_of(replay.source, replay.base.config)
    options = replay.options or Options()
    tuning = tune(scheduler, before, workload, options, history=history, on_progress=progress.report)
    replay.comparison = tuning.comparison
    replay.headline = tuning.headline
    replay.tuning = replace(tuning, comparison=None)
    if tuning.suggestions and not tuning.comparison:
        after = replace(before, config=tuning.config)
        replay.comparison = compare(scheduler, before, after, workload, history=history, on_progress=progress.report)
        replay.headline = replay.comparison.headline  # The search's own covers only what it replayed.


def _on_own_size(replay: Replay) -> WhatIf:
    """Returns the replay's what-if. A planned cluster gets as many of the source's nodes as make up its own memory."""
    own_memory = _total_memory(replay.cluster)
    source_memory = _total_memory(replay.source)
    if replay.cluster == replay.source or not (own_memory and source_memory):
        return replay.what_if
    return replace(replay.what_if, nodes_percent=replay.what_if.nodes_percent * own_memory / source_memory)


def _total_memory(cluster: Cluster) -> int:
    return sum(size.get(cluster.scheduler.memory, 0) for size in cluster.resources.values())


def _link_applications(source: Cluster, period: RecordedPeriod, comparison: Comparison) -> dict[str, ApplicationLink]:
    """Returns what finds the page of each application that the comparison names."""
    named = {job.id for job in comparison.winners + comparison.losers} | {job.id for job in comparison.lost}
    ids_by_row = {}
    for application, row_id in zip(period.workload.applications, period.row_ids, strict=True):
        if application.id in named:
            ids_by_row[row_id] = application.id
    rows = source.applications.filter(pk__in=ids_by_row).only("cluster", "key", "application_id")
    return {ids_by_row[row.pk]: ApplicationLink(row.application_id, row.run) for row in rows}
