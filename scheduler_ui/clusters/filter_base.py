"""The fields and the base class of the filter sets in filters.py."""

import re
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django_filters.fields import IsoDateTimeField

from scheduler_ui.clusters.models import Cluster

PAGING_PARAMETERS = ("cursor", "page", "page_size", "format")
QUOTES = '"“”'  # Phones and chat tools curl them.
QUOTED = f"[{QUOTES}][^{QUOTES}]+(?:[{QUOTES}]|$)"  # One that is not closed runs to the end.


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
        """Returns the rows that match one plain word of a search."""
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
        for word in split_words(search):
            name, _, text = word.partition(":")
            if not text or name not in self.term_names():
                words.append(unquote(word))
                continue
            try:
                terms.append((name, self.filters[name].field.clean(unquote(text))))
            except forms.ValidationError as error:
                raise forms.ValidationError(f"In {word}: {' '.join(error.messages)}") from None
        return words, terms

    def term_names(self) -> list[str]:
        return sorted(self.filters.keys() - {"search", "ordering"})

    def values_in_use(self) -> dict[str, Any]:
        """Returns the cleaned value of each filter that is given and valid, by name."""
        self.is_valid()
        return {name: value for name, value in self.form.cleaned_data.items() if value not in (None, "")}

    def values_with_terms(self) -> dict[str, Any]:
        """Returns the value of each filter in use, those in the search included, by name."""
        in_use = self.values_in_use()
        _, terms = self.split_search(in_use.get("search", ""))
        return in_use | dict(terms)

    def names_with_terms(self) -> set[str]:
        return set(self.values_with_terms())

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
        terms = [word for word in split_words(self.values_in_use().get("search", "")) if re.match(r"\w+:.", word)]
        return [term for term in terms if term.partition(":")[0] not in self.term_names()]


def split_words(search: str) -> list[str]:
    """Splits a search at its spaces, but for those in a quoted word or value: `"daily load"`, `user:"Ana Lee"`."""
    return re.findall(rf"(?:\w+:)?{QUOTED}(?!\S)|\S+", search)


def unquote(word: str) -> str:
    """Returns a word without its quotes, which also keep one such as `"type:full"` from being taken for a filter."""
    inside = word.strip(QUOTES)
    return inside if re.fullmatch(QUOTED, word) and inside.strip() else word
