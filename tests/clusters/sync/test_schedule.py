from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters.sync.schedule import describe_delay
from scheduler_ui.schedulers.live import Waiting
from tests.support.factories import report


@pytest.mark.parametrize(
    ("seconds_from_now", "blamed"),
    [
        ({"sync_due_at": 5}, ""),
        ({"sync_due_at": -20}, "No worker"),
        ({"sync_due_at": -20, "asking_since": -20}, "No worker"),  # It was killed while it asked.
        ({"sync_due_at": -20, "leased_until": 9}, "A worker is storing"),
        ({"sync_due_at": -20, "leased_until": 9, "asking_since": 0}, ""),
        ({"sync_due_at": -20, "leased_until": 9, "asking_since": -20}, "A sync has been waiting for the scheduler"),
    ],
)
def test_a_late_sync_is_blamed_on_whoever_holds_it_up(cluster, seconds_from_now, blamed):
    cluster.update(**{name: timezone.now() + timedelta(seconds=offset) for name, offset in seconds_from_now.items()})
    delay = describe_delay(cluster)
    assert delay.startswith(blamed)
    assert bool(delay) == bool(blamed)


def test_a_wait_that_reaches_a_minute_renews_cached_statuses(api, cluster, sync, monkeypatch):
    start = timezone.now()
    sync(report(1, phase="waiting", waiting=Waiting("user_limit", ""), submitted_at=start))
    address = "/api/v1/clusters/live/queues/root.ml/"
    first = api.get(address)
    assert first.json()["status"] == "waiting"
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=61))
    sync(listed={"app-1"})
    assert api.get(address, headers={"If-None-Match": first["ETag"]}).json()["status"] == "limited"
