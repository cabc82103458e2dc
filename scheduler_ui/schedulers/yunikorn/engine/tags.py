"""Applies the quota tags of an application, which come from its namespace's annotations, to a dynamic queue."""

import json
from typing import Any

from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.size_limits import Budget
from scheduler_ui.schedulers.yunikorn.config.syntax import MAX_INT64
from scheduler_ui.schedulers.yunikorn.engine.tree import TreeQueue, unset_if_all_zero


def apply_quota_tags(queue: TreeQueue, tags: dict[str, str], budget: Budget) -> None:
    """Replaces a queue's limits with those in the tags. Either resource tag replaces both guarantee and maximum."""
    guaranteed = _parse_resource_tag(tags.get("namespace.resourceguaranteed", ""), budget)
    maximum = _parse_resource_tag(tags.get("namespace.resourcequota", ""), budget)
    if guaranteed or maximum:
        queue.guaranteed = guaranteed
        queue.maximum = maximum
        queue.is_sized_by_tags = True
    digits = tags.get("namespace.resourcemaxapps", "").lstrip("0")
    if digits.isascii() and digits.isdigit() and len(digits) <= 20 and int(digits) < 2**64:
        queue.max_applications = int(digits)


def _parse_resource_tag(text: str, budget: Budget) -> Resources:
    """Parses JSON such as `{"resources": {"vcore": {"value": 1000}}}`. Invalid JSON or amounts give no resources."""
    if not text:
        return {}
    budget.steps.spend(len(text))
    try:
        quantities = _get_field(json.loads(text), "resources")
        values = {name: _get_field(quantity, "value") for name, quantity in quantities.items()}
    except (ValueError, AttributeError, RecursionError):
        return {}
    amounts = {name: 0 if value is None else value for name, value in values.items()}
    is_valid = all(type(amount) is int and 0 <= amount <= MAX_INT64 for amount in amounts.values())
    return unset_if_all_zero(amounts) if is_valid else {}


def _get_field(fields: Any, name: str) -> Any:
    """Returns a field of a JSON object, ignoring the case of its name as Go does."""
    return {key.lower(): value for key, value in fields.items()}.get(name)
