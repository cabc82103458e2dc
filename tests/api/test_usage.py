"""Usage reports as JSON and CSV."""

import csv

import pytest

from scheduler_ui.clusters.usage import coverage
from scheduler_ui.schedulers.record import to_datetime
from tests.support.usage import MIDNIGHT, add_cluster, count_at, finished_record, store_record

USAGE = "/api/v1/clusters/live/usage/"
FIRST_HOUR = "start=2026-06-01&end=2026-06-01T01:00Z"


@pytest.fixture(autouse=True)
def cluster(db):
    cluster = add_cluster(price_per_core_hour=2, currency="EUR")
    store_record(cluster, 1, finished_record(MIDNIGHT, wait=900, seconds=1800, queue="root.etl.daily"))
    store_record(cluster, 2, finished_record(MIDNIGHT, seconds=900), user="=cmd|' /C calc'!A0")
    coverage.mark_seen(cluster, to_datetime(MIDNIGHT), to_datetime(MIDNIGHT + 3600))
    count_at(cluster, MIDNIGHT + 3600)
    return cluster


def csv_rows(api, query):
    response = api.get(f"{USAGE}?format=csv&{query}")
    assert response["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))


def test_a_row_has_the_documented_fields(api):
    reply = api.get(f"{USAGE}?{FIRST_HOUR}&by=user&largest_jobs=true").json()
    assert reply["results"][0] == {
        "key": "ana",
        "applications": 1,
        "resource_seconds": {"memory-mb": 1_843_200, "vcores": 1800},
        "wait_seconds": {"p50": 900, "p95": 900, "max": 900, "count": 1},
        "waited": {"queue_am_limit": 900},
        "share": {"memory-mb": 0.05, "vcores": 0.05},
        "cost": 1,
        "partly_seen": 0,
    }
    assert (reply["seen_share"], reply["total"]["cost"], reply["unused_cost"]) == (1, 1.5, 18.5)
    assert [job["id"] for job in reply["largest_jobs"]] == ["app-1", "app-2"]


@pytest.mark.parametrize(
    ("query", "core_seconds"),
    [
        ("start=2026-06-01T06:00:00+05:30&end=2026-06-02", 900),
        ("start=2026-06-01T02:30+0200&end=2026-06-02", 900),
        ("start=2026-06-01&end=&by=", 2700),
        ("end=2026-06-02", 2700),
        ("start=0002-01-01&end=9998-01-01", 2700),
        ("start=2026-06-01T00:10Z&end=2026-06-01T00:10Z", 0),
        ("start=2999-01-01", 0),
        ("end=0002-01-01", 0),
        ("", 0),
    ],
)
def test_times_are_read_leniently(api, query, core_seconds):
    rows = api.get(f"{USAGE}?{query}").json()["results"]
    assert sum(row["resource_seconds"]["vcores"] for row in rows) == core_seconds


@pytest.mark.parametrize(
    ("query", "parameter"),
    [
        ("start=yesterday", "start"),
        ("end=2026-13-01", "end"),
        ("start=2026-06-02&end=2026-06-01", "end"),
        ("by=team", "by"),
        ("by=user&parents=true", "parents"),
        ("format=csv&by=%00", "by"),
    ],
)
def test_a_bad_parameter_is_named(api, query, parameter):
    response = api.get(f"{USAGE}?{query}")
    assert response.status_code == 400
    assert f'"{parameter}"' in response.text


def test_a_viewer_sees_only_their_own_clusters(cluster, member, client_for):
    assert client_for(member(cluster, "viewers")).get(USAGE).status_code == 200
    assert client_for(member(add_cluster("other"), "viewers")).get(USAGE).status_code == 404


def test_csv_has_the_same_figures_and_keeps_text_as_text(api):
    ana, other = csv_rows(api, f"{FIRST_HOUR}&by=user")
    assert (ana["core_hours"], ana["cost"], ana["currency"]) == ("0.5", "1.0", "EUR")
    assert (ana["resource_seconds.vcores"], ana["waited.queue_am_limit"]) == ("1800", "900")
    assert other["key"].startswith("'=")


def test_a_small_cost_is_written_without_an_exponent(api, cluster):
    cluster.update(price_per_core_hour="0.0001")
    assert [row["cost"] for row in csv_rows(api, FIRST_HOUR)] == ["0.00005", "0.000025"]


def test_own_costs_in_the_tree_add_up_to_the_cost_of_the_cluster(api):
    rows = csv_rows(api, f"{FIRST_HOUR}&parents=true")
    assert [(row["key"], row["parent"], row["cost"], float(row["own_cost"])) for row in rows] == [
        ("root", "", "1.5", 0),
        ("root.etl", "root", "1.0", 0),
        ("root.etl.daily", "root.etl", "1.0", 1),
        ("root.ml", "root", "0.5", 0.5),
        ("(unused capacity)", "", "18.5", 18.5),
    ]
