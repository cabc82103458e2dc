"""A column that holds a typed value as JSON. It decodes several times faster than JSONField."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.db import models


class StructField(models.Field):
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
        """Migrations see plain text, and so never depend on today's shapes."""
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
