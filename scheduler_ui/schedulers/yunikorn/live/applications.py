"""Turns YuniKorn's JSON of an application into a row to store, and into the details of its page."""

import functools
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Raw
from xxhash import xxh3_64_intdigest

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.live import (
    Application,
    ApplicationDetails,
    ContainerGroup,
    Phase,
    Rejection,
    Waiting,
)
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.record import OpenPod
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.resources import total
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.event_log import NANOSECONDS, pod_hash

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
QUEUE_TAGS = (LABEL + "yunikorn.apache.org/queue", LABEL + "queue")  # The labels with which a pod asks for a queue.
# Labels with these endings only tell one run or pod from another, so they make no useful tags.
GENERATED_LABELS = ("uid", "hash", "selector", "index", "applicationId", "app-id", "exec-id")
PROCESS_IDS = 1 << 20  # A fingerprint's lowest 20 bits name the scheduler process that reported the application.
TASK_GROUPS = re.compile(rb'"placeholderData":\[.*?]')

_pack = msgspec.msgpack.Encoder().encode


def fingerprint(record: replies.Application, document: Raw, waiting: Waiting | None, started_at: int) -> int:
    """Returns a hash that changes when the application does, or when the scheduler's start time does.

    It ignores the order of the arrays, which YuniKorn shuffles on every call.
    """
    if record.state in replies.ENDED_STATES and not (record.allocations or record.requests):
        return ended_fingerprint(document, started_at)
    digest = sum(map(xxh3_64_intdigest, record.allocations))
    for unordered in (record.requests, record.placeholder_data, record.reservations):
        if unordered:
            digest += sum(map(xxh3_64_intdigest, map(_pack, unordered)))
    rest = msgspec.structs.replace(record, allocations=[], requests=[], placeholder_data=[], reservations=[])
    digest += xxh3_64_intdigest(_pack((rest, waiting)))
    return _mark_with_process(digest, started_at)


def ended_fingerprint(document: Raw, started_at: int) -> int:
    """Returns the fingerprint that an application has if it has ended and has no pods. It needs no decoding.

    It leaves out a gang's task groups, which YuniKorn shuffles, and which change only together with the pods.
    """
    return _mark_with_process(xxh3_64_intdigest(TASK_GROUPS.sub(b"", document)), started_at)


def _mark_with_process(digest: int, started_at: int) -> int:
    return (digest * PROCESS_IDS + process_id(started_at)) % (1 << 64) - (1 << 63)


@functools.lru_cache
def process_id(started_at: int) -> int:
    """Returns the number that ends the fingerprints made while the scheduler had this start time."""
    return xxh3_64_intdigest(str(started_at).encode()) % PROCESS_IDS


def describe_application(
    record: replies.Application, document: Raw | bytes, key: str, digest: int, partition: str, waiting: Waiting | None
) -> Application:
    """Returns the row to store. Its name, type and tags come from its first real pod, so without one it has none."""
    allocations = _allocations_of(record)
    pods = [*allocations, *record.requests]
    pods.sort(key=lambda pod: (pod.placeholder, not pod.originator, pod.request_time))
    tags = pods[0].allocation_tags if pods else {}
    if pods and pods[0].placeholder:  # Its name and labels are made up by the scheduler.
        tags = {name: value for name, value in tags.items() if name == NAMESPACE}
    return Application(
        key=key,
        fingerprint=digest,
        id=record.id,
        name=next(filter(None, map(tags.get, NAME_TAGS)), ""),
        user=record.user,
        queue=record.queue_name,
        state=record.state,
        phase=_phase_of(record),
        submitted_at=nanoseconds_to_datetime(record.submission_time),
        document=bytes(document),
        partition=partition,
        type="spark" if LABEL + "spark-role" in tags else "",
        tags=_format_tags(tags),
        finished_at=nanoseconds_to_datetime(_end_of(record)) if record.state in replies.ENDED_STATES else None,
        allocated=record.used_resource,
        pending=record.pending_resource,
        priority=_priority_of(record.requests or pods),
        pod_names=[pod.allocation_tags[POD_NAME] for pod in pods if POD_NAME in pod.allocation_tags],
        waiting=waiting,
        observation=_observe(record, allocations),
    )


def application_details(document: bytes) -> ApplicationDetails:
    record = decode_record(document, replies.Application)
    events = [(record.submission_time, "Submitted")]
    events += [(change.time, change.application_state) for change in record.state_log]
    messages = dict.fromkeys(entry.message for pod in record.requests for entry in pod.allocation_log)
    return ApplicationDetails(
        timeline=[(nanoseconds_to_datetime(time), label) for time, label in events if time > 0],
        requests=_describe_pods(record.requests),
        allocations=_describe_pods(_allocations_of(record)),
        diagnostics=record.rejected_message or "\n".join(messages),
        rejection=_find_rejection(record),
    )


def observe_document(document: bytes) -> Observation:
    record = decode_record(document, replies.Application)
    return _observe(record, _allocations_of(record))


def _observe(record: replies.Application, allocations: list[replies.Pod]) -> Observation:
    """Returns what the JSON shows for the application's record. It does not say when a pod was placed."""
    seen = Observation(record.submission_time // NANOSECONDS, groups=record.groups)
    for change in record.state_log:
        if change.application_state in ("Starting", "Running"):
            seen.started = change.time // NANOSECONDS
            break
    if record.state in replies.ENDED_STATES or (record.state == "Completing" and not allocations):
        seen.ended = _end_of(record) // NANOSECONDS
    seen.pods = {}
    if record.state in replies.ENDED_STATES:
        return seen
    seen.used = total(used for by_instance in record.resource_history.values() for used in by_instance.values())
    if pods := allocations or record.requests:
        seen.requested_queue = next(filter(None, map(pods[0].allocation_tags.get, QUEUE_TAGS)), None)
    for pod in record.requests:
        seen.pods[pod_hash(pod.allocation_key)] = OpenPod(pod.resource, pod.request_time // NANOSECONDS)
    for pod in allocations:
        asked = pod.request_time // NANOSECONDS
        started = asked if pod.placeholder else max(asked, seen.started or 0)
        seen.pods[pod_hash(pod.allocation_key)] = OpenPod(pod.resource, asked, started)
    return seen


def _find_rejection(record: replies.Application) -> Rejection | None:
    """Returns what is known of a rejection. Where no rule placed an application, YuniKorn forgets its queue."""
    submission = Submission(record.user, record.groups, record.queue_name or None)
    if "larger than max queue allocation" in record.rejected_message:
        return Rejection(submission, f"Its gang as a whole is larger than the maximum of {record.queue_name}.")
    if "cannot run application" in record.rejected_message:
        return Rejection(
            submission, f"It is a gang, and the application.sort.policy of {record.queue_name} is not fifo."
        )
    if record.rejected_message.startswith(("failed to place", "failed to create")):
        return Rejection(submission, unreported="tags")
    return None


def _priority_of(pods: Iterable[replies.Pod]) -> int:
    """Returns the highest priority of these pods, within the 32 bits that Kubernetes gives one."""
    one_of_each = {pod.priority: pod for pod in pods}.values()
    highest = max((pod.priority_number for pod in one_of_each), default=0)
    return min(max(highest, -(2**31)), 2**31 - 1)


def _phase_of(record: replies.Application) -> Phase:
    if record.state != "Expired":
        return PHASES.get(record.state, "running")
    has_failed = any(PHASES.get(change.application_state) == "failed" for change in record.state_log)
    return "failed" if has_failed else "finished"


def _end_of(record: replies.Application) -> int:
    """Returns when an application's work ended. YuniKorn calls it Completed only 30 s after its last pod is gone."""
    for change in reversed(record.state_log):
        if change.application_state == "Completing":
            return change.time
        if change.application_state not in ("Completed", "Expired"):
            break
    last_change = record.state_log[-1].time if record.state_log else record.submission_time
    return record.finished_time or last_change


def nanoseconds_to_datetime(nanoseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=nanoseconds // 1000)


def _allocations_of(record: replies.Application) -> list[replies.Pod]:
    return [decode_record(allocation, replies.Pod) for allocation in record.allocations]


def _format_tags(tags: dict[str, str]) -> list[str]:
    """Returns a pod's namespace and labels, each as `name=value`."""
    namespace = [f"namespace={tags[NAMESPACE]}"] if NAMESPACE in tags else []
    labels = (name for name in tags if name.startswith(LABEL) and not name.endswith(GENERATED_LABELS))
    return namespace + [f"{name.removeprefix(LABEL)}={tags[name]}" for name in labels]


def _describe_pods(pods: Iterable[replies.Pod]) -> list[ContainerGroup]:
    return [
        ContainerGroup(
            name=pod.allocation_tags.get(POD_NAME, pod.allocation_key),
            resources=pod.resource,
            node=pod.node_id or pod.required_node_id,
            note=_note_on(pod),
        )
        for pod in sorted(pods, key=lambda pod: (pod.request_time, pod.allocation_key))
    ]


def _note_on(pod: replies.Pod) -> str:
    notes = []
    if pod.placeholder:
        notes.append(f"Placeholder for {pod.task_group_name}")
    if pod.preempted:
        notes.append("Being preempted")
    if pod.allocation_log:
        notes.append(pod.allocation_log[-1].message)
    return ". ".join(notes)
