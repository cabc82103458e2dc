"""A sync's work grows with what it stores, even while the database's statistics lack its cluster."""

import pytest
from django.db import connection

from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.runtime import database
from tests.support.factories import report

pytestmark = pytest.mark.usefixtures("fresh_statistics")
ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'clusters_application'"


def rows_read():
    with connection.cursor() as cursor:
        cursor.execute(ROWS_READ)
        return cursor.fetchone()[0]


def assert_stored_without_rereading(cluster, count):
    is_postgresql = connection.vendor == "postgresql"
    before = is_postgresql and rows_read()
    store_applications(cluster, (report(number, document=b" " * 1500) for number in range(count)))

    assert not is_postgresql or rows_read() - before < 2 * count  # A small table is read whole, which is quicker.
    assert cluster.applications.count() == count


@pytest.fixture
def other(db):
    other = Cluster.objects.create(name="other", kind="yarn")
    store_applications(other, map(report, range(200)))
    return other


@pytest.mark.slow
def test_a_first_sync_rereads_nothing_in_a_table_that_was_emptied(cluster, other):
    other.delete()
    database.analyze(Application)

    assert_stored_without_rereading(cluster, 10_000)


@pytest.mark.slow
def test_a_sync_rereads_nothing_of_a_cluster_that_the_statistics_lack(cluster, other):
    database.analyze(Application)
    store_applications(cluster, [report(1)])

    assert_stored_without_rereading(cluster, 10_000)


@pytest.mark.parametrize("at_first", [0, 10])
def test_postgresql_knows_a_clusters_size_once_it_has_grown(cluster, sync, at_first):
    sync(*map(report, range(at_first)))
    sync(*map(report, range(1500)))

    assert cluster.applications.count() == 1500
    assert connection.vendor != "postgresql" or "rows=1500 " in cluster.applications.explain()


def test_sqlite_looks_keys_up_in_their_index(cluster):
    store_applications(cluster, map(report, range(3)))
    found = Application.objects.with_keys(cluster, ["app-1", "app-7"])

    assert [each.key for each in found] == ["app-1"]
    assert connection.vendor != "sqlite" or "key=?" in found.explain()
