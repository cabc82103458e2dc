import csv
import io
from random import Random

import pytest

from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.schedulers.live import UNKNOWN_TIME, Waiting
from tests.support.factories import NOON, body_of, every_row, report, yarn_config
from tests.support.real import free_port

C = "/api/v1/clusters/plan"


@pytest.fixture
def five(planned):
    held = Waiting("queue_am_limit", "No room for its AM.")
    store_applications(
        planned,
        [
            report(1, name="Orders Daily", queue="root.etl.daily", type="SPARK", tags=["team:a", "hot"]),
            report(2, user="bo", queue="root.etl.backfill", state="ACCEPTED", phase="waiting", waiting=held),
            report(3, name="100%_done", state="FINISHED", phase="failed", finished_at=NOON),
            report(4, name="Überweisung", queue="root.etl-2", tags=["hotter"]),
            report(5, queue="root.ETL.daily"),
        ],
    )


def numbers(api, address):
    return sorted(int(row["id"].removeprefix("app-")) for row in every_row(api, address))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("state=accepted", [2]),
        ("state=ACCEPTED,Finished", [2, 3]),
        ("phase=failed", [3]),
        ("reason=queue_am_limit", [2]),
        ("waiting=true", [2]),
        ("user=bo", [2]),
        ("queue=root.etl", [1, 2]),
        ("queue=backfill", [2]),
        ("queue=root", [1, 2, 3, 4, 5]),
        ("type=spark", [1]),
        ("tag=hot", [1]),
        ("search=orders", [1]),
        ("search=über", [4]),
        ("search=%25_", [3]),
        ("search=p-5", [5]),
        ("search=user:ana queue:root.etl tag:team:a daily", [1]),
        ("submitted_after=2026-06-01T12:00:04Z", [4, 5]),
        ("submitted_before=2026-06-01T14:00:01%2B02:00", [1]),
        ("submitted_before=2026-06-01T14:00:01.5+02:00", [1]),
        ("alive_at=2026-06-01T12:00:03Z", [1, 2]),
        ("alive_after=2026-06-01T12:00:00Z&submitted_before=2026-06-01T12:00:03Z", [1, 2, 3]),
        ("finished_after=2026-06-01T12:00:00", [3]),
        ("finished_before=2026-06-01T11:59:59Z", []),
        ("waiting=0", [1, 3, 4, 5]),
        ("state=waiting", [2]),
        ("id=app-2", [2]),
        ("name=ÜBER", [4]),
        ("name=app", []),
        ("queue=etl.daily", [1]),
        ("partition=", [1, 2, 3, 4, 5]),
        ("search=state:accepted partition:default", [2]),
        ("search=user:", []),
    ],
)
def test_each_filter_gives_its_rows(api, five, query, expected):
    assert numbers(api, f"{C}/applications/?{query}") == expected


@pytest.mark.parametrize(
    "query",
    [
        *("state=asleep", "reason=x", "ordering=name", "submitted_after=soon", "page_size=0", "page_size=x"),
        *("waiting=maybe", "search=state:asleep", "search=partition:none", "partition=%00", "finished_after=x"),
        *("user=%00", "cursor=abc", "partition=none", "submitted_after=0001-01-01T00:00:00%2B14:00"),
    ],
)
def test_a_bad_value_is_refused_by_name(api, five, query):
    response = api.get(f"{C}/applications/?{query}")
    assert response.status_code == 400
    assert query.partition("=")[0] in response.text


def test_parameters_with_no_effect_are_named(api, five):
    assert "warnings" not in api.get(f"{C}/applications/?user=bo&page_size=5").json()
    unknown, repeated = api.get(f"{C}/applications/?colour=red&user=ana&user=bo").json()["warnings"]
    assert "“colour” is not a filter" in unknown
    assert "“user” is given more than once" in repeated


@pytest.mark.parametrize(
    ("pod", "expected"), [("few-exec-1", [1]), ("few-exec-3", []), ("many-exec-999", [2]), ("many-driver", [2])]
)
def test_a_pods_name_finds_its_application_among_any_number_of_pods(api, planned, pod, expected):
    many = ["many-driver", *(f"many-exec-{number}" for number in range(1000))]
    store_applications(planned, [report(1, pod_names=["few-exec-1", "few-exec-2"]), report(2, pod_names=many)])
    assert numbers(api, f"{C}/applications/?search={pod}") == expected


def test_the_longest_texts_fit_the_indexes(planned):
    random = Random(0)
    texts = {name: random.randbytes(900).hex() for name in ("name", "user", "queue", "partition", "type")}
    store_applications(planned, [report(1, tags=[random.randbytes(900).hex()], finished_at=NOON, **texts)])
    assert planned.applications.get().name == texts["name"]


def test_a_queue_lists_all_below_it(api, five):
    assert numbers(api, f"{C}/queues/root.etl/applications/") == [1, 2]
    assert numbers(api, f"{C}/queues/root.etl/applications/?user=bo") == [2]
    assert api.get(f"{C}/queues/root.none/applications/").status_code == 404


@pytest.mark.parametrize("ordering", ["submitted_at", "-submitted_at", "memory", "-memory"])
def test_paging_reaches_every_row_once_across_ties(api, planned, ordering):
    ties = [report(n, submitted_at=NOON, allocated={"memory-mb": 1024}) for n in range(40)]
    store_applications(planned, ties + [report(n, allocated={"memory-mb": n}) for n in range(40, 60)])
    rows = every_row(api, f"{C}/applications/?ordering={ordering}&page_size=7")
    values = [row["allocated"]["memory-mb"] if "memory" in ordering else row["submitted_at"] for row in rows]
    assert len({row["id"] for row in rows}) == len(rows) == 60
    assert values == sorted(values, reverse=ordering.startswith("-"))


def test_previous_leads_back(api, five):
    first = api.get(f"{C}/applications/?page_size=2").json()
    back = api.get(api.get(first["next"]).json()["previous"]).json()
    assert [row["id"] for row in back["results"]] == ["app-5", "app-4"]
    assert first["previous"] is back["previous"] is None


def test_an_id_used_twice_means_its_newest_run_unless_one_is_named(api, planned):
    store_applications(planned, [report(2, id="spark", document=b""), report(1, id="spark", document=b"")])
    assert api.get(f"{C}/applications/spark/").json()["name"] == "job 2"
    older = api.get(f"{C}/applications/?id=spark").json()["results"][1]
    assert api.get(f"{C}/applications/spark/?run={older['run']}").json()["name"] == "job 1"
    assert api.get(f"{C}/applications/spark/?run={10**30}").status_code == 404


def test_an_unchanged_list_gives_304_until_the_cluster_changes(api, planned, five):
    known = {"If-None-Match": api.get(f"{C}/applications/")["ETag"]}
    assert api.get(f"{C}/applications/", headers=known).status_code == 304
    assert api.get(f"{C}/applications/?user=bo", headers=known).status_code == 200
    planned.record_change()
    assert api.get(f"{C}/applications/", headers=known).status_code == 200


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_no_csv_cell_is_a_formula(api, planned, name):
    store_applications(planned, [report(1, name=name), report(2, user="bo")])
    text = body_of(api.get(f"{C}/applications/?format=csv&user=ana")).decode("utf-8-sig")
    assert [(row["id"], row["name"]) for row in csv.DictReader(io.StringIO(text))] == [("app-1", f"'{name}")]


def test_a_submission_creates_its_queue_and_resizes_the_siblings(api, plan):
    plan(yarn_config({"root.queues": "a", "root.a.capacity": "1w", "root.auto-queue-creation-v2.enabled": "true"}))
    response = api.post(f"{C}/applications/", {"user": "ana", "queue": "root.new"})
    assert (response.status_code, response.json()["queue"]) == (201, "root.new")
    assert api.get(f"{C}/queues/root.a/").json()["partitions"][""]["guaranteed"]["memory-mb"] == 51200


def test_a_rejected_submission_says_why_and_stores_nothing(api, planned):
    response = api.post(f"{C}/applications/", {"queue": "root.etl"})
    assert response.status_code == 400
    assert "root.etl" in response.json()["detail"]
    assert not planned.applications.exists()


def test_an_id_that_we_do_not_hold_is_not_called_unknown_while_the_scheduler_is_down(planned, api):
    planned.update(urls=[f"http://127.0.0.1:{free_port()}"])
    assert api.get("/api/v1/clusters/plan/applications/application_1_0001/").status_code == 502


def test_a_time_that_the_scheduler_hides_is_null_and_matches_no_time_filter(planned, api):
    store_applications(planned, [report(1, submitted_at=UNKNOWN_TIME)])
    address = "/api/v1/clusters/plan/applications/"
    assert api.get(address).json()["results"][0]["submitted_at"] is None
    assert b"1970" not in api.get(address, {"format": "csv"}).getvalue()
    for name in ("submitted_before", "alive_at"):
        assert api.get(address, {name: "2030-01-01T00:00Z"}).json()["results"] == []


def test_a_move_to_a_name_with_a_nul_is_refused_and_not_recorded(planned, api):
    store_applications(planned, [report(1)])
    planned.update(urls=["http://127.0.0.1:1"], allow_apply=True)
    reply = api.post("/api/v1/clusters/plan/applications/app-1/move/", {"queue": "root.\0"})
    assert (reply.status_code, planned.events.exclude(application_id="").count()) == (400, 0)


@pytest.mark.parametrize(
    ("search", "names"),
    [
        ('"daily load"', ["Daily load"]),
        ('"load"', ['load 5" daily', "Daily load"]),
        ('name:"daily load" user:"Ana Lee"', ["Daily load"]),
        ('daily 5"', ['load 5" daily']),
        ('user:"Ana Lee', ["Daily load"]),
        ("“daily load”", ["Daily load"]),
        ('" "', []),
    ],
)
def test_quotes_hold_spaces_in_a_search(api, planned, search, names):
    store_applications(planned, [report(1, name="Daily load", user="Ana Lee"), report(2, name='load 5" daily')])
    found = api.get("/api/v1/clusters/plan/applications/", {"search": search}).json()["results"]
    assert sorted(each["name"] for each in found) == sorted(names)


@pytest.mark.parametrize(("search", "count"), [('"type:full"', 1), ("type:full", 0), ("type:", 1), ("user:", 0)])
def test_a_word_that_looks_like_a_filter_can_be_searched_for(api, planned, search, count):
    Application.from_report(planned, report(1, name="export type:full"), None).save()
    assert len(api.get("/api/v1/clusters/plan/applications/", {"search": search}).json()["results"]) == count
