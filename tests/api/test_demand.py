import pytest

from scheduler_ui.clusters.usage.demand import record_hours
from tests.support.demand import HOUR, add_demand
from tests.support.factories import NOON
from tests.support.spreadsheet import read_csv

C = "/api/v1/clusters/plan"
JUNE = "start=2026-06-01&end=2026-07-01"


@pytest.fixture
def cluster(planned):
    add_demand(planned, "root.ml", NOON, [30, None, 20], guaranteed=10)
    record_hours(planned, NOON + 3 * HOUR)
    return planned


def test_demand_is_the_same_in_json_and_csv(api, cluster):
    figures = {"guaranteed": 10, "mean": 25, "p95": 30, "hours_seen": 2, "hours_above": 2}
    (row,) = api.get(f"{C}/demand/?{JUNE}").json()
    assert row == {"queue": "root.ml", "verdict": "unknown", **figures}
    (line,) = read_csv(api.get(f"{C}/demand/?{JUNE}&format=csv").content)
    assert {name: float(line[name]) for name in figures} == figures


def test_a_queues_hours_leave_out_those_that_were_not_seen(api, cluster):
    hours = api.get(f"{C}/queues/root.ml/demand/?{JUNE}").json()
    assert [(hour["start"][11:16], hour["demand"]) for hour in hours] == [("12:00", 30), ("14:00", 20)]


@pytest.mark.parametrize(
    ("query", "field"), [("resource=tea", "resource"), ("start=x", "start"), ("start=2026-06-02&end=2026-06-01", "end")]
)
def test_bad_input_names_its_field(api, cluster, query, field):
    response = api.get(f"{C}/demand/?{query}")
    assert response.status_code == 400
    assert field in response.text


@pytest.mark.parametrize("report", ["usage", "demand", "queues/root.ml/demand"])
@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("start=2026-06-01T12:30&end=2026-06-01T12:30", 200),
        ("start=2026-06-01T02:30+0200&end=", 200),
        ("start=0002-01-01&end=9998-01-01", 200),
        ("end=0002-01-01", 200),
        ("start=0001-01-01", 400),
    ],
)
def test_all_reports_read_a_period_alike(api, cluster, report, query, status):
    assert api.get(f"{C}/{report}/?{query}").status_code == status


def test_queues_come_as_csv_under_the_same_filters(api, cluster):
    (line,) = read_csv(api.get(f"{C}/queues/?search=ml&format=csv").content)
    assert (line["path"], line["guaranteed.memory-mb"], line["maximum.vcores"]) == ("root.ml", "25600", "100")


def test_history_comes_as_csv_in_which_an_unknown_mean_is_empty(api, cluster):
    cluster.queues.get(path="root.ml").samples.filter(start=NOON).update(mean=None)
    lines = read_csv(api.get(f"{C}/queues/root.ml/history/?{JUNE}&format=csv").content)
    pending = [(line["pending.memory-mb"], line["mean.pending.memory-mb"]) for line in lines]
    assert pending == [("20", ""), ("10", "10.0")]
