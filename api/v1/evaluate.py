from typing import Annotated, Any

import msgspec
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from api.formats import read_body
from api.v1.schema import schema_of
from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, Submission, UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import write_lines

MAX_SUBMISSIONS = 10_000
MAX_PARTITIONS = 1000

Amount = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Properties = dict[str, str | int | float | bool]


class Question(Struct):
    """What would this config do? `config` is a file's whole text, or for YARN a map of properties."""

    config: str | Properties
    scheduler: str | None = None
    site: Properties = {}
    resources: Annotated[dict[str, dict[str, Amount]], Meta(max_length=MAX_PARTITIONS)] = {}
    current: str | Properties | None = None
    submit: Annotated[list[Submission], Meta(max_length=MAX_SUBMISSIONS)] = []
    release: str = ""
    explain: bool = False


class Evaluate(APIView):
    """What a config would do. Stores nothing."""

    permission_classes = [IsAuthenticated]

    @extend_schema(request={"application/json": schema_of(Question)}, responses={200: schema_of(Evaluation)})
    def post(self, request: Request) -> Response:
        question = read_body(request, Question)
        if question.scheduler not in (None, *NAMES):
            raise ValidationError({"scheduler": [f"One of: {', '.join(NAMES)}."]})
        try:
            return Response(answer(question))
        except UnusableInput as error:
            return Response(Evaluation(valid=False, findings=[Finding("error", str(error))]))


def answer(question: Question) -> Evaluation:
    kind, site = question.scheduler, _as_text(question.site)
    config, current = _as_text(question.config), _as_text(question.current)
    if isinstance(current, str):
        kind, current, _, running_site = find_config(current, scheduler=kind)
        site = running_site | site
    found = None
    if isinstance(config, str):
        found = find_config(config, write_lines(current) if isinstance(current, dict) else current, kind)
        kind, config, site = found.scheduler, found.text, found.site | site
    scenario = Scenario(
        config, question.resources, site, current, question.submit, release=question.release, explain=question.explain
    )
    evaluation = get_scheduler(kind or "yarn").evaluate(scenario)
    for finding in evaluation.findings:
        finding.line = found.file_line(finding.line) if found else None
    return evaluation


def _as_text(given: Any) -> Any:
    """In a map of properties, people write `50` and `true` without quotes."""
    if not isinstance(given, dict):
        return given
    return {key: each if isinstance(each, str) else msgspec.json.encode(each).decode() for key, each in given.items()}
