import socket
import threading
import time
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from waitress.server import create_server

from scheduler_ui.runtime import bulkhead, web_worker
from scheduler_ui.runtime.quotas import Quota
from scheduler_ui.runtime.threads import MAX_THREADS, RequestThreads
from scheduler_ui.schedulers.live import SchedulerUnreachable
from tests.support.real import eventually


def test_calls_to_one_scheduler_are_limited_and_others_are_not(monkeypatch):
    monkeypatch.setattr(bulkhead, "MAX_WAIT_SECONDS", 0.01)
    with ExitStack() as unanswered:
        for _ in range(bulkhead.MAX_SCHEDULER_CALLS):
            unanswered.enter_context(bulkhead.calling_scheduler(["hung"]))
        with pytest.raises(SchedulerUnreachable, match="not sent"):
            unanswered.enter_context(bulkhead.calling_scheduler(["hung"]))
        unanswered.enter_context(bulkhead.calling_scheduler(["healthy"]))
    with bulkhead.calling_scheduler(["hung"]):
        assert len(bulkhead._by_scheduler) == 1


def test_only_a_request_that_waits_leaves_the_pool_of_threads(monkeypatch):
    replacing = MagicMock(side_effect=nullcontext)
    monkeypatch.setattr(bulkhead.request_threads, "replacing_this_thread", replacing)
    monkeypatch.setattr(bulkhead, "MAX_WAIT_SECONDS", 0)
    one_at_a_time = bulkhead.Bulkhead(max_running=1)
    with one_at_a_time.turn():
        assert replacing.call_count == 0
        with pytest.raises(bulkhead.BulkheadFull), one_at_a_time.turn():
            pass
    assert replacing.call_count == 1


@pytest.fixture
def waitress():
    def application(environ, start_response):
        start_response("200 OK", [])
        return [b"x" * 20_000_000]

    server = create_server(application, host="127.0.0.1", port=0, threads=1, **web_worker.WAITRESS_OPTIONS)
    server.channel_class = web_worker.Channel
    threading.Thread(target=server.run, daemon=True).start()
    yield server
    server.trigger.pull_trigger(server.close)
    server.task_dispatcher.shutdown()


@contextmanager
def client_that_sends(waitress, data):
    with socket.create_connection(("127.0.0.1", waitress.effective_port), timeout=10) as client:
        client.sendall(data)
        yield client


def is_disconnected(waitress):
    web_worker.close_idle_connections(waitress)
    return not waitress.active_channels


@pytest.mark.parametrize("sent", [b"GET / HT", b"GET / HTTP/1.1\r\n\r\n"], ids=["stops sending", "stops reading"])
def test_a_stalled_client_is_disconnected(waitress, monkeypatch, sent):
    with client_that_sends(waitress, sent):
        eventually(lambda: waitress.active_channels)
        time.sleep(0.3)
        assert not is_disconnected(waitress)
        monkeypatch.setattr(web_worker, "IDLE_SECONDS", 0.2)
        eventually(lambda: is_disconnected(waitress), 10)


def test_stalled_uploads_are_limited_in_total_and_then_disconnected_early(waitress, monkeypatch):
    quota = Quota(1_200_000)
    monkeypatch.setattr(web_worker, "upload_files", quota)
    monkeypatch.setattr(web_worker, "IDLE_SECONDS_WHEN_SHORT_OF_SPACE", 0.2)
    headers = b"POST / HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n"
    with client_that_sends(waitress, headers + b"x" * 660_000):
        eventually(lambda: quota.used_fraction() == 0.55, 10)
        with client_that_sends(waitress, headers + b"x" * 540_000) as refused:
            reply = refused.recv(4096)
        assert reply.startswith(b"HTTP/1.1 503")
        assert b"Retry-After: 10" in reply
        eventually(lambda: is_disconnected(waitress), 10)
        eventually(lambda: quota.used_fraction() == 0, 10)


def test_threads_start_only_as_requests_overlap_and_up_to_the_limit():
    pool = RequestThreads()
    for _ in range(3):
        pool.add_task(SimpleNamespace(service=lambda: None))
        eventually(lambda: not (pool.queue or pool.active_count))
    assert len(pool.threads) == 1
    done = threading.Event()
    for _ in range(2 * MAX_THREADS):
        pool.add_task(SimpleNamespace(service=done.wait))
    assert len(pool.threads) == MAX_THREADS
    done.set()
    eventually(lambda: not pool.queue)
    pool.shutdown()
