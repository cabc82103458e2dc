"""Replies that a real 1.9 does not give on demand, from a stand-in that edits a real one's."""

import json
import zlib
from contextlib import closing

import pytest

from scheduler_ui.schedulers.live import Credentials, SchedulerError
from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient
from tests.support.real import eventually
from tests.support.resource_manager import stand_in
from tests.support.syncing import ODD_REPLIES, mirrored_facts, next_sync
from tests.support.yunikorn import GIB, Poller

PATHS = [
    "clusters",
    "partitions",
    "config",
    "queues",
    "usage/users",
    "usage/groups",
    "nodes",
    "events/batch",
    "placementrules",
    "history/apps",
    "healthcheck",
    "applications/active",
    "applications/completed",
    "applications/rejected",
]


@pytest.fixture
def edits():
    """By a path's ending, a function from the real JSON to ours, or else the reply or the status to answer with."""
    return {}


@pytest.fixture
def editor(real, edits):
    """A gateway to the real YuniKorn that makes these edits."""

    def answer(request):
        path = request.path.partition("?")[0]
        reply = real.http.get(
            path if editor.drops_queries else request.path, headers={"Accept": request.headers["Accept"]}
        )
        edit = next((edit for ending, edit in edits.items() if path.endswith(ending)), None)
        if callable(edit):
            return 200, json.dumps(edit(reply.json())).encode()
        if isinstance(edit, int):
            return edit, b""
        return edit or (reply.status_code, reply.content)

    with stand_in(answer) as editor:
        editor.drops_queries = False
        yield editor


@pytest.fixture
def poller(editor):
    return Poller(editor.url)


@pytest.mark.parametrize("edit", [404, lambda _: {"clusterInfo": {}}, lambda _: "<html>", lambda _: [{}]])
def test_another_server_is_not_taken_for_yunikorn(poller, edits, edit):
    edits["clusters"] = edit
    with closing(YuniKornClient([poller.url], Credentials())) as client, pytest.raises(SchedulerError):
        client.identify()


def test_a_scheduler_that_is_still_starting_empties_nothing(poller, edits):
    edits["clusters"] = edits["partitions"] = lambda _: []
    with pytest.raises(SchedulerError, match="starting"):
        poller.poll()


def test_a_list_that_fails_fails_the_poll(poller, edits):
    edits["applications/completed"] = 500
    with pytest.raises(SchedulerError, match="500"):
        poller.poll()


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
def test_no_odd_reply_changes_the_mirror(real, editor, edits, mirror, path):
    real.run()
    real.finish(real.run())
    real.submit("root.bad name")
    cluster = mirror(editor.url)
    before = mirrored_facts(cluster)
    for fault in ODD_REPLIES:
        edits[path] = fault
        cluster.update(poll_state={})
        next_sync(cluster)
        assert mirrored_facts(cluster) | {"snapshots": None} == before | {"snapshots": None}, fault
        assert b"<" not in mirrored_facts(cluster)["snapshots"]
        edits.clear()
        assert next_sync(cluster)
        assert mirrored_facts(cluster) == before, fault


def test_what_an_empty_list_left_out_comes_at_the_next_poll(real, poller, edits):
    poller.settle()
    application = real.submit()
    edits["applications/active"] = lambda _: None
    poller.state["full_read_at"] = 0  # Otherwise it may ask by id, if earlier tests left many applications.
    assert poller.runs(application) == []
    edits.clear()
    assert poller.only(application).state == "New"


def test_a_failed_lookup_does_not_say_that_an_id_is_unknown(editor, edits, mirror, api):
    mirror(editor.url)
    for fault in ODD_REPLIES:
        edits["application/unseen"] = fault
        assert api.get("/ws/v1/partition/default/application/unseen").status_code == 502, fault


def test_a_gateway_that_hides_the_config_is_noticed(editor, edits, mirror):
    edits["config"] = 403
    assert mirror(editor.url).hides_config


def test_events_are_not_trusted_through_a_gateway_that_drops_query_strings(real, editor, poller):
    for _ in range(60):  # Enough that asking by id would be cheaper than the list.
        real.submit()
    editor.drops_queries = True
    poller.settle()
    application = real.submit()
    eventually(lambda: poller.runs(application))
    assert poller.asked_for("applications/active")


def test_odd_records_do_not_fail_a_poll(real, poller, edits):
    application = real.run(user="ana")
    odd = {"usedResource": {"memory": "lots"}, "finishedTime": 10**30, "allocations": [7], "stateLog": {}}
    edits["applications/active"] = lambda found: [None, 3, {}, found[0] | odd]
    edits["nodes"] = lambda found: [*found[1:], found[0] | {"capacity": []}, None]
    edits["usage/users"] = lambda found: [*found, None, {"queues": 1}, {"queues": {"maxResources": {"memory": "x"}}}]
    found = poller.only(application)
    assert (found.user, found.state, found.allocated) == ("ana", "Running", {})


def test_one_that_ends_between_the_two_lists_is_stored_once_as_finished(real, poller, edits):
    application = real.run()
    poller.poll()
    edits["applications/active"] = lambda found: real.finish(application) or found
    poller.state = {}
    assert poller.only(application).state == "Completed"


@pytest.mark.parametrize(("queue", "phase"), [("root.default", "finished"), ("root.bad name", "failed")])
def test_an_expired_application_keeps_its_key_and_outcome(real, poller, edits, queue, phase):
    application = real.submit(queue)
    if phase == "finished":
        real.ask(application)
        eventually(lambda: real.state(application) == "Running")
        real.finish(application)
    poller.poll()
    expired = {"applicationState": "Expired"}
    edits["completed"] = edits["rejected"] = lambda found: [record | expired for record in found]
    poller.state = {}
    found = poller.only(application)
    assert (found.state, found.phase) == ("Expired", phase)


def test_without_events_every_poll_reads_the_lists(real, poller, edits):
    edits["events/batch"] = 500
    poller.poll()
    assert poller.only(real.submit()).state == "New"


def test_a_change_whose_events_were_dropped_is_still_seen(real, poller, edits):
    edits["events/batch"] = lambda found: found | {"HighestID": 5}
    poller.settle()
    assert poller.only(real.submit()).state == "New"


def test_replies_of_release_1_5_are_read(real, poller, edits):
    def wrapped(usage):
        amounts = {name: {"Resources": usage.get(name)} for name in ("resourceUsage", "maxResources")}
        return usage | amounts | {"children": [wrapped(child) for child in usage.get("children", [])]}

    starting = {"applicationState": "Starting"}
    edits["usage/users"] = lambda users: [user | {"queues": wrapped(user["queues"])} for user in users]
    edits["applications/active"] = lambda found: [record | starting for record in found]
    edits["placementrules"] = edits["healthcheck"] = 404
    found = poller.only(real.ask(real.run(3, queue="root.limited", user="ana"), 2))
    assert (found.phase, found.waiting.reason, found.waiting.shortfall) == ("running", "user_limit", {"memory": GIB})


def test_a_node_above_its_capacity_is_in_the_top_bucket(poller, edits):
    edits["nodes"] = lambda found: [{"nodeID": "n", "capacity": {"memory": 1}, "utilized": {"memory": 200}}]
    (partition,) = json.loads(zlib.decompress(poller.poll().snapshots["scheduler/node-utilizations"].packed))
    top = partition["utilizations"][0]["utilization"][-1]
    assert top == {"bucketName": "90-100%", "numOfNodes": 1, "nodeNames": ["n"]}
