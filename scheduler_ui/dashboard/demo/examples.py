"""Builds the example clusters that examples/clusters.yaml describes."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster, Node
from scheduler_ui.clusters.permissions import trusted_user
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo.applications import replace_applications
from scheduler_ui.dashboard.demo.descriptions import EXAMPLES_FOLDER, Example, ExampleChange, read_examples, size_text
from scheduler_ui.dashboard.demo.history import replace_history
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.resources import total

GIB_PER_NODE = 256
NODES_PER_RACK = 5
AGE_IN_DAYS = {1: 30, 2: 3, 3: 1}  # By version number.


@transaction.atomic
def add_examples() -> None:
    """Adds the example clusters. One that exists already keeps its config, and gets fresh activity."""
    for example in read_examples():
        cluster = Cluster.objects.filter(name=example.name).first() or _create_cluster(example)
        refresh_activity(cluster)


@receiver(workflow.planned_config_changed)
@transaction.atomic
def refresh_activity(cluster: Cluster, **signal_arguments: Any) -> None:
    """Makes up new applications, history and nodes that fit an example's config. Does nothing to other clusters."""
    if cluster.is_live or not cluster.is_example:
        return
    for example in read_examples():
        if example.name == cluster.name:
            recompute(cluster)
            replace_applications(cluster, example)
            replace_history(cluster, example.workloads)
            _replace_nodes(cluster, example.nodes)


def _create_cluster(example: Example) -> Cluster:
    """Adds an example cluster with its versions. The last of its changes stays a draft."""
    size = size_text(example.nodes * GIB_PER_NODE)
    config = (EXAMPLES_FOLDER / example.config).read_text()
    cluster = setup.add_planned(example.name, config, [size], example.site, trusted_user("priya"))
    for change in example.changes:
        config = cluster.scheduler.edit(config, _edits_of(change))
        author = trusted_user(change.author)
        draft = workflow.create(drafts.propose(cluster, config, change.note), author)
        if change is not example.changes[-1]:
            workflow.apply(draft, author)
    _backdate_versions(cluster)
    cluster.update(is_example=True)
    return cluster


def _edits_of(change: ExampleChange) -> list[Edit]:
    edits = []
    for queue, settings in change.set.items():
        edits += [Edit("set", queue, setting, value) for setting, value in settings.items()]
    return edits


def _backdate_versions(cluster: Cluster) -> None:
    """Moves the applied versions into the past, so that the example has a history."""
    for version in cluster.versions.filter(applied_at__isnull=False):
        time = timezone.now() - timedelta(days=AGE_IN_DAYS.get(version.number, 0))
        version.created_at = time
        version.applied_at = time
        version.save()
        version.events.update(at=time)


def _replace_nodes(cluster: Cluster, count: int) -> None:
    """Splits the cluster into equal nodes, and puts each running application on the emptiest of them."""
    scheduler = cluster.scheduler
    partition = scheduler.default_partition
    capacity = {name: amount // count for name, amount in cluster.resources.get(partition, {}).items()}
    nodes = [
        Node(
            cluster=cluster,
            name=f"worker-{index + 1:02}.example.com",
            rack=f"/rack-{index // NODES_PER_RACK + 1}",
            partition=partition,
            state="running",
            capacity=capacity,
        )
        for index in range(count)
    ]
    largest_first = cluster.applications.filter(phase="running").order_by("-memory")
    for allocated in largest_first.values_list("allocated", flat=True):
        emptiest = min(nodes, key=lambda node: node.used.get(scheduler.memory, 0))
        emptiest.used = total([emptiest.used, allocated])
        emptiest.containers += 1
    cluster.nodes.all().delete()
    Node.objects.bulk_create(nodes)
