"""Breaks every part of a scaled-out site at random moments, then checks that nothing was lost."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import httpx
import psycopg
from redis import Redis

from tests.support.churn import Yarn, YuniKorn, gateway, repeating
from tests.support.real import eventually, free_port, scheduler
from tests.support.site import Site, family, postgres, redis
from tests.support.witness import Witness, add_plan, sync_every_second

TIMEOUT_SECONDS = 240
# Finds clusters of which half a sync is visible. A sync writes applications first, and its queues' counts last.
TORN_CLUSTERS = """
    SELECT cluster_id FROM clusters_queue q WHERE path = 'root' AND waiting_count <> (
        SELECT count(*) FROM clusters_application WHERE cluster_id = q.cluster_id AND waiting_since IS NOT NULL)
"""
# A slow reply stretches the pause before the next sync tenfold, which on a loaded machine outlasts the run.
SHORTEN_PAUSES = "UPDATE clusters_cluster SET sync_due_at = now() WHERE sync_due_at > now() + interval '10 s'"


class Service:
    """A server that can be killed and started again."""

    def __init__(self, stack: ExitStack, make: Callable[[], AbstractContextManager[Any]]) -> None:
        self.make = make
        self.stack = stack.enter_context(ExitStack())
        self.value = self.stack.enter_context(make())

    def restart(self, down_seconds: float) -> None:
        self.stack.close()
        time.sleep(down_seconds)
        self.value = self.stack.enter_context(self.make())


class MirroredScheduler:
    """A real scheduler, which the site reaches through a gateway."""

    def __init__(self, stack: ExitStack, site: Site, kind: type[Yarn | YuniKorn]) -> None:
        self.service = Service(stack, partial(scheduler, kind.name, *kind.options, port=free_port()))
        url = self.service.value
        self.http = stack.enter_context(httpx.Client(base_url=url, headers={"Accept": "application/json"}, timeout=60))
        self.load = kind(url, self.http)
        self.gateway = stack.enter_context(gateway(self.http))
        site.run("cluster", "add", kind.name, "--url", self.gateway.url)

    def cut_replies(self) -> None:
        self.gateway.cuts = 2
        eventually(lambda: not self.gateway.cuts, TIMEOUT_SECONDS)

    def equals_mirror(self, api: httpx.Client) -> bool:
        theirs = self.load.state(lambda path: self.http.get(f"/ws/v1/{path}"))
        return bool(theirs == self.load.state(lambda path: api.get(f"/clusters/{self.load.name}/ws/v1/{path}")))


class Installation:
    """A site on PostgreSQL and Redis, with two workers, beat, and the schedulers that it mirrors."""

    def __init__(self, stack: ExitStack, folder: Path, kinds: list[type[Yarn | YuniKorn]]) -> None:
        data = tempfile.mkdtemp()
        stack.callback(shutil.rmtree, data)
        self.postgres = Service(stack, partial(postgres, free_port(), data))
        self.redis = Service(stack, partial(redis, free_port()))
        self.site = site = Site(folder, DATABASE_URL=self.postgres.value, REDIS_URL=self.redis.value)
        self.web = Service(stack, partial(site.serve, port=free_port()))
        self.workers = [Service(stack, partial(site.celery, "worker")) for _ in range(2)]
        self.beat = Service(stack, partial(site.celery, "beat"))
        self.mirrors = [MirroredScheduler(stack, site, kind) for kind in kinds]
        add_plan(site)
        sync_every_second(site)

    def faults(self, random: Random) -> dict[str, Callable[[], object]]:
        def restart(*services: Service) -> Callable[[], None]:
            return lambda: random.choice(services).restart(random.uniform(0, 3))

        return {
            "kill -9 a worker": restart(*self.workers),
            "kill -9 beat": restart(self.beat),
            "kill -9 a web process": lambda: eventually(lambda: family(self.site.process)[1:])[0].kill(),
            "kill -9 every web process": restart(self.web),
            "restart Redis": restart(self.redis),
            "flush Redis": lambda: Redis.from_url(self.redis.value).flushall(),
            "restart PostgreSQL": restart(self.postgres),
            "stop a scheduler": restart(*(mirror.service for mirror in self.mirrors)),
            "cut replies short": lambda: random.choice(self.mirrors).cut_replies(),
        }

    def check_for_torn_syncs(self, witness: Witness) -> None:
        with suppress(psycopg.OperationalError), psycopg.connect(self.postgres.value, autocommit=True) as database:
            witness.counts["long pauses cut short"] += database.execute(SHORTEN_PAUSES).rowcount
            for _ in range(20):
                assert not database.execute(TORN_CLUSTERS).fetchall(), "A reader saw half of a sync."
                witness.counts["database reads"] += 1
                time.sleep(0.02)


def inject_faults(
    folder: Path, count: int, seed: int, kinds: list[type[Yarn | YuniKorn]], pause: float
) -> Counter[str]:
    """Injects `count` faults under load, and returns what was counted. Raises if anything was lost.

    The faults come in shuffled rounds, so that each kind comes equally often.
    """
    random = Random(seed)
    with ExitStack() as stack:
        installed = Installation(stack, folder, kinds)
        site = installed.site
        faults = installed.faults(random)
        witness = stack.enter_context(Witness(site, allowed=(503,)))
        stack.enter_context(repeating(partial(installed.check_for_torn_syncs, witness), 0.1, witness.errors))
        with ExitStack() as busy:
            for mirror in installed.mirrors:
                busy.enter_context(repeating(partial(mirror.load.step, Random(seed)), 0.1, errors=[]))
                for _ in range(2):
                    read = partial(witness.read, mirror.load.name, mirror.load.applications)
                    busy.enter_context(repeating(read, 0.2, witness.errors))
            busy.enter_context(repeating(witness.edit, 0.5, witness.errors))
            rounds = [name for _ in range(count) for name in random.sample(list(faults), len(faults))]
            for name in rounds[:count]:
                time.sleep(random.uniform(0, pause))
                print(time.strftime("%X"), name, flush=True)
                faults[name]()
                witness.counts[name] += 1
            seen = witness.counts["edits"]
            eventually(lambda: witness.counts["edits"] > seen, TIMEOUT_SECONDS)

        ended = time.monotonic()
        eventually(lambda: all(mirror.equals_mirror(site.api) for mirror in installed.mirrors), TIMEOUT_SECONDS)
        witness.check_edits(TIMEOUT_SECONDS)
        witness.counts["seconds to settle"] = round(time.monotonic() - ended)
        eventually(lambda: site.api.get("/readyz").is_success, TIMEOUT_SECONDS)
        assert all(service.value.poll() is None for service in [*installed.workers, installed.beat])
        assert not witness.errors, witness.errors[:10]
        return witness.counts
