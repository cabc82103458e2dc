"""An apply on a real ResourceManager, through a gateway that fails, and across restarts and failovers."""

from contextlib import contextmanager, suppress

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from scheduler_ui.clusters.changes import editing, stopped_queues, workflow
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.live import Credentials, SchedulerError
from scheduler_ui.schedulers.model import Edit
from tests.support.changes import (
    QUEUES,
    REMOVE_ML,
    RESHARE,
    assert_verified,
    begin,
    capacities,
    change_elsewhere,
    forward,
    setting,
    states,
    stored,
    synced,
    until_ended,
    until_waiting,
)
from tests.support.real import free_port
from tests.support.resource_manager import MUTABLE, kill, resource_manager, stand_in, start
from tests.support.syncing import HTML
from tests.support.users import ANA

pytestmark = pytest.mark.slow

ODD_REPLIES = [
    (429, b'{"error": "slow down"}'),
    (400, b"<html>Bad request</html>", HTML),
    (403, b"<html>Blocked</html>", HTML),
    (404, b"<html>No route</html>", HTML),
    (500, b"upstream error", {"Content-Type": "text/plain"}),
    (200, b"<html>Please sign in</html>", HTML),
    (200, b"{}"),
    (403, b'{"message": "Forbidden"}'),
    (400, b'{"message": "Bad Request"}'),
    (400, b"Bad Request", {"Content-Type": "text/plain"}),
]


@contextmanager
def gateway(rm):
    """Passes requests on. Each `(method, end of path, reply)` added to its `faults` answers one request instead."""
    faults = []

    def answer(request):
        for fault in faults:
            method, path, reply = fault
            if request.command == method and request.path.partition("?")[0].endswith(path):
                faults.remove(fault)
                return reply
        return forward(rm, request)

    with stand_in(answer) as server:
        server.faults = faults
        yield server


def sync_through_fault(version, server, *fault):
    server.faults.append(fault)
    with suppress(SchedulerError):
        sync_now(version.cluster)
    assert server.faults == []
    version.refresh_from_db()


@pytest.mark.parametrize("path", ["/scheduler-conf", "/scheduler-conf/version", "/scheduler"])
def test_no_odd_reply_to_a_read_ends_a_drain(rm, connect, path):
    application = start(rm, "root.ml")
    with gateway(rm) as server:
        version = until_waiting(begin(connect(server.url), REMOVE_ML))
        for reply in ODD_REPLIES:
            sync_through_fault(version, server, "GET", path, reply)
            assert version.status == "applying", reply
        kill(rm, application)
        assert_verified(until_ended(version))


def test_a_change_that_only_a_gateway_answered_is_sent_again(rm, connect):
    with gateway(rm) as server:
        version = begin(connect(server.url), RESHARE)
        for reply in ODD_REPLIES:
            sync_through_fault(version, server, "PUT", "/scheduler-conf", reply)
            assert (version.status, stored(rm)) == ("applying", QUEUES), reply
            assert "nothing changed" in version.cluster.sync_error
        assert_verified(until_ended(version))


def test_the_mirror_goes_on_and_the_apply_can_be_cancelled_while_a_gateway_blocks_changes(rm, connect):
    with gateway(rm) as server:
        version = begin(connect(server.url), RESHARE)
        application = start(rm, "root.etl")
        sync_through_fault(version, server, "PUT", "/scheduler-conf", (405, b"<html>No PUT</html>", HTML))
        assert version.cluster.applications.newest_run(application)
        workflow.cancel(version, ANA)
        assert until_ended(version).status == "draft"


def test_a_drain_ends_though_a_gateway_drops_the_filter_on_states(rm, connect):
    def drop_query(request):
        request.path = request.path.partition("?")[0] + "?user.name=admin"
        return forward(rm, request)

    kill(rm, start(rm, "root.ml"))
    with stand_in(drop_query) as server:
        assert_verified(until_ended(begin(connect(server.url), REMOVE_ML)))


def test_one_refusal_of_the_config_does_not_end_a_drain(rm, connect):
    refusal = (401, b'{"RemoteException": {"message": "Unable to obtain user name, user not authenticated"}}')
    start(rm, "root.ml")
    with gateway(rm) as server:
        version = until_waiting(begin(connect(server.url), REMOVE_ML))
        server.faults.append(("GET", "/scheduler-conf", forward(rm, last_read_of_config(server))))  # The step's read.
        sync_through_fault(version, server, "GET", "/scheduler-conf", refusal)
        assert (synced(version).status, version.cluster.writable) == ("applying", True)


@pytest.mark.parametrize("path", ["/scheduler-conf", "/scheduler-conf/version"])
def test_a_cached_or_missing_reply_after_our_change_is_not_blamed_on_another_writer(rm, connect, path):
    after_change = []

    def answer(request):
        if request.command == "PUT" and not stale:
            stale.append(forward(rm, last_read_of_config(server)) if path == "/scheduler-conf" else (404, b"", HTML))
            after_change.extend(stale)
        if request.command == "GET" and after_change and request.path.partition("?")[0].endswith(path):
            return after_change.pop()
        return forward(rm, request)

    stale = []
    with stand_in(answer) as server:
        version = begin(connect(server.url), RESHARE)
        with suppress(SchedulerError):
            synced(version)
        assert_verified(until_ended(version))
    assert "Someone else" not in version.outcome


def last_read_of_config(server):
    reads = [request for request in server.requests if request.command == "GET"]
    return [request for request in reads if request.path.partition("?")[0].endswith("/scheduler-conf")][-1]


@pytest.fixture
def interrupted(rm, live):
    """An apply that stopped root.users and root.a, and then failed because of a change made elsewhere."""
    start(rm, "root.users.ana")
    version = until_waiting(begin(live, [Edit("remove", "root.users"), Edit("remove", "root.a"), *capacities(etl=70)]))
    assert stopped_queues.left_stopped(live) == []
    change_elsewhere(rm, {"root.etl.user-limit-factor": "2"})
    assert until_ended(version).status == "failed"
    return version


def test_one_button_on_the_overview_restarts_the_queues_that_were_left_stopped(rm, live, interrupted, admin_client):
    assert "root.users" in admin_client.get(reverse("overview", args=[live])).text
    for _click in range(2):
        admin_client.post(reverse("left_stopped", args=[live]), {"action": "restart"})
    assert_verified(until_ended(live.versions.get(status="applying")))
    assert stopped_queues.left_stopped(live) == []
    assert stored(rm)["root.etl.user-limit-factor"] == "2"
    assert not [key for key in stored(rm) if key.startswith("root.users.ana")]
    start(rm, "root.users.ana")


def test_queues_that_are_restarted_elsewhere_are_no_longer_reported(rm, live, interrupted):
    change_elsewhere(rm, {key: "RUNNING" for key, value in stored(rm).items() if value == "STOPPED"})
    sync_now(live)
    change_elsewhere(rm, {"root.a.c.state": "STOPPED"})
    sync_now(live)
    assert stopped_queues.left_stopped(live) == []


def test_an_operator_can_keep_the_queues_stopped_and_a_viewer_can_do_neither(live, interrupted, member):
    viewer = member(live, "viewers")
    for action in (stopped_queues.restart, stopped_queues.keep_stopped):
        with pytest.raises(PermissionDenied):
            action(live, viewer)
    stopped_queues.keep_stopped(live, member(live, "operators"))
    assert stopped_queues.left_stopped(live) == []


def test_a_queue_stays_reported_while_changes_are_not_allowed(rm, live):
    start(rm, "root.ml")
    version = until_waiting(begin(live, REMOVE_ML))
    live.update(allow_apply=False)
    assert until_ended(version).status == "failed"
    assert stopped_queues.left_stopped(live) == ["root.ml"]


def test_restarting_a_draining_queue_on_the_scheduler_ends_the_apply_and_is_recorded(rm, live, admin_client):
    application = start(rm, "root.ml")
    version = until_waiting(begin(live, REMOVE_ML))
    page = admin_client.get(reverse("version", args=[live, version.number])).text
    assert reverse("application", args=[live, application]) in page
    assert "Now: Wait until" in page

    change_elsewhere(rm, {"root.ml.state": "RUNNING"})
    assert "root.ml was restarted on the scheduler" in until_ended(version).outcome
    assert states(rm)["root.ml"] == "RUNNING"
    assert [(change.setting, change.after) for change in live.version.settings] == [("state", "RUNNING")]


def test_a_draft_whose_drain_failed_is_carried_over_and_applied(rm, live, interrupted):
    interrupted.refresh_from_db()
    with pytest.raises(MergeConflict) as raised:
        editing.rebase(interrupted, ANA)
    editing.rebase(interrupted, ANA, {each.id: "mine" for each in raised.value.disagreements})
    for application in live.applications.filter(phase__in=("waiting", "running")):
        kill(rm, application.application_id)
    workflow.apply(interrupted, ANA)
    assert until_ended(interrupted).outcome.startswith("Verified")
    assert (stored(rm)["root.queues"], stored(rm)["root.etl.user-limit-factor"]) == ("etl,ml,a_b", "2")


def test_an_apply_goes_on_across_a_restart_and_a_switch_to_the_second_address(mirror, tmp_path):
    site = {
        "yarn.scheduler.configuration.store.class": "fs",
        "yarn.scheduler.configuration.fs.path": (tmp_path / "store").as_uri(),
    }
    first, second = free_port(), free_port()
    with resource_manager(QUEUES, site, port=first, nodes=1, apps=0) as url:
        urls = (url, f"http://127.0.0.1:{second}")
        cluster = mirror(*urls, credentials=Credentials(user="admin"), allow_apply=True)
        start(url, "root.ml")
        across_restart = until_waiting(begin(cluster, REMOVE_ML))
    with pytest.raises(SchedulerError):
        synced(across_restart)

    with resource_manager(QUEUES, site, port=first, nodes=1, apps=0) as url:
        assert states(url)["root.ml"] == "STOPPED"
        assert_verified(until_ended(across_restart), url)
        start(url, "root.a_b")
        across_switch = until_waiting(begin(cluster, [Edit("remove", "root.a_b"), *capacities(etl=70)]))

    with resource_manager(QUEUES, site, port=second, nodes=1, apps=0) as url:
        assert_verified(until_ended(across_switch), url)
        assert stored(url)["root.queues"] == "etl,a,users"


def test_with_acls_on_only_a_yarn_administrator_can_apply(mirror):
    site = MUTABLE | {"yarn.acl.enable": "true", "yarn.admin.acl": "admin"}
    queues = QUEUES | {"root.acl_administer_queue": "admin"}
    with resource_manager(queues, site, nodes=1, apps=0) as url:
        as_guest = mirror(url, name="guest", credentials=Credentials(user="guest"), allow_apply=True)
        assert not as_guest.writable

        as_admin = mirror(url, name="admin", credentials=Credentials(user="admin"), allow_apply=True)
        application = start(url, "root.ml")
        version = until_waiting(begin(as_admin, [*REMOVE_ML, setting("root.etl", "acl_submit_applications", "bo")]))
        kill(url, application)
        assert_verified(until_ended(version))
        assert stored(url)["root.etl.acl_submit_applications"] == "bo"

        start(url, "root.a_b")
        version = until_waiting(begin(as_admin, [Edit("remove", "root.a_b"), *capacities(etl=70)]))
        as_admin.update(encrypted_credentials=Credentials(user="guest"))
        with pytest.raises(SchedulerError):
            synced(version)
        assert until_ended(version).outcome.startswith("The scheduler no longer takes changes from us")
        assert stopped_queues.left_stopped(as_admin) == ["root.a_b"]
