"""Keeps the fix of every waiting application up to date.

A leaf's fixes are worked out together. They are kept while their inputs stand, which `Queue.fix_inputs` is a digest of.
"""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import msgspec
import xxhash
from msgspec.structs import replace

from scheduler_ui.clusters.advice.line import STAGES, Line, Waiter, read_waiters
from scheduler_ui.clusters.advice.search import Engine, Mirror, Search
from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.changes.scenarios import scenario_for
from scheduler_ui.clusters.models import Application, Cluster, Queue
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.clusters.sync.rows import QUEUE_FIELDS
from scheduler_ui.schedulers import model
from scheduler_ui.schedulers.limit_raiser import CannotRaise
from scheduler_ui.schedulers.live import Waiting

LIMIT_REASONS = {*STAGES, "queue_maximum", "user_limit"}
NO_CONFIG = "To get a fix here, upload the config that the scheduler runs."
NO_NODE = "Raising the limit would not be enough, because no node could take it now."
NO_SHORTAGE = (
    "By the config in force, this limit should not hold it. The scheduler may not have looked at it again yet."
)


class Fixer:
    """Works out fixes from a cluster's rows as they are now. After `update`, `save` stores what has changed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        waiters = read_waiters(cluster.applications.all())
        self._by_leaf: dict[str, list[Waiter]] = defaultdict(list)
        below: dict[str, list[Waiter]] = defaultdict(list)
        for waiter in waiters:
            self._by_leaf[waiter.queue].append(waiter)
            for path in lineage(waiter.queue):
                below[path].append(waiter)
        present = cluster.queues.present().values("pk", "limits", "fix_inputs", *QUEUE_FIELDS)
        self._rows = {row["path"]: row for batch in batches(list(below)) for row in present.filter(path__in=batch)}
        queues = {path: model.Queue(**{name: row[name] for name in QUEUE_FIELDS}) for path, row in self._rows.items()}
        limits = {path: row["limits"] for path, row in self._rows.items()}
        self._line = Line(limits)
        self._tight = self._line.find_tight_limits(waiters)
        self._mirror = Mirror(queues, limits, below, set(self._tight))
        self._changed: dict[int, Waiting] = {}  # By the application's primary key.
        self._digests: dict[str, str] = {}  # By leaf.

    def update(self, seconds: float) -> None:
        """Works out the fixes whose inputs have changed, for about this long. A later sync does the rest."""
        deadline = time.monotonic() + seconds
        for leaf in self._outdated_leaves():
            waiters = self._by_leaf[leaf]
            if time.monotonic() < deadline:
                waits = list(self._with_fixes(leaf, waiters))
                self._digests[leaf] = self._digest(leaf, waits)
            elif not self._rows[leaf]["fix_inputs"].startswith(self._version_mark):
                # Edits that were made for another config could undo a later change.
                waits = [replace(waiter.waiting, fix=[], no_fix="") for waiter in waiters]
            else:
                continue
            pairs = zip(waiters, waits, strict=True)
            self._changed |= {waiter.pk: waiting for waiter, waiting in pairs if waiting != waiter.waiting}

    def save(self) -> None:
        """Stores the results of `update`. The caller holds the cluster's lock."""
        for pk, waiting in self._changed.items():
            Application.objects.filter(pk=pk).update(waiting=waiting)
        for leaf, digest in self._digests.items():
            Queue.objects.filter(pk=self._rows[leaf]["pk"]).update(fix_inputs=digest)
        if self._changed:
            self._cluster.record_change()

    @property
    def has_changes(self) -> bool:
        return bool(self._changed or self._digests)

    def find_fix(self, application: Application) -> list[model.Edit]:
        """Returns one application's fix under the config in force, whatever is stored."""
        waiters = [waiter for waiter in self._by_leaf[application.queue] if waiter.pk == application.pk]
        if not waiters or application.queue not in self._rows:
            return []
        return next(self._with_fixes(application.queue, waiters)).fix

    def _outdated_leaves(self) -> list[str]:
        """Returns the leaves whose fixes are due. The first is random, so that busy ones cannot starve the others."""
        outdated = []
        for leaf in sorted(self._by_leaf.keys() & self._rows.keys()):
            stored = [waiter.waiting for waiter in self._by_leaf[leaf]]
            if self._rows[leaf]["fix_inputs"] != self._digest(leaf, stored):
                outdated.append(leaf)
        first = random.randint(0, len(outdated))
        return outdated[first:] + outdated[:first]

    def _with_fixes(self, leaf: str, waiters: list[Waiter]) -> Iterator[Waiting]:
        """Yields why each of a leaf's applications waits, with its fix or the reason why it has none."""
        searches: dict[str, Search] = {}
        for waiter in waiters:
            try:
                yield replace(waiter.waiting, fix=self._search(leaf, waiter, searches), no_fix="")
            except CannotRaise as error:
                yield replace(waiter.waiting, fix=[], no_fix=str(error))

    def _search(self, leaf: str, waiter: Waiter, searches: dict[str, Search]) -> list[model.Edit]:
        waiting = waiter.waiting
        partition = waiter.request.partition
        is_held_by_limit = waiting.reason in LIMIT_REASONS or (waiting.reason == "too_large" and waiting.setting)
        if not waiter.has_room:
            if is_held_by_limit:
                raise CannotRaise(NO_NODE)
            return []
        if self._cluster.version is None:
            if is_held_by_limit:
                raise CannotRaise(NO_CONFIG)
            return []
        if partition not in searches:
            searches[partition] = Search(self._engine, self._mirror, self._line, leaf, partition)
        edits = searches[partition].find_fix(waiter)
        if is_held_by_limit and not edits:
            raise CannotRaise(NO_SHORTAGE)
        return edits + waiting.preemption_edits

    @cached_property
    def _engine(self) -> Engine:
        config = self._cluster.version.config if self._cluster.version else ""
        scenario = scenario_for(self._cluster, config, config)
        # A parent gives its template's capacity to the first leaves until none is left. Those have it now too.
        shares = dict(
            self._cluster.queues.present().exclude(creation_method="static").values_list("path", "partitions")
        )
        scenario.auto_created.sort(key=lambda path: not _has_guarantee(shares.get(path, {})))
        return Engine(self._cluster.scheduler, scenario)

    @property
    def _version_mark(self) -> str:
        return f"{self._cluster.version_id} "

    def _digest(self, leaf: str, waits: list[Waiting]) -> str:
        """Hashes a leaf's applications with their fixes, and the limits above it that have too little room for all."""
        own = []
        for waiter, waiting in zip(self._by_leaf[leaf], waits, strict=True):
            inputs = (waiter.pk, waiter.pending, waiter.request, waiting.reason, waiting.preemption_edits)
            own.append((inputs, waiting.fix, waiting.no_fix))
        keys = dict.fromkeys(gate.key for waiter in self._by_leaf[leaf] for gate in self._line.gates_of(waiter))
        tight = [self._tight[key] for key in keys if key in self._tight]
        return self._version_mark + xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode((self._cluster.inputs, own, tight)))


def _has_guarantee(shares: dict[str, model.Share]) -> bool:
    return any(any(share.guaranteed.values()) for share in shares.values())
