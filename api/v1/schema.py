"""The OpenAPI schema and its reference page. msgspec supplies the schemas of our structs."""

from typing import Any, TypeVar

import msgspec
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import extend_schema_field
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework import serializers
from rest_framework.exceptions import NotAuthenticated

from scheduler_ui.runtime.middleware import CONTENT_SECURITY_POLICY

Row = TypeVar("Row", bound=Model)

struct_components: dict[str, Any] = {}


def schema_of(shape: Any) -> dict[str, Any]:
    """Returns the JSON schema of a type, and registers the structs that it refers to."""
    (schema,), components = msgspec.json.schema_components([shape], ref_template="#/components/schemas/{name}")
    struct_components.update(components)
    return schema


class StructField(serializers.Field[Any, Any, Any, Any]):
    """A field that holds a struct, or a list or dict of them. The renderer knows those."""

    def to_representation(self, value: Any) -> Any:
        return value


def struct(shape: Any, **options: Any) -> StructField:
    """Returns a read-only serializer field that the schema describes as this type."""
    field_class = type("Struct", (StructField,), {})  # drf-spectacular keeps a field's schema on its class.
    field_class = extend_schema_field(schema_of(shape))(field_class)
    return field_class(read_only=True, **options)


class RowSerializer(serializers.ModelSerializer[Row]):
    # Leaves every value as it is, since the renderer knows them all. DRF's own conversions are far slower.
    def to_representation(self, instance: Row) -> dict[str, Any]:
        return {name: getattr(instance, str(field.source)) for name, field in self.fields.items()}


def add_struct_components(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Adds the registered structs to the finished schema. drf-spectacular calls it."""
    result["components"]["schemas"].update(struct_components)
    return result


class TokenScheme(OpenApiAuthenticationExtension):
    """Describes our tokens in the schema."""

    target_class = "api.access.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Reference(SpectacularSwaggerSplitView):
    """The API's reference page, in Swagger UI."""

    def handle_exception(self, exc: Exception) -> Any:
        """Sends a browser that is signed out to the sign-in page. Other clients get the usual 401."""
        if isinstance(exc, NotAuthenticated) and "text/html" in self.request.headers.get("Accept", ""):
            return redirect_to_login(self.request.get_full_path())
        return super().handle_exception(exc)

    def finalize_response(self, *args: Any, **kwargs: Any) -> Any:
        """Allows the inline styles that Swagger UI needs."""
        response = super().finalize_response(*args, **kwargs)
        response["Content-Security-Policy"] = f"{CONTENT_SECURITY_POLICY}; style-src 'self' 'unsafe-inline'"
        return response
