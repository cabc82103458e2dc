"""`POST /api/v1/replay/`, which plays a workload under a config and stores nothing."""

import time

from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import APIException
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from api.formats import read_body
from api.v1.evaluate import Properties, Question, TooBusy, check_question, evaluate_found, read_scenario, run_in_turn
from api.v1.schema import schema_of
from scheduler_ui.clusters.changes.errors import InvalidConfig
from scheduler_ui.runtime.bulkhead import Bulkhead, BulkheadFull
from scheduler_ui.runtime.threads import request_threads
from scheduler_ui.schedulers.findings import refused_evaluation
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.delays import ReplayReport, Setup, require_memory
from scheduler_ui.schedulers.replay.processes import Cores, Job, OutOfTime, ProcessKilled, Workers
from scheduler_ui.schedulers.replay.workload import Workload, check_workload

MAX_APPLICATIONS = 20_000
MAX_TASKS = 2_000_000
MAX_SECONDS = 120

replays = Bulkhead(max_running=2)


class Case(Workload, kw_only=True):
    """A workload and the config to replay it under. `config` is as in `evaluate`."""

    config: str | Properties
    scheduler: str | None = None
    site: Properties = {}
    release: str = ""


class TooSlow(APIException):
    status_code = 422
    default_detail = f"The replay took over {MAX_SECONDS} seconds. Send less, or use the command, which has no limit."


class Replay(APIView):
    """Says when each application of a workload would start and finish under a config. Stores nothing."""

    permission_classes = [IsAuthenticated]

    @extend_schema(request={"application/json": schema_of(Case)}, responses={200: schema_of(ReplayReport)})
    def post(self, request: Request) -> Response:
        try:
            with replays.turn():
                job = run_in_turn(_read_job, request)
                with request_threads.replacing_this_thread(), Workers(Cores(count=1)) as workers:
                    [report] = workers.run([job], deadline=time.monotonic() + MAX_SECONDS)
        except BulkheadFull:
            raise TooBusy("Too many replays are under way. Try again shortly.") from None
        except ProcessKilled as error:
            raise TooBusy(str(error)) from None
        except OutOfTime:
            raise TooSlow from None
        return Response(report)


def _read_job(request: Request) -> Job[ReplayReport]:
    """Returns the replay that a request asks for. Raises if it is too large, or if the scheduler refuses its config."""
    case = read_body(request, Case)
    workload = Workload(nodes=case.nodes, step=case.step, applications=case.applications)
    check_workload(workload, MAX_APPLICATIONS, MAX_TASKS)
    question = Question(case.config, case.scheduler, case.site, release=case.release)
    check_question(question)
    try:
        scheduler, scenario, found = read_scenario(question)
    except UnusableInput as error:
        raise InvalidConfig(refused_evaluation(error).findings) from None
    require_memory(scheduler, workload)
    scenario.resources = workload.resources(scheduler.default_partition)
    evaluation = evaluate_found(scheduler, scenario, found)
    if not evaluation.valid:
        raise InvalidConfig(evaluation.findings)
    return Setup(scheduler.name, scenario, workload).report
