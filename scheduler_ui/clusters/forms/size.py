"""The fields for a planned cluster's size: one for each resource of each partition, in GiB and cores."""

import re
from urllib.parse import quote

from django import forms

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.amounts import amount_input, parse_amount, show_amount
from scheduler_ui.schedulers.files.sizes import CORE_NAMES, MEMORY_NAMES
from scheduler_ui.schedulers.formats import BadInput
from scheduler_ui.schedulers.resources import BYTES_PER_UNIT, Resources

NAME = re.compile(r"[^\s:=,]*\Z")
NAME_ADVICE = {"invalid": "Enter a name with no space, comma, colon or equals sign."}


def _amount_field(label: str, initial: str = "") -> forms.CharField:
    return forms.CharField(label=label, initial=initial, required=False, widget=forms.TextInput({"size": 10}))


def size_rows(cluster: Cluster | None) -> list[dict[str, forms.Field]]:
    """Returns a row of fields for each partition, and a last one that adds a partition or a resource."""
    rows: list[dict[str, forms.Field]] = []
    if cluster is None:
        rows.append({"memory": _amount_field("Memory, GiB"), "cores": _amount_field("Cores")})
    else:
        rows += [_partition_row(cluster, partition) for partition in cluster.resources]
    more = {
        "more_partition": forms.RegexField(NAME, label="Add to partition", required=False, error_messages=NAME_ADVICE),
        "more_memory": _amount_field("Its memory, GiB"),
        "more_cores": _amount_field("Its cores"),
        "more_resource": forms.RegexField(NAME, label="Other resource", required=False, error_messages=NAME_ADVICE),
        "more_amount": _amount_field("Its amount"),
    }
    more["more_partition"].widget.attrs["placeholder"] = "default"
    more["more_resource"].widget.attrs["placeholder"] = "nvidia.com/gpu"
    return [*rows, dict(more)]


def _partition_row(cluster: Cluster, partition: str) -> dict[str, forms.Field]:
    row: dict[str, forms.Field] = {}
    amounts = cluster.resources[partition]
    for resource, name in _field_names(cluster, partition).items():
        label = "Cores" if resource == cluster.scheduler.cores else amount_input(resource).label
        if resource in BYTES_PER_UNIT:
            label += ", GiB"
        if partition != cluster.scheduler.default_partition:
            label = f"{label} of {partition}"
        row[name] = _amount_field(label, show_amount(resource, amounts[resource]) if resource in amounts else "")
    return row


def _field_names(cluster: Cluster, partition: str) -> dict[str, str]:
    """Returns the name of the field for each of a partition's resources."""
    scheduler = cluster.scheduler
    prefix = "" if partition == scheduler.default_partition else f"{quote(partition)}:"
    names = {scheduler.memory: f"{prefix}memory", scheduler.cores: f"{prefix}cores"}
    for resource in cluster.resources.get(partition, {}):
        names.setdefault(resource, f"{prefix}resource-{quote(resource)}")
    return names


def read_size(form: forms.BaseForm, cluster: Cluster) -> dict[str, Resources]:
    """Returns the size that the fields give, and puts errors on them. An unchanged field keeps its exact amount."""
    scheduler = cluster.scheduler
    typed = form.cleaned_data
    size = {partition: dict(amounts) for partition, amounts in cluster.resources.items()}
    places = {  # The partition and the resource of each field.
        name: (partition, resource)
        for partition in size or [scheduler.default_partition]
        for resource, name in _field_names(cluster, partition).items()
    }
    added_to = typed["more_partition"] or scheduler.default_partition
    more = {"more_memory": scheduler.memory, "more_cores": scheduler.cores, "more_amount": typed["more_resource"]}
    places |= {name: (added_to, resource) for name, resource in more.items()}
    _check_last_row(form)
    for name, (partition, resource) in places.items():
        if name in form.changed_data and name in typed:
            amounts = size.setdefault(partition, {})
            amounts.pop(resource, None)
            try:
                if typed[name]:
                    amounts[resource] = parse_amount(resource, typed[name])
            except BadInput as error:
                form.add_error(name, str(error))
    size = {partition: amounts for partition, amounts in size.items() if amounts}
    if not (size or form.errors):
        form.add_error(next(iter(places)), "A planned cluster needs a size.")
    return size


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
