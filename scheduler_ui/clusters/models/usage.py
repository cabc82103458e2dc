"""The totals of use and waiting, which outlive the applications. Times are whole Unix seconds."""

from django.db import models
from msgspec import Struct

from scheduler_ui.clusters.models.cluster import Cluster
from scheduler_ui.clusters.models.fields import struct_field


class UsageHour(models.Model):
    """What each application used and waited in one hour. `usage/hours.py` has the format."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="usage_hours", db_index=False)
    start = models.BigIntegerField()
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "start"], name="one_usage_per_hour")]

    def __str__(self) -> str:
        return f"The hour from {self.start}"


class UsageSum(models.Model):
    """The sum of a week, a day or a quarter of a day, by one dimension. `usage/totals.py` has the format."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="usage_sums", db_index=False)
    dimension = models.TextField()
    start = models.BigIntegerField()
    length = models.IntegerField()
    packed = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "length", "start", "dimension"], name="one_usage_sum")
        ]

    def __str__(self) -> str:
        return f"The sum from {self.start} by {self.dimension}"


class Count(Struct, array_like=True, gc=False):
    """A sum, and the highest that it has been. A correction lowers only the first."""

    total: float = 0
    highest: float = 0


class UsageCounters(models.Model):
    """All that each queue has ever used and waited, by queue and then by measure."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, related_name="+")
    amounts: dict[str, dict[str, Count]] = struct_field(dict[str, dict[str, Count]], default=dict)

    def __str__(self) -> str:
        return f"The counters of {self.cluster}"

    def add(self, queue: str, measure: str, amount: float) -> None:
        count = self.amounts.setdefault(queue, {}).setdefault(measure, Count())
        count.total += amount
        count.highest = max(count.highest, count.total)


class SeenPeriod(models.Model):
    """A length of time in which syncs followed each other without an outage."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="seen_periods", db_index=False)
    start = models.BigIntegerField()
    end = models.BigIntegerField()
    # The cluster's mean size, in all partitions.
    capacity: dict[str, float] = struct_field(dict[str, float], default=dict)

    class Meta:
        indexes = [models.Index(fields=["cluster", "end"], name="seen_period_by_end")]

    def __str__(self) -> str:
        return f"Seen from {self.start} to {self.end}"
