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
            time.sleep(1.1)
            driver.finish("twice")
        eventually(lambda: len(driver.get("partition/default/applications/completed")) == 2)
        time.sleep(1)  # The log lags a little behind the lists.
        for _ in range(2):
            sync_now(cluster)
    for run, gib in zip(cluster.applications.order_by("submitted_at"), (1, 4), strict=True):
        (pods,) = run.record.pods
        assert (pods.count, pods.resources, run.record.groups) == (1, {"memory": gib * GIB}, ["staff"])
        assert pods.seconds == pytest.approx((run.finished_at - run.started_at).total_seconds(), abs=2)
        assert run.resource_seconds["memory"] == gib * GIB * pods.seconds > 0
