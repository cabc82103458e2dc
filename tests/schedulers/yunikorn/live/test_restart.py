"""The mirror across a stop and a start of the real YuniKorn."""

import json
import time

import pytest

from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.live import SchedulerUnreachable
from scheduler_ui.schedulers.yunikorn.live import poller
from tests.support.factories import body_of
from tests.support.real import eventually, free_port
from tests.support.syncing import next_sync
from tests.support.yunikorn import yunikorn

CHURN = ("--apps", 200, "--pods-per-app", 2, "--churn", 20)


def keys(applications):
    return set(applications.values_list("key", flat=True))


@pytest.mark.slow
def test_under_churn_no_application_is_lost_or_left_running(mirror, api, monkeypatch):
    port = free_port()
    with yunikorn(*CHURN, port=port) as real:
        cluster = mirror(real.url)
        stored = cluster.applications
        eventually(lambda: sync_now(cluster) or stored.filter(phase="finished").count() >= 30)
        assert not stored.filter(phase="vanished").exists()
    finished, unfinished = keys(stored.filter(phase="finished")), keys(stored.filter(phase__in=UNFINISHED))
    done = stored.filter(phase="finished").first().application_id

    with pytest.raises(SchedulerUnreachable):
        sync_now(cluster)
    assert keys(stored.filter(listed=True)) == finished | unfinished

    monkeypatch.setattr(poller, "REPLAY_SECONDS", 0)
    with yunikorn(*CHURN, "--seed", 2, port=port):
        eventually(lambda: sync_now(cluster) or stored.filter(phase="finished", listed=True).count() >= 30)
    assert keys(stored.filter(phase="finished", listed=False)) == finished
    assert keys(stored.filter(phase="vanished")) == unfinished
    assert stored.values("application_id").distinct().count() == stored.count()
    by_id = api.get(f"/ws/v1/partition/default/application/{done}")
    assert json.loads(body_of(by_id))["applicationState"] == "Completed"


@pytest.mark.parametrize("sync", [sync_now, next_sync])
def test_applications_carry_on_while_they_are_replayed_one_by_one(mirror, monkeypatch, sync):
    def states():
        sync(cluster)
        return sorted(cluster.applications.values_list("application_id", "state"))

    port = free_port()
    old_pod = {"creationTime": str(int(time.time()) - 60)}
    with yunikorn(port=port) as real:
        real.run(id="old pod", tags=old_pod)
        real.run(id="lost")
        real.submit(id="new")
        cluster = mirror(real.url)
    before = [("lost", "Running"), ("new", "New"), ("old pod", "Running")]

    restarted_at = time.time()
    with yunikorn(port=port) as real:
        assert states() == before
        real.run(id="old pod", tags=old_pod)
        assert states() == before
        real.submit(id="new")
        assert states() == states() == before

        real.remove("old pod")  # It has come back, so its absence now is real.
        real.ask("new")
        eventually(lambda: real.state("new") == "Running")
        real.finish("new")
        eventually(lambda: states() == [("lost", "Running"), ("new", "Completed"), ("old pod", "vanished")])

        monkeypatch.setattr(poller, "REPLAY_SECONDS", 0)
        real.submit(id="new")
        after = [("lost", "vanished"), ("new", "Completed"), ("new", "New"), ("old pod", "vanished")]
        eventually(lambda: states() == after)
        assert states() == after
    lost = cluster.applications.get(application_id="lost")
    assert lost.record.is_partial
    assert max(lost.record.ended, lost.dropped_at.timestamp()) <= restarted_at
