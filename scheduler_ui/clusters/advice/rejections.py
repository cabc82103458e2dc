"""Explains why a scheduler rejected an application, by submitting it again to our engine."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.scenarios import placement_of, placements_of
from scheduler_ui.schedulers.findings import format_list, format_suggestion
from scheduler_ui.schedulers.live import Rejection
from scheduler_ui.schedulers.model import Submission

MAX_QUEUES_TRIED = 200
UNKNOWN_QUEUE = "root.no-such-queue"


def explain_rejection(cluster: Cluster, rejection: Rejection) -> str:
    """Returns the cause in a few sentences. If the scheduler's message lacks it, the config in force gives it."""
    if rejection.cause:
        return rejection.cause
    if cluster.version is None:
        return "To have that explained here, upload the config that the scheduler runs."
    submission = msgspec.json.encode(rejection.submission)
    explanation = _explain_by_config(cluster, cluster.inputs, cluster.version.digest, submission)
    return f"{explanation} This goes by today's config, and without its {rejection.unreported}, which are not reported."


@lru_cache(maxsize=256)
def _explain_by_config(cluster: Cluster, inputs: int, digest: str, submission_json: bytes) -> str:
    """Returns the engine's explanation. `inputs` and `digest` only keep the cache from outliving what it rests on."""
    submission = msgspec.json.decode(submission_json, type=Submission)
    leaves = list(cluster.queues.present().filter(type="leaf").order_by("path").values_list("path", flat=True))
    if submission.queue is None:
        return _explain_for_any_queue(cluster, submission, leaves)
    queue, reason = placement_of(cluster, submission)
    if queue:
        return f"It would be accepted now, into {queue}."
    is_path = submission.queue.startswith("root.")
    names = leaves if is_path else [path.rpartition(".")[2] for path in leaves]
    exists = submission.queue in names or cluster.queues.present().filter(path=submission.queue).exists()
    return reason if exists else reason + format_suggestion(submission.queue, names)


def _explain_for_any_queue(cluster: Cluster, submission: Submission, all_leaves: list[str]) -> str:
    """Explains a rejection for which the scheduler does not say which queue was asked for, by trying each."""
    leaves = all_leaves[:MAX_QUEUES_TRIED]
    caveat = ""
    if len(leaves) < len(all_leaves):
        caveat = f" We tried only the first {len(leaves):,} of the {len(all_leaves):,} leaf queues."
    paths = [UNKNOWN_QUEUE, *leaves]
    placements = placements_of(cluster, [replace(submission, queue=path) for path in paths])
    (unknown_goes_to, unknown_reason), *of_leaves = placements
    if len(set(placements)) == 1 and not unknown_goes_to:
        return unknown_reason + caveat
    refused = {path: reason for path, (queue, reason) in zip(leaves, of_leaves, strict=True) if not queue}
    open_leaves = [path for path, (queue, _) in zip(leaves, of_leaves, strict=True) if queue == path]
    causes = []
    if not unknown_goes_to:
        causes.append("one that does not exist, such as a mistyped one")
    causes.append("a parent queue")
    if refused:
        causes.append(f"one that refuses {submission.user}: {format_list(list(refused))}")
    sentences = [f"The scheduler does not say which queue it asked for. It may have been {', or '.join(causes)}."]
    if refused:
        path, reason = next(iter(refused.items()))
        sentences.append(f"If it was {path}: {reason}")
    if open_leaves:
        sentences.append(f"{submission.user} may submit to {format_list(open_leaves)}.")
    return " ".join(sentences) + caveat
