"""The layout of a backup: a manifest, then members named `TABLE/NUMBER.msgpack`, each with a batch of rows."""

from django.contrib.auth.models import User
from msgspec import Struct

from scheduler_ui.clusters.deletion import DELETED_NAME_PREFIX
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.runtime.database import existing_tables
from scheduler_ui.schedulers.findings import format_count

MANIFEST = "manifest.json"


class Manifest(Struct):
    """Says which tables a backup holds. A later release rebuilds those tables, fills them, and migrates."""

    release: str
    migrations: list[tuple[str, str]]  # The last of each app.
    columns: dict[str, list[str]]  # By table.


def describe_contents() -> str:
    """Returns what the database holds, such as "2 users and 1 cluster", or an empty string if it holds neither."""
    if not {User._meta.db_table, Cluster._meta.db_table} <= existing_tables():
        return ""
    # By name, because a database of release 0.1.0 has no `is_deleted`.
    clusters = Cluster.including_deleted.exclude(name__startswith=DELETED_NAME_PREFIX)
    counts = {"user": User.objects.count(), "cluster": clusters.count()}
    return " and ".join(format_count(count, noun) for noun, count in counts.items() if count)
