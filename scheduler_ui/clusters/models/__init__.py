"""The database models of clusters and their data."""

from scheduler_ui.clusters.models.activity import Event
from scheduler_ui.clusters.models.application import Application
from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.node import Node
from scheduler_ui.clusters.models.queue import DemandDay, Queue, QueueTemplate, UsageSample
from scheduler_ui.clusters.models.receiver import Receiver
from scheduler_ui.clusters.models.replay import Replay
from scheduler_ui.clusters.models.snapshot import Snapshot
from scheduler_ui.clusters.models.timed_change import TimedChange
from scheduler_ui.clusters.models.usage import SeenPeriod, UsageCounters, UsageHour, UsageSum
from scheduler_ui.clusters.models.version import ConfigVersion, EarlierText

__all__ = [
    "Application",
    "Cluster",
    "ConfigVersion",
    "DemandDay",
    "EarlierText",
    "Event",
    "Node",
    "Queue",
    "QueueTemplate",
    "Receiver",
    "Replay",
    "SeenPeriod",
    "Snapshot",
    "TimedChange",
    "UsageCounters",
    "UsageHour",
    "UsageSample",
    "UsageSum",
]
