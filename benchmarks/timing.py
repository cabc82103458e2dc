"""Times requests to the last byte, with a client that adds next to nothing."""

import gzip
import http.client
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil


class Answer(NamedTuple):
    seconds: float
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(gzip.decompress(self.body) if self.headers["Content-Encoding"] == "gzip" else self.body)


@dataclass
class Call:
    """A request that can be timed again and again. Each time it opens a new connection, and asks for gzip."""

    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    status: int = 200

    def __call__(self) -> Answer:
        url = urlsplit(self.url)
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip", **self.headers}
        connection = http.client.HTTPConnection(url.netloc, timeout=300)
        started = time.perf_counter()
        connection.request("POST" if self.body else "GET", self.url.split(url.netloc)[1], self.body, headers)
        response = connection.getresponse()
        body = response.read()
        seconds = time.perf_counter() - started
        connection.close()
        assert response.status == self.status, f"{self.url} answered {response.status}: {body[:300]!r}"
        return Answer(seconds, response.headers, body)


class Times(NamedTuple):
    theirs: float
    ours: float


def alternate(theirs: Callable[[], float], ours: Callable[[], float], rounds: int) -> Times:
    """Runs both sides in turn, and returns the median of each side's seconds."""
    samples = [(theirs(), ours()) for _ in range(rounds)]
    return Times(*map(statistics.median, zip(*samples, strict=True)))


def race(theirs: Call, ours: Call, rounds: int, warm_up: int = 3) -> Times:
    for _ in range(warm_up):
        theirs(), ours()
    return alternate(lambda: theirs().seconds, lambda: ours().seconds, rounds)


def seconds_per_reply(call: Call, clients: int, seconds: float) -> float:
    """Returns the time between replies to several clients, each of which asks again as soon as it has its answer."""
    started = time.perf_counter()

    def client(_: int) -> int:
        replies = 0
        while time.perf_counter() - started < seconds:
            call()
            replies += 1
        return replies

    with ThreadPoolExecutor(clients) as pool:
        replies = sum(pool.map(client, range(clients)))
    return (time.perf_counter() - started) / replies


def with_peak_megabytes(pid: int, work: Callable[[], float]) -> tuple[float, float, float]:
    """Runs `work`. Returns its result, and the peak PSS and RSS in megabytes of a process and its children."""
    parent = psutil.Process(pid)
    processes = [parent, *parent.children(recursive=True)]
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        pss = rss = 0
        while wait([result], timeout=0.5).not_done:
            held = [process.memory_full_info() for process in processes]
            pss = max(pss, sum(each.pss for each in held))
            rss = max(rss, sum(each.rss for each in held))
    return result.result(), pss / 1e6, rss / 1e6
