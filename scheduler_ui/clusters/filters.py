"""The filters for lists of applications, queues, nodes and versions. Pages, CSV files and the API share them."""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Any, get_args

import django_filters as filters
import msgspec
from django import forms
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from django_filters.fields import IsoDateTimeField

from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion, Node, Queue
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, at_or_below, pod_pattern
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Phase, Reason

PHASES = (*get_args(Phase), VANISHED)
ORDERINGS = ("-submitted_at", "submitted_at", "-memory", "memory")
PAGING_PARAMETERS = ("cursor", "page", "page_size", "format")
MAX_QUEUES_PER_NAME = 100

Applications = QuerySet[Application]


def choices(values: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def find_partition(cluster: Cluster, name: str) -> str:
    """Returns the scheduler's name of a partition. The default one may be given as "" or as `default`."""
    if name in cluster.resources:
        return name
    root = cluster.queues.filter(path="root").only("cluster", "partitions", "waits").first()
    if root and (name in root.partitions or name in root.waits):
        return name
    if name in ("", "default"):
        return cluster.scheduler.default_partition
    raise forms.ValidationError("This cluster has no such partition.")


class TimeField(IsoDateTimeField):
    """A time in ISO 8601. One with no offset is in UTC, so that an address means the same to every visitor."""

    def to_python(self, value: Any) -> datetime | None:
        # The `+` of an offset arrives as a space, unless the client encoded it.
        text = value and re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", value)
        with timezone.override(UTC):
            time = super().to_python(text)
        # The first and last year might have no counterpart in UTC, and PostgreSQL takes no larger offset.
        if time and not (MINYEAR < time.year < MAXYEAR and abs(time.utcoffset()) < timedelta(hours=16)):
            raise forms.ValidationError("This time is out of range.")
        return time


class TimeFilter(filters.IsoDateTimeFilter):
    field_class = TimeField


class TrueOrFalseField(forms.Field):
    """A boolean that refuses any other word, which Django's own would take for "no filter"."""

    def to_python(self, value: Any) -> bool | None:
        if not value:
            return None
        if value.lower() not in ("true", "false", "1", "0"):
            raise forms.ValidationError("Give true or false.")
        return value.lower() in ("true", "1")


class TrueOrFalseFilter(filters.BooleanFilter):
    field_class = TrueOrFalseField


class PartitionField(forms.Field):
    """A partition's name, in a list of one. django-filter would skip a bare "", which is a name on YARN."""

    cluster: Cluster  # Set by the filter set.

    def to_python(self, value: Any) -> list[str] | None:
        if value is None:
            return None
        return [find_partition(self.cluster, value)]


class PartitionFilter(filters.CharFilter):
    field_class = PartitionField


class SearchableFilter(filters.FilterSet):
    """The base of a cluster's filter sets whose `search` takes plain words, and each other filter as `name:value`."""

    partition = PartitionFilter(lookup_expr="in", help_text="The default partition is empty or `default`.")
    search = filters.CharFilter(
        method="by_search", max_length=500, help_text="Words to look for, and any other filter as `name:value`."
    )

    def __init__(self, data: Any, queryset: QuerySet[Any], *, cluster: Cluster, **options: Any) -> None:
        super().__init__(data, queryset, **options)
        self.cluster = cluster
        self.filters["partition"].field.cluster = cluster
        self.filters["search"].field.validators.append(self.split_search)

    def by_word(self, rows: QuerySet[Any], word: str) -> QuerySet[Any]:
        raise NotImplementedError

    def by_search(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        words, terms = self.split_search(value)
        for word in words:
            rows = self.by_word(rows, word)
        for term_name, term_value in terms:
            rows = self.filters[term_name].filter(rows, term_value)
        return rows

    def split_search(self, search: str) -> tuple[list[str], list[tuple[str, Any]]]:
        """Returns the plain words of a search, and the filter's name and cleaned value of each `name:value` term."""
        words = []
        terms = []
        for word in search.split():
            name, colon, text = word.partition(":")
            if not colon or name not in self.term_names():
                words.append(word)
                continue
            try:
                terms.append((name, self.filters[name].field.clean(text)))
            except forms.ValidationError as error:
                raise forms.ValidationError(f"In {word}: {' '.join(error.messages)}") from None
        return words, terms

    def term_names(self) -> list[str]:
        return sorted(self.filters.keys() - {"search", "ordering"})

    def values_in_use(self) -> dict[str, Any]:
        """Returns the cleaned value of each filter that is given and valid, by name."""
        self.is_valid()
        return {name: value for name, value in self.form.cleaned_data.items() if value not in (None, "")}

    def names_with_terms(self) -> set[str]:
        """Returns the names of the filters in use, those in the search included."""
        in_use = self.values_in_use()
        _, terms = self.split_search(in_use.get("search", ""))
        return {*in_use, *(name for name, _ in terms)}

    def apply(self, rows: QuerySet[Any], names: Iterable[str]) -> QuerySet[Any]:
        """Returns the rows that pass only these of the filters in use."""
        for name in names:
            rows = self.filters[name].filter(rows, self.form.cleaned_data[name])
        return rows

    def warnings(self) -> dict[str, str]:
        """Returns, by name, a sentence for each parameter of the address that has no effect."""
        sentences = {}
        for name in self.data:
            if name not in self.filters and name not in PAGING_PARAMETERS:
                sentences[name] = f"“{name}” is not a filter, and was ignored."
            elif len(set(self.data.getlist(name))) > 1:
                sentences[name] = f"“{name}” is given more than once, and only the last value counts."
        return sentences

    def unknown_terms(self) -> list[str]:
        """Returns the words of the search that look like `name:value`, but name no filter."""
        words, _ = self.split_search(self.values_in_use().get("search", ""))
        return [word for word in words if re.match(r"\w+:", word)]


class ApplicationFilter(SearchableFilter):
    state = filters.CharFilter(method="by_state", help_text="The scheduler's states, in any case, with commas between.")
    phase = filters.ChoiceFilter(choices=choices(PHASES), help_text="`failed` goes by the final outcome.")
    reason = filters.ChoiceFilter(choices=choices(get_args(Reason)), help_text="Why it waits.")
    waiting = TrueOrFalseFilter(
        method="by_waiting", widget=forms.TextInput, help_text="Has not started, or runs with unmet requests."
    )
    id = filters.CharFilter(method="by_id", help_text="Every run with this id.")
    name = filters.CharFilter(method="by_name", help_text="A part of the name.")
    user = filters.CharFilter()
    queue = filters.CharFilter(method="by_queue", help_text="A full path or the end of one. Includes all below it.")
    type = filters.CharFilter(lookup_expr="iexact")
    tag = filters.CharFilter(method="by_tag")
    submitted_after = TimeFilter("submitted_at", "gte")
    submitted_before = TimeFilter(method="by_submitted_before")
    finished_after = TimeFilter("finished_at", "gte")
    finished_before = TimeFilter("finished_at", "lte")
    vanished_after = TimeFilter(method="by_vanished_after", help_text="Vanished, and last seen at this time or later.")
    alive_after = TimeFilter(method="by_alive_after", help_text="Had not ended before this time.")
    alive_at = TimeFilter(method="by_alive_at", help_text="Submitted and not yet ended at this time.")
    ordering = filters.ChoiceFilter(choices=choices(ORDERINGS), method="in_order")

    def __init__(self, data: Any = None, queryset: Any = None, *, cluster: Cluster, **options: Any) -> None:
        applications = cluster.applications.all() if queryset is None else queryset
        super().__init__(data, applications.order_by(ORDERINGS[0]), cluster=cluster, **options)
        self.states = {state.lower(): state for state in (*cluster.scheduler.states, VANISHED)}
        self.filters["state"].field.validators.append(self.match_states)

    def match_states(self, names: str) -> Q:
        """Returns a filter for any of these states. A phase that is none of the scheduler's states counts as one."""
        matches = Q()
        for name in {name.strip().lower() for name in names.split(",")}:
            if name in self.states:
                matches |= Q(state=self.states[name])
            elif name in PHASES:
                matches |= Q(phase=name)
            else:
                raise forms.ValidationError(f"The states are {', '.join(self.states.values())}.")
        return matches

    def by_state(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.filter(self.match_states(value))

    def by_waiting(self, applications: Applications, name: str, value: bool) -> Applications:
        return applications.filter(waiting_since__isnull=not value)

    def by_id(self, applications: Applications, name: str, value: str) -> Applications:
        # Without the subquery, SQLite would prefer the index of the ordering, and read every row.
        return applications.filter(pk__in=self.cluster.applications.filter(application_id=value))

    def by_name(self, applications: Applications, name: str, value: str) -> Applications:
        # The search text is in the indexes, so testing it first spares reading most rows.
        return applications.filter(search_text__contains=value.lower(), name__iregex=re.escape(value))

    def by_queue(self, applications: Applications, name: str, value: str) -> Applications:
        if value == "root":
            return applications.exclude(queue="")
        paths = {value}
        if not value.startswith("root."):
            same_ending = self.cluster.queues.filter(path__endswith=f".{value}").values_list("path", flat=True)
            # SQLite's `endswith` ignores case.
            paths |= {path for path in same_ending[:MAX_QUEUES_PER_NAME] if path.endswith(value)}
            paths.add(f"root.{value}")  # That queue may be long gone.
        return applications.filter(Q(*map(at_or_below, paths), _connector=Q.OR))

    def by_tag(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.filter(tag_lines__icontains=f"\n{value}\n")

    def by_word(self, rows: Applications, word: str) -> Applications:
        word = word.lower()
        matches = Q(search_text__contains=word)
        if "-" in word:
            matches |= Q(search_text__contains=f"\n{pod_pattern(word)}")
        return rows.filter(matches)

    def by_submitted_before(self, applications: Applications, name: str, value: datetime) -> Applications:
        return applications.filter(submitted_at__gt=UNKNOWN_TIME, submitted_at__lte=value)

    def by_vanished_after(self, applications: Applications, name: str, value: datetime) -> Applications:
        return applications.filter(pk__in=self.cluster.applications.vanished_after(value))

    def by_alive_after(self, applications: Applications, name: str, value: datetime) -> Applications:
        vanished_later = self.cluster.applications.vanished_after(value)
        return applications.filter(Q(phase__in=UNFINISHED) | Q(finished_at__gte=value) | Q(pk__in=vanished_later))

    def by_alive_at(self, applications: Applications, name: str, value: datetime) -> Applications:
        return self.by_alive_after(self.by_submitted_before(applications, name, value), name, value)

    def in_order(self, applications: Applications, name: str, value: str) -> Applications:
        return applications.order_by(value)


class NodeFilter(SearchableFilter):
    state = filters.CharFilter(lookup_expr="iexact")
    rack = filters.CharFilter(method="by_rack", help_text="In any case, with or without the leading `/`.")

    def by_rack(self, nodes: QuerySet[Node], name: str, value: str) -> QuerySet[Node]:
        return nodes.filter(Q(rack__iexact=value) | Q(rack__iexact=f"/{value}"))

    def by_word(self, rows: QuerySet[Node], word: str) -> QuerySet[Node]:
        matches = Q(name__icontains=word) | Q(rack__icontains=word) | Q(partition__icontains=word)
        matches |= Q(state__istartswith=word)
        if word.lower() == "default":  # As the list calls YARN's unlabelled partition.
            matches |= Q(partition="")
        return rows.filter(matches)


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
        path = msgspec.json.encode(value).decode()
        versions = versions.alias(effects=Cast("changes", TextField()), edited=Cast("changed_queues", TextField()))
        return versions.filter(Q(effects__contains=f'"path":{path}') | Q(edited__contains=path))
