"""What the store makes of polls."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters.sync.poll import UNREADABLE_CONFIG
from scheduler_ui.clusters.sync.retention import delete_old_history
from scheduler_ui.clusters.sync.store import known_applications
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers import live
from tests.support.factories import TWO_TEAMS, report

HELD = live.Waiting("user_limit", "Over the limit.")


def states(cluster):
    return dict(cluster.applications.values_list("application_id", "state"))


def test_a_dropped_application_keeps_its_outcome_or_is_marked_vanished(cluster, sync):
    sync(report(1), report(2, state="FINISHED", phase="finished"))
    sync()
    assert states(cluster) == {"app-1": "vanished", "app-2": "FINISHED"}


def test_a_finish_time_is_known_to_the_millisecond(cluster, sync):
    times = [1_800_000_000_000 + 86_399_001 * number for number in range(1000)]
    sync(report(0), *(report(1, key=f"app-{ms}", finished_at=datetime.fromtimestamp(ms / 1000, UTC)) for ms in times))
    found = {key: known.finished_ms for key, known in known_applications(cluster).items()}
    assert found == {"app-0": None} | {f"app-{ms}": ms for ms in times}


def test_a_vanished_application_comes_back(cluster, sync):
    for listed in [[report(1)], [], [report(1)]]:
        sync(*listed)
    assert list(cluster.applications.values_list("state", "listed", "dropped_at")) == [("RUNNING", True, None)]


def test_a_failure_is_recorded_and_empties_nothing(cluster, sync):
    sync(report(1))
    with pytest.raises(live.SchedulerUnreachable):
        sync(failure=live.SchedulerUnreachable("Timed out."))
    assert (cluster.sync_error, states(cluster), cluster.queues.present().count()) == (
        "Timed out.",
        {"app-1": "RUNNING"},
        2,
    )


def test_an_unexpected_error_is_recorded_without_its_text_and_the_next_sync_starts_afresh(cluster, sync):
    sync(report(1))
    with pytest.raises(live.SchedulerUnreachable, match="unexpected KeyError"):
        sync(failure=KeyError("secret"))
    assert "secret" not in cluster.sync_error
    assert (cluster.poll_state, cluster.lease, states(cluster)) == ({}, None, {"app-1": "RUNNING"})


def test_a_config_that_defeats_the_engine_is_a_finding_and_stops_no_sync(cluster, sync, monkeypatch):
    sync(config=TWO_TEAMS)
    monkeypatch.setattr(type(cluster.scheduler), "evaluate", lambda *_: 1 / 0)
    sync(report(1), config=TWO_TEAMS.replace("etl", "other"))
    sync(report(2), queues=["root"])
    assert states(cluster) == {"app-1": "vanished", "app-2": "RUNNING"}
    assert (cluster.findings, cluster.is_recomputing) == ([UNREADABLE_CONFIG], False)


@pytest.mark.parametrize("odd", ["a\0b", "".join(map(str, range(3000)))], ids=["nul", "long"])
def test_a_name_that_the_database_would_refuse_costs_only_its_record(cluster, sync, odd):
    nodes = [live.Node(name, "", "RUNNING", {}, {}) for name in (odd, "sound")]
    sync(report(1, key=odd), report(2, queue=f"root.{odd}", waiting=HELD), queues=["root", f"root.{odd}"], nodes=nodes)
    assert states(cluster) == {"app-2": "RUNNING"}
    assert (cluster.queues.get().waiting_count, cluster.nodes.get().name) == (1, "sound")


def test_a_quiet_poll_keeps_the_revision(cluster, sync):
    sync(report(1))
    revision = cluster.revision
    sync(listed={"app-1"})
    assert cluster.revision == revision


def test_the_pause_stretches_for_a_slow_scheduler_but_not_for_one_slow_poll(cluster, sync):
    pauses = [sync(seconds=seconds) or cluster.sync_pause for seconds in (0, 40, 0, 3, 3, 0)]
    assert pauses == [10, 10, 10, 10, 30, 10]


@pytest.mark.parametrize(("seconds", "outage", "pause"), [(0, 3600, 10), (60, 0, 10), (60, 3600, 600)])
def test_only_slow_failures_that_go_on_stretch_the_pause(cluster, sync, monkeypatch, seconds, outage, pause):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    cluster.update(synced_at=now - timedelta(seconds=outage))
    with pytest.raises(live.SchedulerUnreachable):
        sync(failure=live.SchedulerUnreachable("Timed out."), seconds=seconds)
    assert (cluster.sync_due_at - timezone.now()).total_seconds() == pytest.approx(pause, rel=0.2)


def test_odd_text_is_stored(cluster, sync):
    sync(report(1, name="a\0b" + "队列" * 5000, user="\0", tags=[str(n) for n in range(5000)]))
    assert cluster.applications.get().name.startswith("ab队列")


def test_a_name_outlasts_the_pods_that_gave_it(cluster, sync):
    sync(report(1, tags=["hot"]))
    sync(report(1, name=""))
    assert (cluster.applications.get().name, cluster.applications.get().tags) == ("job 1", ["hot"])


def test_a_running_applications_wait_counts_from_when_it_was_first_seen(cluster, sync):
    sync(report(1, waiting=HELD))
    since = cluster.applications.get().waiting_since
    sync(report(1, waiting=HELD, fingerprint=1))
    root = cluster.queues.get(path="root")
    assert (root.waiting_count, root.waiting_since, root.waiting_reason) == (1, since, "user_limit")


def test_the_wait_for_containers_does_not_include_the_wait_to_start(cluster, sync):
    waiting = live.Waiting("user_limit", "It waits.")
    sync(report(1, phase="waiting", waiting=waiting))
    assert cluster.applications.get().waiting_since == report(1).submitted_at
    started_at = timezone.now()
    sync(report(1, phase="running", waiting=waiting))
    assert cluster.applications.get().waiting_since >= started_at


def test_a_queue_with_a_dot_in_its_name_has_its_real_parent(cluster, sync):
    sync(queues=["root", "root.users", "root.users.john.doe"])
    assert cluster.queues.get(path="root.users.john.doe").parent_path == "root.users"


def test_a_queue_that_returns_has_its_old_row(cluster, sync):
    sync()
    row = cluster.queues.get(path="root.ml").pk
    sync(queues=["root"])
    assert cluster.queues.get(pk=row).removed_at
    sync()
    assert cluster.queues.present().get(path="root.ml").pk == row


def test_only_what_was_dropped_long_ago_is_forgotten(cluster, sync):
    sync(report(1), report(2))
    sync(listed={"app-2"})
    delete_old_history(cluster, timezone.now() + timedelta(days=89))
    assert len(states(cluster)) == 2
    delete_old_history(cluster, timezone.now() + timedelta(days=91))
    assert states(cluster) == {"app-2": "RUNNING"}


def test_history_keeps_the_peak_of_a_minute_and_then_moves_on(cluster, sync, monkeypatch):
    for used in (1, 9, 2):
        sync(used=used)
    monkeypatch.setattr(samples, "FINEST", timedelta(0))
    sync(used=2)
    stored = cluster.queues.get(path="root").samples.order_by("start")
    assert [sample.used["vcores"] for sample in stored] == [9, 2]


def test_an_outage_leaves_a_gap_in_history(cluster, sync):
    sync()
    cluster.update(synced_at=(outage := timezone.now() - timedelta(hours=1)))
    sync()
    assert [sample.end for sample in cluster.queues.get(path="root").samples.order_by("start")] == [outage, None]
