"""Stores what a poll brought, and writes only what changed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Func
from django.utils import timezone
from msgspec.structs import asdict, replace

from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.models import Application, Cluster, Snapshot
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, pod_names_in, report_columns, tags_in
from scheduler_ui.clusters.models.fields import is_storable
from scheduler_ui.clusters.sync import records, rows
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.changes.effects import COMPARED_FIELDS
from scheduler_ui.schedulers.record import Record, to_seconds
from scheduler_ui.schedulers.record.pod_events import PodEvent
from scheduler_ui.schedulers.record.updating import SyncTimes


class StoredColumns(NamedTuple):
    """The columns of an application's row that its next report builds on."""

    key: str
    name: str
    queue: str
    type: str
    phase: str
    priority: int | None
    tag_lines: str
    search_text: str
    waiting_since: datetime | None
    waiting: live.Waiting | None
    record: Record | None
    counted_until: int | None


class UnixMilliseconds(Func):
    """A time as a number. Django takes longer to make a `datetime` than to read the rest of a row."""

    template = "CAST(EXTRACT(EPOCH FROM %(expressions)s) * 1000 AS bigint)"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "CAST(ROUND((JULIANDAY(%(expressions)s) - JULIANDAY('1970-01-01')) * 86400000) AS integer)"
        return self.as_sql(compiler, connection, template=template, **context)


def known_applications(cluster: Cluster) -> dict[str, live.KnownApplication]:
    """Returns what we hold of each application that the scheduler listed at the last poll, by key."""
    columns = ("key", "fingerprint", "phase", UnixMilliseconds("finished_at"))
    listed = cluster.applications.filter(listed=True).values_list(*columns)
    return {
        key: live.KnownApplication(fingerprint, phase not in UNFINISHED, finished_ms)
        for key, fingerprint, phase, finished_ms in listed
    }


def store_poll(cluster: Cluster, poll: live.Poll, known: Mapping[str, live.KnownApplication]) -> None:
    """Writes a poll's results, and raises the cluster's revision if anything changed."""
    inputs_before = _engine_inputs(cluster)
    cluster.update(resources=poll.resources, **_identity_fields(cluster, poll.identity))
    changes = [
        store_applications(cluster, poll.applications),
        _store_dropped(cluster, known.keys() - poll.listed, poll),
        rows.store_queues(cluster, poll.queues, poll.limits),
        poll.nodes is not None and _store_nodes(cluster, poll.nodes),
        _store_snapshots(cluster, poll.snapshots),
    ]
    inputs_changed = _engine_inputs(cluster) != inputs_before
    if inputs_changed or any(changes):
        cluster.record_change(recompute=inputs_changed)
    if cluster.is_stale:
        samples.interrupt(cluster)
    samples.record(cluster, timezone.now())


def store_applications(cluster: Cluster, reports: Iterable[live.Application]) -> bool:
    """Inserts or updates the rows of these applications. Returns whether there were any."""
    times = records.sync_times(cluster)
    # With nothing to find, lookups only cost. If PostgreSQL last saw the table empty, each would read every new row.
    had_applications = cluster.applications.exists()
    has_stored = False
    for batch in batches(report for report in reports if is_storable(report.key, report.partition, report.state)):
        by_key = {report.key: report for report in batch}  # PostgreSQL lets one statement write a row only once.
        stored = _read_stored(cluster, list(by_key)) if had_applications else {}
        applications = [_build_row(cluster, report, stored.get(key), times) for key, report in by_key.items()]
        rows.insert_or_update(Application, applications, ["cluster_id", "key"])
        has_stored = True
    return has_stored


def _read_stored(cluster: Cluster, keys: list[str]) -> dict[str, StoredColumns]:
    found = Application.objects.with_keys(cluster, keys).values_list(*StoredColumns._fields)
    return {row.key: row for row in map(StoredColumns._make, found)}


def _build_row(cluster: Cluster, report: live.Application, stored: StoredColumns | None, times: SyncTimes) -> rows.Row:
    """Returns the columns for a report, with what it takes over from the stored row."""
    if stored is None:
        return report_columns(cluster, report, None) | records.add_report(None, None, report, times)
    if report.pod_names or not report.name:
        _restore_names(report, stored)
    columns = report_columns(cluster, report, _continue_wait(report, stored))
    return columns | records.add_report(stored.record, stored.counted_until, report, times)


def _identity_fields(cluster: Cluster, identity: live.Identity) -> dict[str, object]:
    """Returns the cluster's fields to write for this identity. Where a request failed, the stored values stay."""
    fields: dict[str, object] = {
        "release": identity.release,
        "site": identity.site or cluster.site,
        "access_warning": identity.access_warning,
    }
    if identity.config_access_known:
        fields["writable"] = identity.writable
        fields["reveals_config"] = identity.reveals_config
        fields["config_key"] = identity.config_key
        fields["config_owner"] = identity.config_owner
    return fields


def _engine_inputs(cluster: Cluster) -> object:
    """Returns all that explanations, drift and previews depend on, apart from the config. It is only compared."""
    queues = {}
    for path, shares, *fields in cluster.queues.present().values_list("path", "partitions", *COMPARED_FIELDS):
        sizes = [(share.guaranteed, share.maximum) for share in shares.values()]
        queues[path] = (fields, sizes)
    return cluster.resources, cluster.site, cluster.release, cluster.config_owner, queues


def _restore_names(report: live.Application, stored: StoredColumns) -> None:
    """Gives a report what only the pods that have since ended told of it: names, type, tags and priority."""
    if not report.pod_names:
        report.priority = report.priority or stored.priority or 0
    if not report.name:
        report.name = stored.name
        report.tags = tags_in(stored.tag_lines) or report.tags
    report.type = report.type or stored.type
    report.pod_names = [*pod_names_in(stored.search_text), *(name.lower() for name in report.pod_names)]


def _continue_wait(report: live.Application, stored: StoredColumns) -> datetime | None:
    """Gives a waiting application its stored fix, until the next search. Returns since when it has waited.

    The wait of one that has started since then is over, so that a wait for further containers begins anew.
    """
    if not (report.waiting and stored.waiting):
        return None
    if report.queue == stored.queue and _is_same_wait(report.waiting, stored.waiting):
        report.waiting = replace(report.waiting, fix=stored.waiting.fix, no_fix=stored.waiting.no_fix)
    goes_on = stored.phase == "running" or report.submitted_at == live.UNKNOWN_TIME
    return stored.waiting_since if goes_on else None


def _is_same_wait(new: live.Waiting, old: live.Waiting) -> bool:
    return new.reason == old.reason and new.request == old.request


def _store_dropped(cluster: Cluster, keys: set[str], poll: live.Poll) -> bool:
    """Ends these applications, which the scheduler no longer lists. Returns whether there were any."""
    now = timezone.now()
    last_sync = min(cluster.synced_at or now, now)  # The clock may have been set back since.
    lost = poll.lost_in_restart or live.LostApplications(set(), last_sync)
    _mark_dropped(cluster, keys - lost.keys, last_sync, poll.last_events)
    _mark_dropped(cluster, lost.keys, min(lost.last_seen, last_sync), {})
    return bool(keys)


def _mark_dropped(
    cluster: Cluster, keys: set[str], last_seen: datetime, last_events: Mapping[str, list[PodEvent]]
) -> None:
    """Marks these applications as no longer listed, and the unfinished as vanished."""
    times = records.sync_times(cluster)._replace(last_sync=to_seconds(last_seen))
    for batch in batches(keys):
        records.close_records(cluster, batch, last_events, times)
        dropped = Application.objects.with_keys(cluster, batch)
        dropped.update(listed=False, dropped_at=last_seen)
        dropped.filter(phase__in=UNFINISHED).update(
            phase=VANISHED,
            state=VANISHED,
            waiting=None,
            reason="",
            waiting_since=None,
            allocated={},
            pending={},
            memory=0,
        )


def _store_nodes(cluster: Cluster, nodes: Sequence[live.Node]) -> bool:
    wanted = [asdict(node) for node in nodes if is_storable(node.id, node.partition, node.rack, node.state)]
    for row in wanted:
        row["name"] = row.pop("id")
    return rows.replace(cluster, cluster.nodes.all(), ["name"], wanted)


def _store_snapshots(cluster: Cluster, snapshots: Mapping[str, live.Snapshot]) -> bool:
    stored_digests = dict(cluster.snapshots.values_list("path", "digest"))
    changed = []
    for path, (digest, packed) in snapshots.items():
        if digest != stored_digests.get(path):
            changed.append(Snapshot(cluster=cluster, path=path, digest=digest, packed=packed))
    Snapshot.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["cluster", "path"], update_fields=["digest", "packed"]
    )
    return bool(changed)
