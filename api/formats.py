"""Parses and renders JSON with msgspec, which is fast and knows our structs."""

from typing import IO, Any, TypeVar

import msgspec
from rest_framework import parsers, renderers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

MAX_JSON_ITEMS = 750_000  # Each tiny item becomes a large Python object, so bytes alone do not bound memory.

T = TypeVar("T")

encoder = msgspec.json.Encoder(enc_hook=str)


class JSONRenderer(renderers.JSONRenderer):
    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else encoder.encode(data)


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        body = stream.read()
        if body.count(b",") + body.count(b"[") + body.count(b"{") > MAX_JSON_ITEMS:
            raise ParseError(f"The body is past the limit of {MAX_JSON_ITEMS:,} commas and opening brackets.")
        try:
            return msgspec.json.decode(body)
        except (ValueError, RecursionError) as error:
            raise ParseError(f"The body is not JSON: {error}") from None


def read_body(request: Request, shape: type[T]) -> T:
    """Returns the request's JSON body as this struct, or raises a 400 that names the field at fault."""
    try:
        return msgspec.convert(request.data, shape)
    except msgspec.ValidationError as error:
        raise ParseError(str(error)) from None
