"""One web process keeps answering while many clients stall, or wait for a scheduler."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.real import eventually
from tests.support.resource_manager import recording, replay, stand_in
from tests.support.site import Site, family

pytestmark = pytest.mark.slow

CLIENTS = 200
LONG_LIST = "/clusters/healthy/ws/v1/cluster/apps"
XML = {"Accept": "application/xml"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Mirrors `healthy`, which has a list of 20 MB, and `hung`, which then stops answering."""
    bodies = recording("3.5.0")
    apps = json.loads(bodies["apps"])["apps"]["app"]
    apps[0]["diagnostics"] = "x" * 20_000_000
    long_list = json.dumps({"apps": {"app": apps}}).encode()
    ended = threading.Event()
    site = Site(tmp_path_factory.mktemp("site"))
    with replay(bodies | {"apps": long_list}) as healthy, stand_in(lambda request: ended.wait(300) and None) as hung:
        with replay(bodies) as not_yet_hung:
            site.run("cluster", "add", "hung", "--url", not_yet_hung.url)
        site.run("cluster", "add", "healthy", "--url", healthy.url)
        stop_syncs = "Cluster.objects.update(sync_due_at='2999-01-01T00:00Z')"
        site.run("shell", "-c", f"{stop_syncs}; Cluster.objects.filter(name='hung').update(urls=['{hung.url}'])")
        with site.serve("--workers", 1):
            yield site
        ended.set()


def get_request(site, path, accept="application/json"):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.token}\r\nAccept: {accept}\r\n\r\n"


@contextmanager
def stalled_clients(site, request, count=CLIENTS):
    """Sends this text on many connections, then neither sends nor reads any more."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(count)]
        for client in clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(30)
            client.connect(("127.0.0.1", httpx.URL(site.url).port))
            client.sendall(request.encode())
        yield clients


def check_site_answers(site):
    for path in ["/healthz", "/login/", "/api/v1/clusters/healthy/queues/"] * 3:
        assert site.api.get(path, timeout=10).status_code == 200
        time.sleep(0.1)


def test_stalled_headers_hold_up_nobody(site):
    with stalled_clients(site, "GET /login/ HTTP/1.1\r\nHost: loc"):
        check_site_answers(site)


def test_stalled_sign_ins_hold_up_nobody(site):
    headers = f"Cookie: csrftoken={'a' * 32}\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 999"
    with stalled_clients(site, f"POST /login/ HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\nusername=a"):
        check_site_answers(site)


def test_stalled_downloads_hold_up_nobody_and_share_the_body(site):
    def temporary_files():
        return [file for process in family(site.process) for file in deleted_files(process)]

    with stalled_clients(site, get_request(site, LONG_LIST)) as clients:
        check_site_answers(site)
        assert all(client.recv(12) == b"HTTP/1.1 200" for client in clients)
        assert 1 <= len(temporary_files()) <= 2
        whole = site.api.get(LONG_LIST, headers={"Accept-Encoding": "identity"})
        assert len(whole.content) > 20_000_000
        assert whole.json() == site.api.get(LONG_LIST).json()
    eventually(lambda: not temporary_files(), 10)


def test_different_long_lists_take_turns_and_arrive_whole(site):
    def download(number):
        return site.api.get(f"{LONG_LIST}?client={number}").raise_for_status().content

    with ThreadPoolExecutor(8) as pool:
        (body,) = set(pool.map(download, range(8)))
    assert len(body) > 20_000_000


def test_large_evaluations_at_once_take_no_more_memory_than_a_few(site):
    def evaluate(_):
        return site.api.post("/api/v1/evaluate/", content=body, headers={"Content-Type": "application/json"})

    def resident_bytes():
        return sum(process.memory_info().rss for process in family(site.process))

    body = json.dumps({"scheduler": "yarn", "config": f"<configuration><!--{'a' * 10_000_000}--></configuration>"})
    evaluate(0)
    before = resident_bytes()
    with ThreadPoolExecutor(24) as pool:
        assert {reply.status_code for reply in pool.map(evaluate, range(24))} == {200}
    assert resident_bytes() - before < 120_000_000


def deleted_files(process):
    """Returns the large files without a name that a process holds open."""
    found = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if link.stat().st_nlink == 0 and link.stat().st_size > 1_000_000:
                found.append(link)
    return found


def test_a_hung_scheduler_holds_up_no_other_request(site):
    def forward_to_healthy(_):
        return site.api.get("/clusters/healthy/ws/v1/cluster/info", headers=XML, timeout=30).status_code

    request = get_request(site, "/clusters/hung/ws/v1/cluster/info", XML["Accept"])
    with stalled_clients(site, request) as clients, ThreadPoolExecutor(50) as pool:
        check_site_answers(site)
        assert set(pool.map(forward_to_healthy, range(100))) == {200}
        assert clients[-1].recv(12) == b"HTTP/1.1 502"


@pytest.mark.parametrize("path", ["/healthz", "/static/site.css", LONG_LIST])
def test_a_reply_to_head_has_no_body(site, path):
    request = get_request(site, path).replace("GET", "HEAD", 1).replace("Host:", "Connection: close\r\nHost:")
    with stalled_clients(site, request, count=1) as (client,), client.makefile("rb") as stream:
        headers, _, body = stream.read().partition(b"\r\n\r\n")
    assert headers.startswith(b"HTTP/1.1 200")
    assert body == b""


def test_a_chunked_body_is_read_whole(site):
    chunks = iter([b'{"scheduler": "yarn", ', b'"config": {"yarn.scheduler.capacity.root.queues": "a"}}'])
    reply = site.api.post("/api/v1/evaluate/", content=chunks, headers={"Content-Type": "application/json"})
    assert reply.json()["findings"]


@pytest.mark.parametrize(
    ("request_start", "status"),
    [
        ("POST /login/ HTTP/1.1\r\nContent-Length: 67108865", b"413"),
        (f"GET /login/?{'a' * 8190} HTTP/1.1", b"400"),
        ("GET /login/ HTTP/1.1" + "".join(f"\r\nX-{number}: a" for number in range(101)), b"431"),
    ],
    ids=["body", "address", "headers"],
)
def test_a_request_above_a_limit_is_refused(site, request_start, status):
    with stalled_clients(site, f"{request_start}\r\nHost: localhost\r\n\r\n", count=1) as (client,):
        assert client.recv(12).endswith(status)


def test_pipelined_requests_are_not_buffered(site):
    with stalled_clients(site, get_request(site, "/api/v1/clusters/hung/queues/") * 50, count=1) as (client,):
        replies = b"".join(iter(lambda: client.recv(4096), b""))
    assert replies.count(b"HTTP/1.1 200") == 1
    assert b"\r\nConnection: close\r\n" in replies
    assert b"\r\nETag: " in replies


def test_a_download_under_way_finishes_when_its_process_is_stopped(site):
    with site.api.stream("GET", LONG_LIST, headers={"Accept-Encoding": "identity"}) as reply:
        (web_process,) = [process for process in family(site.process)[1:] if "work" not in process.cmdline()]
        web_process.terminate()
        time.sleep(1)
        assert len(reply.read()) > 20_000_000
