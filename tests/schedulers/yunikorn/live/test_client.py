"""The client against a real YuniKorn."""

import json
import shutil
import time
import zlib
from contextlib import closing

import pytest

from scheduler_ui.schedulers.live import Credentials, Limit
from scheduler_ui.schedulers.model import Scenario, Submission
from scheduler_ui.schedulers.yunikorn.engine.evaluate import evaluate
from scheduler_ui.schedulers.yunikorn.live import listing
from scheduler_ui.schedulers.yunikorn.live import poller as polling
from scheduler_ui.schedulers.yunikorn.live.applications import application_details
from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient
from tests.support.real import eventually
from tests.support.yunikorn import (
    ADD,
    CONFIG,
    GIB,
    NODE_GIB,
    NODES,
    REMOVE,
    TWO_PARTITIONS,
    Poller,
    resources,
    yunikorn,
)

POD_TAGS = {
    "kubernetes.io/meta/namespace": "ingest",
    "kubernetes.io/meta/podName": "orders-x7",
    "kubernetes.io/label/app": "orders",
    "kubernetes.io/label/controller-uid": "0f3c",
}


def hour_old():
    return {"creationTime": str(int(time.time()) - 3600)}


@pytest.fixture
def client(real):
    with closing(YuniKornClient([real.url], Credentials())) as client:
        yield client


@pytest.fixture(scope="module")
def crowded():
    """Enough applications that asking by id is cheaper than the list."""
    with yunikorn("--apps", 200, "--pods-per-app", 10) as driver:
        yield driver


@pytest.fixture
def settled(crowded):
    poller = Poller(crowded.url)
    poller.settle()
    return poller


def test_the_release_is_identified(client):
    assert client.identify().release == "1.9.0"


def test_an_application_is_named_and_tagged_after_its_pods(real, poller):
    found = poller.only(real.run(2, POD_TAGS, user="ana"))
    assert (found.name, found.tags) == ("orders", ["namespace=ingest", "app=orders"])
    assert (found.user, found.queue, found.allocated) == ("ana", "root.default", {"memory": 2 * GIB})


def test_details_hold_the_timeline_and_the_pods(real, poller):
    details = application_details(poller.only(real.ask(real.run(2, POD_TAGS), NODE_GIB + 1)).document)
    assert [state for _, state in details.timeline] == ["Submitted", "Accepted", "Running"]
    assert [(pod.name, pod.node[:5]) for pod in details.allocations] == [("orders-x7", "node-")]
    assert [pod.resources for pod in details.requests] == [{"memory": (NODE_GIB + 1) * GIB}]


def test_the_key_lasts_from_new_to_completed_though_the_submission_moves_earlier(real, poller):
    application = real.submit()
    new = poller.only(application)
    real.ask(application, tags=hour_old())
    running = eventually(lambda: (found := poller.only(application)).state == "Running" and found)
    real.finish(application)
    completed = poller.only(application)
    assert running.submitted_at < new.submitted_at
    assert [run.phase for run in (new, running, completed)] == ["waiting", "running", "finished"]
    assert completed.key == new.key in poller.listed


@pytest.mark.parametrize("tags", [{}, hour_old()], ids=["new pods", "an older pod"])
def test_an_id_used_again_is_a_new_application(real, poller, tags):
    application = real.run(tags=tags)
    real.finish(application)
    first = poller.only(application)
    real.run(tags=tags, id=application)
    assert {run.state for run in poller.runs(application)} == {"Completed", "Running"}
    second = int(time.time())
    eventually(lambda: int(time.time()) > second)  # YuniKorn keeps one completed run of an id for each second.
    real.finish(application)
    poller.state = {}
    assert [run.state for run in poller.runs(application)] == ["Completed", "Completed"]
    assert poller.applications[first.key] == first


def test_a_rejected_duplicate_leaves_the_running_application_alone(real, poller):
    application = real.submit(id=real.run())
    running, rejected = poller.runs(application)
    assert (running.phase, rejected.phase) == ("running", "failed")
    assert "already existed" in application_details(rejected.document).diagnostics


def test_a_hard_gang_that_times_out_has_failed(real, poller):
    gang = {"placeholderAsk": resources({"memory": 2 * GIB}), "gangSchedulingStyle": "Hard"}
    application = real.submit(executionTimeoutMilliSeconds=100, **gang)
    real.ask(application, placeholder=True, taskGroupName="workers")
    (placeholder,) = eventually(lambda: real.get(f"partition/default/application/{application}").get("allocations"))
    eventually(lambda: real.state(application) == "Failing")
    release = {"applicationID": application, "partitionName": "default", "terminationType": 2}
    real.send(releases=[release | {"allocationKey": placeholder["allocationKey"]}])
    assert eventually(lambda: (found := poller.only(application)).finished_at and found).phase == "failed"


def test_an_unseen_id_is_found_under_the_key_that_a_poll_gives_it(real, poller, client):
    application = real.run()
    assert client.find_application(application).key == poller.only(application).key


@pytest.mark.parametrize("application", ["nobody", "..", "a/b", "a?b#c", ""])
def test_an_unknown_id_is_not_found(client, application):
    assert client.find_application(application) is None


def test_limits_are_given_as_used_of_allowed(real, poller):
    real.run(3, queue="root.limited", user="ana")
    real.run(queue="root.single")
    limits = poller.poll().limits
    figures = {(limit.user, limit.reason): (limit.used, limit.allowed) for limit in limits["root.limited"]}
    assert figures["ana", "user_limit"] == (3 * GIB, 4 * GIB)
    assert figures["group bi", "user_app_limit"] == (0, 1)
    assert {limit.group for limit in limits["root.limited"] if limit.user == "group bi"} == {"bi"}
    assert limits["root.single"] == [
        Limit("Running applications", 1, 1, setting="maxapplications", reason="queue_app_limit", partition="default")
    ]


def test_nodes_that_join_and_leave_are_followed(real, poller):
    real.node("extra", ADD, gib=8)
    poll = poller.poll()
    assert poll.resources["default"]["memory"] == (NODES * NODE_GIB + 8) * GIB
    assert [node.capacity for node in poll.nodes if node.id == "extra"] == [{"memory": 8 * GIB}]
    real.node("extra", REMOVE)
    eventually(lambda: len(poller.poll().nodes or ()) == NODES)


def test_the_config_comes_when_it_changes_in_a_form_that_yunikorn_takes(tmp_path):
    config = shutil.copyfile(CONFIG, tmp_path / "queues.yaml")
    with yunikorn(config=config) as real:
        poller = Poller(real.url)
        assert real.http.post("/ws/v1/validate-conf", content=poller.poll().config).json() == {"allowed": True}
        assert poller.poll().config is None
        config.write_text(config.read_text().replace("maxapplications: 5", "maxapplications: 6"))
        assert "maxapplications: 6" in eventually(lambda: poller.poll().config)


def test_a_quiet_scheduler_is_asked_for_no_list(settled):
    poll = settled.poll()
    assert not settled.asked_for("application") and not settled.asked_for("nodes")
    assert len(poll.listed) >= 200


def test_shuffled_arrays_and_scheduling_passes_rewrite_nothing(crowded, settled):
    application = crowded.submit("root.small.inner")
    for _ in range(5):
        crowded.ask(application, 5)

    def passes():
        requests = crowded.get(f"partition/default/application/{application}")["requests"]
        return min(request.get("allocationLog", [{}])[-1].get("count", 0) for request in requests)

    seen = eventually(passes)
    settled.settle()
    eventually(lambda: passes() > seen)
    settled.state = {}
    assert settled.poll().applications == []
    crowded.remove(application)


def test_a_small_change_is_fetched_by_id(crowded, settled):
    application = crowded.run()
    assert settled.only(application).state == "Running"
    assert not settled.asked_for("applications/")


def test_polls_by_id_end_up_where_a_full_read_does(crowded, settled):
    finished, removed, reused = (crowded.run() for _ in range(3))
    settled.settle()
    crowded.finish(finished)
    crowded.remove(removed)
    crowded.finish(reused)
    crowded.run(id=reused)
    crowded.submit("root.bad name", id="rejected")
    eventually(lambda: settled.only("rejected"))
    assert not settled.asked_for("applications/active")
    settled.settle()
    fresh = Poller(crowded.url).poll()
    assert {found.key: found.fingerprint for found in fresh.applications} == {
        key: settled.applications[key].fingerprint for key in settled.listed
    }


def run_gang(real):
    """Runs an application whose placeholders are in several task groups, which YuniKorn lists in any order."""
    application = real.submit(placeholderAsk=resources({"memory": 4 * GIB}))
    for group in "abcd":
        real.ask(application, placeholder=True, taskGroupName=group)
    eventually(lambda: real.state(application) == "Running")
    return application


def test_of_the_ended_applications_only_a_new_one_is_decoded(real, poller, monkeypatch):
    real.finish(real.run())
    real.finish(run_gang(real))
    real.submit("root.bad name")
    poller.settle()
    listed_before = poller.listed
    decoded = set()
    decode = listing._decode
    monkeypatch.setattr(listing, "_decode", lambda document: decoded.add(bytes(document)) or decode(document))
    application = real.run()
    real.finish(application)
    completed = poller.only(application)
    for _ in range(10):
        poller.state["full_read_at"] = 0
        assert poller.poll().applications == []
    assert decoded == {completed.document}
    assert poller.listed == listed_before | {completed.key}
    assert poller.state["full_read_at"], "a list was taken to be incomplete"


def test_a_long_list_of_ended_applications_is_not_fetched_until_one_more_ends(real, poller, monkeypatch):
    monkeypatch.setattr(polling, "APPLICATIONS_PER_LOOKUP", 2)
    real.finish(real.run())
    poller.settle()
    application = real.run()
    assert poller.only(application).state == "Running"
    assert not poller.asked_for("applications/")
    real.finish(application)
    assert poller.only(application).state == "Completed"


def test_an_id_with_a_slash_is_read_from_the_list(crowded, settled):
    crowded.submit(id="team/job")
    assert eventually(lambda: settled.runs("team/job"))[0].key in settled.listed


def test_a_busy_node_list_is_read_less_often_and_once_more_when_all_is_quiet(crowded, settled, monkeypatch):
    monkeypatch.setattr(polling, "PODS_PER_NODE_LIST_SECOND", 1)
    application = crowded.run()
    assert settled.poll().nodes is None
    poll = eventually(lambda: (poll := settled.poll()).nodes and poll)
    shards = [zlib.decompress(snapshot.packed) for path, snapshot in poll.snapshots.items() if "/nodes/" in path]
    assert any(application.encode() + b'"' in shard for shard in shards)


def test_everything_is_read_again_now_and_then(settled):
    settled.state["full_read_at"] -= polling.FULL_READ_SECONDS
    settled.poll()
    assert settled.asked_for("applications/active")


def test_documents_are_the_schedulers_own(real, poller):
    application = real.run(tags={"note": "<a&b>"})
    document = poller.only(application).document
    assert document + b"\n" == real.http.get(f"/ws/v1/partition/default/application/{application}").content
    assert json.loads(document)["applicationID"] == application


@pytest.mark.parametrize(("config", "created"), [(CONFIG, "root.teams.web.batch"), (TWO_PARTITIONS, "root.default")])
def test_queues_are_those_that_evaluate_predicts(config, created):
    with yunikorn(config=config) as real:
        real.submit(created)
        poll = Poller(real.url).poll()
    predicted = evaluate(Scenario(config.read_text(), poll.resources, submit=[Submission(queue=created)]))
    assert {queue.path: queue for queue in poll.queues} == {queue.path: queue for queue in predicted.queues}
