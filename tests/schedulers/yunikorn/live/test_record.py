"""What the record makes of a real YuniKorn's event log."""

import time

import pytest

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync_now
from tests.support.real import eventually
from tests.support.yunikorn import GIB, yunikorn

pytestmark = pytest.mark.slow


def test_runs_that_begin_and_end_between_two_syncs_count_once_each(db):
    with yunikorn() as driver:
        cluster = Cluster.objects.create(name="live", kind="yunikorn", urls=[driver.url])
        sync_now(cluster)
        for gib in (1, 4):
            driver.run(gib, id="twice")
            driver.run(gib, id="removed", user=f"user{gib}")
            driver.run(id=f"other{gib}", user="other")
            time.sleep(1.1)
            driver.finish("twice")
            driver.remove("removed")
        eventually(lambda: len(driver.get("partition/default/applications/completed")) == 2)
        time.sleep(1)  # The log lags a little behind the lists.
        for _ in range(2):
            sync_now(cluster)
    assert cluster.applications.count() == 6
    completed = cluster.applications.runs_of("twice")
    removed = cluster.applications.runs_of("removed")
    for run, gib in zip([*completed, *removed], (4, 1, 4, 1), strict=True):
        assert run.resource_seconds == {"memory": gib * GIB * (run.record.ended - run.record.started)}
        assert 1 <= run.record.ended - run.record.started < 10
    assert [run.record.groups for run in completed] == [["staff"], ["staff"]]
    assert [(run.user, run.queue) for run in removed] == [("user4", "root.default"), ("user1", "root.default")]
    assert {(run.phase, run.listed, run.needs_counting) for run in removed} == {("vanished", False, False)}
