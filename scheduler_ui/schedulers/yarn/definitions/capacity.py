"""Edits a capacity or a maximum as a percentage, a weight, or an amount of each resource, and other amounts."""

import re
from collections.abc import Sequence

from scheduler_ui.schedulers.amounts import amount_input, parse_amount, show_amount
from scheduler_ui.schedulers.formats import MAIN, BadInput, Format, Input, Number, Typed
from scheduler_ui.schedulers.resources import format_amount
from scheduler_ui.schedulers.yarn.config import syntax

MEMORY = "memory-mb"
KINDS = {"percent": "%", "weight": "weight", "amounts": "amounts"}
PERCENTAGE = Number(0, 100, unit="%")
WEIGHT = Number(0, syntax.MAX_WEIGHT, unit="w")
SINGLE_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?w?")


def kind_of(value: str) -> str:
    """Returns which of `KINDS` a capacity's text is."""
    if "[" in value:
        return "amounts"
    return "weight" if value.strip().endswith("w") else "percent"


class Capacity(Format[str]):
    """A `capacity` or `maximum-capacity`. One that is not set starts as `usual_kind`, which its siblings use."""

    def __init__(self, resources: Sequence[str] = (), usual_kind: str = "percent", is_maximum: bool = False) -> None:
        self.resources = resources
        self.kinds = {kind: label for kind, label in KINDS.items() if not (is_maximum and kind == "weight")}
        self.usual_kind = usual_kind if usual_kind in self.kinds else "percent"

    def resources_of(self, value: str) -> list[str]:
        return list(dict.fromkeys([MEMORY, "vcores", *self.resources, *_entries_of(value)]))

    def inputs(self, value: str) -> list[Input]:
        number = Input(is_number=True, depends_on="kind", used_for=["percent", "weight"])
        amounts = [
            amount_input(resource)._replace(depends_on="kind", used_for=["amounts"])
            for resource in self.resources_of(value)
        ]
        return [number, *amounts, Input("kind", "Unit", self.kinds)]

    def read(self, value: str) -> Typed:
        text = value.strip()
        kind = kind_of(text) if text else self.usual_kind
        entries = _entries_of(text)
        if kind not in self.kinds or (text and not entries and not SINGLE_NUMBER.fullmatch(text)):
            raise ValueError(value)
        typed = {resource: _show_entry(resource, entries.get(resource, "")) for resource in self.resources_of(text)}
        return typed | {"kind": kind, MAIN: "" if entries else text.removesuffix("w")}

    def write(self, typed: Typed, old: str) -> str:
        if typed["kind"] == "amounts":
            amounts = self.write_amounts(typed, old)
            if typed[MAIN] and not amounts:
                raise BadInput("Enter the amounts, or choose the unit of the number again.", MEMORY)
            return amounts
        if not typed[MAIN]:
            if any(typed[resource] for resource in self.resources_of(old)):
                raise BadInput("Enter a number, or choose amounts again.")
            return ""
        is_weight = typed["kind"] == "weight" or typed[MAIN].endswith("w")
        if is_weight and "weight" in self.kinds and not typed[MAIN].endswith("%"):
            return WEIGHT.clean(typed[MAIN]) + "w"
        return PERCENTAGE.clean(typed[MAIN])

    def write_amounts(self, typed: Typed, old: str) -> str:
        shown = self.read(old)
        old_entries = _entries_of(old)
        entries = {}
        for resource in self.resources_of(old):
            if typed[resource] and typed[resource] == shown[resource]:
                entries[resource] = old_entries[resource]
            elif typed[resource]:
                entries[resource] = _write_entry(resource, typed[resource])
        if entries and MEMORY not in entries:
            raise BadInput("Enter the memory too. Without it, the scheduler counts every amount as 0.", MEMORY)
        pairs = [f"{'memory' if resource == MEMORY else resource}={text}" for resource, text in entries.items()]
        return f"[{','.join(pairs)}]" if pairs else ""

    def describe(self, value: str) -> str:
        typed = self.read(value)
        if typed["kind"] == "amounts":
            return ", ".join(_describe_entry(resource, text) for resource, text in _entries_of(value).items())
        if typed["kind"] == "weight":
            return f"weight {typed[MAIN]}"
        return "100%" if typed[MAIN] == "-1" else f"{typed[MAIN]}%"


class Memory(Format[str]):
    """An amount of memory, which the config has in MiB and the form in GiB."""

    def inputs(self, value: str) -> list[Input]:
        return [Input(unit="GiB", is_number=True)]

    def read(self, value: str) -> Typed:
        if value and int(value) < 0:
            raise ValueError(value)
        return {MAIN: show_amount(MEMORY, int(value)) if value else ""}

    def write(self, typed: Typed, old: str) -> str:
        if not typed[MAIN]:
            return ""
        try:
            mebibytes = parse_amount(MEMORY, typed[MAIN])
        except BadInput as error:
            raise BadInput(str(error)) from None  # Its only input is not named after the resource.
        if not 0 < mebibytes < 2**31:
            raise BadInput("Enter more than 0, and less than 2 PiB.")
        return str(mebibytes)

    def describe(self, value: str) -> str:
        return format_amount(MEMORY, int(value), figures=5) if int(value) > 0 else value


def _entries_of(value: str) -> dict[str, str]:
    """Returns the text for each resource in a value such as `[memory=8Gi,vcores=50%]`."""
    if not value.strip().startswith("["):
        return {}
    return {resource: text.strip() for resource, text in syntax.split_entries(value)}


def _is_relative(text: str) -> bool:
    """Returns whether a resource's entry is a percentage or a weight, as a capacity vector allows."""
    return text.endswith((syntax.PERCENT, syntax.WEIGHT))


def _amount_in(text: str) -> int:
    amount = syntax.parse_amount(text)
    if amount is None or amount < 0:
        raise ValueError(text)
    return amount


def _show_entry(resource: str, text: str) -> str:
    if not text or _is_relative(text):
        return text
    return show_amount(resource, _amount_in(text))


def _write_entry(resource: str, text: str) -> str:
    if _is_relative(text):
        number = PERCENTAGE if text.endswith(syntax.PERCENT) else WEIGHT
        return number.clean(text, resource) + number.unit
    return str(parse_amount(resource, text))


def _describe_entry(resource: str, text: str) -> str:
    if _is_relative(text):
        return f"{resource.removesuffix('-mb')} {text}"
    return format_amount(resource, _amount_in(text), figures=5)
