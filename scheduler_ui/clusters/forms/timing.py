"""The forms that say when a change is in force, for the review page and the API."""

from datetime import UTC, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.utils import timezone

from scheduler_ui.clusters.filter_base import TimeField
from scheduler_ui.clusters.timing import DAYS, Timetable, Timing

MAX_HOURS = 24 * 366


@cache
def time_zone_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(available_timezones() - {"localtime", "Factory"})]


def _time_zone_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=time_zone_choices,
        initial=timezone.get_current_timezone_name,
        error_messages={"invalid_choice": "Name a time zone such as Europe/Berlin."},
    )


def _time_of_day(label: str, initial: str) -> forms.TimeField:
    widget = forms.TimeInput({"type": "time"})
    return forms.TimeField(label=label, initial=initial, input_formats=["%H:%M"], widget=widget)


class TimetableForm(forms.Form):
    days = forms.MultipleChoiceField(
        choices=[(day, day.capitalize()) for day in DAYS], initial=DAYS[:5], widget=forms.CheckboxSelectMultiple
    )
    start = _time_of_day("From", "20:00")
    end = _time_of_day("To", "06:00")
    time_zone = _time_zone_field()

    def timing(self) -> Timing:
        return Timing(repeat=Timetable(**self.cleaned_data))


class PeriodForm(forms.Form):
    """A start and an end in ISO 8601, as the API takes them."""

    at = TimeField(required=False)
    until = TimeField(required=False)

    def clean_until(self) -> Any:
        until = self.cleaned_data["until"]
        now = timezone.now()
        if until and until <= max(self.cleaned_data.get("at") or now, now):
            raise forms.ValidationError("Give a time in the future, and after `at`.")
        return until

    def timing(self) -> Timing:
        return Timing(**self.cleaned_data)


class OnceForm(forms.Form):
    """A start on the clocks of a time zone, and a length."""

    hours = forms.FloatField(
        label="For how many hours",
        required=False,
        min_value=0.01,
        max_value=MAX_HOURS,
        help_text="Just this change is then reverted. Leave it empty to keep the change.",
    )
    at = forms.DateTimeField(
        label="Starting at",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        help_text="Leave it empty to start now.",
    )
    time_zone = _time_zone_field()

    def clean(self) -> None:
        if self.errors:
            return
        at = self.cleaned_data["at"]
        if at is None and self.cleaned_data["hours"] is None:
            self.add_error("hours", "Give a number of hours, a start, or both.")
        elif at:
            at = at.replace(tzinfo=ZoneInfo(self.cleaned_data["time_zone"]))
            now = timezone.now()
            if now - timedelta(minutes=1) < at < now + timedelta(hours=MAX_HOURS):
                self.cleaned_data["at"] = at.astimezone(UTC)  # Hours then add up as they pass, not as clocks show them.
            else:
                self.add_error("at", "Give a time in the next twelve months.")

    def timing(self) -> Timing:
        at = self.cleaned_data["at"]
        hours = self.cleaned_data["hours"]
        until = (at or timezone.now()) + timedelta(hours=hours) if hours else None
        return Timing(at, until)
