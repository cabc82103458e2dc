"""A receiver gets one notice for each event and episode, and a dead one holds up nothing."""

from datetime import timedelta
from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.utils import timezone

from scheduler_ui.clusters import activity, deletion, tasks
from scheduler_ui.clusters.changes import approval, workflow
from scheduler_ui.clusters.leases import leased
from scheduler_ui.clusters.models import Event, Queue, Receiver
from scheduler_ui.clusters.models.queue import Waits
from scheduler_ui.clusters.notices import delivery, troubles
from scheduler_ui.clusters.permissions import BACKGROUND
from scheduler_ui.schedulers.model import Finding, Share
from tests.support.changes import capacities, draft
from tests.support.receivers import titles
from tests.support.users import ANA

STARVED = "plan: 1 queue starved for 10 minutes"
RECOVERED = "plan: 1 queue no longer starved"
BELOW_GUARANTEE = {"": Share(guaranteed={"memory-mb": 8192}, used={"memory-mb": 1024})}


@pytest.fixture
def receiver(add_receiver, hook):
    return add_receiver(f"{hook.url}/hook")


@pytest.fixture
def wait(planned, monkeypatch):
    """Lets minutes pass, in which the receivers get their turns and the cluster is synced or not."""
    clock = [timezone.now() + timedelta(seconds=1)]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])

    def wait(minutes=0.5, is_synced=True):
        for _ in range(round(minutes * 2)):
            clock[0] += timedelta(seconds=30)
            if is_synced:
                planned.update(synced_at=clock[0])
            for receiver_id in due():
                tasks.tell_receiver(receiver_id)

    wait.clock = clock
    return wait


@pytest.fixture
def live(planned):
    planned.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now())
    return planned


def due():
    return [row_id for task, row_id in tasks.due_work() if task is tasks.tell_receiver]


def starve(cluster, *paths):
    """Makes just these queues starved."""
    since = timezone.now() - timedelta(hours=2)
    cluster.queues.update(waits={}, waiting_since=None)
    waits = {"": Waits(3, since, "cluster_full")}
    cluster.queues.filter(path__in=paths).update(waits=waits, waiting_since=since, partitions=BELOW_GUARANTEE)


def fail(cluster, detail="The scheduler refused it."):
    activity.record(cluster, Event.Action.FAIL, BACKGROUND, detail, version=cluster.version)


def linked_page(notice):
    return urlsplit(notice["message"].splitlines()[-1]).path


def test_a_starved_queue_is_told_once_and_so_is_its_recovery(live, receiver, hook, wait, admin_client):
    starve(live, "root", "root.etl", "root.etl.daily")
    wait(9.5)
    assert titles(hook) == []
    wait(10)
    assert titles(hook) == [STARVED]
    assert hook.notices[0]["message"].startswith("root.etl.daily: 3 waiting.")
    assert "root.etl.daily" in admin_client.get(linked_page(hook.notices[0])).text
    starve(live)
    wait(10)
    assert titles(hook) == [STARVED, RECOVERED]
    starve(live, "root.etl.daily")
    wait(11)
    assert titles(hook) == [STARVED, RECOVERED, STARVED]


def test_a_queue_that_flaps_is_one_episode_and_short_spells_are_none(live, receiver, hook, wait):
    starve(live, "root.ml")
    wait(11)
    for _ in range(8):
        starve(live)
        wait(1.5)
        starve(live, "root.ml", "root.etl.daily")
        wait(1)
    assert titles(hook) == [STARVED]


def test_500_queues_make_one_short_notice(live, receiver, hook, wait):
    paths = [f"root.ml.user{number}" for number in range(500)]
    Queue.objects.bulk_create(Queue(cluster=live, path=path, parent_path="root.ml") for path in paths)
    starve(live, *paths)
    wait(11)
    (notice,) = hook.notices
    assert notice["title"] == "plan: 500 queues starved for 10 minutes"
    assert notice["message"].splitlines()[10:] == ["And 490 more.", "http://localhost:8000/clusters/plan/"]


def test_a_stale_cluster_is_told_once_and_its_queues_do_not_recover(live, receiver, hook, wait):
    starve(live, "root.ml")
    wait(11)
    wait(1, is_synced=False)
    starve(live)
    live.update(sync_error="The scheduler refused the connection.")
    wait(10, is_synced=False)
    assert titles(hook) == [STARVED, "plan: The cluster is stale"]
    assert "refused the connection" in hook.notices[1]["message"]
    starve(live, "root.ml")
    wait(5)
    assert titles(hook)[2:] == ["plan: The cluster is no longer stale"]


def test_our_own_restart_is_no_episode(live, receiver, hook, wait):
    wait(1)
    wait.clock[0] += timedelta(hours=3)
    wait(is_synced=False)
    wait(5)
    assert titles(hook) == []


def test_notices_go_on_after_the_clock_is_set_back(live, receiver, hook, wait):
    starve(live, "root.ml")
    wait(11)
    wait.clock[0] -= timedelta(days=1)
    starve(live)
    wait(3)
    assert titles(hook) == [STARVED, RECOVERED]


def test_drift_is_an_outside_change_only_where_the_config_is_hidden(live, receiver, hook, wait):
    live.update(findings=[Finding("warning", "root.x is on the scheduler only.", "root.x", code="drift")])
    live.update(reveals_config=True)
    wait(3)
    assert titles(hook) == []
    live.update(reveals_config=False)
    wait(5)
    assert titles(hook) == ["plan: An outside change has made queues differ from the config"]
    assert hook.notices[0]["message"].startswith("root.x is on the scheduler only.")


def test_an_approval_is_asked_for_once_with_a_link_to_the_draft(planned, receiver, hook, wait, admin_client):
    planned.update(require_approval=True)
    version = draft(planned, capacities(etl=50, ml=50))
    approval.ask(version, ANA, note="For the launch")
    approval.ask(version, ANA)
    wait(2)
    assert titles(hook) == ["plan: Draft 2 wants approval"]
    assert {"Asked by: ana", "Note: For the launch"} < set(hook.notices[0]["message"].splitlines())
    assert "Approve" in admin_client.get(linked_page(hook.notices[0])).text


def test_only_an_apply_that_differs_is_told(planned, receiver, hook, wait):
    workflow.apply(draft(planned, capacities(etl=50, ml=50)), ANA)
    version = draft(planned, capacities(etl=60, ml=40))
    workflow.apply(version, ANA)
    planned.versions.filter(pk=version.pk).update(mismatches=[Finding("warning", "root.ml is smaller.")])
    wait(2)
    assert titles(hook) == ["plan: Version 3 was applied, and differs from the prediction"]
    assert hook.notices[0]["message"].startswith("root.ml is smaller.")


@pytest.mark.parametrize(("action", "words"), [("fail", "failed"), ("skip", "skipped"), ("found", "outside change")])
def test_an_event_is_told_with_its_detail(planned, receiver, hook, wait, action, words):
    activity.record(planned, action, BACKGROUND, "This is why.", version=planned.version)
    wait(2)
    (notice,) = hook.notices
    assert words in notice["title"]
    assert notice["message"].startswith("This is why.")


def test_a_new_receiver_is_not_told_the_past_nor_of_another_cluster(planned, plan, add_receiver, hook, wait):
    fail(planned)
    add_receiver(hook.url)
    fail(plan(name="other"))
    wait(2)
    assert titles(hook) == []


def test_a_failing_receiver_is_retried_more_slowly_and_then_gets_a_summary(planned, receiver, hook, wait, admin_client):
    hook.status = 503
    for _ in range(12):
        fail(planned)
    wait(20)
    receiver.refresh_from_db()
    assert (len(hook.requests), receiver.error) == (6, "The receiver refused it, with HTTP status 503.")
    hook.status = 200
    wait(12)
    receiver.refresh_from_db()
    assert (titles(hook), receiver.error, receiver.failures) == (["plan: 12 things need a look"], "", 0)
    assert admin_client.get(linked_page(hook.notices[0])).status_code == 200


def test_an_episode_that_could_not_be_sent_is_sent_later(live, receiver, hook, wait):
    hook.status = 500
    starve(live, "root.ml")
    wait(12)
    hook.status = 200
    wait(10)
    assert titles(hook) == [STARVED]


def test_failing_receivers_take_few_workers_and_none_from_sound_ones(add_receiver, hook):
    for number in range(30):
        add_receiver(hook.url, f"dead {number}")
    assert len(due()) == delivery.MAX_SOUND
    with leased(Receiver.objects.filter(pk=due()[0])):
        assert len(due()) == delivery.MAX_SOUND - 1
    Receiver.objects.update(failures=1)
    sound = add_receiver(hook.url, "sound")
    assert len(due()) == delivery.MAX_FAILING + 1
    assert sound.pk in due()


def test_a_crash_counts_as_a_failure(receiver, wait, monkeypatch):
    monkeypatch.setattr(troubles, "observe", lambda receiver: 1 / 0)
    wait()
    receiver.refresh_from_db()
    assert (receiver.failures, due()) == (1, [])
    assert "ZeroDivisionError" in receiver.error


def test_deleting_a_cluster_forgets_its_addresses_at_once(planned, receiver):
    deletion.delete(planned, ANA)
    assert not Receiver.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_restored_backup_does_not_send_its_events_again(planned, receiver, hook, tmp_path):
    fail(planned)
    call_command("backup", tmp_path / "backup.zip")
    output = StringIO()
    call_command("restore", tmp_path / "backup.zip", replace=True, stdout=output)
    assert "The receiver “ops” of plan gets notices again." in output.getvalue()
    fail(planned, "After the restore.")
    tasks.tell_receiver(receiver.pk)
    assert [notice["message"].splitlines()[0] for notice in hook.notices] == ["After the restore."]
