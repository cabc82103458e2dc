import pytest

from scheduler_ui.clusters.models.queue import Waits
from scheduler_ui.schedulers.model import Share
from tests.support.factories import NOON, every_row, mixed_config, work, yarn_config

C = "/api/v1/clusters/plan"


def test_a_cluster_names_the_version_in_force(api, planned):
    assert api.get(f"{C}/").json()["version"] == 1
    assert [cluster["name"] for cluster in every_row(api, "/api/v1/clusters/")] == ["plan"]


def test_queues_are_filtered_and_paged(api, planned):
    leaves = every_row(api, f"{C}/queues/?type=leaf&page_size=2")
    assert [queue["path"] for queue in leaves] == ["root.etl.backfill", "root.etl.daily", "root.ml"]


@pytest.mark.parametrize(
    ("query", "status", "count"), [("", "starved", 2), ("partition=gpu", "starved", 2), ("partition=", "borrowing", 0)]
)
def test_a_queues_status_and_waits_follow_the_chosen_partition(api, planned, query, status, count):
    planned.update(is_example=True, resources={"": {}, "gpu": {}})
    shares = {"": Share({"memory-mb": 1}, used={"memory-mb": 2}), "gpu": Share({"memory-mb": 1})}
    waits = {"gpu": Waits(2, NOON, "cluster_full")}
    planned.queues.filter(path="root.ml").update(partitions=shares, waits=waits, waiting_count=2)
    (listed,) = api.get(f"{C}/queues/?search=ml&{query}").json()["results"]
    for queue in (listed, api.get(f"{C}/queues/root.ml/?{query}").json()):
        assert (queue["status"], queue["waiting_count"]) == (status, count)


def test_a_queue_shows_its_three_sets_of_template_properties(api, plan):
    plan(mixed_config())
    assert api.get(f"{C}/queues/root/").json()["templates"]["parent"] == {"capacity": "[memory=2w, vcores=10]"}
    assert api.get(f"{C}/queues/root.a/").json()["templates"]["leaf"] == {"capacity": "[memory=2000, vcores=2]"}


def test_a_path_may_hold_a_slash(api, plan):
    plan("partitions:\n- name: default\n  queues:\n  - name: a/b\n", "memory=1Gi,vcore=1")
    assert api.get(f"{C}/queues/root.a/b/?partition=default").json()["path"] == "root.a/b"
    assert api.get(f"{C}/queues/root.a/b/applications/").json()["results"] == []


def test_a_version_reads_as_applied_once_its_queues_are_computed(api, planned):
    api.post(f"{C}/versions/", {"config": yarn_config({"root.queues": "a", "root.a.capacity": "100"}), "base": 1})
    assert api.post(f"{C}/versions/2/apply/").json()["status"] == "applying"
    work()
    assert api.get(f"{C}/versions/2/").json()["status"] == "applied"
    assert api.get(f"{C}/queues/root.a/").status_code == 200
