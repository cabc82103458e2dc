"""The OpenAPI schema. Our structs describe themselves, through msgspec."""

from typing import Any, TypeVar

import msgspec
from django.db.models import Model
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import extend_schema_field
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework import serializers

from scheduler_ui.runtime.middleware import CONTENT_SECURITY_POLICY

Row = TypeVar("Row", bound=Model)

components: dict[str, Any] = {}


def schema_of(shape: Any) -> dict[str, Any]:
    (schema,), named = msgspec.json.schema_components([shape], ref_template="#/components/schemas/{name}")
    components.update(named)
    return schema


class StructField(serializers.Field[Any, Any, Any, Any]):
    """A typed value of a `RowSerializer`."""


def struct(shape: Any, **options: Any) -> StructField:
    return extend_schema_field(schema_of(shape))(type("Struct", (StructField,), {}))(read_only=True, **options)


class RowSerializer(serializers.ModelSerializer[Row]):
    # Leaves every value as it is, since the renderer knows them all. DRF's own conversions are far slower.
    def to_representation(self, instance: Row) -> dict[str, Any]:
        return {name: getattr(instance, str(field.source)) for name, field in self.fields.items()}


def add_struct_components(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    result["components"]["schemas"].update(components)
    return result


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = "api.access.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Reference(SpectacularSwaggerSplitView):
    def finalize_response(self, *args: Any, **kwargs: Any) -> Any:
        response = super().finalize_response(*args, **kwargs)
        response["Content-Security-Policy"] = f"{CONTENT_SECURITY_POLICY}; style-src 'self' 'unsafe-inline'"  # Swagger UI needs it.
        return response
