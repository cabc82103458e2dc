"""The mirror across a stop and a start of the real YuniKorn."""

import json
import time

import pytest

from scheduler_ui.clusters.models.application import UNFINISHED
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.live import SchedulerUnreachable
from tests.support.factories import body_of
from tests.support.real import eventually, free_port
from tests.support.yunikorn import yunikorn

CHURN = ("--apps", 200, "--pods-per-app", 2, "--churn", 20)


def keys(applications):
    return set(applications.values_list("key", flat=True))


@pytest.mark.slow
def test_under_churn_no_application_is_lost_or_left_running(mirror, api):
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

    with yunikorn(*CHURN, "--seed", 2, port=port):
        eventually(lambda: sync_now(cluster) or stored.filter(phase="finished", listed=True).count() >= 30)
    assert keys(stored.filter(phase="finished", listed=False)) == finished
    assert keys(stored.filter(phase="vanished")) == unfinished
    assert stored.values("application_id").distinct().count() == stored.count()
    by_id = api.get(f"/ws/v1/partition/default/application/{done}")
    assert json.loads(body_of(by_id))["applicationState"] == "Completed"


def test_an_application_recovered_after_a_restart_is_the_same_one(mirror):
    port, pod = free_port(), {"creationTime": str(int(time.time()) - 60)}
    with yunikorn(port=port) as real:
        application = real.run(tags=pod)
        cluster = mirror(real.url)
    with yunikorn(port=port) as real:
        sync_now(cluster)
        assert cluster.applications.get().phase == "vanished"
        real.run(tags=pod, id=application)
        sync_now(cluster)
    assert cluster.applications.get().phase == "running"
