"""The heartbeat, which shows that background work goes on."""

import time
from datetime import timedelta

from django.db import connection, models
from django.utils import timezone

RECORD_INTERVAL = timedelta(seconds=5)
LONGEST_GAP = timedelta(seconds=15)  # Release 0.1.0 records a heartbeat only every 10 seconds.
MAX_AGE = timedelta(seconds=60)


class Heartbeat(models.Model):
    """The time at which a worker last looked for work. There is only one row."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.at)

    @classmethod
    def record(cls) -> None:
        """Stores the present time, unless that was done in the last few seconds."""
        if not cls.is_within(RECORD_INTERVAL):
            beat = Heartbeat(pk=1, at=timezone.now())
            Heartbeat.objects.bulk_create([beat], update_conflicts=True, unique_fields=["id"], update_fields=["at"])

    @classmethod
    def is_within(cls, distance: timedelta = MAX_AGE) -> bool:
        """Returns whether the heartbeat is this close to now. After the clock is set back, it lies in the future."""
        now = timezone.now()
        return cls.objects.filter(at__gt=now - distance, at__lt=now + distance).exists()

    @classmethod
    def is_still_beating(cls) -> bool:
        """Returns whether any worker runs now. After a recent heartbeat, waits a few seconds to see if more come."""
        if cls._meta.db_table not in connection.introspection.table_names():
            return False
        last = cls.objects.values_list("at").first()
        while cls.is_within(LONGEST_GAP):
            if cls.objects.values_list("at").first() != last:
                return True
            time.sleep(0.2)
        return False
