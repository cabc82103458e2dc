"""A column for typed values, and the limits on text that both databases can index."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.db import models

MAX_NAME_BYTES = 2000  # PostgreSQL takes no index entry over 2,700 bytes, and no NUL in any text.


def is_storable(*names: str) -> bool:
    """Returns whether a row can be indexed by these names. Users choose queue names and ids, so some cannot."""
    text = "".join(names)
    return "\0" not in text and len(text.encode()) <= MAX_NAME_BYTES


def indexable(text: str, max_bytes: int) -> str:
    """Returns the text without NUL characters, cut to fit an index."""
    return text.replace("\0", "").encode()[:max_bytes].decode(errors="ignore")


class StructField(models.Field):
    """Holds a typed value as JSON text. It decodes several times faster than JSONField."""

    empty_strings_allowed = False

    def __init__(self, shape: Any = Any, **options: Any) -> None:
        self.shape = shape
        self.decoder = msgspec.json.Decoder(shape)
        super().__init__(**options)

    def get_internal_type(self) -> str:
        return "TextField"

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        return self.name, "django.db.models.TextField", [], {"null": self.null}

    def clone(self) -> "models.TextField[str, str]":  # type: ignore[override]
        """Returns a plain TextField, so that migrations never depend on today's structs."""
        return models.TextField(null=self.null)

    def from_db_value(self, value: str | None, *context: Any) -> Any:
        return None if value is None else self.decoder.decode(value)

    def to_python(self, value: Any) -> Any:
        return self.decoder.decode(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def value_to_string(self, obj: models.Model) -> str:
        return msgspec.json.encode(self.value_from_object(obj)).decode()


def struct_field(shape: Any, **options: Any) -> Any:
    return StructField(shape, blank=True, **options)
