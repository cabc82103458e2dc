"""Pages by cursor. A cursor holds the sort value and the primary key, so ties neither loop nor drop rows."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from scheduler_ui.schedulers.model import UnusableInput


class Page(NamedTuple):
    rows: list[Any]
    next: str | None
    previous: str | None


def page_of(rows: QuerySet[Any], cursor: str | None, size: int, skip: Sequence[str] = ()) -> Page:
    """`rows` is ordered by one field that is never null. The columns in `skip` are not loaded."""
    ordering = str(rows.query.order_by[0])
    field = ordering.removeprefix("-")
    backwards, bound = False, Q()
    if cursor:
        backwards, value, pk = _decode(cursor, rows.model, field)
    descending = ordering.startswith("-") != backwards
    sign, past = ("-", "lt") if descending else ("", "gt")
    if cursor:
        bound = Q((f"{field}__{past}e", value)) & (Q((f"{field}__{past}", value)) | Q((f"pk__{past}", pk)))
    ordered = rows.filter(bound).order_by(sign + field, sign + "pk")
    # Keys first: an index can find those without reading the table.
    chosen = rows.model._default_manager.filter(pk__in=ordered.values("pk")[: size + 1])
    found = list(chosen.defer(*skip).order_by(*ordered.query.order_by))
    more, shown = len(found) > size, found[:size]
    if backwards:
        shown.reverse()
    has_next, has_previous = (True, more) if backwards else (more, bool(cursor))
    return Page(
        shown,
        _encode(False, shown[-1], field) if shown and has_next else None,
        _encode(True, shown[0], field) if shown and has_previous else None,
    )


def _encode(backwards: bool, row: Model, field: str) -> str:
    return urlsafe_b64encode(msgspec.json.encode([backwards, getattr(row, field), row.pk])).decode()


def _decode(cursor: str, table: Any, field: str) -> tuple[bool, Any, int]:
    try:
        backwards, value, pk = msgspec.json.decode(urlsafe_b64decode(cursor), type=tuple[bool, str | int, int])
        return backwards, table._meta.get_field(field).to_python(value), pk
    except (ValueError, TypeError, ValidationError):
        raise UnusableInput("The cursor does not belong to this list and ordering.") from None
