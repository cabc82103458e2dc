"""The mirror of a real ResourceManager that is long, forgetful or restarted."""

import os
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from scheduler_ui.schedulers.http import Connection
from tests.support.factories import body_of, every_row
from tests.support.real import eventually, free_port
from tests.support.resource_manager import apps_in, ask, kill, resource_manager, submit
from tests.support.syncing import next_sync

pytestmark = pytest.mark.slow

APPLICATIONS = int(os.environ.get("MIRRORED_APPLICATIONS", "1200"))  # Set it to try a larger list by hand.
KEPT = APPLICATIONS * 4 // 5  # Finished applications that the ResourceManager remembers.
QUEUES = {
    "root.queues": "default,data",
    "root.default.capacity": 40,
    "root.data.capacity": 60,
    "root.data.queues": "etl,ml",
    "root.data.etl.capacity": 50,
    "root.data.ml.capacity": 50,
    "maximum-am-resource-percent": 0.03,
}
SITE = {"yarn.resourcemanager.max-completed-applications": KEPT}


def listed(cluster):
    return set(cluster.applications.filter(listed=True).values_list("key", "state"))


def listed_by(url):
    return {(app["id"], app["state"]) for app in apps_in(ask(url, "apps").content)}


@pytest.fixture(scope="module")
def url():
    with resource_manager(QUEUES, SITE, nodes=10, finished=KEPT, apps=APPLICATIONS - KEPT - 1) as url:
        submit(url, "etl", tags=["nightly"])
        yield url


@pytest.fixture
def cluster(url, mirror):
    return mirror(url)


def test_a_file_store_is_recognised_by_its_refusal(cluster):
    assert (cluster.writable, cluster.reveals_config, cluster.poll_state["is_config_closed"]) == (False, False, True)


def test_a_limit_keeps_the_newest(url, cluster, api):
    ids = sorted((app for app, _ in listed_by(url)), key=lambda app: int(app.rpartition("_")[2]))
    assert len(ids) > 1000
    assert [app["id"] for app in apps_in(body_of(api.get("/ws/v1/cluster/apps?limit=1000")))] == ids[:-1001:-1]


def test_each_filter_of_our_api_gives_the_right_rows(url, cluster, api):
    apps = apps_in(ask(url, "apps").content)
    middle = sorted(app["startedTime"] for app in apps)[len(apps) // 2]
    moment = datetime.fromtimestamp(middle / 1000, UTC).isoformat()
    filters = {
        ("state", "RUNNING"): lambda app: app["state"] == "RUNNING",
        ("user", "ml"): lambda app: app["user"] == "ml",
        ("queue", "root.data"): lambda app: app["queue"].startswith("root.data."),
        ("queue", "etl"): lambda app: app["queue"] == "root.data.etl",
        ("type", "Apache Flink"): lambda app: app["applicationType"] == "Apache Flink",
        ("tag", "nightly"): lambda app: app["applicationTags"] == "nightly",
        ("search", "Ranker"): lambda app: "ranker" in app["name"],
        ("submitted_after", moment): lambda app: app["startedTime"] >= middle,
        ("submitted_before", moment): lambda app: app["startedTime"] <= middle,
        ("reason", "queue_am_limit"): lambda app: "Queue's AM resource limit" in app["diagnostics"],
    }
    for pair, matches in filters.items():
        rows = every_row(api, f"/api/v1/clusters/live/applications/?page_size=1000&{urlencode([pair])}")
        assert rows, pair
        assert sorted(row["id"] for row in rows) == sorted(app["id"] for app in apps if matches(app)), pair


def test_paging_reaches_every_row_once_in_each_ordering(url, cluster, api):
    ids = sorted(app for app, _ in listed_by(url))
    values = {"submitted_at": lambda row: datetime.fromisoformat(row["submitted_at"])}
    values["memory"] = lambda row: row["allocated"].get("memory-mb", 0)  # All that wait tie at 0.
    for ordering in ("submitted_at", "-submitted_at", "memory", "-memory"):
        rows = every_row(api, f"/api/v1/clusters/live/applications/?page_size=170&ordering={ordering}")
        assert sorted(row["id"] for row in rows) == ids
        assert rows == sorted(rows, key=values[ordering.lstrip("-")], reverse=ordering.startswith("-"))


def test_what_it_drops_is_noticed_without_a_whole_list_and_still_answers(url, cluster, api, monkeypatch):
    before, asked, get = listed(cluster), [], Connection.get
    for app in apps_in(ask(url, "apps?states=ACCEPTED&queue=default&limit=3").content):
        kill(url, app["id"])
    eventually(lambda: len(listed_by(url)) == len(before) - 3)
    cluster.update(poll_state=cluster.poll_state | {"finished_since": round(cluster.synced_at.timestamp() * 1000)})
    monkeypatch.setattr(Connection, "get", lambda *call: asked.append(call[1:]) or get(*call))

    eventually(lambda: next_sync(cluster) and listed(cluster) == listed_by(url), 120)
    assert ("ws/v1/cluster/apps", {}) not in asked
    dropped = cluster.applications.filter(listed=False).first().application_id
    assert ask(url, f"apps/{dropped}").status_code == 404
    assert api.get(f"/ws/v1/cluster/apps/{dropped}").status_code == 200
    assert dropped.encode() not in body_of(api.get("/ws/v1/cluster/apps"))
    assert dropped.encode() in body_of(api.get("/ws/v1/cluster/apps?finishedTimeBegin=1"))


def test_under_churn_and_a_restart_nothing_is_lost_or_stuck_and_a_lack_of_nodes_is_named(mirror):
    port, seen = free_port(), set()

    def has_dropped_some():
        assert next_sync(cluster), cluster.sync_error
        seen.update(app for app, _ in listed(cluster))
        return cluster.applications.filter(listed=False).count() >= 5

    site = {"yarn.resourcemanager.max-completed-applications": 6}
    with resource_manager(site=site, port=port, nodes=1, apps=8, churn=3) as url:
        cluster = mirror(url)
        seen.update(app for app, _ in listed(cluster))
        eventually(has_dropped_some, 120)
    before = listed(cluster)
    assert not next_sync(cluster)
    assert "took no connection" in cluster.sync_error
    assert listed(cluster) == before

    with resource_manager(port=port, nodes=0, apps=3) as url:  # No node has come back yet.
        assert next_sync(cluster)
        assert listed(cluster) == listed_by(url)
    verdicts = [application.waiting for application in cluster.applications.filter(listed=True)]
    assert [(each.reason, each.evidence, each.setting) for each in verdicts] == [("no_nodes", "reported", None)] * 3
    assert not any("raise" in f"{each.user_advice} {each.operator_advice}".lower() for each in verdicts)
    earlier = cluster.applications.filter(listed=False)
    assert set(earlier.values_list("key", flat=True)) == seen
    assert set(earlier.values_list("phase", flat=True)) - {"failed"} == {"finished", "vanished"}
