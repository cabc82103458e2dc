"""Rebuilding what a cluster ran in a period, and serving it."""

import json

import pytest

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Application, Node
from scheduler_ui.clusters.replays import workload
from scheduler_ui.clusters.replays.workload import rebuild_period
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.record import Record, Stretch, to_datetime, to_seconds
from scheduler_ui.schedulers.replay.simulation import simulate
from scheduler_ui.schedulers.replay.workload import NodeGroup, Stage, read_workload
from tests.support import real
from tests.support.factories import NOON, TWO_TEAMS, body_of, report, yarn_config
from tests.support.records import MASTER, TASK, record_of
from tests.support.syncing import next_sync
from tests.support.usage import finished_record, store_record
from tests.support.users import ANA

START = to_seconds(NOON)
NODE = {"memory-mb": 102_400, "vcores": 100}
ADDRESS = "/api/v1/clusters/plan/workload/"


@pytest.fixture
def cluster(planned):
    Node.objects.create(cluster=planned, name="node", state="RUNNING", capacity=NODE)
    return planned


def store(cluster, record, **fields):
    if record.ended is not None:
        fields |= {"phase": "finished", "finished_at": to_datetime(record.ended)}
    store_record(cluster, cluster.applications.count(), record, **fields)


def first_hour(cluster):
    return rebuild_period(cluster, NOON, to_datetime(START + 3600))


def test_what_really_happened_compares_with_a_replay(cluster):
    record = record_of((60, 2, 2), (60, 2, 0), submitted=START + 100, wait=30)
    store(cluster, record, tags=["team=ml", "nightly"], priority=3)
    period = first_hour(cluster)

    (application,) = period.workload.applications
    assert (application.at, application.user, application.queue) == (100, "ana", "root.ml")
    assert (application.tags, application.priority) == ({"team": "ml", "nightly": ""}, 3)
    assert (application.master, application.stages) == (MASTER, [Stage(4, TASK, 60)])
    (actual,) = period.actual.applications
    assert (actual.started, actual.finished, period.actual.total_delay) == (130, 250, 90)
    assert actual.waited == {"queue_am_limit": 30, "user_limit": 60}
    assert period.row_ids == [cluster.applications.get().pk]
    assert simulate(cluster.scheduler, Scenario(TWO_TEAMS), period.workload).applications[0].finished == 160


def test_applications_are_cut_off_at_the_edges(cluster):
    store(cluster, record_of((500, 2, 0), submitted=START - 300))
    store(cluster, record_of((10, 2, 0), submitted=START + 3000, has_ended=False))
    store(cluster, record_of(submitted=START + 3400, wait=10, has_ended=False))
    store(cluster, record_of((20, 2, 0), submitted=START - 20))
    store(cluster, record_of((20, 2, 0), submitted=START + 3600))
    cluster.update(synced_at=to_datetime(START + 9000))
    period = first_hour(cluster)

    assert [(each.at, each.stages) for each in period.workload.applications] == [
        (0, [Stage(2, TASK, 200)]),
        (3000, [Stage(2, TASK, 600)]),
        (3400, []),
    ]
    assert [each.delay(period.actual.end) for each in period.actual.applications] == [0, 0, 200]
    assert [note.partition(",")[0] for note in period.notes[:3]] == [
        "Already running at the start",
        "Still running at the end",
        "Not started by the end",
    ]


def test_what_is_left_out_or_rough_is_noted(cluster):
    store(cluster, record_of(submitted=START, wait=600))  # Killed while it waited.
    store(cluster, finished_record(START))
    Application.from_report(cluster, report(8), None).save()
    Application.from_report(cluster, report(9), None).save()
    period = first_hour(cluster)

    assert [each.id for each in period.workload.applications] == ["app-1"]
    assert period.notes[0].endswith("hidden from us or never recorded: 2 applications.")
    assert period.notes[1].endswith("killed before they started: 1 application.")
    assert period.notes[2].startswith("Rebuilt roughly")


def test_runs_that_share_an_id_stay_apart(cluster):
    for submitted in (START, START + 100):
        store(cluster, record_of((60, 1, 0), submitted=submitted), id="nightly")
    ids = [each.id for each in first_hour(cluster).workload.applications]
    assert ids[0] == "nightly"
    assert len(set(ids)) == 2


def test_nodes_that_take_work_are_grouped(cluster):
    for name, partition, state in [("b", "", "RUNNING"), ("c", "gpu", "RUNNING"), ("d", "", "LOST")]:
        Node.objects.create(cluster=cluster, name=name, partition=partition, state=state, capacity=NODE)
    assert first_hour(cluster).workload.nodes == [NodeGroup(2, NODE), NodeGroup(1, NODE, "gpu")]


def test_a_cluster_with_no_nodes_says_so(planned):
    assert "no node" in first_hour(planned).notes[-1]


def test_a_draft_with_another_mapping_places_a_mapped_application_anew(plan):
    queues = {"root.queues": "etl,ml", "root.etl.capacity": "50", "root.ml.capacity": "50"}
    cluster = plan(yarn_config(queues | {"queue-mappings": "u:ana:root.ml"}))
    Node.objects.create(cluster=cluster, name="node", state="RUNNING", capacity=NODE)
    for user in ("ana", "bo"):
        store(cluster, record_of((60, 1, 0), submitted=START), user=user)

    draft = Scenario(yarn_config(queues | {"queue-mappings": "u:%user:root.etl"}))
    outcome = simulate(cluster.scheduler, draft, first_hour(cluster).workload)
    assert [each.queue for each in outcome.applications] == ["root.etl", "root.ml"]


def test_what_an_application_asked_for_is_told_from_the_config_that_placed_it(plan):
    queues = {"root.queues": "etl,ml", "root.etl.capacity": "50", "root.ml.capacity": "50"}
    cluster = plan(yarn_config(queues | {"queue-mappings": "u:ana:root.ml"}))
    cluster.versions.update(applied_at=to_datetime(START - 60))
    Node.objects.create(cluster=cluster, name="node", state="RUNNING", capacity=NODE)
    store(cluster, record_of((60, 1, 0), submitted=START))
    today = yarn_config(queues | {"queue-mappings": "u:ana:root.etl"})
    workflow.apply(workflow.create(drafts.propose(cluster, today), ANA), ANA)
    cluster.refresh_from_db()
    assert (
        simulate(cluster.scheduler, Scenario(today), first_hour(cluster).workload).applications[0].queue == "root.etl"
    )


def test_a_task_that_is_guessed_above_the_maximum_allocation_is_split_and_keeps_its_work(cluster):
    used = {"memory-mb": 16_384 * 60, "vcores": 2 * 60}  # A master and a task of 8 GiB each, neither of them seen.
    stretches = [Stretch(START, START + 60, "root.ml", used)]
    store(cluster, Record(START, START + 60, "root.ml", START, START + 60, stretches))
    period = first_hour(cluster)
    assert period.workload.applications[0].stages == [Stage(2, {"memory-mb": 7168, "vcores": 1}, 60)]
    assert simulate(cluster.scheduler, Scenario(TWO_TEAMS), period.workload).applications[0].finished == 60


def test_a_record_that_begins_late_in_the_period_says_so(cluster):
    store(cluster, record_of((60, 1, 0), submitted=START + 3420))
    assert first_hour(cluster).notes[0] == "The record covers only the last 3 minutes of the period."


def test_the_api_gives_the_site_settings_and_release_that_the_pages_replay_with(cluster, api):
    site = {"yarn.scheduler.maximum-allocation-mb": "65536"}
    cluster.update(site=site, release="3.3.6")
    reply = api.get(ADDRESS).json()
    assert (reply["site"], reply["release"]) == (site, "3.3.6")


def test_the_api_starts_at_the_first_submission(cluster, client_for, member):
    store(cluster, record_of((60, 3, 0), submitted=START + 500))
    store(cluster, record_of(submitted=START + 700, wait=10, has_ended=False))
    body = body_of(client_for(member(cluster, "viewers")).get(ADDRESS))

    assert [each.at for each in read_workload(body).applications] == [0, 200]
    assert json.loads(body)["applications"][1]["stages"] == []
    assert json.loads(body)["start"] == "2026-06-01T12:08:20Z"


def test_the_api_serves_an_empty_cluster_only_to_its_viewers(cluster, api, client_for, django_user_model):
    assert api.get(ADDRESS).json()["applications"] == []
    assert client_for(django_user_model.objects.create_user("stranger")).get(ADDRESS).status_code == 404


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("start=soon", "start"),
        ("start=2026-06-02T00:00Z&end=2026-06-01T00:00Z", "end"),
        ("start=1970-01-01T00:00Z", "start"),
    ],
)
def test_the_api_refuses_a_bad_period(cluster, api, query, field):
    response = api.get(f"{ADDRESS}?{query}")
    assert (response.status_code, list(response.json())) == (400, [field])


def test_the_api_refuses_too_many_applications(cluster, api, monkeypatch):
    monkeypatch.setattr(workload, "MAX_APPLICATIONS", 1)
    for _ in range(2):
        store(cluster, record_of((60, 1, 0), submitted=START))
    response = api.get(ADDRESS)
    assert response.status_code == 400
    assert "has 2 applications, and the limit is 1" in response.json()["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "config", "gibibyte"),
    [
        ("yarn", yarn_config({"root.queues": "ml", "root.ml.capacity": "100"}), 1024),
        (
            "yunikorn",
            "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: ml}]}]}]",
            2**30,
        ),
    ],
    ids=["yarn", "yunikorn"],
)
def test_a_mirrored_run_is_rebuilt_without_its_waiting(kind, config, gibibyte, mirror, api, tmp_path):
    memory, cores = ("memory-mb", "vcores") if kind == "yarn" else ("memory", "vcore")
    core = 1 if kind == "yarn" else 1000
    task = {memory: 2 * gibibyte, cores: core}
    nodes = [{"count": 1, "resources": {memory: 7 * gibibyte, cores: 8 * core}}]  # Room for half of the tasks.
    master = {memory: gibibyte, cores: core}
    stages = [{"count": 6, "resources": task, "seconds": 3600}]
    application = {"id": "a1", "at": 0, "user": "ana", "queue": "root.ml", "master": master, "stages": stages}
    case = {"config": config, "nodes": nodes, "step": 1, "applications": [application]}
    (tmp_path / "case.json").write_text(json.dumps(case))
    with real.scheduler(kind, "--workload", tmp_path / "case.json") as url:
        cluster = mirror(url)
        real.eventually(lambda: next_sync(cluster) and seconds_watched_waiting(cluster) >= 6)

    reply = json.loads(body_of(api.get("/api/v1/clusters/live/workload/")))
    assert reply["nodes"] == nodes
    (rebuilt,) = read_workload(reply).applications
    assert (rebuilt.user, rebuilt.queue, rebuilt.master) == ("ana", "root.ml", master)
    assert rebuilt.stages[-1].resources == task
    assert rebuilt.stages[-1].count >= 5
    record = cluster.applications.get().current_record
    by_master = gibibyte * (record.until - record.started)
    by_tasks = task[memory] * sum(stage.count * stage.seconds for stage in rebuilt.stages if stage.resources)
    assert by_master + by_tasks == pytest.approx(record.resource_seconds[memory], rel=0.15)
    assert rebuilt.ideal_duration <= record.until - record.started - 2


def seconds_watched_waiting(cluster):
    """Returns for how long the cluster's application has been seen to run some tasks and ask for more."""
    records = [application.current_record for application in cluster.applications.all()]
    seen = [stretch for record in records for stretch in record.stretches if stretch.demand]
    return sum(each.end - each.start for each in seen if each.demand.containers > 1 and each.demand.requests)
