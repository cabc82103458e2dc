"""The filters for lists of applications, queues and versions. Pages and the API share them."""

import re
from datetime import MAXYEAR, MINYEAR, datetime, timedelta
from typing import Any, get_args

import django_filters as filters
import msgspec
from django import forms
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django_filters.fields import IsoDateTimeField

from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion, Queue
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, at_or_below
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Phase, Reason

PHASES = (*get_args(Phase), VANISHED)
ORDERINGS = ("-submitted_at", "submitted_at", "-memory", "memory")

Applications = QuerySet[Application]


def choices(values: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


class TimeField(IsoDateTimeField):
    def to_python(self, value: Any) -> datetime | None:
        # The `+` of an offset arrives as a space, unless the client encoded it.
        time = super().to_python(value and re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", value))
        # The first and last year might have no counterpart in UTC, and PostgreSQL takes no larger offset.
        if time and not (MINYEAR < time.year < MAXYEAR and abs(time.utcoffset()) < timedelta(hours=16)):
            raise forms.ValidationError("This time is out of range.")
        return time


class TimeFilter(filters.IsoDateTimeFilter):
    field_class = TimeField


class ApplicationFilter(filters.FilterSet):
    state = filters.CharFilter(method="by_state", help_text="The scheduler's states, in any case, with commas between.")
    phase = filters.ChoiceFilter(choices=choices(PHASES), help_text="`failed` goes by the final outcome.")
    reason = filters.ChoiceFilter(choices=choices(get_args(Reason)), help_text="Why it waits.")
    waiting = filters.BooleanFilter(
        "waiting_since", method="by_waiting", help_text="Has not started, or runs with unmet requests."
    )
    user = filters.CharFilter()
    queue = filters.CharFilter(method="by_queue", help_text="A full path or a short name. Includes all below it.")
    type = filters.CharFilter(lookup_expr="iexact")
    tag = filters.CharFilter(method="by_tag")
    search = filters.CharFilter(
        method="by_search", max_length=500, help_text="Parts of an id or name, or `user:`, `queue:` and `tag:` terms."
    )
    submitted_after = TimeFilter("submitted_at", "gte")
    submitted_before = TimeFilter(method="by_submitted_before")
    alive_at = TimeFilter(method="by_alive_at", help_text="Submitted and not yet ended at this time.")
    ordering = filters.ChoiceFilter(choices=choices(ORDERINGS), method="in_order")

    def __init__(self, data: Any = None, queryset: Any = None, *, cluster: Cluster, **options: Any) -> None:
        applications = cluster.applications.all() if queryset is None else queryset
        super().__init__(data, applications.order_by(ORDERINGS[0]), **options)
        self.cluster = cluster
        self.states = {state.lower(): state for state in (*cluster.scheduler.states, VANISHED)}
        self.filters["state"].field.validators.append(self.validate_states)

    def validate_states(self, value: str) -> None:
        if any(state.strip().lower() not in self.states for state in value.split(",")):
            raise forms.ValidationError(f"The states are {', '.join(self.states.values())}.")

    def by_state(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.filter(state__in=[self.states[state.strip().lower()] for state in value.split(",")])

    def by_waiting(self, applications: Applications, name: str, value: bool) -> Applications:
        return applications.filter(waiting_since__isnull=not value)

    def by_queue(self, applications: Applications, name: str, value: str) -> Applications:
        if value == "root":
            return applications.exclude(queue="")
        matches = at_or_below(value)
        if "." not in value:
            for path in self.cluster.queues.filter(path__endswith=f".{value}").values_list("path", flat=True)[:100]:
                if path.endswith(value):  # SQLite's `endswith` ignores case.
                    matches |= at_or_below(path)
        return applications.filter(matches)

    def by_tag(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.filter(tag_lines__icontains=f"\n{value}\n")

    def by_search(self, applications: Applications, name: str, value: str) -> Applications:
        for term in value.split():
            match term.partition(":"):
                case "user", ":", user:
                    applications = applications.filter(user=user)
                case "queue", ":", queue:
                    applications = self.by_queue(applications, name, queue)
                case "tag", ":", tag:
                    applications = self.by_tag(applications, name, tag)
                case _:
                    applications = applications.filter(search_text__contains=term.lower())
        return applications

    def by_submitted_before(self, applications: Applications, name: str, value: datetime) -> Applications:
        return applications.filter(submitted_at__gt=UNKNOWN_TIME, submitted_at__lte=value)

    def by_alive_at(self, applications: Applications, name: str, value: datetime) -> Applications:
        not_ended = Q(phase__in=UNFINISHED) | Q(finished_at__gte=value) | Q(phase=VANISHED, dropped_at__gte=value)
        return applications.filter(not_ended, submitted_at__gt=UNKNOWN_TIME, submitted_at__lte=value)

    def in_order(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.order_by(value)


class QueueFilter(filters.FilterSet):
    search = filters.CharFilter("path", "icontains")
    parent = filters.CharFilter("parent_path")
    type = filters.ChoiceFilter(choices=choices(("parent", "leaf")))
    state = filters.CharFilter(lookup_expr="iexact")

    class Meta:
        model = Queue
        fields = ["mode", "creation_method", "auto_creation"]


class VersionFilter(filters.FilterSet):
    queue = filters.CharFilter(method="by_queue", help_text="Versions that changed this queue, given by full path.")

    class Meta:
        model = ConfigVersion
        fields = ["status", "author"]

    def by_queue(self, versions: QuerySet[ConfigVersion], name: str, value: str) -> QuerySet[ConfigVersion]:
        as_text = Cast("changes", TextField())
        return versions.alias(text=as_text).filter(text__contains=f'"path":{msgspec.json.encode(value).decode()}')
