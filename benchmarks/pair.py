"""A real scheduler beside our mirror of it. Django must be set up on the site's database."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from django.apps import apps
from django.utils import timezone

from benchmarks.timing import Call, Times, alternate
from tests.support.real import eventually, scheduler
from tests.support.site import Site

ROUNDS = 9
SYNC_SECONDS = 300
POLL_AFTER_SECONDS = 0.25


class Pair:
    """A real scheduler and our mirror of it, which syncs only when told to."""

    def __init__(self, site: Site, url: str) -> None:
        self.site = site
        self.url = url
        site.run("cluster", "add", "benchmark", "--url", url)
        self.cluster = apps.get_model("clusters", "Cluster").objects.filter(name="benchmark")
        self.cluster.update(sync_seconds=3600)
        self.sync()

    def sync(self, **changes: Any) -> None:
        """Has the site's own background worker sync the mirror, and waits until it has."""
        idle = self.cluster.filter(lease=None)
        eventually(lambda: idle.update(sync_due_at=timezone.now(), **changes), SYNC_SECONDS)
        # A sync puts off the next one whether or not it works.
        eventually(lambda: idle.filter(sync_due_at__gt=timezone.now()).exists(), SYNC_SECONDS)
        error = self.cluster.get().sync_error
        assert not error, error

    def calls(self, path: str) -> tuple[Call, Call]:
        return Call(f"{self.url}/ws/v1/{path}"), Call(f"{self.site.url}/ws/v1/{path}", signed_in(self.site))

    def first(self, path: str, change: Callable[[], object], comparable: Callable[[Any], Any]) -> Times:
        """Times both sides. Each of our replies is the first after a sync that brought `change`."""
        theirs, ours = self.calls(path)
        for _ in range(3):
            theirs()
        answers = [ours()]

        def after_a_change() -> float:
            change()
            self.sync()
            time.sleep(POLL_AFTER_SECONDS)
            answers.append(ours())
            assert answers[-1].headers["ETag"] != answers[-2].headers["ETag"], "The sync changed nothing."
            return answers[-1].seconds

        times = alternate(lambda: theirs().seconds, after_a_change, ROUNDS)
        assert comparable(answers[-1].json()) == comparable(theirs().json()), f"The replies to {path} differ."
        return times

    def unpolled(self, path: str) -> Times:
        """Times both sides on addresses that nobody has asked for, so that we build each reply from the database."""
        theirs, ours = self.calls(path)
        numbers = count()
        return alternate(
            lambda: theirs().seconds, lambda: replace(ours, url=f"{ours.url}?n={next(numbers)}")().seconds, ROUNDS
        )


@contextmanager
def mirrored(site: Site, kind: str, *options: object) -> Iterator[Pair]:
    with scheduler(kind, *options) as url:
        pair = Pair(site, url)
        try:
            yield pair
        finally:
            pair.cluster.delete()


def signed_in(site: Site) -> dict[str, str]:
    return {"Authorization": f"Bearer {site.token}", "Content-Type": "application/json"}
