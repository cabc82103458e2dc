"""The base of YuniKorn's endpoints. Errors are in YuniKorn's own words, because its clients match on them."""

import re
from typing import Any
from urllib.parse import unquote_plus

from django.http import HttpResponse
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from api.protocol import ProtocolView
from scheduler_ui.schedulers.yunikorn.config.syntax import QUEUE_NAME

BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2}).{0,2}")
BAD_QUEUE_NAME = (
    "invalid queue name, max 64 characters consisting of alphanumeric characters "
    "and '-', '_', '#', '@', '/', ':' allowed"
)


def unescape_name(name: str) -> str:
    """Percent-decodes a queue, user or group name a second time, as YuniKorn does so that it can hold a slash."""
    if bad := BAD_ESCAPE.search(name):
        raise ParseError(f'invalid URL escape "{bad[0]}"')
    return unquote_plus(name)


def parse_queue_path(name: str) -> str:
    """Returns the queue's path in lower case. Raises a 400 if it is not a valid one."""
    path = unescape_name(name)
    if not all(map(QUEUE_NAME.fullmatch, path.split("."))):
        raise ParseError(BAD_QUEUE_NAME)
    return path.lower()


def plain_text_error(text: str, status: int) -> HttpResponse:
    """Returns an error as YuniKorn's router sends it for an unknown path or method."""
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status)


class YuniKornView(ProtocolView):
    """Answers from the store, and sends errors in YuniKorn's format."""

    kind = "yunikorn"
    content_type = "application/json; charset=UTF-8"

    def reply(self, document: bytes | memoryview) -> HttpResponse:
        return HttpResponse(b"%s\n" % document, self.content_type)

    def require_partition(self, partition: str) -> None:
        if partition not in self.cluster.resources:
            raise NotFound("Partition not found")

    def require_queue(self, partition: str, name: str) -> str:
        """Returns the queue's path in lower case. Raises a 404 if the partition does not have it."""
        self.require_partition(partition)
        path = parse_queue_path(name)
        shares = self.cluster.queues.present().filter(path=path).values_list("partitions", flat=True)
        if not any(partition in share for share in shares):
            raise NotFound("Queue not found")
        return path

    def handle_exception(self, exc: Exception) -> Any:
        response = super().handle_exception(exc)
        if isinstance(response, Response):
            message = str(response.data["detail"])
            response.data = {"status_code": response.status_code, "message": message, "description": message}
            response.content_type = self.content_type
        return response

    def http_method_not_allowed(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:  # type: ignore[override]
        return plain_text_error("Method Not Allowed", 405)
