"""The menu that filters applications by time. Users type times in their own zone, and addresses hold them in UTC."""

from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from django.http import QueryDict
from django.utils import timezone

from scheduler_ui.dashboard.presenters.formatting import format_for_address

TIME_FILTERS = ("submitted_after", "submitted_before", "finished_after", "finished_before")
PRESETS = {"hour": timedelta(hours=1), "24 hours": timedelta(days=1), "7 days": timedelta(days=7)}


class TimeInput(NamedTuple):
    name: str
    label: str
    local_time: str


class TimeMenu(NamedTuple):
    presets: dict[str, str]  # By label, the value of `submitted_after`.
    inputs: list[TimeInput]


def build_time_menu(values_in_use: dict[str, Any]) -> TimeMenu:
    now = timezone.now().replace(second=0, microsecond=0)
    inputs = []
    for name in TIME_FILTERS:
        time = values_in_use.get(name)
        local_time = f"{timezone.localtime(time):%Y-%m-%dT%H:%M:%S}".removesuffix(":00") if time else ""
        inputs.append(TimeInput(name, name.replace("_", " ").capitalize(), local_time))
    return TimeMenu({label: format_for_address(now - length) for label, length in PRESETS.items()}, inputs)


def convert_typed_times(query: QueryDict, zone: tzinfo) -> None:
    """Turns the times that the menu's form sent from this zone into UTC, and removes the empty ones."""
    for name in TIME_FILTERS:
        if not query.get(name):
            query.pop(name, None)
            continue
        with suppress(ValueError, OverflowError):  # The filter will say what is wrong with it.
            time = datetime.fromisoformat(str(query[name]))
            query[name] = format_for_address(time.replace(tzinfo=time.tzinfo or zone))
