"""How syncs keep the applications' records, and fill in those of older rows."""

import json
from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduler_ui.clusters.changes.submissions import recent_submissions
from scheduler_ui.clusters.filters import ApplicationFilter
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.record import Demand, Record, Stretch, Wait, to_datetime, to_seconds
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.yarn.live.observation import observe_document
from tests.support.factories import report
from tests.support.usage import MIDNIGHT, report_of, store_record

HELD = live.Waiting("user_limit", "Over the limit.")
PAST_WAITS = [(0, "user_limit"), (100, "cluster_full"), (200, "user_limit")]


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, and returns a function that moves it on by some seconds."""
    times = [timezone.now() + timedelta(seconds=1)]
    monkeypatch.setattr(timezone, "now", lambda: times[-1])
    return lambda seconds: times.append(times[-1] + timedelta(seconds=seconds))


def hungry(number, **observed):
    """Returns a report of an application that has just started, and asks for more."""
    now = to_seconds(timezone.now())
    seen = Observation(now, now, used={}, demand=Demand({"vcores": 2}, 1, {"vcores": 1}, 1), **observed)
    return report(number, submitted_at=timezone.now(), waiting=HELD, observation=seen)


def test_an_unchanged_application_goes_on_using_and_waiting_with_no_write(cluster, sync, wait):
    sync(hungry(1))
    stored = cluster.applications.get().record
    wait(10)
    with CaptureQueriesContext(connection) as queries:
        sync(listed={"app-1"})
    assert not [query for query in queries if "INTO clusters_application" in query["sql"]]
    application = cluster.applications.get()
    assert application.record == stored
    assert (application.resource_seconds, application.waited) == ({"vcores": 20}, {"user_limit": 10})


@pytest.mark.parametrize("path", ["applications/", "applications/app-1/"])
def test_the_etag_follows_figures_that_grow_with_no_write(cluster, sync, wait, admin_client, path):
    sync(hungry(1))
    for _ in range(3):
        wait(20)
        sync(listed={"app-1"})
    address = f"/api/v1/clusters/{cluster}/{path}"
    headers = {"If-None-Match": admin_client.get(address)["ETag"]}
    assert admin_client.get(address, headers=headers).status_code == 304
    cluster.update(synced_at=cluster.synced_at + timedelta(minutes=1))
    assert '"vcores":240' in admin_client.get(address, headers=headers).text


def test_a_vanished_application_stops_where_we_last_saw_it(cluster, sync, wait):
    sync(hungry(1))
    for listed in ({"app-1"}, set(), set()):
        wait(10)
        sync(listed=listed)
    application = cluster.applications.get()
    assert (application.resource_seconds, application.waited) == ({"vcores": 20}, {"user_limit": 10})
    assert application.needs_counting is False


def test_a_stored_record_comes_back_whole(cluster):
    demand = Demand({"vcores": 2}, 1)
    stretches = [Stretch(0, 10, "q", {"vcores": 20}, demand), Stretch(10, 20, "q", {"vcores": 7}, demand)]
    record = Record(0, 30, "q", stretches=[*stretches, Stretch(20, 30, "q", {})])
    store_record(cluster, 1, record)
    assert cluster.applications.get().record == record


def test_a_hidden_application_has_unknown_figures(cluster, sync):
    sync(report(1, submitted_at=live.UNKNOWN_TIME))
    application = cluster.applications.get()
    assert (application.started_at, application.resource_seconds, application.waited) == (None, None, None)


def test_the_list_finds_those_that_waited_for_a_reason_in_a_period(cluster, sync, wait):
    sync(hungry(1), hungry(2))
    wait(10)
    sync(listed={"app-1", "app-2"})
    wait(10)
    sync(listed={"app-2"})

    def found(**query):
        return sorted(ApplicationFilter(query, cluster=cluster).qs.values_list("key", flat=True))

    assert found(waited_for="user_limit") == ["app-1", "app-2"]
    assert found(waited_for="user_limit", waited_after=timezone.now().isoformat()) == ["app-2"]
    assert found(waited_for="cluster_full") == []


def test_the_reason_and_the_period_describe_the_same_wait(cluster):
    waits = [Wait(MIDNIGHT + start, MIDNIGHT + start + 10, "root.ml", reason, 10) for start, reason in PAST_WAITS]
    store_record(cluster, 1, Record(MIDNIGHT, MIDNIGHT + 300, "root.ml", waits=waits, reason="gang"))

    def is_found(reason, start, end):
        times = {"waited_after": start, "waited_before": end}
        query = {name: to_datetime(MIDNIGHT + time).isoformat() for name, time in times.items() if time is not None}
        return ApplicationFilter(query | {"waited_for": reason}, cluster=cluster).qs.exists()

    assert is_found("user_limit", 205, None)
    assert is_found("user_limit", -5, 5)
    assert is_found("", 50, 150)
    assert is_found("gang", 400, 500)
    assert not is_found("user_limit", 50, 150)
    assert not is_found("cluster_full", 110, None)
    assert not is_found("gang", None, 300)
    assert not is_found("", 10, 100)


def test_what_was_counted_while_we_waited_for_a_lost_application_is_taken_back(cluster, sync, wait):
    sync(hungry(1))
    wait(10)
    lost = live.LostApplications({"app-1"}, timezone.now())
    wait(5000)
    sync(listed={"app-1"})
    sync(listed=set(), lost_in_restart=lost)
    assert report_of(cluster, 0, to_seconds(timezone.now())).total.resource_seconds["vcores"] == 20


def test_one_that_vanished_in_an_outage_is_reported_as_partly_seen(cluster, sync, wait):
    sync(hungry(1))
    wait(3000)
    sync(listed={"app-1"})
    wait(3000)
    sync(listed=set())
    assert report_of(cluster, 0, to_seconds(timezone.now())).total.partly_seen == 1


def test_placement_checks_get_the_reported_groups_and_queue(cluster, sync):
    sync(hungry(1, groups=["data"], requested_queue="ml"))
    (past,) = recent_submissions(cluster)
    assert (past.submission.groups, past.submission.queue, past.ran_in) == (["data"], "ml", "root.ml")


@pytest.mark.parametrize("failure", [None, live.SchedulerUnreachable("Timed out.")])
def test_rows_from_before_the_upgrade_are_filled_in_from_their_documents(cluster, sync, failure):
    submitted = (to_seconds(timezone.now()) - 5000) * 1000
    times = {"startedTime": submitted, "launchTime": submitted + 30_000, "finishedTime": submitted + 90_000}
    document = json.dumps({"state": "FINISHED", "memorySeconds": 6000, "vcoreSeconds": 60, **times}).encode()
    store_applications(cluster, [report(1, phase="finished", document=document), report(2, document=b"")])
    cluster.applications.update(needs_counting=None)
    with pytest.raises(live.SchedulerUnreachable) if failure else nullcontext():
        sync(failure=failure)
    filled, empty = cluster.applications.order_by("key")
    assert (filled.resource_seconds, filled.waited) == ({"memory-mb": 6000, "vcores": 60}, {"unknown": 30})
    assert (empty.record, empty.needs_counting, filled.needs_counting) == (None, False, False)


@pytest.mark.parametrize(
    "entries",
    [
        '"entry":[{"key":"yarn.io/gpu","value":7},{"key":"vcores","value":3}]',
        '"entry":{"key":"yarn.io/gpu","value":"7"},"entry":{"key":"vcores","value":"3"}',  # Before Hadoop 3.5.
    ],
)
def test_gpu_seconds_are_read_in_both_of_hadoops_forms(entries):
    document = f'{{"startedTime":1,"memorySeconds":5,"vcoreSeconds":3,"resourceSecondsMap":{{{entries}}}}}'
    assert observe_document(document.encode()).used == {"memory-mb": 5, "vcores": 3, "yarn.io/gpu": 7}


def test_of_two_reports_with_one_key_the_later_is_stored(cluster):
    store_applications(cluster, [report(1, user="ana"), report(1, user="bo")])
    assert cluster.applications.get().user == "bo"
