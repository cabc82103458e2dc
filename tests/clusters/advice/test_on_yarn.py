"""Advice for the cases in which the plain limit is the wrong answer, on a real ResourceManager."""

import pytest

from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.dashboard.presenters.overview import Overview
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.schedulers.live import Credentials
from tests.support.changes import begin, setting, until_ended
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, add_label, ask, kill, resource_manager, start, submit

pytestmark = pytest.mark.slow

GIB = 1024
GPU = "accessible-node-labels.gpu."
MONITOR = "yarn.resourcemanager.scheduler.monitor.enable"
SITE = {"yarn.scheduler.maximum-allocation-mb": 256 * GIB, **MUTABLE}
ROOMY = {"user-limit-factor": 100, "maximum-am-resource-percent": 1}
# Node 0 has no label, node 1 has gpu, and node 2 has busy. Each has 256 GiB.
QUEUES = {
    "root.queues": "users,capped,guest,owner,tiny",
    "root.users.capacity": 12.5,
    "root.users.auto-create-child-queue.enabled": "true",
    "root.users.leaf-queue-template.capacity": 25,
    "root.users.leaf-queue-template.maximum-am-resource-percent": 1,
    "queue-mappings": "u:lena:users.%user",
    "root.capped.capacity": 12.5,
    "root.capped.maximum-capacity": 15,
    "root.guest.capacity": 25,
    "root.owner.capacity": 25,
    "root.tiny.capacity": 25,
    "root.tiny.maximum-applications": 1,
    **{f"root.{name}.{key}": value for name in ("capped", "guest", "owner") for key, value in ROOMY.items()},
    **{f"root.{name}{GPU}capacity": share for name, share in {"": 100, "owner.": 100, "guest.": 0}.items()},
    **{f"root.{name}accessible-node-labels.busy.capacity": 50 if name else 100 for name in ("", "owner.", "guest.")},
}
PREEMPTING = {
    MONITOR: "true",
    "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval": 200,
    "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill": 200,
    "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor": 1,
}
TWO_QUEUES = {
    "root.queues": "guest,owner",
    "root.guest.disable_preemption": "true",
    "per-node-heartbeat.maximum-offswitch-assignments": 100,
    **{f"root.{name}.{key}": value for name in ("guest", "owner") for key, value in {"capacity": 50, **ROOMY}.items()},
}


@pytest.fixture(scope="module")
def url():
    with resource_manager(QUEUES, SITE, nodes=3, apps=0) as url:
        add_label(url, "gpu", [1])
        add_label(url, "busy", [2])
        yield url


@pytest.fixture
def connect(mirror):
    return lambda url: mirror(url, credentials=Credentials(user="admin"), allow_apply=True)


@pytest.fixture
def cluster(url, connect):
    return connect(url)


def why(cluster, app, reason):
    """Syncs until the application waits for this reason, and returns its `waiting`."""

    def probe():
        sync_now(cluster)
        waiting = cluster.applications.get(application_id=app).waiting
        return waiting if waiting and waiting.reason == reason else print(waiting)

    return eventually(probe)


def containers_of(cluster, app):
    return ask(cluster.urls[0], f"apps/{app}").json()["app"]["runningContainers"]


def assert_fix_frees(cluster, app, waiting):
    before = containers_of(cluster, app)
    assert until_ended(begin(cluster, waiting.fix)).status == "applied"
    eventually(lambda: containers_of(cluster, app) > before)


def test_a_legacy_auto_created_queue_is_fixed_in_its_parents_template(url, cluster):
    app = submit(url, "default", "lena", tags=["asks:4x4096"])
    waiting = why(cluster, app, "user_limit")
    assert (waiting.queue, waiting.setting) == ("root.users", "leaf-queue-template.user-limit-factor")
    assert waiting.fix == [setting("root.users", "leaf-queue-template.user-limit-factor", 1.2)]
    assert_fix_frees(cluster, app, waiting)


def test_an_am_above_the_maximum_can_never_fit_and_is_the_root_cause_for_those_behind_it(url, cluster, api):
    blocker = submit(url, "capped", memory=50 * GIB)
    behind = [submit(url, "capped") for _ in range(3)]
    never_fits = why(cluster, blocker, "too_large")
    assert "can never fit in the maximum of root.capped" in never_fits.message
    assert never_fits.fix == [setting("root.capped", "maximum-capacity", 20)]
    last = why(cluster, behind[-1], "in_line")
    assert last.blocked_by == blocker
    assert "can never fit" in last.user_advice
    assert cluster.queues.get(path="root.capped").waiting_reason == "too_large"
    assert api.get(f"/api/v1/clusters/live/applications/{behind[-1]}/").json()["place_in_line"] == 4
    assert_fix_frees(cluster, behind[-1], last)


def test_a_second_job_on_a_label_without_a_share_needs_the_labels_capacity(url, cluster):
    start(url, "guest", label="gpu")
    app = submit(url, "guest", label="gpu")
    waiting = why(cluster, app, "queue_am_limit")
    assert (waiting.queue, waiting.setting) == ("root.guest", f"{GPU}capacity")
    assert {(edit.queue, edit.setting) for edit in waiting.fix} == {
        ("root.guest", f"{GPU}capacity"),
        ("root.owner", f"{GPU}capacity"),
    }
    assert_fix_frees(cluster, app, waiting)


def test_a_starved_queue_names_the_borrower_and_that_preemption_is_off(url, cluster):
    start(url, "guest", memory=256 * GIB, label="busy")
    waiting = why(cluster, submit(url, "owner", label="busy"), "cluster_full")
    assert (waiting.borrowers, waiting.fix) == (["root.guest"], [])
    assert (waiting.setting, waiting.setting_in) == (MONITOR, "yarn-site.xml")


def test_rejections_are_explained(url, cluster, api):
    def explain(queue):
        app = ask(url, "apps/new-application", "POST").json()["application-id"]
        body = {"application-id": app, "queue": queue, "am-container-spec": {}, "resource": {"memory": GIB}}
        ask(url, "apps", "POST", json=body).raise_for_status()
        eventually(lambda: ask(url, f"apps/{app}").json()["app"]["state"] == "FAILED")
        return api.get(f"/api/v1/clusters/live/applications/{app}/").json()["rejected_because"]

    submit(url, "tiny")
    assert explain("root.tiny").startswith("root.tiny was at its limit of 1 applications. Raise its maximum-appl")
    assert "There is no queue root.ownr, and no parent that may create it. Did you mean root.owner?" in explain(
        "root.ownr"
    )
    assert "only the applications which a queue mapping sends there" in explain("root.users.bob")
    assert "root.users is a parent" in explain("root.users")


def test_room_that_is_kept_for_a_large_request_and_then_a_label_that_nobody_has_a_share_of(connect):
    queues = {"root.queues": "hog,starved,etl", "root.hog.user-limit-factor": 10, "maximum-am-resource-percent": 0.5}
    queues |= {"root.hog.capacity": 20, "root.starved.capacity": 70, "root.etl.capacity": 10}
    queues["per-node-heartbeat.maximum-offswitch-assignments"] = 100
    with resource_manager(queues, SITE, nodes=2, apps=0) as url:
        add_label(url, "new", [1])
        cluster = connect(url)
        at_limit = submit(url, "etl", "ana", tags=["asks:10x4096"])
        eventually(lambda: containers_of(cluster, at_limit) == 8)
        hog = submit(url, "hog", "hoggy", tags=["asks:5x65536"])
        eventually(lambda: containers_of(cluster, hog) == 4)
        behind = why(cluster, submit(url, "hog", "late"), "in_line")
        assert (behind.blocked_by, behind.fix, behind.no_fix) == (hog, [], "")

        large = submit(url, "starved", "stan", memory=64 * GIB)
        why(cluster, large, "cluster_full")
        waiting = why(cluster, at_limit, "user_limit")
        assert (waiting.blocked_by, waiting.fix) == (large, [])
        raised = begin(cluster, [setting("root.etl", "user-limit-factor", 2)])
        assert unblocked_applications(cluster, raised.changes) == []
        until_ended(raised)
        eventually(lambda: why(cluster, at_limit, "in_line").blocked_by == large)
        assert containers_of(cluster, at_limit) == 8
        kill(url, large)
        eventually(lambda: containers_of(cluster, at_limit) > 8)

        first = submit(url, "etl", label="new")
        waiting = why(cluster, first, "too_large")
        assert "root.etl has no share of partition new" in waiting.message
        overview = Overview(cluster, Selection(cluster, "new"))
        assert overview.headline().endswith("while 256 GiB is free")
        capacity = "accessible-node-labels.new.capacity"
        assert waiting.fix == [setting("root", capacity, 100), setting("root.etl", capacity, 100)]
        assert_fix_frees(cluster, first, waiting)


def test_disabled_preemption_is_fixed_and_unlabelled_requests_borrow_non_exclusive_nodes(connect):
    with resource_manager(TWO_QUEUES, SITE | PREEMPTING, nodes=1, apps=0) as url:
        cluster = connect(url)
        borrower = submit(url, "guest", memory=16 * GIB, tags=["asks:20x16384"])
        eventually(lambda: containers_of(cluster, borrower) == 16)
        starved = submit(url, "owner", memory=16 * GIB)
        waiting = why(cluster, starved, "cluster_full")
        assert waiting.fix == [setting("root.guest", "disable_preemption", "false")]
        assert_fix_frees(cluster, starved, waiting)
        details = cluster.applications.get(application_id=borrower).details
        assert details.tracking_url.startswith("http://")

        add_label(url, "shared", [0], is_exclusive=False)
        eventually(lambda: "borrow the non-exclusive nodes of shared" in why(cluster, borrower, "cluster_full").message)
        assert "but an AM may not" in why(cluster, submit(url, "owner"), "no_nodes").message
