"""`POST /api/v1/evaluate/`, which says what a config would do and stores nothing."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, TypeVar

import msgspec
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.exceptions import APIException, ValidationError
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from api.formats import read_body
from api.v1.schema import schema_of
from scheduler_ui.runtime.bulkhead import RETRY_SECONDS, Bulkhead, BulkheadFull
from scheduler_ui.schedulers import NAMES, all_schedulers, get_scheduler
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.codes import require_warning_codes
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.findings import refused_evaluation, without_ignored
from scheduler_ui.schedulers.model import (
    Evaluation,
    FoundConfig,
    NoConfigFound,
    Scenario,
    Submission,
    TextOrProperties,
    UnusableInput,
)

MAX_SUBMISSIONS = 10_000
MAX_PARTITIONS = 1000

Result = TypeVar("Result")
Amount = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Properties = dict[str, str | int | float | bool]

# The size limits bound the memory of one evaluation. Python would run two no faster than one after the other.
evaluations = Bulkhead(max_running=1)
# malloc keeps freed memory for the thread that used it. On the request threads, each would keep an evaluation's worth.
evaluation_thread = ThreadPoolExecutor(1)


class Question(Struct):
    """A config and the cluster to evaluate it on. `config` is a file's whole text, or for YARN a map of properties."""

    config: str | Properties
    scheduler: str | None = None
    site: Properties = {}
    resources: Annotated[dict[str, dict[str, Amount]], Meta(max_length=MAX_PARTITIONS)] = {}
    current: str | Properties | None = None
    submit: Annotated[list[Submission], Meta(max_length=MAX_SUBMISSIONS)] = []
    release: str = ""
    explain: bool = False
    ignore: list[str] = []


class TooBusy(APIException):
    status_code = 503
    default_detail = "Too many evaluations are under way. Try again shortly."
    wait = RETRY_SECONDS  # DRF sends it as `Retry-After`.


class Evaluate(APIView):
    """Says what a config would do. Stores nothing."""

    permission_classes = [IsAuthenticated]

    @extend_schema(request={"application/json": schema_of(Question)}, responses={200: schema_of(Evaluation)})
    def post(self, request: Request) -> Response:
        return Response(run_in_turn(_answer, request))


def run_in_turn(function: Callable[[Request], Result], request: Request) -> Result:
    """Calls a function that reads and evaluates a request's config, once no other is doing so."""
    with evaluation_turn():
        return evaluation_thread.submit(function, request).result()


@contextmanager
def evaluation_turn() -> Iterator[None]:
    """Runs the block once no other request is evaluating a config. Answers with a 503 if that takes too long."""
    try:
        with evaluations.turn():
            yield
    except BulkheadFull:
        raise TooBusy from None


def _answer(request: Request) -> Evaluation:
    """Evaluates the config in a request. If the input is unusable, the result is invalid and a finding says why."""
    question = read_body(request, Question)
    check_question(question)
    try:
        return evaluate_found(*read_scenario(question))
    except UnusableInput as error:
        return refused_evaluation(error)


def check_question(question: Question) -> None:
    if question.scheduler not in (None, *NAMES):
        raise ValidationError({"scheduler": [f"One of: {', '.join(NAMES)}."]})
    try:
        require_warning_codes(question.ignore)
    except UnusableInput as error:
        raise ValidationError({"ignore": [str(error)]}) from None


def read_scenario(question: Question) -> tuple[Scheduler, Scenario, FoundConfig | None]:
    """Returns a question's scheduler and scenario, and where in a file's text its config was found."""
    kind = question.scheduler
    site: dict[str, str] = {}
    current: TextOrProperties | None = None
    if isinstance(question.current, str):
        running = _find_config(question.current, None, kind)
        kind = running.scheduler
        current = running.text
        site = running.site
    elif question.current is not None:
        kind, current = _read_properties(question.current, kind)

    found = None
    config: TextOrProperties
    if isinstance(question.config, str):
        found = _find_config(question.config, current, kind)
        kind = found.scheduler
        config = found.text
        site = site | found.site
    else:
        kind, config = _read_properties(question.config, kind)

    scheduler = get_scheduler(kind)
    site = site | scheduler.used_site_settings(_with_text_values(question.site))
    scenario = Scenario(
        config,
        question.resources,
        site,
        current,
        question.submit,
        release=question.release,
        explain=question.explain,
        ignore=question.ignore,
    )
    return scheduler, scenario, found


def evaluate_found(scheduler: Scheduler, scenario: Scenario, found: FoundConfig | None) -> Evaluation:
    """Evaluates a scenario, and gives its findings the lines of the file in which the config was found."""
    evaluation = scheduler.evaluate(scenario)
    for finding in evaluation.findings:
        finding.line = found.file_line(finding.line) if found else None
    if found:
        evaluation.findings += without_ignored(found.warnings, scenario.ignore)
    return evaluation


def _find_config(text: str, current: TextOrProperties | None, kind: str | None) -> FoundConfig:
    """Returns the config in a file's text. An empty file, or the like, counts as one if the scheduler accepts it."""
    try:
        return find_config(text, current, kind)
    except NoConfigFound:
        if kind and get_scheduler(kind).evaluate(Scenario(text)).valid:
            return FoundConfig(kind, text, lines=0, site={})
        raise


def _read_properties(properties: Properties, kind: str | None) -> tuple[str, dict[str, str]]:
    """Returns the name of the scheduler that a map of properties is for, and the properties that are its own."""
    kind = kind or next(scheduler.name for scheduler in all_schedulers() if scheduler.takes_properties)
    return kind, get_scheduler(kind).extract_properties(_with_text_values(properties))


def _with_text_values(properties: Properties) -> dict[str, str]:
    """Converts the numbers and booleans in a map of properties to text, as people write `50` and `true` unquoted."""
    return {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in properties.items()
    }
