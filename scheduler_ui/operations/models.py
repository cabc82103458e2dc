from datetime import timedelta

from django.db import models
from django.utils import timezone

PATIENCE = timedelta(seconds=60)


class Heartbeat(models.Model):
    """One row: when a worker last looked for work."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.at)

    @classmethod
    def record(cls) -> None:
        if not cls.is_within(PATIENCE / 6):
            beat = Heartbeat(pk=1, at=timezone.now())
            Heartbeat.objects.bulk_create([beat], update_conflicts=True, unique_fields=["id"], update_fields=["at"])

    @classmethod
    def is_within(cls, age: timedelta = PATIENCE) -> bool:
        return cls.objects.filter(at__gt=timezone.now() - age).exists()
