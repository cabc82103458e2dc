"""The ResourceManager's query parameters, as queries of our store."""

import re
from datetime import UTC, datetime, timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.http import QueryDict

from api.yarn.errors import BadId, RemoteError, not_one_of
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.models.application import UNFINISHED, VANISHED, at_or_below
from scheduler_ui.schedulers.yarn.live.listing import FINISHED_STATES, UNFINISHED_STATES

STATES = UNFINISHED_STATES + FINISHED_STATES
TIMES = ("startedTimeBegin", "startedTimeEnd", "finishedTimeBegin", "finishedTimeEnd")
MAX_LONG = 2**63 - 1
MAX_MILLIS = 10**14  # Still fits a datetime.
EPOCH = datetime.fromtimestamp(0, UTC)
HELD_BACK = ("queue_app_limit", "user_app_limit")


def application_id(text: str) -> str:
    """As the ResourceManager writes it; it also takes a number without its leading zeros."""
    if not text.startswith("application_"):
        raise BadId(
            f"Invalid ApplicationId prefix: {text}. The valid ApplicationId should start with prefix application"
        )
    if not (parts := re.fullmatch(r"application_([0-9]{1,18})_([0-9]{1,9})", text)):
        raise BadId(f"Invalid ApplicationId: {text}")
    return f"application_{int(parts[1])}_{int(parts[2]):04}"


def first(params: QueryDict, name: str) -> str:
    return next(iter(params.getlist(name)), "")


def words(params: QueryDict, *names: str) -> list[str]:
    """Each parameter may be repeated, and each value may be a list with commas."""
    parts = (part.strip() for name in names for value in params.getlist(name) for part in value.split(","))
    return list(dict.fromkeys(part for part in parts if part))


def states(params: QueryDict, *names: str) -> list[str]:
    asked = words(params, *names)
    for state in asked:
        if state.upper() not in STATES:
            raise not_one_of("application-state", state, STATES)
    return list(dict.fromkeys(state.upper() for state in asked))


def of_types(rows: QuerySet[Application], types: list[str]) -> QuerySet[Application]:
    return rows.alias(lower_type=Lower("type")).filter(lower_type__in=[*map(str.lower, types)]) if types else rows


def limit(params: QueryDict) -> int | None:
    number = _long(params, "limit")
    if number is not None and number <= 0:
        raise RemoteError("limit value must be greater then 0")
    return number


def has_time_range(params: QueryDict) -> bool:
    return any(first(params, name) for name in TIMES)


def applications(cluster: Cluster, params: QueryDict) -> QuerySet[Application]:
    """All of `/apps` but `limit`, `finalStatus` and `deSelects`."""
    rows = cluster.applications.filter(_in_time_range(params) if has_time_range(params) else Q(listed=True))
    if queue := first(params, "queue"):
        rows = rows.filter(_in_queue(cluster, queue))
    if asked := states(params, "states", "state"):
        rows = rows.filter(state__in=[*asked, VANISHED] if "FAILED" in asked else asked)
    if user := first(params, "user"):
        rows = rows.filter(user=user)
    if "name" in params:
        rows = rows.filter(name=first(params, "name"))
    if tags := words(params, "applicationTags"):
        rows = rows.filter(Q(*(Q(tag_lines__contains=f"\n{tag.lower()}\n") for tag in tags), _connector=Q.OR))
    return of_types(rows, words(params, "applicationTypes"))


def _in_queue(cluster: Cluster, name: str) -> Q:
    candidates = cluster.queues.present().filter(path__endswith=name).values_list("path", "type")
    matches = {path: kind for path, kind in candidates if name in (path, path.rpartition(".")[2])}
    if not matches:
        raise RemoteError(f"Unknown queue: {name}")
    if len(matches) > 1 and name not in matches:
        raise RemoteError(f"Ambiguous queue reference: {name} please use full queue path instead.")
    path = min(matches, key=len)
    if matches[path] == "leaf":
        return Q(queue=path)
    return at_or_below(path) & Q(phase__in=UNFINISHED) & ~Q(reason__in=HELD_BACK)  # All that a parent knows of.


def _in_time_range(params: QueryDict) -> Q:
    started = _range(params, "startedTime", "startedTime", "startTimeBegin")
    finished = _range(params, "finishedTime", "finishTime", "finishTimeBegin")
    unfinished = Q(finished_at__isnull=True) if finished[0] == EPOCH else Q()  # Their finish time is 0.
    return Q(submitted_at__range=started) & (Q(finished_at__range=finished) | unfinished)


def _range(params: QueryDict, name: str, name_in_errors: str, begin_in_errors: str) -> tuple[datetime, datetime]:
    begin, end = _long(params, f"{name}Begin") or 0, _long(params, f"{name}End")
    end = MAX_LONG if end is None else end
    for side, millis in (("Begin", begin), ("End", end)):
        if millis < 0:
            raise RemoteError(f"{name_in_errors}{side} must be greater than 0")
    if begin > end:
        raise RemoteError(f"{name_in_errors}End must be greater than {begin_in_errors}")
    return _time(begin), _time(end)


def _time(millis: int) -> datetime:
    return EPOCH + timedelta(milliseconds=min(millis, MAX_MILLIS))


def _long(params: QueryDict, name: str) -> int | None:
    if not (text := first(params, name)):
        return None
    if not re.fullmatch(r"[+-]?[0-9]{1,19}", text) or abs(int(text)) > MAX_LONG:
        raise RemoteError(f"{name} value must be a number!")
    return int(text)
