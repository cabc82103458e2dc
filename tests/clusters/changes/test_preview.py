"""A preview predicts limits only for the queues that a change can reach, and still finds all that change."""

import pytest
from msgspec.structs import replace

from scheduler_ui.clusters.changes import preview as previews
from scheduler_ui.clusters.changes.preview import preview
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Edit, Share
from tests.support.large_cluster import LEAF, large_cluster

EDITS = {
    "its own setting": [Edit("set", LEAF, "max-parallel-apps", "7")],
    "an ancestor's setting": [Edit("set", "root.team-1", "user-settings.ana.weight", "0.5")],
    "a global setting": [Edit("set", "", "max-parallel-apps", "7")],
    "a sibling's weight": [Edit("set", LEAF, "capacity", "9w")],
    "an ancestor's maximum": [Edit("set", "root.team-1", "maximum-capacity", "60")],
}


@pytest.fixture
def cluster(db):
    """Gives a live cluster in which every leaf has three limits."""
    cluster = large_cluster(2, 20)
    limits = [
        Limit("Parallel applications", 0, 100, reason="queue_app_limit"),
        Limit("AM memory", 0, 8192, "memory-mb", reason="queue_am_limit"),
        Limit("User memory", 0, 8192, "memory-mb", user="ana", reason="user_limit"),
    ]
    cluster.queues.filter(type="leaf").update(limits=limits)
    return cluster


def changes_after(cluster, edits, **options):
    base = cluster.version.config
    return preview(cluster, cluster.scheduler.edit(base, edits), base, **options).changes


def test_no_changed_limit_is_missed(cluster, monkeypatch):
    found = {name: changes_after(cluster, edits) for name, edits in EDITS.items()}
    monkeypatch.setattr(previews, "affected_queues", lambda scheduler, before, after: set(after[1]))
    for name, edits in EDITS.items():
        assert any(change.limits for change in found[name]), name
        assert found[name] == changes_after(cluster, edits), name


def test_a_limit_follows_a_variable_that_is_another_queues_setting(cluster):
    other = "root.team-1.queue-0"
    variable = f"${{yarn.scheduler.capacity.{LEAF}.max-parallel-apps}}"
    edits = [Edit("set", LEAF, "max-parallel-apps", "5"), Edit("set", other, "max-parallel-apps", variable)]
    cluster.version.config = cluster.scheduler.edit(cluster.version.config, edits)
    assert {change.path for change in changes_after(cluster, EDITS["its own setting"])} == {LEAF, other}


def test_a_preview_for_now_lacks_only_the_limits_of_resized_queues_in_which_nothing_waits(cluster):
    edits = [Edit("set", "root.team-0", "capacity", "9w")]
    waiting = set(cluster.applications.exclude(waiting_since=None).values_list("queue", flat=True))
    whole = changes_after(cluster, edits)
    assert waiting < {change.path for change in whole if change.limits}
    wanted = [change if change.path in waiting else replace(change, limits=[]) for change in whole]
    assert changes_after(cluster, edits, is_for_now=True) == wanted


@pytest.mark.parametrize("weight", [0.25, 0.005, 1.0, 1e-9])
def test_a_scenario_has_every_kept_weight(cluster, weight):
    cluster.queues.filter(path=LEAF).update(partitions={"": Share(), "gpu": Share(kept_weight=weight)})
    assert scenario_for(cluster, "").kept_weights == {LEAF: {"gpu": weight}}
