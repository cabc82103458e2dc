"""Pages through long lists by cursor. A cursor holds the sort value and the primary key, so ties lose no rows."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from scheduler_ui.schedulers.model import UnusableInput


class Page(NamedTuple):
    rows: list[Any]
    next: str | None  # The cursor of the next page, if there is one.
    previous: str | None


class Position(NamedTuple):
    """What a cursor holds: a row, and the direction in which to go on from it."""

    backwards: bool
    value: Any
    pk: int


def page_of(rows: QuerySet[Any], cursor: str | None, size: int, deferred_fields: Sequence[str] = ()) -> Page:
    """Returns the page of `rows` at `cursor`, without loading the columns in `deferred_fields`.

    `rows` must be ordered by one field that is never null.
    """
    ordering = str(rows.query.order_by[0])
    field = ordering.removeprefix("-")
    position = _decode(cursor, rows.model, field) if cursor else None
    backwards = bool(position and position.backwards)
    descending = ordering.startswith("-") != backwards
    order = (f"-{field}", "-pk") if descending else (field, "pk")
    if position:
        rows = rows.filter(_beyond(position, field, descending))

    # The keys are chosen first, since an index can find them without reading the table.
    keys = rows.order_by(*order).values("pk")[: size + 1]
    found = list(rows.model._default_manager.filter(pk__in=keys).defer(*deferred_fields).order_by(*order))
    if not found:
        return Page([], None, None)
    has_more = len(found) > size
    shown = found[:size]
    if backwards:
        shown.reverse()
    has_next = backwards or has_more
    has_previous = has_more if backwards else position is not None
    return Page(
        shown,
        next=_encode(shown[-1], field, backwards=False) if has_next else None,
        previous=_encode(shown[0], field, backwards=True) if has_previous else None,
    )


def _beyond(position: Position, field: str, descending: bool) -> Q:
    """Returns a filter for the rows that come after a position, in a form that an index can serve."""
    past = "lt" if descending else "gt"
    at_or_past_value = Q((f"{field}__{past}e", position.value))
    past_value = Q((f"{field}__{past}", position.value))
    past_pk = Q((f"pk__{past}", position.pk))
    return at_or_past_value & (past_value | past_pk)


def _encode(row: Model, field: str, backwards: bool) -> str:
    return urlsafe_b64encode(msgspec.json.encode(Position(backwards, getattr(row, field), row.pk))).decode()


def _decode(cursor: str, model: Any, field: str) -> Position:
    try:
        backwards, value, pk = msgspec.json.decode(urlsafe_b64decode(cursor), type=tuple[bool, str | int, int])
        return Position(backwards, model._meta.get_field(field).to_python(value), pk)
    except (ValueError, TypeError, ValidationError):
        raise UnusableInput("The cursor does not belong to this list and ordering.") from None
