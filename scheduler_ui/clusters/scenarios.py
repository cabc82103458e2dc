"""Builds the engine's input from a cluster as it is today: its size, site settings, queues and submissions."""

from collections.abc import Sequence

from msgspec.structs import replace

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.schedulers.model import Scenario, Submission

KEEPS_A_WEIGHT = r'"kept_weight":[0.]*[1-9]'  # Few queues do, and searching their JSON is quicker than decoding it.

Placement = tuple[str | None, str]  # An application's queue (None if it is rejected), and the rule that decides.


def planned_applications(cluster: Cluster) -> list[Application]:
    """Returns the applications submitted to a planned cluster, in order."""
    return list(cluster.applications.filter(listed=True, submission__isnull=False).order_by("pk"))


def scenario_for(cluster: Cluster, config: str, current: str | None = None) -> Scenario:
    """Returns the engine's input for this config on this cluster.

    A planned cluster starts on `config` and replays its submissions. A live one refreshes from `current`.
    """
    scenario = Scenario(config, cluster.resources, cluster.site, release=cluster.release, ignore=cluster.ignored_codes)
    if not cluster.is_live:
        return replace(scenario, submit=[each.submission for each in planned_applications(cluster) if each.submission])
    queues = cluster.queues.present().order_by("position")
    kept_weights = {}
    for path, shares in queues.filter(partitions__regex=KEEPS_A_WEIGHT).values_list("path", "partitions"):
        if kept := {partition: share.kept_weight for partition, share in shares.items() if share.kept_weight}:
            kept_weights[path] = kept
    return replace(
        scenario,
        current=current,
        is_live=True,
        kept_weights=kept_weights,
        auto_created=list(queues.filter(type="leaf").exclude(creation_method="static").values_list("path", flat=True)),
        stopped=list(queues.stopped().values_list("path", flat=True)),
    )


def what_if(scenario: Scenario, scale: float = 1, new_queues: Sequence[str] = ()) -> Scenario:
    """Returns the scenario on a cluster `scale` times as large, with these leaves auto-created too."""
    resources = {
        partition: {name: round(amount * scale) if scale != 1 else amount for name, amount in size.items()}
        for partition, size in scenario.resources.items()
    }
    return replace(scenario, resources=resources, auto_created=[*scenario.auto_created, *new_queues])


def placement_of(cluster: Cluster, submission: Submission, config: str | None = None) -> Placement:
    [placement] = placements_of(cluster, [submission], config)
    return placement


def placements_of(cluster: Cluster, submissions: Sequence[Submission], config: str | None = None) -> list[Placement]:
    """Returns where further applications would land, one after another.

    It judges by `config`, such as a draft's, or else by the config in force.
    """
    if config is None:
        if cluster.version is None:
            return [(None, "This cluster's config is not known. Upload it first.")] * len(submissions)
        config = cluster.version.config
    scenario = scenario_for(cluster, config)
    evaluation = cluster.scheduler.place(replace(scenario, submit=[*scenario.submit, *submissions]))
    if not evaluation.valid:
        return [(None, "The scheduler would not start on this config.")] * len(submissions)
    placements = list(zip(evaluation.placements, evaluation.placement_reasons, strict=True))
    return placements[len(scenario.submit) :]
