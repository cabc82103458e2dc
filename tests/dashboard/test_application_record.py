"""What an application's page says of its use, its waits and its prospects."""

from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.usage import counting
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.record import Record, Stretch, Wait, to_seconds
from tests.support.factories import report


def store_finished(cluster, number, wait):
    submitted_at = timezone.now() - timedelta(hours=2)
    submitted = to_seconds(submitted_at)
    started = submitted + wait
    ended = started + 3600
    stretches = [Stretch(started, ended, "root.ml", {"memory-mb": 2048 * 3600})]
    waits = [Wait(submitted, started, "root.ml", "queue_am_limit", wait)]
    finished = report(number, phase="finished", submitted_at=submitted_at, document=b"")
    row = Application.from_report(cluster, finished, None)
    row.set_record(Record(submitted, ended, "root.ml", started, ended, stretches, waits))
    row.save()


def test_a_finished_application_shows_its_use_and_its_waits(planned, admin_client):
    store_finished(planned, 1, wait=120)
    page = admin_client.get(f"/clusters/{planned}/applications/app-1/").text
    assert "2 GiB-hours" in page
    assert "Waited 2 min to start: queue AM limit" in page


@pytest.mark.parametrize(("megabytes", "queues"), [(1024, {"root.etl.daily", "root.etl.backfill"}), (10**6, set())])
def test_a_waiting_one_shows_the_usual_wait_and_the_queues_with_room(planned, admin_client, megabytes, queues):
    for number, wait in enumerate([10, 40, 300]):
        store_finished(planned, number, wait)
    planned.refresh_from_db()
    counting.count_in_sync(planned, is_requested=True)
    waiting = live.Waiting("queue_am_limit", "It waits.", request=live.Request({"memory-mb": megabytes}))
    Application.from_report(planned, report(9, phase="waiting", waiting=waiting, document=b""), None).save()
    response = admin_client.get(f"/clusters/{planned}/applications/app-9/")
    assert "half waited at most 40 s, and 95% at most 5 min" in response.text
    assert set(response.context["outlook"].other_queues) == queues
