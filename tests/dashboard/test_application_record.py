"""What an application's page says of its use, its waits and its prospects."""

import re
from datetime import timedelta
from textwrap import dedent

import pytest
from django.utils import timezone

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.advice.other_queues import queues_with_room
from scheduler_ui.clusters.models import Application
from scheduler_ui.clusters.sync.recompute import recompute
from scheduler_ui.clusters.usage import counting
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.record import Record, Stretch, Wait, to_seconds
from tests.support.factories import report, yarn_config
from tests.support.users import ANA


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


def test_queues_with_room_leave_out_those_that_a_rule_or_a_users_limit_closes(db):
    leaves = {"root.queues": "a,b,c", "root.a.capacity": "30", "root.b.capacity": "30", "root.c.capacity": "40"}
    config = yarn_config(leaves | {"queue-mappings": "u:mapped:a", "queue-mappings-override.enable": "true"})
    cluster = setup.add_planned("rules", config, ["memory=64Gi,cores=16"], {}, ANA)
    recompute(cluster)
    reached = live.Limit("Applications", 2, 2, user="busy", reason="user_app_limit")
    cluster.queues.filter(path="root.b").update(limits=[reached])
    waiting = live.Waiting("queue_am_limit", "It waits.", request=live.Request({"memory-mb": 1024}))

    def queues_for(user):
        row = Application.from_report(cluster, report(1, user=user, queue="root.a", waiting=waiting), None)
        return queues_with_room(cluster, row)

    assert [queues_for(user) for user in ("free", "busy", "mapped")] == [["root.b", "root.c"], ["root.c"], []]


def test_queues_with_room_leave_out_one_whose_limit_for_every_user_is_too_small(db):
    config = """
        partitions:
          - name: default
            queues:
              - name: root
                submitacl: "*"
                queues:
                  - name: open
                  - name: strict
                    limits: [{limit: all, users: ["*"], maxresources: {memory: 1Gi}}]
                    queues: [{name: inner}]
    """
    cluster = setup.add_planned("limits", dedent(config), ["memory=64Gi,cores=16"], {}, ANA)
    recompute(cluster)

    def queues_for(gib):
        waiting = live.Waiting("in_line", "It waits.", request=live.Request({"memory": gib << 30}, "default"))
        return set(queues_with_room(cluster, Application.from_report(cluster, report(1, waiting=waiting), None)))

    assert [queues_for(1), queues_for(2)] == [{"root.open", "root.strict.inner"}, {"root.open"}]


def test_a_list_about_the_past_shows_waits_and_use(planned, admin_client):
    store_finished(planned, 1, wait=120)
    page = admin_client.get(f"/clusters/{planned}/applications/?waited_for=queue_am_limit").text
    assert re.search(r">2 min</td>\s*<td[^>]*>2</td>", page)
    assert "queue AM limit" in page


def test_a_filter_names_a_past_wait_of_no_known_reason_as_the_usage_page_does(planned, admin_client):
    page = admin_client.get(f"/clusters/{planned}/applications/?waited_for=unknown").text
    assert "waited for: reason unknown" in page
