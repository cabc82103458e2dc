"""Syncs a cluster as a worker does, and lists the odd replies that a scheduler or its gateway may give."""

from django.utils import timezone

from scheduler_ui.clusters.tasks import sync_cluster

HTML = {"Content-Type": "text/html"}
# Each is a status, a body and perhaps headers.
ODD_REPLIES = [
    (200, b""),
    (200, b"null"),
    (200, b"{}"),
    (200, b"[]"),
    (200, b"<html>Sign in</html>", HTML),
    (401, b""),
    (403, b"<html>Forbidden</html>", HTML),
    (404, b"<html>Not found</html>", HTML),
    (429, b'{"message":"Slow down"}'),
    (500, b'{"RemoteException":{"message":"Out of memory"}}'),
]


def next_sync(cluster):
    """Syncs from where the last sync left off, unlike `sync_now`. Returns whether it worked."""
    cluster.update(sync_due_at=timezone.now())
    sync_cluster(cluster.pk)
    cluster.refresh_from_db()
    return not cluster.sync_error


def mirrored_facts(cluster):
    """Returns what the mirror holds, as far as it stays the same while the scheduler is quiet."""
    return {
        "access": (cluster.writable, cluster.reveals_config, cluster.access_warning),
        "site": cluster.site,
        "resources": cluster.resources,
        "versions": cluster.versions.count(),
        "queues": set(cluster.queues.present().values_list("path", flat=True)),
        "nodes": set(cluster.nodes.values_list("name", flat=True)),
        "applications": set(cluster.applications.values_list("key", "state", "listed")),
        "snapshots": {body[:1] for body in cluster.snapshots.bodies()},
    }
