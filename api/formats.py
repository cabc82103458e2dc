"""Parses and renders JSON with msgspec, which is fast and knows our structs."""

from typing import IO, Any, TypeVar

import msgspec
from rest_framework import parsers, renderers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

T = TypeVar("T")

encoder = msgspec.json.Encoder(enc_hook=str)


class JSONRenderer(renderers.JSONRenderer):
    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else encoder.encode(data)


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return msgspec.json.decode(stream.read())
        except (ValueError, RecursionError) as error:
            raise ParseError(f"The body is not JSON: {error}") from None


def read_body(request: Request, shape: type[T]) -> T:
    """Returns the request's JSON body as this struct, or raises a 400 that names the field at fault."""
    try:
        return msgspec.convert(request.data, shape)
    except msgspec.ValidationError as error:
        raise ParseError(str(error)) from None
