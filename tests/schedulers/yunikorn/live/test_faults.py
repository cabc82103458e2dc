"""Replies that a real 1.9 does not give on demand, from a stand-in that edits a real one's."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scheduler_ui.schedulers.live import Credentials, SchedulerError
from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient
from tests.support.real import eventually
from tests.support.yunikorn import GIB, Poller


@pytest.fixture
def edits():
    """By a path's ending, a function from the real JSON to ours, or else a status to answer with."""
    return {}


@pytest.fixture
def poller(real, edits):
    class Editor(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = real.http.get(self.path, headers={"Accept": self.headers["Accept"]})
            status, body = reply.status_code, reply.content
            for ending, edit in edits.items():
                if reply.url.path.endswith(ending):
                    status, body = (200, json.dumps(edit(reply.json())).encode()) if callable(edit) else (edit, b"")
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Editor) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Poller(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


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
    poller.memo = {}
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
    poller.memo = {}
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
    (partition,) = json.loads(poller.poll().snapshots["scheduler/node-utilizations"])
    top = partition["utilizations"][0]["utilization"][-1]
    assert top == {"bucketName": "90-100%", "numOfNodes": 1, "nodeNames": ["n"]}
