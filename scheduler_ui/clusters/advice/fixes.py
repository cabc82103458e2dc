"""Keeps the fix of every waiting application up to date.

A leaf's fixes are worked out in line, over several syncs if need be. `Queue.fix_progress` says how far that has come.
"""

import logging
import random
import time
from collections import defaultdict
from functools import cached_property

import msgspec
import xxhash
from django.db import DatabaseError
from django.utils import timezone
from msgspec.structs import replace

from scheduler_ui.clusters.advice.backlog import Backlog, Waiter
from scheduler_ui.clusters.advice.search import EditEvaluator, Search
from scheduler_ui.clusters.advice.simulation import STAGES, Simulation
from scheduler_ui.clusters.advice.stored import read_waits, store_waits
from scheduler_ui.clusters.batches import BATCH_SIZE
from scheduler_ui.clusters.models import Application, Cluster, Queue
from scheduler_ui.clusters.models.queue import FixProgress
from scheduler_ui.schedulers.limit_raiser import CannotRaise
from scheduler_ui.schedulers.live import Waiting
from scheduler_ui.schedulers.model import Edit

logger = logging.getLogger(__name__)

ROOT_REFRESH_SECONDS = 60  # Root's figures move at every sync of a busy cluster, and seldom change a fix.
LIMIT_REASONS = {*STAGES, "queue_maximum", "user_limit"}
NO_CONFIG = "To get a fix here, upload the config that the scheduler runs."
NO_NODE = "Raising the limit would not be enough, because no node could take it now."
NO_SHORTAGE = (
    "By the config in force, this limit should not hold it. The scheduler may not have looked at it again yet."
)
SEARCH_FAILED = "Scheduler UI met an unexpected error while it looked for a fix. See its log."


class Fixer:
    """Works out fixes from a cluster's rows as they are now. After `update`, `save` stores what has changed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._version = cluster.version
        self._backlog = Backlog(cluster)
        self._simulation = Simulation(self._backlog)
        self._rows = {row["path"]: row for row in self._backlog.read_queues("pk", "path", "fix_progress")}
        self._by_leaf: dict[str, list[Waiter]] = defaultdict(list)
        for waiter in self._backlog.waiters:
            if waiter.queue in self._rows:
                self._by_leaf[waiter.queue].append(waiter)
        self._changed: dict[int, Waiting] = {}  # By the application's primary key.
        self._progress: dict[str, FixProgress] = {}  # By leaf.

    def update(self, seconds: float) -> bool:
        """Works out the fixes that are due, and begins no further one after this long. Returns whether all are done."""
        outdated = {leaf: progress for leaf in self._by_leaf if (progress := self._find_outdated(leaf))}
        due = [leaf for leaf, progress in outdated.items() if progress.left]
        random.shuffle(due)  # So that busy leaves cannot starve the others.
        deadline = time.monotonic() + seconds
        for leaf in due:
            if time.monotonic() >= deadline:
                break
            self._progress[leaf] = self._update_leaf(leaf, outdated[leaf], deadline)
        return all(leaf in self._progress and not self._progress[leaf].left for leaf in outdated)

    def save(self) -> None:
        """Stores those results of `update` that nothing has overtaken. The caller holds the cluster's lock."""
        if self._cluster.version != self._version:
            return
        queues = [Queue(pk=self._rows[leaf]["pk"], fix_progress=progress) for leaf, progress in self._progress.items()]
        Queue.objects.bulk_update(queues, ["fix_progress"], batch_size=BATCH_SIZE)
        if self._changed:
            stored = read_waits(self._cluster)  # A user may have killed or moved an application meanwhile.
            untouched = {waiter.pk for waiter in self._backlog.waiters if stored.get(waiter.pk) == waiter.waiting}
            store_waits({pk: waiting for pk, waiting in self._changed.items() if pk in untouched})
            self._cluster.record_change()

    def _find_outdated(self, leaf: str) -> FixProgress | None:
        """Returns what is left to do in a leaf whose fixes are outdated. That is nothing, if they may wait a while."""
        progress: FixProgress = self._rows[leaf]["fix_progress"] or FixProgress()
        inputs, root_inputs = self._digest_inputs(leaf)
        is_old = abs(timezone.now().timestamp() - progress.begun_at) >= ROOT_REFRESH_SECONDS
        has_root_moved = root_inputs != progress.root_inputs
        if inputs != progress.inputs or (has_root_moved and is_old):
            # It goes on where the last search stopped, or the end of a busy line would never have its turn.
            return replace(
                progress, root_inputs=root_inputs, begun_at=timezone.now().timestamp(), left=len(self._by_leaf[leaf])
            )
        return progress if progress.left or has_root_moved else None

    def _update_leaf(self, leaf: str, progress: FixProgress, deadline: float) -> FixProgress:
        """Works out the fixes that are left in a leaf, until the deadline. Returns how far it came."""
        waiters = self._by_leaf[leaf]
        searches: dict[str, Search] = {}  # By partition.
        place = progress.place
        left = progress.left
        try:
            while left and time.monotonic() < deadline:
                self._update_fix(waiters[place % len(waiters)], searches)
                place = (place + 1) % len(waiters)
                left -= 1
        except DatabaseError:
            raise
        except Exception:  # The other leaves still get their fixes.
            logger.exception("Cannot work out the fixes in %s of %s", leaf, self._cluster)
            for waiter in waiters:
                self._set_fix(waiter, [], SEARCH_FAILED)
            left = 0
        inputs, _ = self._digest_inputs(leaf)
        return replace(progress, inputs=inputs, place=place if left else 0, left=left)

    def _update_fix(self, waiter: Waiter, searches: dict[str, Search]) -> None:
        waiting = waiter.waiting
        partition = waiter.request.partition
        is_held_by_limit = waiting.reason in LIMIT_REASONS or (waiting.reason == "too_large" and waiting.setting)
        if not waiter.has_room or self._version is None:
            cause = NO_CONFIG if waiter.has_room else NO_NODE
            self._set_fix(waiter, [], cause if is_held_by_limit else "")
            return
        try:
            if partition not in searches:
                searches[partition] = Search(self._evaluator, self._backlog, self._simulation, waiter.queue, partition)
            edits = searches[partition].find_fix(waiter)
            if is_held_by_limit and not edits:
                raise CannotRaise(NO_SHORTAGE)
        except CannotRaise as error:
            self._set_fix(waiter, [], str(error))
        else:
            self._set_fix(waiter, edits + waiting.preemption_edits, "")

    def _set_fix(self, waiter: Waiter, fix: list[Edit], no_fix: str) -> None:
        if waiter.pk in self._changed or (fix, no_fix) != (waiter.waiting.fix, waiter.waiting.no_fix):
            self._changed[waiter.pk] = replace(waiter.waiting, fix=fix, no_fix=no_fix)

    @cached_property
    def _evaluator(self) -> EditEvaluator:
        return EditEvaluator(self._cluster, self._version.config if self._version else "")

    def _digest_inputs(self, leaf: str) -> tuple[str, str]:
        """Hashes a leaf's applications with their fixes and the tight limits above it. Root's have their own hash."""
        own = []
        for waiter in self._by_leaf[leaf]:
            waiting = self._changed.get(waiter.pk, waiter.waiting)
            inputs = (waiter.pk, waiter.pending, waiter.request, waiting.reason, waiting.preemption_edits)
            own.append((inputs, waiting.fix, waiting.no_fix))
        tight = self._simulation.tight_limits
        keys = dict.fromkeys(gate.key for waiter in self._by_leaf[leaf] for gate in self._simulation.gates_of(waiter))
        below_root = [tight[key] for key in keys if key in tight and key.path != "root"]
        of_root = [tight[key] for key in keys if key in tight and key.path == "root"]
        return _digest((self._cluster.inputs, own, below_root)), _digest(of_root)


def find_fix_on(config: str, application: Application, seconds: float) -> list[Edit]:
    """Returns the edits that another config, such as a draft's, still needs to let an application go on.

    Raises `CannotRaise` if there are none that do, or if the search takes longer than `seconds`.
    """
    deadline = time.monotonic() + seconds
    backlog = Backlog(application.cluster)
    waiter = next((waiter for waiter in backlog.waiters if waiter.pk == application.pk), None)
    if waiter is None or waiter.queue not in backlog.queues:
        raise CannotRaise("It no longer waits.")
    evaluator = EditEvaluator(application.cluster, config)
    search = Search(evaluator, backlog, Simulation(backlog), waiter.queue, waiter.request.partition)
    return search.find_fix(waiter, deadline) + waiter.waiting.preemption_edits


def _digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode(value))
