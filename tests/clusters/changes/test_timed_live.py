"""Timed changes on a real ResourceManager, through outages and a killed worker."""

import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from scheduler_ui.clusters.changes import timed
from scheduler_ui.clusters.timing import DAYS, Timetable, Timing
from tests.support.changes import QUEUES, RESHARE, change_elsewhere, changes_sent, draft, forward, relay, stored
from tests.support.factories import work, yarn_config
from tests.support.real import eventually
from tests.support.resource_manager import stand_in
from tests.support.site import Site, kill_tree
from tests.support.users import ANA

pytestmark = pytest.mark.slow

HOUR = timedelta(hours=1)
RESHARED = QUEUES | {"root.etl.capacity": "50", "root.ml.capacity": "10"}
BY_HAND = {"root.a_b.user-limit-factor": "5"}


@pytest.fixture
def clock():
    with time_machine.travel(datetime.now(UTC)) as traveller:
        yield traveller


@pytest.fixture
def gateway(rm):
    """A gateway before the ResourceManager, which answers 503 while its `is_down`."""
    with stand_in(lambda request: (503, b"") if server.is_down else forward(rm, request)) as server:
        server.is_down = False
        yield server


def settle(cluster, clock):
    for _ in range(6):
        work()
        clock.shift(timedelta(seconds=31))
    assert not cluster.versions.being_applied()


def test_a_timetable_waits_out_an_outage_and_keeps_a_change_made_on_the_scheduler(rm, gateway, connect, clock):
    cluster = connect(gateway.url, sync_seconds=86_400)
    start, end = ((timezone.now() + hours * HOUR).time().replace(second=0, microsecond=0) for hours in (1, 3))
    timed.apply(draft(cluster, RESHARE), ANA, Timing(repeat=Timetable(list(DAYS), start, end, "UTC")))
    gateway.is_down = True
    change_elsewhere(rm, BY_HAND)
    clock.shift(HOUR)
    settle(cluster, clock)
    gateway.is_down = False
    settle(cluster, clock)
    assert stored(rm) == RESHARED | BY_HAND
    clock.shift(2 * HOUR)
    settle(cluster, clock)
    assert (stored(rm), changes_sent(gateway)) == (QUEUES | BY_HAND, 2)
    assert cluster.versions.latest("number").outcome.startswith("Verified")


def test_a_revert_that_is_refused_is_tried_again_after_the_next_night(rm, connect, clock):
    def answer(request):
        return (400, b"No.") if server.refuses and request.command == "PUT" else forward(rm, request)

    with stand_in(answer) as server:
        server.refuses = False
        cluster = connect(server.url)
        start, end = ((timezone.now() + hours * HOUR).time().replace(second=0, microsecond=0) for hours in (1, 3))
        timed.apply(draft(cluster, RESHARE), ANA, Timing(repeat=Timetable(list(DAYS), start, end, "UTC")))
        for hours, refuses, expected in [
            (1, False, RESHARED),
            (2, True, RESHARED),
            (22, False, RESHARED),
            (2, False, QUEUES),
        ]:
            server.refuses = refuses
            clock.shift(hours * HOUR)
            settle(cluster, clock)
            assert stored(rm) == expected
    assert cluster.versions.filter(status="failed").count() == 1


def test_a_change_whose_time_passes_in_an_outage_is_never_sent(rm, gateway, connect, clock):
    cluster = connect(gateway.url)
    version = draft(cluster, RESHARE)
    timed.apply(version, ANA, Timing(until=timezone.now() + HOUR))
    gateway.is_down = True
    work()
    clock.shift(2 * HOUR)
    gateway.is_down = False
    settle(cluster, clock)
    version.refresh_from_db()
    assert (version.status, changes_sent(gateway), cluster.timed_changes.count()) == ("draft", 0, 0)


def test_a_site_that_is_killed_in_a_run_and_is_down_at_its_end_reverts_it_once(rm, tmp_path):
    site = Site(tmp_path)
    killed = threading.Event()

    def kill_at_first_change(send):
        reply = send()
        if not killed.is_set():
            kill_tree(site.process)
            killed.set()
        return reply

    with relay(rm, kill_at_first_change) as server:
        site.run("cluster", "add", "live", "--url", server.url, "--user", "admin", "--allow-apply")
        versions = "/api/v1/clusters/live/versions/"
        with site.serve():
            site.api.post(versions, json={"config": yarn_config(RESHARED), "base": 1}).raise_for_status()
            now = datetime.now(UTC)
            times = {"at": now + timedelta(seconds=1), "until": now + timedelta(seconds=15)}
            site.api.post(f"{versions}2/apply/", json={name: str(time) for name, time in times.items()})
            assert killed.wait(60)
        assert (site.process.returncode, stored(rm)) == (-signal.SIGKILL, RESHARED)
        eventually(lambda: datetime.now(UTC) > times["until"])
        with site.serve():
            eventually(lambda: site.api.get(f"{versions}3/").json().get("status") == "applied")
            assert site.api.get("/api/v1/clusters/live/timed-changes/").json()["results"] == []
        assert (stored(rm), changes_sent(server)) == (QUEUES, 2)
