"""Decodes one item of a scheduler's list, so that an odd field in it does not fail the whole poll."""

from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")


def decode_record(document: Raw | bytes, shape: type[T]) -> T:
    """Decodes one item, such as an application or a node. An unreadable field gets its default."""
    try:
        return msgspec.json.decode(document, type=shape)
    except ValueError:
        fields: dict[str, Raw] = {}
    with suppress(ValueError):  # It may not even be an object.
        fields = msgspec.json.decode(str(document, errors="replace"), type=dict[str, Raw])
    readable = {name: value for name, value in fields.items() if _is_readable({name: value}, shape)}
    return msgspec.json.decode(msgspec.json.encode(readable), type=shape, strict=False)


def _is_readable(fields: dict[str, Raw], shape: type) -> bool:
    try:
        msgspec.json.decode(msgspec.json.encode(fields), type=shape, strict=False)
    except ValueError:
        return False
    return True
