"""Replies recorded from each release, replayed without Java and altered into faults."""

import json
import re
import zlib
from collections import Counter

import pytest
from rest_framework.test import APIClient

from scheduler_ui.clusters.sync.poll import UNREADABLE_CONFIG, sync_now
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import (
    Credentials,
    KnownApplication,
    SchedulerError,
    SchedulerRefused,
    SchedulerUnreachable,
)
from tests.support.factories import body_of
from tests.support.real import free_port
from tests.support.resource_manager import apps_in, poll, recording, replay, stand_in

EVERY_RELEASE = pytest.mark.parametrize("release", ["3.3.6", "3.4.2", "3.5.0"])
UNSEEN = "application_1_0001"


@pytest.fixture
def release():
    return "3.5.0"


@pytest.fixture
def bodies(release):
    return recording(release)


@pytest.fixture
def server(bodies):
    with replay(bodies) as server:
        yield server


@pytest.fixture
def cluster(server, mirror):
    cluster = mirror(server.url, credentials=Credentials(user="mirror"))
    server.requests.clear()
    return cluster


def reasons(result):
    return Counter((each.queue, each.waiting.reason) for each in result.applications if each.waiting)


def known_from(result):
    known = {}
    for each in result.applications:
        finished_ms = each.finished_at and round(each.finished_at.timestamp() * 1000)
        known[each.key] = KnownApplication(each.fingerprint, bool(finished_ms), finished_ms)
    return known


@EVERY_RELEASE
def test_each_release_gives_the_same_tree(server, release):
    result = poll(server.url)
    queues = {queue.path: queue for queue in result.queues}
    assert result.identity.release == release
    assert result.resources == {"": {"memory-mb": 262144, "vcores": 64}}
    assert list(queues) == ["root", "root.data", "root.data.etl", "root.data.ml", "root.default", "root.users"]
    assert queues["root.data.etl"].partitions[""].guaranteed == {"memory-mb": 65536, "vcores": 16}
    assert (queues["root.users"].type, queues["root.users"].auto_creation) == ("parent", "legacy")
    assert queues["root.users"].templates == {"legacy": {"capacity": "25"}}
    used = json.loads(zlib.decompress(result.snapshots["cluster/metrics"].packed))["clusterMetrics"]["allocatedMB"]
    assert queues["root"].partitions[""].used["memory-mb"] == used


@EVERY_RELEASE
def test_each_release_gives_full_paths_reasons_and_limits(server):
    result = poll(server.url)
    assert [(each.queue, each.phase) for each in result.applications if each.tags] == [("root.data.etl", "waiting")]
    assert set(reasons(result)) == {("root.data.etl", "queue_am_limit"), ("root.data.ml", "queue_app_limit")}
    parallel = result.limits["root.data.ml"][0]
    assert (parallel.setting, parallel.used, parallel.allowed) == ("max-parallel-apps", 1, 1)


@EVERY_RELEASE
def test_documents_keep_the_schedulers_bytes_and_so_its_repeated_keys(server, bodies):
    assert all(each.document in bodies["apps"] for each in poll(server.url).applications)


@pytest.mark.parametrize("release", ["3.3.6"])
def test_a_parallel_limit_is_inferred_without_its_setting(server, bodies):
    del bodies["scheduler-conf"]
    result = poll(server.url)
    assert (result.config, result.identity.writable) == (None, False)
    held = [each.waiting for each in result.applications if each.queue == "root.data.ml" and each.waiting]
    assert held
    assert all("parallel" in waiting.message for waiting in held)


def test_an_am_limit_is_inferred_when_other_diagnostics_hide_it(server, bodies):
    bodies["apps"] = re.sub(rb'"diagnostics":"\[[^"]*"', b'"diagnostics":"Attempt 1 failed"', bodies["apps"])
    hidden = [each.waiting for each in poll(server.url).applications if each.tags]
    assert [(waiting.reason, waiting.evidence) for waiting in hidden] == [("queue_am_limit", "inferred")]


@pytest.mark.parametrize(("tried", "reason"), [(b"", "in_line"), (b"Last Node which was processed", "unknown")])
def test_an_activated_application_that_no_limit_holds_is_in_line_until_it_is_tried(server, bodies, tried, reason):
    activated = b'"diagnostics":"Application is Activated. %s"' % tried
    bodies["apps"] = re.sub(rb'"diagnostics":"\[[^"]*"', activated, bodies["apps"])
    assert [each.waiting.reason for each in poll(server.url).applications if each.tags] == [reason]


def test_bare_nan_and_inf_are_read_as_zero_and_texts_are_left_alone(server, bodies):
    bodies["scheduler"] = bodies["scheduler"].replace(b'"absoluteCapacity":40.0', b'"absoluteCapacity":NaN')
    bodies["apps"] = (
        bodies["apps"].replace(b'"progress":0.0', b'"progress":-INF').replace(b"job of ana", b':NaN, a\\":INF}')
    )
    result = poll(server.url)
    assert {queue.path: queue for queue in result.queues}["root.default"].partitions[""].absolute_capacity == 0
    assert [each.name for each in result.applications if each.tags] == [':NaN, a":INF}']


def test_only_half_an_emoji_is_replaced(server, bodies):
    bodies["apps"] = bodies["apps"].replace(b"job of ana", rb"\uDE00 \uD83D\uD83D\uDE00 \\uD83D")
    assert [each.name for each in poll(server.url).applications if each.tags] == ["\ufffd \ufffd😀 \\uD83D"]


@pytest.mark.parametrize(
    ("sound", "odd"),
    [
        (b'"name":"job of ana"', b'"name":null'),
        (b'"name":"job of ana"', rb'"name":"cut \uD83D"'),
        (b'"name":"job of ana"', b'"name":"\xff\\u0000"'),
        (b'"applicationType":"Custom"', b'"applicationType":"Custom","startedTime":9223372036854775807'),
        (b'"applicationType":"Custom"', b'"applicationType":"Custom","resourceRequests":"none"'),
        (b'{"app":[', b'{"app":[null,7,{},'),
    ],
)
def test_one_odd_record_loses_no_application(server, bodies, mirror, sound, odd):
    count = len(apps_in(bodies["apps"]))
    assert sound in bodies["apps"]
    bodies["apps"] = bodies["apps"].replace(sound, odd)
    assert mirror(server.url).applications.count() == count


@pytest.mark.parametrize("value", [rb"\u0000", rb"\u0001", rb"\uD83D", b"${yarn.scheduler.capacity.odd}", b"<!DOCTYPE"])
def test_an_odd_config_stops_no_sync(cluster, bodies, value):
    odd = b'[{"name":"yarn.scheduler.capacity.odd","value":"%s"},' % value
    bodies["scheduler-conf"] = bodies["scheduler-conf"].replace(b"[", odd, 1)
    sync_now(cluster)
    bodies["apps"] = b'{"apps":{}}'
    sync_now(cluster)
    assert not cluster.applications.filter(listed=True).exists()
    assert cluster.version_number == 2 or cluster.findings == [UNREADABLE_CONFIG]


def test_a_clock_alone_rewrites_an_application_once_a_minute(server, bodies):
    def changed_at(millis, known):
        bodies["apps"] = re.sub(rb'"elapsedTime":\d+', b'"elapsedTime":%d' % millis, bodies["apps"])
        bodies["apps"] = re.sub(rb" \d\d:\d\d:\d\d ", b" 00:00:%02d " % (millis // 1000), bodies["apps"])
        return poll(server.url, known=known)

    first = changed_at(1000, {})
    assert changed_at(50_000, known_from(first)).applications == []
    assert len(changed_at(61_000, known_from(first)).applications) == len(first.applications)


def test_details_give_the_timeline_requests_and_allocations(server):
    details = {
        each.phase: get_scheduler("yarn").application_details(each.document) for each in poll(server.url).applications
    }
    assert [words for _, words in details["finished"].timeline] == ["Submitted", "Succeeded"]
    assert [(each.name, each.resources["memory-mb"]) for each in details["waiting"].requests] == [
        ("Application master", 2048)
    ]
    assert details["running"].allocations[0].node == "node-0:8041"


def test_another_scheduler_is_refused(server, bodies, mirror):
    bodies["scheduler"] = b'{"scheduler":{"schedulerInfo":{"type":"fairScheduler","rootQueue":{}}}}'
    with pytest.raises(SchedulerError, match="runs fairScheduler, not the Capacity Scheduler"):
        mirror(server.url)


def test_another_program_is_refused():
    with stand_in(lambda request: (200, b"<html>")) as server, pytest.raises(SchedulerRefused, match="not a Resource"):
        get_scheduler("yarn").connect([server.url], Credentials()).identify()


def test_a_poll_passes_a_dead_address_and_a_standby_and_remembers_the_active_one(server, bodies):
    def as_a_standby(request):
        if request.path.endswith("/info"):
            return 200, bodies["info"].replace(b"ACTIVE", b"STANDBY")
        return 307, b"", {"Location": server.url + request.path}

    with stand_in(as_a_standby) as standby:
        urls = (f"http://127.0.0.1:{free_port()}", standby.url, server.url)
        result = poll(*urls)
        poll(*urls, state=result.state)
    assert zlib.decompress(result.snapshots["cluster/info"].packed) == bodies["info"]
    assert len(standby.requests) == 1


@pytest.mark.parametrize("broken", [b'{"apps":{"app":[{"id":"a', b"", b"{}", b"There is no active RM right now."])
def test_a_broken_list_does_not_empty_the_store(cluster, bodies, broken):
    count, bodies["apps"] = len(apps_in(bodies["apps"])), broken
    with pytest.raises(SchedulerUnreachable, match=r"cut off|standby"):
        sync_now(cluster)
    assert cluster.applications.filter(listed=True).count() == count


@pytest.mark.parametrize("accept", ["", "*/*", "application/json, application/xml", "application/xml, */*;q=0.1"])
def test_a_client_that_takes_json_is_served_from_the_store(cluster, server, bodies, api, accept):
    assert body_of(api.get("/ws/v1/cluster/scheduler", headers={"Accept": accept})) == bodies["scheduler"]
    assert not server.requests


def test_an_unchanged_list_is_a_304(cluster, api):
    etag = api.get("/ws/v1/cluster/apps")["ETag"]
    sync_now(cluster)
    assert api.get("/ws/v1/cluster/apps", headers={"If-None-Match": etag}).status_code == 304


@pytest.mark.parametrize(
    "path",
    [
        "scheduler-conf/format",
        "scheduler-conf/format/",
        "scheduler-conf%2Fformat",
        "apps/../scheduler-conf/format",
        "nodes/..%2Fscheduler-conf%2Fformat",
        "nodes/x%252F..%252F..%252Fscheduler-conf%252Fformat",
        "nodes/../get-labels",
        "nodes/x;/../scheduler-conf/format",
        f"apps/{UNSEEN}/appattempts/../../../scheduler-conf/format",
        f"apps/{UNSEEN}/timeouts/..%5C..%5C..%5Cscheduler-conf%5Cformat",
    ],
)
def test_the_get_that_wipes_the_config_is_never_forwarded(cluster, server, api, path):
    assert api.get(f"/ws/v1/cluster/{path}", headers={"Accept": "application/xml"}).status_code == 404
    assert not server.requests


def test_a_forwarded_request_cannot_choose_its_user(cluster, server, api):
    api.get("/ws/v1/cluster/label-mappings?user.name=root&doAs=root&labels=gpu")
    assert [each.path for each in server.requests] == ["/ws/v1/cluster/label-mappings?labels=gpu&user.name=mirror"]
    assert "Authorization" not in server.requests[0].headers


def test_an_anonymous_request_never_reaches_the_scheduler(cluster, server):
    anyone = APIClient()
    assert anyone.get("/ws/v1/cluster/apps").status_code == 401
    cluster.update(anonymous_read=True, allow_apply=True)
    replies = [
        anyone.get("/ws/v1/cluster/apps"),
        anyone.get(f"/ws/v1/cluster/apps/{UNSEEN}"),
        anyone.get("/ws/v1/cluster/apps", headers={"Accept": "application/xml"}),
        anyone.get(f"/ws/v1/cluster/apps/{UNSEEN}/appattempts"),
        anyone.put(f"/ws/v1/cluster/apps/{UNSEEN}/state", {"state": "KILLED"}, format="json"),
    ]
    assert [reply.status_code for reply in replies] == [200, 404, 401, 401, 401]
    assert not server.requests


@pytest.mark.parametrize(
    ("role", "write", "allowed", "state"),
    [
        ("viewers", True, True, "KILLED"),
        ("operators", False, True, "KILLED"),
        ("operators", True, False, "KILLED"),
        ("operators", True, True, "RUNNING"),
        ("operators", True, True, ["KILLED"]),
    ],
)
def test_a_kill_needs_an_operator_a_write_token_and_leave(
    cluster, server, member, client_for, role, write, allowed, state
):
    cluster.update(allow_apply=allowed)
    client = client_for(member(cluster, role), write=write)
    assert client.put(f"/ws/v1/cluster/apps/{UNSEEN}/state", {"state": state}, format="json").status_code in (400, 403)
    assert not server.requests


def test_a_nul_in_a_parameter_is_a_400(cluster, api):
    assert api.get("/ws/v1/cluster/apps?user=a%00").status_code == 400


@pytest.mark.django_db(transaction=True)
def test_a_limit_counts_only_applications_with_the_final_status(cluster, api):
    for _ in range(2):  # The first leaves its query unfinished, which must not trouble the second.
        apps = apps_in(body_of(api.get("/ws/v1/cluster/apps?finalStatus=SUCCEEDED&limit=1")))
        assert [app["finalStatus"] for app in apps] == ["SUCCEEDED"]
