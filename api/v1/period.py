"""The `start` and `end` parameters of the reports, which all read them alike."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from scheduler_ui.clusters.filter_base import TimeField


class TimeParameter(serializers.DateTimeField):
    """A time or a date, which is read as the filters of lists read theirs."""

    def to_internal_value(self, value: Any) -> datetime:
        time: datetime = TimeField().clean(value)
        return time


class PeriodQuery(serializers.Serializer[Any]):
    """A period, which may be empty. A subclass says how long it is when `start` is left out."""

    default_length: timedelta

    start = TimeParameter(required=False, help_text="With no offset, it is in UTC.")
    end = TimeParameter(required=False, help_text="The first time that is left out. By default now.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A record counts the second that is under way.
        now = timezone.now().replace(microsecond=0) + timedelta(seconds=2)
        end = attrs.setdefault("end", max(now, attrs.get("start", now)))
        start = attrs.setdefault("start", end - self.default_length)
        if end < start:
            raise serializers.ValidationError({"end": "It is before start."})
        return attrs
