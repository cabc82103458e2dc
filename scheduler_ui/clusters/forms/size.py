"""The fields for a planned cluster's size: one for each resource of each partition, in GiB and cores."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, unquote

from django import forms

from scheduler_ui.clusters.forms.helpers import errors_on, input_with_example
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.amounts import parse_amount, show_amount
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.files.sizes import CORE_NAMES, MEMORY_NAMES
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources

NAME = re.compile(r"[^\s:=,]*\Z")
FIELD_NAME = re.compile(r"(?:(?P<partition>[^:]+):)?(?:(?P<common>memory|cores)|resource-(?P<other>[^:]+))")

SizeChanges = dict[tuple[str, str], int | None]  # The new amount by partition and resource. None removes it.


class Place(NamedTuple):
    """The partition and the resource that a field edits, in names that do not depend on the scheduler."""

    partition: str  # Empty for the default one.
    resource: str  # "memory", "cores", or the name of another.

    @property
    def field_name(self) -> str:
        resource = self.resource if self.resource in ("memory", "cores") else f"resource-{quote(self.resource)}"
        return f"{quote(self.partition)}:{resource}" if self.partition else resource

    @property
    def label(self) -> str:
        label = {"memory": "Memory", "cores": "Cores"}.get(self.resource, self.resource)
        if self.resource in BYTES_PER_UNIT:
            label += ", GiB"
        return f"{label} of {self.partition}" if self.partition else label

    def as_named_by(self, scheduler: Scheduler) -> tuple[str, str]:
        resource = {"memory": scheduler.memory, "cores": scheduler.cores}.get(self.resource, self.resource)
        return self.partition or scheduler.default_partition, resource


def size_rows(cluster: Cluster | None, posted_names: Iterable[str] = ()) -> list[dict[str, forms.Field]]:
    """Returns a row of fields for each partition, and a last one that adds a partition or a resource.

    A posted field stays even if someone has removed its partition, so that a value typed into it is not lost.
    """
    # `MergingForm` has the page send back what each field showed, under this prefix.
    names_on_page = [name.removeprefix("initial-") for name in posted_names if name.startswith("initial-")]
    shown = dict.fromkeys(_places_of(names_on_page).values(), "")
    if cluster:
        shown |= _show_size(cluster)
    rows = []
    for partition in sorted({"", *(place.partition for place in shown)}):
        places = [Place(partition, "memory"), Place(partition, "cores")]
        places += sorted(place for place in shown if place.partition == partition)
        rows.append({place.field_name: _amount_field(place.label, shown.get(place, "")) for place in places})
    last_row = {
        "more_partition": _name_field("Add to partition", "default"),
        "more_memory": _amount_field("Its memory, GiB"),
        "more_cores": _amount_field("Its cores"),
        "more_resource": _name_field("Other resource", "nvidia.com/gpu"),
        "more_amount": _amount_field("Its amount"),
    }
    return [*rows, last_row]


def read_size_changes(form: forms.BaseForm, cluster: Cluster) -> SizeChanges:
    """Returns the amounts that the user changed, and puts errors on their fields."""
    typed = form.cleaned_data
    places = _places_of(form.fields) | {
        "more_memory": Place(typed["more_partition"], "memory"),
        "more_cores": Place(typed["more_partition"], "cores"),
        "more_amount": Place(typed["more_partition"], typed["more_resource"]),
    }
    _check_last_row(form)
    changes: SizeChanges = {}
    for name, place in places.items():
        if name not in form.changed_data or name not in typed:
            continue
        partition, resource = place.as_named_by(cluster.scheduler)
        with errors_on(form, name):
            amount = parse_amount(resource, typed[name]) if typed[name] else None
            if amount == 0:
                raise UnusableInput("Enter more than 0, or leave the field empty.")
            above = resize(cluster.resources, changes).get(partition, {}).get(resource)
            if name.startswith("more_") and above not in (None, amount):
                raise UnusableInput("The partition has this resource already. Change its field above.")
            changes[partition, resource] = amount
    return changes


def resize(size: dict[str, Resources], changes: SizeChanges) -> dict[str, Resources]:
    """Returns a copy of a size with these changes. A partition that has nothing left is removed."""
    resized = {partition: dict(amounts) for partition, amounts in size.items()}
    for (partition, resource), amount in changes.items():
        amounts = resized.setdefault(partition, {})
        if amount is None:
            amounts.pop(resource, None)
        else:
            amounts[resource] = amount
    return {partition: amounts for partition, amounts in resized.items() if amounts}


def _amount_field(label: str, initial: str = "") -> forms.Field:
    return forms.CharField(label=label, initial=initial, required=False, widget=forms.TextInput({"size": 10}))


def _name_field(label: str, example: str) -> forms.Field:
    advice = {"invalid": "Enter a name with no space, comma, colon or equals sign."}
    widget = input_with_example(example)
    return forms.RegexField(NAME, label=label, required=False, strip=True, error_messages=advice, widget=widget)


def _places_of(names: Iterable[str]) -> dict[str, Place]:
    """Returns the place of each of these names that is an amount's field."""
    places = {}
    for name in names:
        if match := FIELD_NAME.fullmatch(name):
            places[name] = Place(unquote(match["partition"] or ""), match["common"] or unquote(match["other"]))
    return places


def _show_size(cluster: Cluster) -> dict[Place, str]:
    scheduler = cluster.scheduler
    common_names = {scheduler.memory: "memory", scheduler.cores: "cores"}
    shown = {}
    for partition, amounts in cluster.resources.items():
        partition_name = "" if partition == scheduler.default_partition else partition
        for resource, amount in amounts.items():
            shown[Place(partition_name, common_names.get(resource, resource))] = show_amount(resource, amount)
    return shown


def _check_last_row(form: forms.BaseForm) -> None:
    typed = form.cleaned_data
    if typed["more_resource"].lower() in MEMORY_NAMES + CORE_NAMES:
        form.add_error("more_resource", "Memory and cores have their own fields.")
    elif typed["more_amount"] and not typed["more_resource"]:
        form.add_error("more_resource", "Name the resource.")
    elif typed["more_resource"] and not typed["more_amount"]:
        form.add_error("more_amount", "Enter its amount.")
    elif typed["more_partition"] and not (typed["more_memory"] or typed["more_cores"] or typed["more_amount"]):
        form.add_error("more_memory", "Enter what this partition has.")
