"""Turns the services' refusals into replies."""

from typing import Any

from msgspec.structs import asdict
from rest_framework import views
from rest_framework.response import Response

from scheduler_ui.clusters.changes.errors import Conflict, InvalidConfig
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.live import SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import UnusableInput

STATUSES = {Conflict: 409, MergeConflict: 409, UnusableInput: 400, SchedulerRefused: 400, SchedulerUnreachable: 502}


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return Response({"detail": str(error), **_details_of(error)}, status)
    return views.exception_handler(error, context)


def _details_of(error: Exception) -> dict[str, Any]:
    if isinstance(error, InvalidConfig):
        return {"findings": error.findings}
    if isinstance(error, MergeConflict):
        return {"conflicts": [asdict(each) | {"id": each.id} for each in error.disagreements]}
    return {}
