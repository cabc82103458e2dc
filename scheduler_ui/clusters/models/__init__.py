"""The database models of clusters and their data."""

from scheduler_ui.clusters.models.application import Application, ApplicationAction
from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.node import Node
from scheduler_ui.clusters.models.queue import DemandDay, Queue, QueueTemplate, UsageSample
from scheduler_ui.clusters.models.replay import Replay
from scheduler_ui.clusters.models.snapshot import Snapshot
from scheduler_ui.clusters.models.usage import SeenPeriod, UsageCounters, UsageHour, UsageSum
from scheduler_ui.clusters.models.version import ConfigVersion, EarlierText, VersionEvent

__all__ = [
    "Application",
    "ApplicationAction",
    "Cluster",
    "ConfigVersion",
    "DemandDay",
    "EarlierText",
    "Node",
    "Queue",
    "QueueTemplate",
    "Replay",
    "SeenPeriod",
    "Snapshot",
    "UsageCounters",
    "UsageHour",
    "UsageSample",
    "UsageSum",
    "VersionEvent",
]
