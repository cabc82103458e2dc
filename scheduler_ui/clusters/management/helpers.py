"""What the commands that work on one cluster share."""

from rich.console import Console

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.model import UnusableInput


def cluster_named(name: str) -> Cluster:
    try:
        return Cluster.objects.get(name=name)
    except Cluster.DoesNotExist:
        raise UnusableInput(f"There is no cluster {name!r}. `scheduler-ui cluster list` names them.") from None


def sync_with_spinner(cluster: Cluster) -> None:
    with Console(stderr=True).status(f"Syncing {cluster}"):
        sync_now(cluster)
