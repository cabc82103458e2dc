"""Builds the made-up clusters that examples/clusters.yaml describes."""

from datetime import timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from msgspec import Struct

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import trusted_user
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.dashboard.demo.activity import GIB_PER_CORE, Workload, add_history, add_nodes, add_workloads
from scheduler_ui.runtime.folders import ASSETS
from scheduler_ui.schedulers.model import Edit

FOLDER = ASSETS / "examples"
NODE_GIB = 256


class Change(Struct):
    author: str
    note: str
    set: dict[str, dict[str, str]]


class Example(Struct):
    name: str
    config: str
    nodes: int
    ids: str
    states: dict[str, str]
    changes: list[Change]
    workloads: list[Workload]
    site: dict[str, str] = {}


def read_examples() -> list[Example]:
    return msgspec.yaml.decode((FOLDER / "clusters.yaml").read_bytes(), type=list[Example])


@transaction.atomic
def add_examples() -> None:
    """A second call keeps the configs as users left them."""
    for example in read_examples():
        renew_activity(Cluster.objects.filter(name=example.name).first() or create(example))


@receiver(workflow.planned_config_changed)
@transaction.atomic
def renew_activity(cluster: Cluster, **context: Any) -> None:
    """Fits an example's applications to its config in force, and its history to today. Other clusters are let be."""
    for example in read_examples() if cluster.is_example and not cluster.is_live else ():
        if example.name == cluster.name:
            recompute(cluster)
            add_workloads(cluster, example.workloads, example.ids, example.states)
            add_history(cluster, example.workloads)
            add_nodes(cluster, example.nodes)


def create(example: Example) -> Cluster:
    size = f"memory={example.nodes * NODE_GIB}Gi,cores={example.nodes * NODE_GIB // GIB_PER_CORE}"
    text = (FOLDER / example.config).read_text()
    cluster = setup.add_planned(example.name, text, [size], example.site, trusted_user("priya"))
    for change in example.changes:
        edits = [Edit("set", queue, *setting) for queue, each in change.set.items() for setting in each.items()]
        text = cluster.scheduler.edit(text, edits)
        author = trusted_user(change.author)
        draft = workflow.create(drafts.propose(cluster, text, change.note), author)
        if change is not example.changes[-1]:
            workflow.apply(draft, author)
    for version in cluster.versions.filter(applied_at__isnull=False):
        version.created_at = version.applied_at = timezone.now() - timedelta(days=30 // version.number**3)
        version.save()
        version.events.update(at=version.applied_at)
    cluster.update(is_example=True)
    return cluster
