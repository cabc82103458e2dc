import pytest

from api.v1.evaluate import evaluations
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.runtime import bulkhead
from tests.judges.compare import judge
from tests.schedulers.yunikorn.engine.test_agreement import LAYOUTS
from tests.support.factories import TWO_TEAMS, core_cases

EVALUATE = "/api/v1/evaluate/"


@pytest.mark.parametrize("case", core_cases().values(), ids=lambda case: case["id"])
def test_a_read_only_token_gets_the_schedulers_answer(admin_user, client_for, case):
    question = {key: value for key, value in case.items() if key not in ("id", "answer")}
    assert judge(case["answer"], client_for(admin_user).post(EVALUATE, question).json()) == []
    assert not Cluster.objects.exists()


def test_a_config_that_would_be_refused_is_still_a_200(api):
    reply = api.post(EVALUATE, {"config": TWO_TEAMS.replace(">75<", ">85<")}).json()
    assert not reply["valid"]
    assert "110%" in reply["findings"][0]["message"]


def test_text_that_is_no_config_gives_a_finding(api):
    reply = api.post(EVALUATE, {"config": "hello"}).json()
    assert (reply["valid"], reply["findings"][0]["level"]) == (False, "error")


@pytest.mark.parametrize(("config", "valid"), LAYOUTS.values(), ids=LAYOUTS)
def test_searching_an_upload_for_its_config_keeps_yunikorns_verdict(api, config, valid):
    assert api.post(EVALUATE, {"scheduler": "yunikorn", "config": config}).json()["valid"] is valid


def test_numbers_in_a_map_need_no_quotes(api):
    config = {"yarn.scheduler.capacity.root.queues": "a", "yarn.scheduler.capacity.root.a.capacity": 100}
    assert api.post(EVALUATE, {"config": config}).json()["valid"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "config"),
        ({"config": "", "scheduler": "slurm"}, "scheduler"),
        ({"config": "", "resources": {"": {"vcores": -1}}}, "resources"),
        ({"config": "", "submit": [{"groups": "etl"}]}, "groups"),
    ],
)
def test_a_malformed_question_is_refused_by_name(api, body, named):
    response = api.post(EVALUATE, body)
    assert response.status_code == 400
    assert named in response.text


def test_a_fragment_is_laid_over_a_current_map(api):
    current = {"yarn.scheduler.capacity.root.queues": "a", "yarn.scheduler.capacity.root.a.capacity": 100}
    reply = api.post(EVALUATE, {"config": "yarn.scheduler.capacity.root.a.state=STOPPED", "current": current}).json()
    assert reply["queues"][1]["state"] == "stopped"


def test_a_body_of_very_many_items_is_refused_before_it_is_decoded(api):
    response = api.post(EVALUATE, {"config": TWO_TEAMS, "unknown": [[]] * 400_000})
    assert response.status_code == 400
    assert "750,000 commas and opening brackets" in response.text


def test_evaluations_take_turns_so_that_their_memory_does_not_add_up(api, monkeypatch):
    monkeypatch.setattr(bulkhead, "MAX_WAIT_SECONDS", 0)
    with evaluations.turn():
        refusal = api.post("/api/v1/evaluate/", {"config": ""})
    assert (refusal.status_code, refusal["Retry-After"]) == (503, "10")
    assert api.post("/api/v1/evaluate/", {"config": ""}).status_code == 200
