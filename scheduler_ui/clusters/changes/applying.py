"""Applies a version to a live scheduler, one step at each sync, and then verifies the result."""

from functools import partial

from scheduler_ui.clusters.changes import stopped_queues, workflow
from scheduler_ui.clusters.changes.drift import mismatches
from scheduler_ui.clusters.changes.preview import predict
from scheduler_ui.clusters.leases import holding_lease
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.live import Client, SchedulerRefused


def fail_if_forbidden(cluster: Cluster) -> None:
    """Ends the apply under way if we may no longer change the scheduler."""
    if not cluster.allow_apply:
        cause = "Changes are no longer allowed here"
    elif not cluster.writable:
        cause = "The scheduler no longer takes changes from us"
    else:
        return
    if version := cluster.versions.being_applied():
        with holding_lease(cluster):
            workflow.fail(version, f"{cause}, so nothing more was sent.")


def take_step(cluster: Cluster, client: Client) -> ConfigVersion | None:
    """Takes the next step of the apply under way, if there is one. Returns its version once the scheduler runs it.

    Only a refusal ends the apply. Any other `SchedulerError` is raised, and the next sync tries again.
    """
    version = cluster.versions.being_applied()
    if version is None:
        return None
    try:
        writer = client.config_writer(version.base_config or "", version.config)
        if version.outcome != workflow.NO_PROGRESS_YET:
            writer.resume()
        if version.cancelling and writer.roll_back():
            with holding_lease(cluster):
                workflow.mark_rolled_back(version)
            return None
        progress = writer.advance(before_stopping=partial(stopped_queues.remember, version), draining=version.draining)
    except SchedulerRefused as refusal:
        with holding_lease(cluster):
            workflow.fail(version, f"Cancelling failed: {refusal}" if version.cancelling else str(refusal))
        return None
    if progress.done:
        version.outcome = progress.message  # Empty, or a warning for `verify` to pass on.
        return version
    if progress.message and (progress.message, progress.draining) != (version.outcome, version.draining):
        with holding_lease(cluster):
            version.draining = progress.draining
            _report_progress(version, progress.message)
    return None


def verify(cluster: Cluster, version: ConfigVersion) -> None:
    """Compares the reported queues with the prediction, and ends the apply. The caller holds the cluster's lock."""
    _, predicted = predict(cluster, version.config, version.base_config)
    warning = version.outcome
    is_first_check = not version.mismatches
    version.mismatches = mismatches(cluster, predicted)
    version.save(update_fields=["mismatches"])
    if version.mismatches and is_first_check and not warning:  # A node may have come or gone during the poll.
        _report_progress(version, "Loaded the new config. Checking the sizes once more.")
        return
    if version.mismatches:
        sentences = ["Applied, but the scheduler reports other figures than we predicted."]
    else:
        count = sum(queue.creation_method == "static" for queue in predicted.queues)
        sentences = [f"Verified: all {count:,} queues of the config are as predicted."]
    if version.cancelling:
        sentences.append("It was too late to cancel.")
    sentences += [step.text for step in version.steps if step.needs_restart]
    sentences.append(warning)
    workflow.finish(version, " ".join(sentences).strip())


def _report_progress(version: ConfigVersion, message: str) -> None:
    version.outcome = message
    version.save(update_fields=["outcome", "draining"])
    version.cluster.record_change()
