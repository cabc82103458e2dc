"""Keeps applications coming and going on the real schedulers, and reads the state that a mirror must match."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from random import Random
from typing import Any

import httpx

from tests.support.resource_manager import apps_in, ask, stand_in, submit
from tests.support.yunikorn import Driver
from tests.support.yunikorn_replies import canonical

UNFINISHED = 30  # More than either scheduler has room for, so that some always wait.

Get = Callable[[str], httpx.Response]


class Yarn:
    name = "yarn"
    options = ("--nodes", 1, "--apps", 0)
    applications = "cluster/apps"

    def __init__(self, url: str, http: httpx.Client) -> None:
        self.url = url

    def step(self, random: Random) -> None:
        """Submits an application, and ends another if there are many."""
        unfinished = apps_in(ask(self.url, "apps?states=ACCEPTED").content)
        if len(unfinished) >= UNFINISHED:
            ask(self.url, f"apps/{random.choice(unfinished)['id']}/state", "PUT", json={"state": "KILLED"})
        submit(self.url, "default", user=random.choice(["ana", "bo"]))

    def state(self, get: Get) -> Any:
        """Returns the applications and the queues' use, read through `get` from the scheduler or a mirror."""
        fields = ("state", "user", "queue", "finishedTime", "allocatedMB", "runningContainers")
        root = get("cluster/scheduler").json()["scheduler"]["schedulerInfo"]
        return (
            {app["id"]: [app[field] for field in fields] for app in apps_in(get(self.applications).content)},
            [(queue["queuePath"], queue["resourcesUsed"]) for queue in root["queues"]["queue"]],
        )


class YuniKorn:
    name = "yunikorn"
    options = ("--apps", 0)
    applications = "partition/default/applications/active"

    def __init__(self, url: str, http: httpx.Client) -> None:
        self.driver = Driver(url, http)

    def step(self, random: Random) -> None:
        """Submits an application, and ends another if there are many."""
        unfinished = self.driver.get(self.applications)
        if len(unfinished) >= UNFINISHED:
            self.driver.remove(random.choice(unfinished)["applicationID"])
        self.driver.ask(self.driver.submit(id=f"app-{uuid.uuid4()}"), gib=random.choice([8, 32, 1000]))

    def state(self, get: Get) -> Any:
        return canonical([get(path).json() for path in (self.applications, "partition/default/queues")])


@contextmanager
def repeating(step: Callable[[], object], pause: float, errors: list[str]) -> Iterator[None]:
    """Calls `step` in a thread, again and again. Errors go to `errors`, unless a server is just down."""
    done = threading.Event()

    def loop() -> None:
        while not done.wait(pause):
            try:
                with suppress(httpx.TransportError):
                    step()
            except Exception as error:
                errors.append(repr(error))

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def gateway(http: httpx.Client) -> Iterator[Any]:
    """Passes requests on to a scheduler. It cuts short the next `cuts` lists, with a wrong or right length in turn."""

    def answer(request: Any) -> Any:
        try:
            reply = http.get(request.path, headers={"Accept": request.headers["Accept"]})
        except httpx.TransportError:
            return None
        body = reply.content
        length = len(body)
        if server.cuts and "app" in request.path and "history" not in request.path and length > 100:
            server.cuts -= 1
            body = body[: length // 2]
            length = length if server.cuts % 2 else len(body)
        return (
            reply.status_code,
            body,
            {"Content-Type": reply.headers.get("Content-Type", ""), "Content-Length": length},
        )

    with stand_in(answer) as server:
        server.cuts = 0
        server.handle_error = lambda *request: None  # A killed worker hangs up.
        yield server
