"""The filters for lists of applications, queues, nodes, versions and events. Pages and the API share them."""

import re
from datetime import datetime
from typing import Any, get_args

import django_filters as filters
import msgspec
from django import forms
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, Length, Substr

from scheduler_ui.clusters.filter_base import SearchableFilter, TimeFilter, TrueOrFalseFilter
from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion, Event, Node, Queue
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, at_or_below, pod_pattern
from scheduler_ui.clusters.narrowing import Applications, narrow_by_text
from scheduler_ui.clusters.past_waits import those_that_waited
from scheduler_ui.clusters.permissions import COMMAND_LINE_SUFFIX, SCHEDULED_SUFFIX
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Phase, Reason

PHASES = get_args(Phase)
ORDERINGS = ("-submitted_at", "submitted_at", "-memory", "memory")
MAX_QUEUES_PER_NAME = 100
PAST_WAIT_FILTERS = ("waited_for", "waited_after", "waited_before")


def choices(values: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def with_word(applications: Applications, word: str) -> Applications:
    """Returns the applications whose id, name or pods' names hold this word, in any case."""
    word = word.lower()
    if "-" in word:  # It may be the name of one of an application's many pods.
        return _with_search_text(applications, word, f"\n{pod_pattern(word)}")
    return _with_search_text(applications, word)


def _with_search_text(applications: Applications, *texts: str) -> Applications:
    """Returns the applications whose search text holds one of these texts, given in lower case."""
    matches = Q(*(Q(search_text__contains=text) for text in texts), _connector=Q.OR)
    return narrow_by_text(applications, *texts).filter(matches)


def _in_any_case(text: str) -> str:
    """Returns a regular expression for a text in any case. Beyond ASCII, each database has its own idea of that."""
    cases_of_letters = [{letter, letter.lower(), letter.upper()} for letter in text]
    return "".join(f"(?:{'|'.join(map(re.escape, cases))})" for cases in cases_of_letters)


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
    waited_for = filters.ChoiceFilter(
        choices=choices(get_args(Reason)), method="by_past_wait", help_text="It has waited for this reason."
    )
    waited_after = TimeFilter(method="by_past_wait", help_text="It waited after this time, for `waited_for` if given.")
    waited_before = TimeFilter(method="by_past_wait", help_text="The same wait began before this time.")
    ordering = filters.ChoiceFilter(choices=choices(ORDERINGS), method="in_order")

    def __init__(self, data: Any = None, queryset: Any = None, *, cluster: Cluster, **options: Any) -> None:
        applications = Application.objects.of_cluster(cluster) if queryset is None else queryset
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
        names = [name.strip().lower() for name in value.split(",")]
        if all(name in self.states for name in names):
            applications = narrow_by_text(applications, *set(names))
        return applications.filter(self.match_states(value))

    def by_waiting(self, applications: Applications, name: str, value: bool) -> Applications:
        return applications.filter(waiting_since__isnull=not value)

    def by_id(self, applications: Applications, name: str, value: str) -> Applications:
        # Without the subquery, SQLite would prefer the index of the ordering, and read every row.
        return applications.filter(pk__in=self.cluster.applications.filter(application_id=value))

    def by_name(self, applications: Applications, name: str, value: str) -> Applications:
        part = value.lower()
        after_id = Substr("search_text", Length("application_id") + 2)
        found = _with_search_text(applications, part).alias(after_id=after_id)
        return found.filter(after_id__regex=f"^[^\n]*{re.escape(part)}")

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
        line = f"\n{value}\n"
        has_tag = Q(tag_lines__icontains=line) if line.isascii() else Q(tag_lines__regex=_in_any_case(line))
        return narrow_by_text(applications, line).filter(has_tag)

    def by_word(self, rows: Applications, word: str) -> Applications:
        return with_word(rows, word)

    def by_submitted_before(self, applications: Applications, name: str, value: datetime) -> Applications:
        return applications.filter(submitted_at__gt=UNKNOWN_TIME, submitted_at__lte=value)

    def by_vanished_after(self, applications: Applications, name: str, value: datetime) -> Applications:
        return applications.filter(pk__in=self.cluster.applications.vanished_after(value))

    def by_alive_after(self, applications: Applications, name: str, value: datetime) -> Applications:
        vanished_later = self.cluster.applications.vanished_after(value)
        return applications.filter(Q(phase__in=UNFINISHED) | Q(finished_at__gte=value) | Q(pk__in=vanished_later))

    def by_alive_at(self, applications: Applications, name: str, value: datetime) -> Applications:
        return self.by_alive_after(self.by_submitted_before(applications, name, value), name, value)

    def by_past_wait(self, applications: Applications, name: str, value: object) -> Applications:
        """Applies all of `PAST_WAIT_FILTERS` with the first that is given, since they describe the same wait."""
        given = self.values_with_terms()
        if name != next(filter(given.get, PAST_WAIT_FILTERS)):
            return applications
        return those_that_waited(applications, self.cluster, *map(given.get, PAST_WAIT_FILTERS))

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


class EventFilter(filters.FilterSet):
    action = filters.ChoiceFilter(choices=Event.Action.choices)
    user = filters.CharFilter(method="by_user", help_text="Includes their commands and timed changes.")
    version = filters.NumberFilter(field_name="version__number", min_value=0, max_value=2**31)
    application = filters.CharFilter(field_name="application_id")
    after = TimeFilter(field_name="at", lookup_expr="gte")
    before = TimeFilter(field_name="at", lookup_expr="lt")

    def by_user(self, events: QuerySet[Event], name: str, value: str) -> QuerySet[Event]:
        return events.filter(user__in=[value, value + COMMAND_LINE_SUFFIX, value + SCHEDULED_SUFFIX])


class VersionFilter(filters.FilterSet):
    queue = filters.CharFilter(method="by_queue", help_text="Versions that changed this queue, given by full path.")

    class Meta:
        model = ConfigVersion
        fields = ["status", "author"]

    def by_queue(self, versions: QuerySet[ConfigVersion], name: str, value: str) -> QuerySet[ConfigVersion]:
        path = msgspec.json.encode(value).decode()
        versions = versions.alias(effects=Cast("changes", TextField()), edited=Cast("changed_queues", TextField()))
        return versions.filter(Q(effects__contains=f'"path":{path}') | Q(edited__contains=path))
