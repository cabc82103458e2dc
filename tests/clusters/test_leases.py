import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from scheduler_ui.clusters import leases, tasks
from scheduler_ui.clusters.leases import holding_lease, leased
from scheduler_ui.clusters.models import Cluster
from tests.support.real import eventually


def test_a_leased_cluster_is_neither_due_nor_given_twice(planned):
    planned.record_change(recompute=True)
    with leased(Cluster.objects.all()) as first, leased(Cluster.objects.all()) as second:
        assert (first, second, tasks.due_work()) == (planned, None, [])
    assert tasks.due_work() == [(tasks.recompute_cluster, planned.pk)]


def test_a_worker_that_lost_its_lease_writes_nothing(planned):
    with leased(Cluster.objects.all()) as slow:
        planned.update(leased_until=timezone.now())
        with leased(Cluster.objects.all()), pytest.raises(leases.LeaseLost), holding_lease(slow):
            slow.update(sync_error="late")


def test_a_lease_is_renewed_while_its_work_goes_on(transactional_db, planned, monkeypatch):
    monkeypatch.setattr(leases, "LEASE", timedelta(seconds=0.2))
    before = set(threading.enumerate())
    with leased(Cluster.objects.all()) as cluster:
        eventually(Cluster.objects.filter(leased_until__gt=cluster.leased_until).exists)
    eventually(lambda: set(threading.enumerate()) <= before)


def test_of_workers_that_ask_at_once_only_one_gets_the_cluster(transactional_db, planned):
    together = threading.Barrier(6, timeout=120)

    def ask(_):
        together.wait()
        with leased(Cluster.objects.all()) as cluster:
            together.wait()
        connection.close()
        return cluster

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(6))).count(planned) == 1


def test_an_edit_made_during_a_recompute_is_computed_too(planned, monkeypatch):
    def with_an_edit_after(cluster, recompute=tasks.recompute):
        monkeypatch.undo()
        recompute(cluster)
        cluster.record_change(recompute=True)

    planned.record_change(recompute=True)
    monkeypatch.setattr(tasks, "recompute", with_an_edit_after)
    tasks.recompute_cluster(planned.pk)
    assert not Cluster.objects.get().is_recomputing
