import socket
import threading
import time
from contextlib import ExitStack

import pytest
from waitress.server import create_server

from scheduler_ui.runtime import bulkhead, web_worker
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


@pytest.mark.parametrize("sent", [b"GET / HT", b"GET / HTTP/1.1\r\n\r\n"], ids=["stops sending", "stops reading"])
def test_a_stalled_client_is_disconnected(monkeypatch, sent):
    def application(environ, start_response):
        start_response("200 OK", [])
        return [b"x" * 20_000_000]

    def is_disconnected():
        web_worker.close_idle_connections(waitress)
        return not waitress.active_channels

    waitress = create_server(application, host="127.0.0.1", port=0, threads=1, **web_worker.WAITRESS_OPTIONS)
    threading.Thread(target=waitress.run, daemon=True).start()
    with socket.create_connection(("127.0.0.1", waitress.effective_port)) as client:
        client.sendall(sent)
        eventually(lambda: waitress.active_channels)
        time.sleep(0.3)
        assert not is_disconnected()
        monkeypatch.setattr(web_worker, "IDLE_SECONDS", 0.2)
        eventually(is_disconnected, 10)
    waitress.trigger.pull_trigger(waitress.close)
    waitress.task_dispatcher.shutdown()
