"""Scheduler replies that we store whole and serve again unchanged."""

from collections.abc import Iterator

from django.db import models
from isal import isal_zlib

from scheduler_ui.clusters.models.cluster import Cluster

CHUNK_BYTES = 1_000_000


class SnapshotQuerySet(models.QuerySet["Snapshot"]):
    def bodies(self) -> Iterator[bytes]:
        """Yields each reply's body. The one query runs when the first is asked for."""
        for packed in self.values_list("packed", flat=True):
            yield isal_zlib.decompress(packed)

    def chunks(self) -> Iterator[bytes]:
        """Yields the replies' bodies in pieces, so that a large one is never whole in memory."""
        for packed in self.values_list("packed", flat=True):
            unpacker = isal_zlib.decompressobj()
            yield unpacker.decompress(packed, CHUNK_BYTES)
            while not unpacker.eof:
                yield unpacker.decompress(unpacker.unconsumed_tail, CHUNK_BYTES)


class Snapshot(models.Model):
    """The scheduler's last reply for an endpoint that we serve whole."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="snapshots")
    path = models.TextField()  # Below /ws/v1/.
    digest = models.CharField(max_length=32)
    packed = models.BinaryField()  # Compressed, since a reply of many megabytes may be rewritten at every sync.

    objects = SnapshotQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "path"], name="one_snapshot_per_path")]

    def __str__(self) -> str:
        return self.path
