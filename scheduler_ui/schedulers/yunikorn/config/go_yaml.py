"""How the scheduler's YAML library, go-yaml v3, types a scalar. It differs from PyYAML in `010`, `no` and `1e3`."""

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
INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9][0-9]{0,19})")
FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
TAGGED_TYPES = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


class WrongType(Exception):
    """Its text says what the value must be."""


def text(node: Element) -> str:
    if node.kind != "scalar":
        raise WrongType("text")
    if node.tag and isinstance(value := _resolve(node), str):
        return value
    return "" if node.is_null else node.text


def flag(node: Element) -> bool:
    value = _resolve(node)
    if isinstance(value, bool):
        return value
    if value in YES or value in NO:
        return value in YES
    raise WrongType("true or false, without quotes")


def count(node: Element) -> int:
    value = _resolve(node)
    if type(value) is int and value >= 0:
        return value
    if type(value) is float and value <= 2**64:
        # Go converts without a check, so -1.0 wraps round.
        return int(value) % 2**64 if -(2**63) < value < 2**64 else 2**63
    raise WrongType("a whole number from 0, without quotes")


def number(node: Element) -> float:
    value = _resolve(node)
    if isinstance(value, bool | str) or node.kind != "scalar":
        raise WrongType("a number, without quotes")
    return float(value or 0)


def _resolve(node: Element) -> Scalar:
    if node.tag in (None, "!"):
        return node.text if node.style else _plain(node.text)
    name = (node.tag or "").removeprefix(CORE_TAG)
    if name == "binary":
        try:
            return base64.b64decode(node.text.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise WrongType("base64, as its tag says") from None
    if name not in TAGGED_TYPES:
        return node.text
    if type(value := _plain(node.text)) not in TAGGED_TYPES[name]:
        raise WrongType(f"of the type {name}, as its tag says")
    return value


def _plain(literal: str) -> Scalar:
    if literal in CONSTANTS:
        return CONSTANTS[literal]
    digits = literal if literal[0] == "_" else literal.replace("_", "")
    if integer := INTEGER.fullmatch(digits):
        value = int(digits, 8 if integer[1] else 0)
        if -(2**63) <= value < 2**64:
            return value
    if FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return literal
