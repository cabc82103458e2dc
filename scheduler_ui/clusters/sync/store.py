"""Writes what a poll brought, touching only what changed."""

from collections.abc import Mapping, Sequence

import xxhash
from django.utils import timezone
from isal import isal_zlib
from msgspec.structs import asdict

from scheduler_ui.clusters.batches import batches
from scheduler_ui.clusters.changes.effects import COMPARED_FIELDS
from scheduler_ui.clusters.models import Application, Cluster, Snapshot
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED
from scheduler_ui.clusters.models.fields import is_storable
from scheduler_ui.clusters.sync import rows
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers import live

APPLICATION_FIELDS = [field.name for field in Application._meta.fields if field.name not in ("id", "cluster", "key")]


def known_applications(cluster: Cluster) -> dict[str, live.Known]:
    """Returns what we hold of each application that the scheduler listed at the last poll, by key."""
    listed = cluster.applications.filter(listed=True).values_list("key", "fingerprint", "phase", "finished_at")
    return {key: live.Known(fingerprint, phase not in UNFINISHED, end) for key, fingerprint, phase, end in listed}


def store_poll(cluster: Cluster, poll: live.Poll, known: Mapping[str, live.Known]) -> None:
    inputs_before = _engine_inputs(cluster)
    identity = asdict(poll.identity) | {"site": poll.identity.site or cluster.site}
    cluster.update(resources=poll.resources, **identity)
    stored = store_applications(cluster, poll.applications)
    dropped = list(known.keys() - poll.listed)
    _mark_dropped(cluster, dropped)
    changed = [
        bool(stored or dropped),
        rows.store_queues(cluster, poll.queues, poll.limits),
        poll.nodes is not None and _store_nodes(cluster, poll.nodes),
        _store_snapshots(cluster, poll.snapshots),
        inputs_changed := _engine_inputs(cluster) != inputs_before,
    ]
    if any(changed):
        cluster.record_change(recompute=inputs_changed)
    if cluster.is_stale:
        samples.interrupt(cluster)
    samples.record(cluster, timezone.now())


def _engine_inputs(cluster: Cluster) -> object:
    """What explanations, drift and previews depend on, apart from the config."""
    queues = cluster.queues.present().values_list("path", "partitions", *COMPARED_FIELDS)
    sizes = {path: (rest, [(s.guaranteed, s.maximum) for s in shares.values()]) for path, shares, *rest in queues}
    return cluster.resources, cluster.site, cluster.release, sizes


def store_applications(cluster: Cluster, reports: Sequence[live.Application]) -> bool:
    """Returns whether there were any to store."""
    reports = [report for report in reports if is_storable(report.key, report.partition, report.state)]
    if not reports:
        return False
    held_up = cluster.applications.filter(waiting_since__isnull=False)
    since = dict(held_up.values_list("key", "waiting_since"))
    for batch in batches(list({report.key: report for report in reports}.values())):
        _restore_names(cluster, {report.key: report for report in batch if not report.name})
        Application.objects.bulk_create(
            [Application.from_report(cluster, report, since.get(report.key)) for report in batch],
            update_conflicts=True,
            unique_fields=["cluster", "key"],
            update_fields=APPLICATION_FIELDS,
        )
    return True


def _restore_names(cluster: Cluster, nameless: Mapping[str, live.Application]) -> None:
    """YuniKorn knows an application's name and tags only while it has pods."""
    for stored in cluster.applications.filter(key__in=nameless).only("cluster", "key", "name", "tag_lines"):
        report = nameless[stored.key]
        report.name, report.tags = stored.name, report.tags or stored.tags


def _mark_dropped(cluster: Cluster, keys: list[str]) -> None:
    for batch in batches(keys):
        dropped = cluster.applications.filter(key__in=batch)
        dropped.update(listed=False, dropped_at=cluster.synced_at or timezone.now())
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


def _store_snapshots(cluster: Cluster, replies: Mapping[str, bytes]) -> bool:
    stored = dict(cluster.snapshots.values_list("path", "digest"))
    changed = [
        Snapshot(cluster=cluster, path=path, digest=digest, packed=isal_zlib.compress(body))
        for path, body in replies.items()
        if (digest := xxhash.xxh3_128_hexdigest(body)) != stored.get(path)
    ]
    Snapshot.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["cluster", "path"], update_fields=["digest", "packed"]
    )
    return bool(changed)
