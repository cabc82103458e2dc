"""Failed and odd replies, gateways and clocks, from a stand-in with a real ResourceManager's recorded replies."""

import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from scheduler_ui.clusters import deletion
from scheduler_ui.clusters.permissions import COMMAND_LINE
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.live import Credentials, SchedulerError, SchedulerUnreachable
from scheduler_ui.schedulers.yarn.live import poller
from scheduler_ui.schedulers.yarn.live.client import YarnClient
from tests.support.factories import body_of
from tests.support.real import free_port
from tests.support.resource_manager import apps_in, compact, gateway, recording, remote_exception, stand_in
from tests.support.syncing import HTML, ODD_REPLIES, mirrored_facts, next_sync

SITE = {"yarn.scheduler.minimum-allocation-mb": "512"}
SECRETS = {"ssl.server.keystore.password": "hunter2", "yarn.scheduler.capacity.jdbc.password": "hunter2"}
EMPTY_REPLIES = {
    "apps": [b'{"apps":null}', b'{"apps":{}}', b'{"apps":{"app":[{"id":"application_1_0001"}]}}'],
    "nodes": [b'{"nodes":null}', b'{"nodes":{}}'],
    "scheduler": [b'{"scheduler":{"schedulerInfo":{"type":"capacityScheduler"}}}'],
    "scheduler-conf": [b'{"property":[]}'],
    "conf": [b'{"properties":[]}'],
    "metrics": [b'{"clusterMetrics":{}}'],
    "info": [b'{"clusterInfo":{}}'],
}
KNOX = "/gateway/prod/resourcemanager"
HOUR = 3600
DAY = 24 * HOUR


@pytest.fixture
def bodies():
    conf = {"properties": [{"key": key, "value": value} for key, value in (SITE | SECRETS).items()]}
    return recording("3.5.0") | {"conf": compact(conf)}


@pytest.fixture
def server(bodies):
    with gateway(bodies) as server:
        yield server


@pytest.fixture
def cluster(server, mirror):
    return mirror(server.url, allow_apply=True)


def add_finished(bodies, numbers, finished_at):
    """Adds a finished application for each number. They end a millisecond apart, from this Unix time on."""
    apps = apps_in(bodies["apps"])
    template = next(app for app in apps if app["state"] == "FINISHED")
    for number in numbers:
        apps.append(template | {"id": f"application_7_{number:04}", "finishedTime": int(finished_at * 1000) + number})
    bodies["apps"] = compact({"apps": {"app": apps}})


def listed_count(cluster):
    return cluster.applications.filter(listed=True).count()


@pytest.mark.slow
@pytest.mark.parametrize("is_full_read", [False, True])
@pytest.mark.parametrize("path", EMPTY_REPLIES)
def test_no_odd_reply_changes_the_mirror(cluster, server, path, is_full_read):
    before = mirrored_facts(cluster)
    for fault in ODD_REPLIES + [(200, body) for body in EMPTY_REPLIES[path]]:
        server.faults = {path: fault}
        if is_full_read:
            cluster.update(poll_state={})
        next_sync(cluster)
        assert mirrored_facts(cluster) == before, fault
        server.faults = {}
        assert next_sync(cluster)
        assert mirrored_facts(cluster) == before, fault


@pytest.mark.parametrize("kept", [0, 20])
def test_after_a_short_list_that_nothing_exposes_the_next_sync_is_right(bodies, server, mirror, kept):
    add_finished(bodies, range(200), time.time() - HOUR)
    cluster = mirror(server.url)
    next_sync(cluster)
    before = mirrored_facts(cluster)
    whole = bodies["apps"]
    bodies["apps"] = compact({"apps": {"app": apps_in(whole)[::-1][:kept]}})
    assert next_sync(cluster)
    bodies["apps"] = whole
    assert next_sync(cluster)
    assert mirrored_facts(cluster) == before


@pytest.mark.parametrize("path", ["scheduler-conf", "conf"])
def test_what_failed_at_the_first_sync_is_read_at_the_second(server, mirror, path):
    server.faults[path] = 500, b""
    cluster = mirror(server.url)
    server.faults.clear()
    assert next_sync(cluster)
    assert (cluster.writable, cluster.reveals_config, cluster.version_number, cluster.site) == (True, True, 1, SITE)


def test_the_resource_managers_own_refusal_ends_write_access(cluster, server):
    server.faults["scheduler-conf"] = 403, remote_exception("Only admins can carry out this operation.")
    assert next_sync(cluster)
    assert (cluster.writable, cluster.reveals_config) == (False, False)
    assert "yarn.admin.acl" in cluster.access_warning
    server.faults.clear()
    assert next_sync(cluster)
    assert (cluster.writable, cluster.reveals_config, cluster.access_warning) == (True, True, "")


def test_no_secret_of_conf_is_stored_or_served(cluster, api):
    stored = [repr(vars(cluster)).encode(), *cluster.snapshots.bodies(), cluster.version.config.encode()]
    assert cluster.site == SITE
    assert not [text for text in stored if b"hunter2" in text]
    for path in ("/conf", "/ws/v1/conf", "/ws/v1/cluster/../../../conf", "/clusters/live/ws/v1/cluster/scheduler-conf"):
        assert api.get(path, headers={"Accept": "application/xml"}).status_code == 404


def test_an_application_whose_end_we_did_not_see_has_no_outcome(cluster, bodies, api):
    app = cluster.applications.filter(phase="running").first().application_id
    bodies["apps"] = compact({"apps": {"app": [each for each in apps_in(bodies["apps"]) if each["id"] != app]}})
    assert next_sync(cluster)
    for ending in ("", "/state", "/queue", "/priority"):
        reply = api.get(f"/ws/v1/cluster/apps/{app}{ending}")
        assert (reply.status_code, reply.json()["RemoteException"]["exception"]) == (404, "NotFoundException")
    for query in ("", "startedTimeBegin=0", "startedTimeBegin=0&states=FAILED", "finishedTimeEnd=1&deSelects=timeouts"):
        assert app.encode() not in body_of(api.get(f"/ws/v1/cluster/apps?{query}"))
    assert api.get(f"/api/v1/clusters/live/applications/{app}/").json()["state"] == "vanished"


def test_a_failed_lookup_does_not_say_that_an_id_is_unknown(cluster, server, api):
    for fault in [*ODD_REPLIES, (404, b""), (404, b'{"message":"no Route matched"}')]:
        server.faults["apps/application_1_0001"] = fault
        assert api.get("/ws/v1/cluster/apps/application_1_0001/state").status_code == 502, fault


@pytest.mark.parametrize(
    ("reply", "refusal"),
    [
        ((400, remote_exception("java.lang.Exception: No such queue.\n\tat org.apache")), "No such queue."),
        ((403, b"Unauthorized attempt to kill"), "Unauthorized attempt to kill"),
        ((400, remote_exception("x" * 5000)), "x" * 1000),
        ((403, b"<html>Forbidden</html>", HTML), ""),
    ],
    ids=["exception", "text", "long", "page"],
)
def test_a_refused_kill_comes_with_the_schedulers_sentence(reply, refusal):
    with stand_in(lambda request: reply) as server, closing(YarnClient([server.url], Credentials())) as client:
        assert client.kill("application_1_0001").refusal == refusal


def test_a_web_page_is_not_taken_for_a_kill_or_a_forwarded_reply(cluster, server, api):
    page = 200, b"<html>Sign in</html>", HTML
    server.faults = {"apps/application_1_0001/state": page, "get-node-labels": page}
    assert (
        api.put("/ws/v1/cluster/apps/application_1_0001/state", {"state": "KILLED"}, format="json").status_code == 502
    )
    assert "may or may not" in cluster.events.exclude(application_id="").get().detail
    assert api.get("/ws/v1/cluster/get-node-labels").status_code == 502


def test_each_unusable_address_is_named_and_a_standby_is_not(server, bodies):
    dead = f"http://127.0.0.1:{free_port()}"
    with (
        stand_in(lambda request: (200, bodies["info"].replace(b"ACTIVE", b"STANDBY"))) as standby,
        stand_in(lambda request: (200, b"<html>", HTML)) as other,
        closing(YarnClient([server.url, standby.url, dead, other.url], Credentials())) as client,
    ):
        problems = client.check_addresses()
    assert [problem.split()[0].rstrip(":") for problem in problems] == [dead, other.url]


def test_a_standby_that_knows_of_no_active_one_is_passed_over(server, mirror):
    with stand_in(lambda request: (200, b"There is no active RM right now.")) as standby:
        assert listed_count(mirror(standby.url, server.url)) == 12


def test_hadoop_2_is_refused_by_name(server, bodies, mirror):
    bodies["info"] = bodies["info"].replace(b'"3.5.0"', b'"2.10.2"')
    with pytest.raises(SchedulerError, match=r"Hadoop 2\.10\.2.*needs Hadoop 3"):
        mirror(server.url)


@pytest.mark.parametrize(
    ("root", "typed"),
    [("/v1/cluster", ""), ("/v1/cluster", "/v1/cluster"), ("/v1/cluster", "/v1/cluster/apps"), ("/ws/v1/cluster", "")],
)
def test_knox_and_a_proxy_of_the_same_name_serve_reads_and_writes(bodies, mirror, api, root, typed):
    bodies["get-node-labels"] = b'{"nodeLabelInfo":[]}'
    with gateway(bodies, KNOX + root) as server:
        cluster = mirror(server.url + KNOX + typed, allow_apply=True)
        assert (listed_count(cluster), cluster.writable) == (12, True)
        assert body_of(api.get("/ws/v1/cluster/get-node-labels")) == bodies["get-node-labels"]
        server.faults["apps/application_1_0001/state"] = 202, b'{"state":"RUNNING"}'
        killing = api.put("/ws/v1/cluster/apps/application_1_0001/state", {"state": "KILLED"}, format="json")
        assert killing.status_code == 202
        with cluster.connect() as client:
            config = cluster.version.config
            assert client.config_writer(config, config).roll_back()


def test_a_gateway_that_drops_query_strings_is_asked_for_one_list_a_sync(bodies, mirror, api):
    with gateway(bodies, drops_queries=True) as server:
        cluster = mirror(server.url)
        add_finished(bodies, [1], time.time())
        server.requests.clear()
        assert next_sync(cluster)
    assert len([request for request in server.requests if "/apps" in request.path]) == 1
    assert listed_count(cluster) == 13
    assert {app["state"] for app in apps_in(body_of(api.get("/ws/v1/cluster/apps?states=RUNNING")))} == {"RUNNING"}


@pytest.mark.parametrize("jump", [-HOUR, 100 * DAY])
def test_no_application_is_missed_when_the_clock_jumps_and_is_corrected(server, mirror, bodies, monkeypatch, jump):
    """The ResourceManager shares our clock, and each application starts and ends between two syncs."""
    now = time.time()
    add_finished(bodies, range(100, 150), now - DAY)
    cluster = mirror(server.url)
    for number, moment in enumerate([now, now + jump, now + jump + 10, now + 20, now + 30]):
        add_finished(bodies, [number], moment - 1)
        monkeypatch.setattr(poller, "time", SimpleNamespace(time=lambda moment=moment: moment))
        assert next_sync(cluster)
        assert next_sync(cluster)
        assert listed_count(cluster) == 63 + number


def test_a_deleted_cluster_is_gone_from_the_protocol_at_once(cluster, api):
    deletion.delete(cluster, COMMAND_LINE)
    assert api.get("/ws/v1/cluster/info").status_code == 404
    assert api.get("/clusters/live/ws/v1/cluster/info").status_code == 404


def test_a_cached_reply_costs_no_query_of_snapshots(cluster, api, django_assert_max_num_queries):
    body_of(api.get("/ws/v1/cluster/scheduler", headers={"Accept-Encoding": "gzip"}))
    with django_assert_max_num_queries(5) as queries:
        assert body_of(api.get("/ws/v1/cluster/scheduler", headers={"Accept-Encoding": "gzip"}))
    assert not [query for query in queries if "snapshot" in query["sql"]]


def test_times_that_an_acl_hides_are_not_invented(server, bodies, mirror, api):
    hidden = dict.fromkeys(["startedTime", "launchTime", "finishedTime", "elapsedTime"], 0)
    bodies["apps"] = compact({"apps": {"app": [app | hidden for app in apps_in(bodies["apps"])]}})
    cluster = mirror(server.url)
    sync_now(cluster)
    rows = json.loads(body_of(api.get("/api/v1/clusters/live/applications/")))["results"]
    assert {(row["submitted_at"], row["finished_at"]) for row in rows} == {(None, None)}
    assert "yarn.admin.acl" in cluster.access_warning


def test_an_apply_waits_while_the_reply_about_the_scheduler_holds_no_queues(cluster, server):
    config = cluster.version.config
    server.faults["scheduler"] = 200, EMPTY_REPLIES["scheduler"][0]
    with closing(YarnClient([server.url], Credentials())) as client, pytest.raises(SchedulerUnreachable):
        client.config_writer(config, config)
