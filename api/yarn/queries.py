"""Parses the ResourceManager's query parameters, and turns them into queries of our store."""

import re
from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.http import QueryDict

from api.yarn.errors import BadId, RemoteError, invalid_choice_error
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, at_or_below
from scheduler_ui.schedulers.yarn.live.listing import FINISHED_STATES, UNFINISHED_STATES

STATES = UNFINISHED_STATES + FINISHED_STATES
TIME_PARAMETERS = ("startedTimeBegin", "startedTimeEnd", "finishedTimeBegin", "finishedTimeEnd")
MAX_LONG = 2**63 - 1
MAX_MILLIS = 10**14  # Still fits a datetime.
EPOCH = datetime.fromtimestamp(0, UTC)
PARALLEL_LIMIT_REASONS = ("queue_app_limit", "user_app_limit")


def parse_application_id(text: str) -> str:
    """Returns the id as the ResourceManager writes it. Like that, it also takes a number without its leading zeros."""
    if not text.startswith("application_"):
        raise BadId(
            f"Invalid ApplicationId prefix: {text}. The valid ApplicationId should start with prefix application"
        )
    parts = re.fullmatch(r"application_([0-9]{1,18})_([0-9]{1,9})", text)
    if not parts:
        raise BadId(f"Invalid ApplicationId: {text}")
    return f"application_{int(parts[1])}_{int(parts[2]):04}"


def first_value(params: QueryDict, name: str) -> str:
    """Returns a parameter's first value, or "". Django itself would give the last."""
    return next(iter(params.getlist(name)), "")


def list_values(params: QueryDict, *names: str) -> list[str]:
    """Returns the distinct values of these parameters. Each may be repeated, and may hold a list with commas."""
    values = []
    for name in names:
        for text in params.getlist(name):
            values += [value.strip() for value in text.split(",")]
    return list(dict.fromkeys(value for value in values if value))


def parse_states(params: QueryDict, *names: str) -> list[str]:
    """Returns the application states that these parameters name, in upper case."""
    states = list_values(params, *names)
    for state in states:
        if state.upper() not in STATES:
            raise invalid_choice_error("application-state", state, STATES)
    return list(dict.fromkeys(state.upper() for state in states))


def parse_limit(params: QueryDict) -> int | None:
    limit = _parse_long(params, "limit")
    if limit is not None and limit <= 0:
        raise RemoteError("limit value must be greater then 0")
    return limit


def filter_by_type(rows: QuerySet[Application], types: list[str]) -> QuerySet[Application]:
    """Returns the rows of any of these application types, ignoring case. With no types, it returns all."""
    if not types:
        return rows
    return rows.alias(lower_type=Lower("type")).filter(lower_type__in=[name.lower() for name in types])


def filter_applications(cluster: Cluster, params: QueryDict) -> QuerySet[Application]:
    """Applies every parameter of `apps` except `limit`, `finalStatus` and `deSelects`.

    A time range also finds the finished applications that the ResourceManager has dropped.
    """
    if any(first_value(params, name) for name in TIME_PARAMETERS):
        rows = cluster.applications.filter(_time_filter(params)).exclude(phase=VANISHED)
    else:
        rows = cluster.applications.filter(listed=True)
    if queue := first_value(params, "queue"):
        rows = rows.filter(_queue_filter(cluster, queue))
    if states := parse_states(params, "states", "state"):
        rows = rows.filter(state__in=states)
    if user := first_value(params, "user"):
        rows = rows.filter(user=user)
    if "name" in params:
        rows = rows.filter(name=first_value(params, "name"))
    if tags := list_values(params, "applicationTags"):
        has_tag = [Q(tag_lines__contains=f"\n{tag.lower()}\n") for tag in tags]
        rows = rows.filter(Q(*has_tag, _connector=Q.OR))
    return filter_by_type(rows, list_values(params, "applicationTypes"))


def _queue_filter(cluster: Cluster, name: str) -> Q:
    """Returns the filter for a queue, given by its full path or by an unambiguous short name."""
    candidates = cluster.queues.present().filter(path__endswith=name).values_list("path", "type")
    matches = {path: kind for path, kind in candidates if name in (path, path.rpartition(".")[2])}
    if not matches:
        raise RemoteError(f"Unknown queue: {name}")
    if len(matches) > 1 and name not in matches:
        raise RemoteError(f"Ambiguous queue reference: {name} please use full queue path instead.")
    path = min(matches, key=len)
    if matches[path] == "leaf":
        return Q(queue=path)
    # A parent queue knows only the unfinished applications that `max-parallel-apps` has let in.
    return at_or_below(path) & Q(phase__in=UNFINISHED) & ~Q(reason__in=PARALLEL_LIMIT_REASONS)


def _time_filter(params: QueryDict) -> Q:
    started = _parse_range(params, "startedTime", "startedTime", "startTimeBegin")
    finished = _parse_range(params, "finishedTime", "finishTime", "finishTimeBegin")
    finished_in_range = Q(finished_at__range=finished)
    if finished[0] == EPOCH:  # The ResourceManager gives unfinished applications a finish time of 0.
        finished_in_range |= Q(finished_at__isnull=True)
    return Q(submitted_at__range=started) & finished_in_range


def _parse_range(params: QueryDict, name: str, name_in_errors: str, begin_in_errors: str) -> tuple[datetime, datetime]:
    """Returns the times in the parameters `{name}Begin` and `{name}End`. Hadoop's errors spell those differently."""
    begin = _parse_long(params, f"{name}Begin") or 0
    end = _parse_long(params, f"{name}End")
    if end is None:
        end = MAX_LONG
    for side, millis in (("Begin", begin), ("End", end)):
        if millis < 0:
            raise RemoteError(f"{name_in_errors}{side} must be greater than 0")
    if begin > end:
        raise RemoteError(f"{name_in_errors}End must be greater than {begin_in_errors}")
    return _to_datetime(begin), _to_datetime(end)


def _to_datetime(millis: int) -> datetime:
    return EPOCH + timedelta(milliseconds=min(millis, MAX_MILLIS))


def _parse_long(params: QueryDict, name: str) -> int | None:
    """Returns a parameter as a Java `long`, or None if it is absent or empty."""
    text = first_value(params, name)
    if not text:
        return None
    if not re.fullmatch(r"[+-]?[0-9]{1,19}", text) or abs(int(text)) > MAX_LONG:
        raise RemoteError(f"{name} value must be a number!")
    return int(text)
