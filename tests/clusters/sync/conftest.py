"""A live cluster with a scripted client, for moments that a real scheduler gives only by chance."""

import time
from contextlib import nullcontext
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.model import Queue, Share


@pytest.fixture
def cluster(db):
    return Cluster.objects.create(name="live", kind="yarn", urls=["http://127.0.0.1:1"])


@pytest.fixture
def sync(cluster, monkeypatch):
    def sync(*changed, listed=None, queues=("root", "root.ml"), used=0, seconds=0, failure=None, **rest):
        def poll(state, known):
            if failure:
                end = timezone.now() + timedelta(seconds=seconds)
                monkeypatch.setattr(timezone, "now", lambda: end)
                monotonic_end = time.monotonic() + seconds
                monkeypatch.setattr(
                    "scheduler_ui.clusters.sync.poll.time", SimpleNamespace(monotonic=lambda: monotonic_end)
                )
                raise failure
            return live.Poll(
                identity=live.Identity("3.5.0"),
                resources={},
                queues=[Queue(path, "leaf", partitions={"": Share(used={"vcores": used})}) for path in queues],
                limits={},
                applications=list(changed),
                listed={each.key for each in changed} if listed is None else listed,
                snapshots={"cluster/info": live.Snapshot.of(b"{}")},
                state={"cursor": 1},
                scheduler_seconds=seconds,
                **rest,
            )

        monkeypatch.setattr(Cluster, "connect", lambda self: nullcontext(SimpleNamespace(poll=poll)))
        sync_now(cluster)

    return sync
