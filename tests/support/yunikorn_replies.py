"""Makes two of YuniKorn's replies comparable, apart from order and clocks."""

import msgspec

IN_ORDER = ("stateLog", "allocationLog", "HealthChecks", "utilization")
CLOCKS = {"allocationLog": ("count", "lastOccurrence")}

sort_key = msgspec.json.Encoder(order="sorted").encode


def canonical(value, field=""):
    """Returns decoded JSON with its unordered lists sorted, and without the fields that follow the clock."""
    if isinstance(value, dict):
        return {name: canonical(item, name) for name, item in value.items() if name not in CLOCKS.get(field, ())}
    if isinstance(value, list):
        items = [canonical(item, field) for item in value]
        return items if field in IN_ORDER else sorted(items, key=sort_key)
    if field in ("message", "description") and "statuses" in value:
        return sorted(value.replace(" ", ",").split(","))
    return value
