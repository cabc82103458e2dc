"""The layout of a backup: a manifest, then members named `TABLE/NUMBER.msgpack`, each with a batch of rows."""

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize
from msgspec import Struct

from scheduler_ui.clusters.models import Cluster

MANIFEST = "manifest.json"


class Manifest(Struct):
    """Says which tables a backup holds. A later release rebuilds those tables, fills them, and migrates."""

    release: str
    migrations: list[tuple[str, str]]  # The last of each app.
    columns: dict[str, list[str]]  # By table.


def describe_contents() -> str:
    """Returns what the database holds, such as "2 users and 1 cluster", or an empty string if it holds neither."""
    counts = {"user": User.objects.count(), "cluster": Cluster.objects.count()}
    return " and ".join(f"{count:,} {noun}{pluralize(count)}" for noun, count in counts.items() if count)
