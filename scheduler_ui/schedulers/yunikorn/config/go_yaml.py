"""Reads scalars as go-yaml v3 does, which is YuniKorn's library. It differs from PyYAML in `010`, `no` and `1e3`."""

import base64
import math
import re

from scheduler_ui.schedulers.files.yaml_elements import CORE_TAG, NULLS, Element

Scalar = str | bool | int | float | None

CONSTANTS: dict[str, Scalar] = {
    **dict.fromkeys(NULLS),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + name: float(sign + "inf") for sign in ("", "+", "-") for name in (".inf", ".Inf", ".INF")},
}
YES = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")
NO = ("n", "N", "no", "No", "NO", "off", "Off", "OFF")
INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
TAGGED_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


class WrongType(Exception):
    """A value of the wrong type. The message completes "It must be ..."."""


def read_text(element: Element) -> str:
    if element.kind != "scalar":
        raise WrongType("text")
    if element.tag:
        value = _typed_value(element)
        if isinstance(value, str):
            return value
    return "" if element.is_null else element.text


def read_boolean(element: Element) -> bool:
    value = _typed_value(element)
    if isinstance(value, bool):
        return value
    if value in YES or value in NO:
        return value in YES
    raise WrongType("true or false, without quotes")


def parse_boolean(text: str) -> bool | None:
    """Returns what a switch in plain data is set to, or None if the text is neither true nor false."""
    if text in YES or text in NO:
        return text in YES
    value = CONSTANTS.get(text)
    return value if isinstance(value, bool) else None


def read_count(element: Element) -> int:
    """Returns the value as an unsigned 64-bit integer."""
    value = _typed_value(element)
    if type(value) is int and value >= 0:
        return value
    if type(value) is float and value <= 2**64:
        # Go converts without a check, so -1.0 wraps round.
        return int(value) % 2**64 if -(2**63) < value < 2**64 else 2**63
    raise WrongType("a whole number from 0, without quotes")


def read_float(element: Element) -> float:
    value = _typed_value(element)
    if isinstance(value, bool | str) or element.kind != "scalar":
        raise WrongType("a number, without quotes")
    return float(value or 0)


def _typed_value(element: Element) -> Scalar:
    """Returns the value with the type that its tag or its spelling gives it."""
    if element.tag in (None, "!"):
        return element.text if element.style else _parse_unquoted(element.text)
    name = (element.tag or "").removeprefix(CORE_TAG)
    if name == "binary":
        try:
            return base64.b64decode(element.text.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise WrongType("base64, as its tag says") from None
    if name not in TAGGED_TYPES:
        return element.text
    value = _parse_unquoted(element.text)
    if type(value) not in TAGGED_TYPES[name]:
        raise WrongType(f"of the type {name}, as its tag says")
    return value


def _parse_unquoted(literal: str) -> Scalar:
    """Returns the constant or number that unquoted text stands for, or else the text."""
    if literal in CONSTANTS:
        return CONSTANTS[literal]
    digits = literal if literal[0] == "_" else literal.replace("_", "")
    if integer := INTEGER.fullmatch(digits):
        value = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= value < 2**64:
            return value
    if FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return literal
