"""Where we cannot write, a draft counts as applied once the scheduler is seen running it."""

import pytest
import yaml

from scheduler_ui.clusters.changes import running_config, workflow
from scheduler_ui.clusters.changes.diff import diff
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.schedulers.model import Edit, UnusableInput
from tests.support.changes import QUEUES, REMOVE_ML, RESHARE, change_elsewhere, draft, forward, setting, synced
from tests.support.factories import yarn_config
from tests.support.real import eventually
from tests.support.resource_manager import stand_in
from tests.support.users import ANA
from tests.support.yunikorn import CONFIG, yunikorn

pytestmark = pytest.mark.slow


@pytest.fixture
def hidden(rm, connect):
    """A cluster that hides its config as the file store does. The test changes it behind our back."""
    with stand_in(lambda request: (400, b"") if "scheduler-conf" in request.path else forward(rm, request)) as server:
        cluster = connect(server.url)
        running_config.record_config(cluster, yarn_config(QUEUES), ANA)
        recompute(cluster)
        yield cluster


def drift_of(cluster):
    sync_now(cluster)
    return [finding.message for finding in cluster.findings if "on the scheduler" in finding.message]


def test_a_file_store_takes_no_apply(hidden):
    with pytest.raises(UnusableInput, match="Export the draft"):
        workflow.apply(draft(hidden, RESHARE), ANA)


@pytest.mark.parametrize(
    ("values", "summary"),
    [
        ({"root.etl.capacity": "50", "root.ml.capacity": "10"}, "etl +25.6 GiB, ml -25.6 GiB"),
        ({"root.ml.user-limit-factor": "2"}, "ml: User limit factor not set → 2"),
        ({"root.ml.state": "STOPPED"}, "ml: State not set → Stopped"),
    ],
)
def test_a_draft_is_applied_once_the_queues_follow_it(rm, hidden, values, summary):
    version = draft(hidden, [setting(*key.rsplit(".", 1), value) for key, value in values.items()])
    other = draft(hidden, REMOVE_ML)
    recompute(hidden)
    assert synced(version).status == "draft"
    change_elsewhere(rm, values)
    assert (synced(version).status, version.summary, synced(other).status) == ("applied", summary, "draft")
    assert drift_of(hidden) == []


def test_a_removal_is_applied_only_after_its_last_step(rm, hidden):
    version = draft(hidden, REMOVE_ML)
    change_elsewhere(rm, {"root.ml.state": "STOPPED"})
    assert synced(version).status == "draft"
    change_elsewhere(rm, {"root.queues": "etl,a,a_b,users", "root.etl.capacity": "60"})
    assert synced(version).status == "applied"


def test_a_draft_that_no_queue_would_show_is_never_taken_for_applied(hidden):
    version = draft(hidden, [setting("root.ml", "acl_submit_applications", "ana")])
    recompute(hidden)
    assert synced(version).status == "draft"


def test_queues_that_differ_from_the_uploaded_file_are_named(rm, hidden):
    assert drift_of(hidden) == []
    change_elsewhere(rm, {"root.ml.user-limit-factor": "2"})
    assert drift_of(hidden) == ["The user limit factor of root.ml is 2 on the scheduler, where the config gives 1."]


def test_the_preview_starts_from_the_reported_sizes(rm, hidden):
    change_elsewhere(rm, {"root.etl.capacity": "30", "root.ml.capacity": "30"})
    sync_now(hidden)
    assert draft(hidden, RESHARE).summary == "ml -51.2 GiB, etl +51.2 GiB"


def test_a_yunikorn_draft_is_applied_once_its_export_is_loaded(mirror, api, tmp_path):
    (file := tmp_path / "queues.yaml").write_text(CONFIG.read_text())
    with yunikorn(config=file) as real:
        real.run(queue="root.single")
        cluster = mirror(real.url)
        edits = [setting("root.small", "resources.guaranteed", "memory: 3Gi"), Edit("remove", "root.single")]
        version = draft(cluster, edits)
        assert synced(version).status == "draft"
        exported = api.get(f"/api/v1/clusters/live/versions/{version.number}/export/?as=configmap")
        file.write_text(yaml.safe_load(exported.content)["data"]["queues.yaml"])
        eventually(lambda: synced(version).status == "applied")
        assert drift_of(cluster) == []
    assert (version.summary, cluster.versions.count()) == ("small +2 GiB, single removed", 2)


def test_an_operators_own_file_keeps_its_comments_through_a_change_made_elsewhere(mirror, tmp_path):
    own = f"# Ask the platform team first.\n{CONFIG.read_text()}"
    (file := tmp_path / "queues.yaml").write_text(own)
    with yunikorn(config=file) as real:
        cluster = mirror(real.url)
        assert running_config.record_config(cluster, own, ANA).config == own
        changed = cluster.scheduler.edit(own, [setting("root.single", "maxapplications", 7)])
        with pytest.raises(UnusableInput, match=r"differs in maxapplications of root\.single\."):
            running_config.record_config(cluster, changed, ANA)

        file.write_text(changed)
        eventually(lambda: sync_now(cluster) or cluster.version_number == 3)
    assert cluster.version.config == changed
    assert sum(line[0] in "+-" for line in diff(own, cluster.version.config)) == 2
