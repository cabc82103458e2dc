"""YuniKorn's application documents, as rows and as a page's details."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest

from scheduler_ui.schedulers.live import Application, ApplicationDetails, Phase, Placed, Waiting
from scheduler_ui.schedulers.yunikorn.live import replies

EPOCH = datetime.fromtimestamp(0, UTC)
PHASES: dict[str, Phase] = {
    "New": "waiting",
    "Accepted": "waiting",
    "Resuming": "waiting",
    "Completed": "finished",
    "Failed": "failed",
    "Rejected": "failed",
}
LABEL = "kubernetes.io/label/"
NAMESPACE = "kubernetes.io/meta/namespace"
POD_NAME = "kubernetes.io/meta/podName"
NAME_TAGS = (*(LABEL + name for name in ("spark-app-name", "job-name", "app.kubernetes.io/name", "app")), POD_NAME)
# Labels that end so tell one run or pod from another, and nobody looks for those.
MACHINE_LABELS = ("uid", "hash", "selector", "index", "applicationId", "app-id", "exec-id")

_pack = msgspec.msgpack.Encoder().encode


def fingerprint(record: replies.Application, waiting: Waiting | None) -> int:
    """Blind to the order of the arrays, which YuniKorn shuffles on every call."""
    digest = sum(map(xxh3_64_intdigest, record.allocations))
    for unordered in (record.requests, record.placeholder_data, record.reservations):
        if unordered:
            digest += sum(map(xxh3_64_intdigest, map(_pack, unordered)))
    rest = msgspec.structs.replace(record, allocations=[], requests=[], placeholder_data=[], reservations=[])
    return (digest + xxh3_64_intdigest(_pack((rest, waiting)))) % (1 << 64) - (1 << 63)


def row(
    record: replies.Application, document: Raw | bytes, key: str, partition: str, waiting: Waiting | None
) -> Application:
    """One that has no pods left has no name or tags either."""
    phase = _phase(record)
    ended_at = record.finished_time or (record.state_log[-1].time if record.state_log else record.submission_time)
    pods = [*_allocations(record), *record.requests]
    leader = min(pods, key=lambda pod: (not pod.originator, pod.placeholder, pod.request_time), default=replies.Pod())
    tags = leader.allocation_tags
    return Application(
        key=key,
        fingerprint=fingerprint(record, waiting),
        id=record.id,
        name=next(filter(None, map(tags.get, NAME_TAGS)), ""),
        user=record.user,
        queue=record.queue_name,
        state=record.state,
        phase=phase,
        submitted_at=_moment(record.submission_time),
        document=bytes(document),
        partition=partition,
        type="spark" if LABEL + "spark-role" in tags else "",
        tags=_tags(tags),
        finished_at=_moment(ended_at) if record.state in replies.ENDED else None,
        allocated=record.used_resource,
        pending=record.pending_resource,
        waiting=waiting,
    )


def application_details(document: bytes) -> ApplicationDetails:
    record = replies.read(document, replies.Application)
    changes = [(_moment(change.time), change.application_state) for change in record.state_log]
    messages = dict.fromkeys(entry.message for pod in record.requests for entry in pod.allocation_log)
    return ApplicationDetails(
        timeline=[(_moment(record.submission_time), "Submitted"), *changes],
        requests=_placed(record.requests),
        allocations=_placed(_allocations(record)),
        diagnostics=record.rejected_message or "\n".join(messages),
    )


def _phase(record: replies.Application) -> Phase:
    if record.state != "Expired":
        return PHASES.get(record.state, "running")
    failed = any(PHASES.get(change.application_state) == "failed" for change in record.state_log)
    return "failed" if failed else "finished"


def _moment(nanoseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=nanoseconds // 1000)


def _allocations(record: replies.Application) -> list[replies.Pod]:
    return [replies.read(allocation, replies.Pod) for allocation in record.allocations]


def _tags(tags: dict[str, str]) -> list[str]:
    """The namespace and the labels, as `name=value`."""
    namespace = [f"namespace={tags[NAMESPACE]}"] if NAMESPACE in tags else []
    labels = (name for name in tags if name.startswith(LABEL) and not name.endswith(MACHINE_LABELS))
    return namespace + [f"{name.removeprefix(LABEL)}={tags[name]}" for name in labels]


def _placed(pods: Iterable[replies.Pod]) -> list[Placed]:
    return [
        Placed(
            name=pod.allocation_tags.get(POD_NAME, pod.allocation_key),
            resources=pod.resource,
            node=pod.node_id or pod.required_node_id,
            note=_note(pod),
        )
        for pod in sorted(pods, key=lambda pod: (pod.request_time, pod.allocation_key))
    ]


def _note(pod: replies.Pod) -> str:
    notes = (
        pod.placeholder and f"Placeholder for {pod.task_group_name}",
        pod.preempted and "Being preempted",
        pod.allocation_log and pod.allocation_log[-1].message,
    )
    return ". ".join(note for note in notes if isinstance(note, str))
