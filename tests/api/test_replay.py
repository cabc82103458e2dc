from api.v1 import replay
from scheduler_ui.runtime import bulkhead
from tests.support.small_workloads import YARN, small_case

REPLAY = "/api/v1/replay/"
CASE = small_case("yarn", count=2) | {"config": YARN}


def test_a_read_only_token_gets_each_application_and_the_totals_of_each_queue(admin_user, client_for):
    properties = {"yarn.scheduler.capacity.root.queues": "etl", "yarn.scheduler.capacity.root.etl.capacity": 100}
    reply = client_for(admin_user).post(REPLAY, CASE | {"id": "mine/1", "config": properties}).json()
    fates = [(each["id"], each["queue"], each["started"], each["finished"]) for each in reply["applications"]]
    assert fates == [("a0", "root.etl", 0, 100), ("a1", None, None, None)]
    assert [(each["queue"], each["applications"]) for each in reply["queues"]] == [("root.etl", 1)]


def test_it_needs_a_token(client, db):
    assert client.post(REPLAY, CASE, content_type="application/json").status_code == 401


def test_a_refused_config_gives_its_findings(api):
    reply = api.post(REPLAY, CASE | {"config": YARN.replace(">80<", ">90<")})
    assert reply.status_code == 400
    assert "110%" in reply.json()["findings"][0]["message"]


def test_too_many_tasks_are_refused_before_any_replay(api):
    stages = [{"count": replay.MAX_TASKS + 1, "resources": {}, "seconds": 1}]
    reply = api.post(REPLAY, CASE | {"applications": [{"id": "a", "at": 0, "stages": stages}]})
    assert reply.status_code == 400
    assert "the limit is 2,000,000" in reply.json()["detail"]


def test_a_replay_that_takes_too_long_is_ended(api, monkeypatch):
    monkeypatch.setattr(replay, "MAX_SECONDS", 0.001)
    assert api.post(REPLAY, CASE).status_code == 422


def test_a_replay_that_gets_no_turn_is_told_to_try_again(api, monkeypatch):
    monkeypatch.setattr(bulkhead, "MAX_WAIT_SECONDS", 0.01)
    with replay.replays.turn(), replay.replays.turn():
        reply = api.post(REPLAY, CASE)
    assert (reply.status_code, reply["Retry-After"]) == (503, "10")


def test_the_schema_tells_a_workloads_application_from_a_clusters(api):
    schemas = api.get("/api/v1/schema/?format=json").json()["components"]["schemas"]
    assert "state" in schemas["Application"]["properties"]
    assert schemas["Case"]["properties"]["applications"]["items"]["$ref"].endswith("/WorkloadApplication")
