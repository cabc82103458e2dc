"""Describes the filters in a list's address: those in use, those with a bad value, and those with no effect."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.dateformat import format as format_date

from scheduler_ui.clusters.filter_base import SearchableFilter
from scheduler_ui.dashboard.presenters.formatting import PAST_REASON_LABELS, REASON_LABELS
from scheduler_ui.dashboard.presenters.links import query_without


class Chip(NamedTuple):
    """One filter, with its value or with what is wrong with it."""

    label: str
    text: str
    query_without: str


class FilterBar(NamedTuple):
    chips: list[Chip]
    errors: list[Chip]
    warnings: list[Chip]
    term_names: list[str]


def build_filter_bar(filters: SearchableFilter, hidden: Collection[str]) -> FilterBar:
    """Returns what to show of these filters. Those in `hidden` get no chip, since the page shows them otherwise."""

    def build_chip(name: str, text: str) -> Chip:
        return Chip(name.replace("_", " "), text, query_without(filters.data, name).urlencode())

    in_use = filters.values_in_use()
    return FilterBar(
        chips=[build_chip(name, _format_value(name, value)) for name, value in in_use.items() if name not in hidden],
        errors=[build_chip(name, " ".join(messages)) for name, messages in filters.errors.items()],
        warnings=[build_chip(name, sentence) for name, sentence in filters.warnings().items()],
        term_names=filters.term_names(),
    )


def _format_value(name: str, value: Any) -> str:
    if name == "reason":
        return REASON_LABELS.get(value, str(value))
    if name == "waited_for":
        return PAST_REASON_LABELS.get(value, str(value))
    match value:
        case datetime():
            return format_date(timezone.localtime(value), "j M Y, H:i:s T")
        case bool():
            return str(value).lower()
        case [partition]:
            return str(partition or "default")
    return str(value)
