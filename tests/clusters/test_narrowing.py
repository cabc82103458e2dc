"""The indexes behind the filters change how soon a list comes, and never what is in it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_ui.clusters import narrowing
from scheduler_ui.clusters.batches import ROWS_PER_INSERT
from scheduler_ui.clusters.filter_base import unquote
from scheduler_ui.clusters.filters import ApplicationFilter
from scheduler_ui.clusters.models import Application, Cluster
from scheduler_ui.clusters.sync.store import store_applications
from tests.support.factories import report

TEXTS = st.text('abBq-"*%_\\(Üü数', min_size=1, max_size=8)
REPORTS = st.builds(
    report,
    st.integers(1, 4),
    name=TEXTS,
    tags=st.lists(TEXTS.map(str.lower), max_size=2),
    state=st.sampled_from(["NEW", "NEW_SAVING", "RUNNING"]),
)


def found(cluster, **query):
    filters = ApplicationFilter(query, cluster=cluster)
    assert filters.is_valid()
    return set(filters.qs)


@settings(max_examples=40)
@given(syncs=st.lists(st.lists(REPORTS, min_size=1), min_size=1, max_size=3), start=st.integers(0, 4))
def test_filters_follow_inserts_updates_and_deletes(planned, syncs, start):
    for reports in syncs:
        planned.applications.filter(key="app-1").delete()
        store_applications(planned, reports)
    stored = list(planned.applications.all())
    for old in [each for reports in syncs for each in reports[:2]]:
        word = old.name.lower()[start:] or "none"
        assert found(planned, search=word) == {each for each in stored if unquote(word) in each.search_text}
        assert found(planned, state=old.state) == {each for each in stored if each.state == old.state}
        for tag in old.tags:
            assert found(planned, tag=tag) == {each for each in stored if tag in each.tags}


def test_many_matches_are_all_found(planned, monkeypatch):
    monkeypatch.setattr(narrowing, "MAX_TEXT_MATCHES", 1)
    monkeypatch.setattr(narrowing, "MAX_KEYS", 1)
    store_applications(planned, [report(number, name="orders") for number in range(4)])
    planned.applications.exclude(key="app-0").update(waited_until=1, wait_reasons=" gang ")

    assert len(found(planned, search="orders")) == 4
    assert {each.key for each in found(planned, waited_for="gang")} == {"app-1", "app-2", "app-3"}


def test_another_clusters_matches_stay_out(planned):
    other = Cluster.objects.create(name="other", kind="yarn")
    store_applications(planned, [report(1, name="orders")])

    assert found(other, search="orders") == set()
    assert found(planned, search="orders") == {Application.objects.get()}


@pytest.mark.parametrize("query", [{"search": "orders"}, {"tag": "hot"}, {"state": "killed"}, {"id": "app-1"}])
def test_sqlite_looks_rare_matches_up_by_key(planned, query):
    plan = ApplicationFilter(query, cluster=planned).qs.values("pk").explain()

    assert connection.vendor != "sqlite" or "USING INTEGER PRIMARY KEY" in plan


@pytest.mark.parametrize("query", [{"search": "orders-x7"}, {"name": "rare"}, {"tag": "orders"}, {"state": "killed"}])
def test_postgresql_reads_no_row_for_a_text_that_none_has(fresh_statistics, planned, query):
    store_applications(planned, [report(number, name=f"orders-{number}") for number in range(6000)])
    assert found(planned, **query) == set()

    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT gin_clean_pending_list('application_trigrams')")  # As a vacuum does.
        connection.cursor().execute("ANALYZE clusters_application")
        plan = ApplicationFilter(query, cluster=planned).qs.explain(analyze=True)
        assert "application_trigrams" in plan
        assert "Rows Removed" not in plan


def test_postgresql_finds_the_same_without_its_index(planned):
    if connection.vendor == "postgresql":
        connection.cursor().execute("DROP INDEX application_trigrams")
    store_applications(planned, [report(1, name="orders"), report(2)])

    assert [each.key for each in found(planned, search="orders")] == ["app-1"]
    assert "TRANSLATE" not in str(ApplicationFilter({"search": "orders"}, cluster=planned).qs.query)


def test_a_text_without_a_trigram_is_not_looked_up_in_postgresql(planned):
    store_applications(planned, [report(1, name="c+++"), report(2)])

    assert [each.key for each in found(planned, search="+++")] == ["app-1"]
    assert "TRANSLATE" not in str(ApplicationFilter({"search": "+++"}, cluster=planned).qs.query)


@pytest.mark.parametrize("query", [{"q": "orders"}, {"q": "orders", "cluster": "plan"}])
def test_the_admin_looks_rare_matches_up_by_key(planned, admin_client, query):
    store_applications(planned, [report(1, name="orders"), report(2), report(3, name="Orders")])
    with CaptureQueriesContext(connection) as queries:
        listed = admin_client.get("/admin/clusters/application/", query).context["cl"].result_list

    assert [each.key for each in listed] == ["app-3", "app-1"]
    if connection.vendor == "sqlite":
        statements = [each["sql"] for each in queries if 'FROM "clusters_application"' in each["sql"]]
        plans = [str(connection.connection.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()) for sql in statements]
        assert plans
        assert [plan for plan in plans if "USING INDEX" in plan or "COVERING INDEX" in plan] == []


def test_the_admin_lists_nothing_for_one_who_sees_no_cluster(planned, client, django_user_model):
    store_applications(planned, [report(1, name="orders")])
    client.force_login(django_user_model.objects.create(username="outsider", is_staff=True))

    for query in ({}, {"q": "orders"}, {"cluster": "plan"}, {"cluster": "none"}):
        assert list(client.get("/admin/clusters/application/", query).context["cl"].result_list) == []


def test_a_long_insert_is_split_and_loses_no_row(planned):
    count = 2 * ROWS_PER_INSERT + 1
    with CaptureQueriesContext(connection) as queries:
        store_applications(planned, [report(number, name="orders") for number in range(count)])

    assert sum(each["sql"].startswith("INSERT") for each in queries) == 3
    assert len(found(planned, search="orders")) == count


def test_the_admin_finds_words_in_any_order(planned, admin_client):
    store_applications(planned, [report(1, name="orders-daily-7"), report(2, name="orders-hourly")])
    found = admin_client.get("/admin/clusters/application/", {"q": "Daily orders"}).context["cl"].result_list

    assert [each.key for each in found] == ["app-1"]


def test_the_admin_finds_quoted_words_in_their_order(planned, admin_client):
    store_applications(planned, [report(1, name="daily orders"), report(2, name="orders daily")])
    found = admin_client.get("/admin/clusters/application/", {"q": '"Daily orders"'}).context["cl"].result_list

    assert [each.key for each in found] == ["app-1"]


def test_the_admin_finds_one_of_many_pods(planned, admin_client):
    pods = [f"spark-0123456789-exec-{number}" for number in range(70)]
    store_applications(planned, [report(1, pod_names=pods), report(2)])
    found = admin_client.get("/admin/clusters/application/", {"q": pods[-1]}).context["cl"].result_list

    assert [each.key for each in found] == ["app-1"]


@pytest.mark.parametrize(
    ("stored", "asked"), [("Café-Übung", "cAFÉ-übung"), ("Привет (мир)", "привет (МИР)"), ("ΟΔΟΣ-JOB", "οδος-job")]
)
def test_names_and_tags_match_in_any_case_beyond_ascii(planned, stored, asked):
    store_applications(planned, [report(1, name=stored, tags=[stored]), report(2)])

    assert [each.key for each in found(planned, name=asked)] == ["app-1"]
    assert [each.key for each in found(planned, tag=asked)] == ["app-1"]


def test_a_name_is_neither_an_id_nor_a_pod(planned):
    reports = [report(1, name="my orders"), report(2, id="orders"), report(3, pod_names=["a orders"])]
    reports.append(report(4, id="our orders"))
    store_applications(planned, reports)

    assert [each.key for each in found(planned, name="Orders")] == ["app-1"]
