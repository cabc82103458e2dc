"""A host that runs containers or pods, as its scheduler reports it."""

from django.db import models

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field
from scheduler_ui.schedulers.resources import Resources


class Node(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="nodes")
    name = models.TextField()
    partition = models.TextField(blank=True)
    rack = models.TextField(blank=True)
    state = models.TextField()
    containers = models.IntegerField(default=0)
    capacity: Resources = struct_field(Resources, default=dict)
    used: Resources = struct_field(Resources, default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_node_per_name")]

    def __str__(self) -> str:
        return self.name
