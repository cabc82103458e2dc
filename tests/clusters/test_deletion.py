"""A deleted cluster is gone for users at once, and its rows follow in the background."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from scheduler_ui.clusters import batches
from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion, Queue
from scheduler_ui.clusters.sync.store import store_applications
from tests.support.changes import capacities, draft
from tests.support.factories import report, work


@pytest.fixture
def delete(admin_client):
    def delete(cluster):
        address = reverse("admin:clusters_cluster_delete", args=[cluster.pk])
        return admin_client.post(address, {"post": "yes"}, follow=True)

    return delete


def test_a_deleted_cluster_is_hidden_at_once_and_its_name_is_free(planned, plan, delete, api):
    store_applications(planned, [report(1)])
    delete(planned)
    assert Application.objects.count() == 1
    assert api.get("/api/v1/clusters/").json()["results"] == []
    assert api.get("/api/v1/clusters/plan/applications/").status_code == 404
    assert not plan().applications.exists()


def test_its_rows_are_removed_in_batches_and_no_others(planned, plan, delete, monkeypatch):
    other = plan(name="other")
    store_applications(planned, [report(number) for number in range(25)])
    monkeypatch.setattr(batches, "DELETE_BATCH_SIZE", 10)
    delete(planned)
    with CaptureQueriesContext(connection) as queries:
        work()
    assert sum(query["sql"].startswith('DELETE FROM "clusters_application" ') for query in queries) >= 3
    assert list(Cluster.including_deleted.all()) == [other]
    assert (Application.objects.count(), Queue.objects.count(), ConfigVersion.objects.count()) == (0, 5, 1)


def test_a_cluster_is_not_deleted_in_the_middle_of_an_apply(planned, delete):
    planned.versions.filter(pk=draft(planned, capacities(etl=50, ml=50)).pk).update(status="applying")
    assert "Cancel that first" in delete(planned).text
    assert Cluster.objects.exists()
