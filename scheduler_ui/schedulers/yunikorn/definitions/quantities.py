"""Edits a map of quantities, such as `{memory: 64Gi, vcore: 16}`, with one input for each resource."""

from collections.abc import Mapping, Sequence

from scheduler_ui.schedulers.amounts import amount_input, parse_amount, show_amount
from scheduler_ui.schedulers.formats import Format, Input, Typed
from scheduler_ui.schedulers.resources import Resources, format_resources
from scheduler_ui.schedulers.yunikorn.config.keys import parse_value
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.syntax import format_quantity, parse_quantities

Written = Mapping[str, str]  # Quantities as the file has them, by resource.


class QuantityMap(Format[Written]):
    """Quantities as plain data. It offers memory, cores, these `resources`, and any others that the value has."""

    def __init__(self, resources: Sequence[str] = ()) -> None:
        self.resources = resources

    def resources_of(self, value: Written) -> list[str]:
        return list(dict.fromkeys(["memory", "vcore", *self.resources, *value]))

    def inputs(self, value: Written) -> list[Input]:
        return [amount_input(resource) for resource in self.resources_of(value)]

    def read(self, value: Written) -> Typed:
        shown = {resource: show_amount(resource, amount) for resource, amount in _amounts_in(value).items()}
        return {resource: shown.get(resource, "") for resource in self.resources_of(value)}

    def write(self, typed: Typed, old: Written) -> Written:
        quantities = dict(old)
        for resource, shown in self.read(old).items():
            if not typed[resource]:
                quantities.pop(resource, None)
            elif typed[resource] != shown:
                quantities[resource] = format_quantity(resource, parse_amount(resource, typed[resource]))
        return quantities

    def describe(self, value: Written) -> str:
        return format_resources(_amounts_in(value), figures=5)


class Quantities(Format[str]):
    """Quantities as a setting's text."""

    def __init__(self, resources: Sequence[str] = ()) -> None:
        self.map = QuantityMap(resources)

    def inputs(self, value: str) -> list[Input]:
        return self.map.inputs(_parse_map(value))

    def read(self, value: str) -> Typed:
        return self.map.read(_parse_map(value))

    def write(self, typed: Typed, old: str) -> str:
        quantities = self.map.write(typed, _parse_map(old))
        return to_flow_yaml(quantities) if quantities else ""

    def describe(self, value: str) -> str:
        return self.map.describe(_parse_map(value))


def _parse_map(text: str) -> Written:
    return parse_value(["resources", "max"], text) if text else {}


def _amounts_in(value: Written) -> Resources:
    """Returns the amounts in a map of quantities. Raises ValueError if it is no such map, or one of them is invalid."""
    if not isinstance(value, dict) or not all(isinstance(text, str) for text in value.values()):
        raise ValueError(value)
    amounts = parse_quantities(value)
    if len(amounts) < len(value):
        raise ValueError(value)
    return amounts
