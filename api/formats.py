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


class JSONParser(parsers.BaseParser):
    """Accepts a JSON body, and leaves it unread for `read_body`.

    DRF parses a body as early as the CSRF check, and keeps the result until the garbage collector finds the request.
    It also keeps a copy of the bytes for any subclass of its own `JSONParser`.
    """

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        return stream


def read_body(request: Request, shape: type[T]) -> T:
    """Returns the request's JSON body as this struct, or raises a 400 that names the field at fault. Call it once."""
    stream: Any = request.data
    is_empty = isinstance(stream, dict)  # DRF calls no parser for an empty body.
    try:
        return msgspec.convert({} if is_empty else _decode(stream.read()), shape)
    except msgspec.ValidationError as error:
        raise ParseError(str(error)) from None


def _decode(body: bytes) -> Any:
    if body.count(b",") + body.count(b"[") + body.count(b"{") > MAX_JSON_ITEMS:
        raise ParseError(f"The body is past the limit of {MAX_JSON_ITEMS:,} commas and opening brackets.")
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError) as error:
        raise ParseError(f"The body is not JSON: {error}") from None
