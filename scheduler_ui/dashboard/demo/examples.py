"""Builds the example clusters that examples/clusters.yaml describes."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from scheduler_ui.clusters import setup, tasks
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import trusted_user
from scheduler_ui.dashboard.demo.activity import replace_activity
from scheduler_ui.dashboard.demo.descriptions import (
    EXAMPLES_FOLDER,
    GIB_PER_NODE,
    Example,
    ExampleChange,
    read_examples,
    size_text,
)
from scheduler_ui.schedulers.model import Edit

AGE_IN_DAYS = {1: 90, 2: 12}  # By version number.


@transaction.atomic
def add_examples() -> None:
    """Adds the example clusters. One that exists already keeps its config, and gets fresh activity."""
    for example in read_examples():
        cluster = Cluster.objects.filter(name=example.name).first() or _create_cluster(example)
        if cluster.is_example and not cluster.is_live:
            refresh_activity(cluster)
            cluster.update(sync_due_at=timezone.now() + tasks.EXAMPLE_REFRESH_INTERVAL)
            if cluster.lease is None:  # Counting the totals renews a lease, which nobody would then give back.
                cluster.update(leased_until=timezone.now())


@receiver(tasks.example_outdated)
def refresh_activity(cluster: Cluster, **signal_arguments: Any) -> None:
    """Brings an example's activity up to the present, and in line with its config."""
    for example in read_examples():
        if example.name == cluster.name:
            if cluster.synced_at is None:  # It is new, or an earlier release made it.
                cluster.update(site=example.site | cluster.site, **example.prices)
            replace_activity(cluster, example)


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
    cluster.events.filter(version=None).update(at=timezone.now() - timedelta(days=AGE_IN_DAYS[1], minutes=1))
