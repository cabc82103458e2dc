"""The applications that a preview calls freed are those that the real scheduler then starts."""

import uuid

import pytest

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.sync.poll import sync_now
from tests.support.changes import begin, draft, setting, synced, until_ended
from tests.support.real import eventually
from tests.support.resource_manager import ask, submit
from tests.support.users import ANA
from tests.support.yunikorn import CONFIG, yunikorn

pytestmark = pytest.mark.slow


@pytest.fixture
def user():
    """A new one each time: killing an application that max-parallel-apps holds corrupts its user's counts."""
    return f"user{uuid.uuid4().hex}"


def waiting_for(cluster, reason, count):
    def found():
        sync_now(cluster)
        return cluster.applications.filter(reason=reason).count() == count

    eventually(found)


def freed_by(version):
    return [application.application_id for application in unblocked_applications(version.cluster, version.changes)]


def settings(values):
    return [setting("root.ml" * ("user." not in name), name, value) for name, value in values.items()]


AM_SHARE = "maximum-am-resource-percent"
ROOMY = {AM_SHARE: 1, "user-limit-factor": -1}


@pytest.mark.parametrize(
    ("reason", "limits", "raised", "waiting", "freed"),
    [
        ("queue_app_limit", ROOMY | {"max-parallel-apps": 1}, {"max-parallel-apps": 3}, 4, 2),
        ("user_app_limit", ROOMY | {"user.max-parallel-apps": 1}, {"user.max-parallel-apps": 2}, 4, 1),
        ("queue_am_limit", {"maximum-capacity": 25, "user-limit-factor": 9, AM_SHARE: 0.125}, {AM_SHARE: 0.25}, 4, 1),
        ("user_am_limit", {AM_SHARE: 0.2}, {"user-limit-factor": 3}, 4, 2),
        ("user_am_limit", {AM_SHARE: 0.2}, {"user-limit-factor": 1.2}, 4, 0),
    ],
)
def test_on_yarn(rm, live, user, reason, limits, raised, waiting, freed):
    """The queue has 51.2 GiB of 256, and each application asks for 8 GiB."""
    until_ended(begin(live, settings(limits)))
    applications = [submit(rm, "root.ml", user, memory=8192) for _ in range(5)]
    waiting_for(live, reason, waiting)
    version = draft(live, settings(raised))
    assert freed_by(version) == applications[1 : 1 + freed]
    workflow.apply(version, ANA)
    until_ended(version)
    eventually(lambda: ask(rm, "metrics").json()["clusterMetrics"]["containersAllocated"] == 1 + freed)
    waiting_for(live, reason, waiting - freed)


def test_a_raised_limit_frees_no_more_than_the_next_limit_has_room_for(rm, live, user):
    until_ended(begin(live, settings({"max-parallel-apps": 1, AM_SHARE: 0.35})))
    applications = [submit(rm, "root.ml", user, memory=8192) for _ in range(4)]
    waiting_for(live, "queue_app_limit", 3)
    assert freed_by(draft(live, settings({"max-parallel-apps": 9}))) == applications[1:2]


@pytest.fixture(scope="module")
def reloading(tmp_path_factory):
    (file := tmp_path_factory.mktemp("yunikorn") / "queues.yaml").write_text(CONFIG.read_text())
    with yunikorn(config=file) as real:
        yield real, file


@pytest.mark.parametrize(
    ("reason", "who", "gib", "edit"),
    [
        ("queue_maximum", {"queue": "root.small.inner"}, 3, ("root.small", "resources.max", "memory: 10Gi")),
        ("queue_app_limit", {"queue": "root.single"}, 1, ("root.single", "maxapplications", 3)),
        ("user_limit", {"user": "ana"}, 3, ("{memory: 4Gi}", "{memory: 10Gi}")),
        ("user_app_limit", {"user": "bo"}, 1, ("[bo], maxapplications: 1", "[bo], maxapplications: 3")),
        ("user_limit", {"user": "cy", "group": "ml"}, 2, ("{memory: 2Gi}", "{memory: 7Gi}")),
    ],
)
def test_on_yunikorn(reloading, mirror, reason, who, gib, edit):
    real, file = reloading
    real.clear()
    who = {"queue": "root.limited"} | who
    real.run(gib, **who)
    applications = [real.ask(real.submit(**who), gib) for _ in range(4)]
    waiting_for(cluster := mirror(real.url), reason, 4)
    limits = cluster.scheduler.written_settings(cluster.version.config, "root.limited")["limits"]
    edit = edit if len(edit) == 3 else ("root.limited", "limits", limits.replace(*edit))
    version = draft(cluster, [setting(*edit)])
    assert freed_by(version) == applications[:2]
    file.write_text(version.config)
    eventually(lambda: synced(version).status == "applied")
    eventually(lambda: [real.state(each) for each in applications].count("Running") == 2)
    waiting_for(cluster, reason, 2)
