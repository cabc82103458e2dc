"""The life of a replay: asking for it, its turn, its lease, its end and its removal."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from scheduler_ui.clusters import deletion, tasks
from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.leases import leased
from scheduler_ui.clusters.models import Cluster, Replay
from scheduler_ui.clusters.replays import actions, computing, launching, workload
from scheduler_ui.clusters.replays.history import find_history
from scheduler_ui.clusters.replays.workload import rebuild_period
from scheduler_ui.schedulers.model import Edit, UnusableInput
from scheduler_ui.schedulers.replay.processes import ProcessKilled
from scheduler_ui.schedulers.replay.results import Change, Delays, WhatIf
from scheduler_ui.schedulers.tuning.results import Suggestion, Tuning
from tests.support.factories import work
from tests.support.recorded_cluster import ONE_AT_A_TIME, ask_for_replay, draft_with_limit, make_recorded_cluster
from tests.support.users import ANA, BO


@pytest.fixture
def cluster(plan, monkeypatch):
    return make_recorded_cluster(plan, monkeypatch)


@pytest.fixture
def draft(cluster):
    return draft_with_limit(cluster)


def due_replays():
    return [row_id for task, row_id in tasks.due_work() if task is tasks.run_replay]


def run_with(monkeypatch, replay, compare):
    """Runs a replay with a stand-in for the comparison, and returns its row as it is afterwards."""
    monkeypatch.setattr(computing, "compare", lambda *sides, on_progress, **options: compare(on_progress))
    tasks.run_replay(replay.pk)
    return Replay.objects.get(pk=replay.pk)


def test_a_second_click_starts_no_second_replay(draft):
    assert ask_for_replay(draft) == ask_for_replay(draft, user=BO) != ask_for_replay(draft, days=8)


def test_only_so_many_wait_and_the_oldest_run_first(draft):
    replays = [ask_for_replay(draft, days) for days in range(7, 7 + actions.MAX_UNFINISHED)]
    with pytest.raises(UnusableInput, match="5 unfinished replays"):
        ask_for_replay(draft, days=20)
    assert due_replays() == [replays[0].pk, replays[1].pk]
    actions.cancel(replays[0], ANA)
    assert due_replays() == [replays[1].pk, replays[2].pk]


def test_one_clusters_replays_do_not_block_anothers_which_waits_for_those_that_run(plan, cluster, draft):
    planned = plan(name="next-year")
    first, second, _ = (ask_for_replay(draft, days) for days in (7, 8, 9))
    Replay.objects.filter(pk__in=[first.pk, second.pk]).update(status="running")
    other = ask_for_replay(planned.version, source=cluster)
    assert sorted(due_replays()) == [first.pk, second.pk]
    actions.cancel(first, ANA)
    assert sorted(due_replays()) == [second.pk, other.pk]


def test_added_load_counts_against_the_limit_on_tasks(draft, monkeypatch):
    monkeypatch.setattr(computing, "MAX_TASKS", 20)
    ask_for_replay(draft)
    Replay.objects.update(what_if=WhatIf(load_percent=200))
    work()
    assert "It would play 36 tasks, and the limit is 20." in Replay.objects.get().headline


@pytest.mark.parametrize(
    ("limit", "headline"),
    [
        ("3", "1 edit found. Waiting falls"),
        ("1", "over the whole period they bring no clear gain"),
        ("0", "over the whole period 18 applications would not run"),
    ],
)
@pytest.mark.slow
def test_edits_from_a_part_of_the_period_must_pass_on_all_of_it(cluster, monkeypatch, limit, headline):
    edits = [Edit("set", "root.ml", "max-parallel-apps", limit)]
    suggestion = Suggestion(description="", edits=edits, gain=600, gain_fraction=0.5, payers=[])
    config = cluster.scheduler.edit(ONE_AT_A_TIME, edits)
    found = Tuning(headline="Found in a part.", suggestions=[suggestion], config=config, notes=[])
    monkeypatch.setattr(computing, "tune", lambda *inputs, **options: found)
    actions.submit(actions.propose(cluster.version, Replay.Kind.SUGGEST), ANA)
    work()
    search = Replay.objects.get()
    assert headline in search.headline
    assert bool(search.tuning.suggestions) == (limit == "3")


def test_a_gain_that_costs_one_queue_too_much_is_not_suggested():
    total = Change("", Delays(20, 9000), Delays(20, 3000), 3000, 3000, "better")

    def objection_if_etl_waits(seconds):
        etl = Change("root.etl", Delays(10, 100), Delays(10, seconds), seconds, seconds, "worse")
        return computing._find_objection(SimpleNamespace(total=total, queues=[etl], rescued=0))

    assert objection_if_etl_waits(300) == ""
    assert objection_if_etl_waits(800) == "the mean delay of etl rises by over 10% and 30 seconds"


def test_a_period_beyond_the_limits_is_refused_at_once(cluster, draft, monkeypatch):
    with pytest.raises(UnusableInput, match="at most 31 days"):
        ask_for_replay(draft, days=32)
    monkeypatch.setattr(workload, "MAX_APPLICATIONS", 17)
    with pytest.raises(UnusableInput, match="has 18 applications, and the limit is 17"):
        ask_for_replay(draft)
    cluster.applications.all().delete()
    with pytest.raises(UnusableInput, match="No application of plan is recorded"):
        ask_for_replay(draft)
    assert not Replay.objects.exists()


def test_a_running_replay_reports_progress_leaves_its_cluster_free_and_stays_cancelled(draft, monkeypatch):
    replay = ask_for_replay(draft)

    def compare(on_progress):
        on_progress(0.4)
        assert Replay.objects.values_list("status", "percent_done").get() == ("running", 40)
        with leased(Cluster.objects.all()) as cluster:
            assert cluster
        actions.cancel(replay, BO)
        raise UnusableInput("Too late.")

    ended = run_with(monkeypatch, replay, compare)
    assert (ended.status, ended.headline, due_replays()) == ("cancelled", "Cancelled by bo.", [])


def test_a_killed_workers_replay_is_due_again_but_not_for_ever(draft, monkeypatch):
    def be_killed(on_progress):
        raise SystemExit

    replay = ask_for_replay(draft)
    for _ in range(launching.MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            run_with(monkeypatch, replay, be_killed)
        assert due_replays() == []
        Replay.objects.update(leased_until=timezone.now())
        assert due_replays() == [replay.pk]
    ended = run_with(monkeypatch, replay, be_killed)
    assert ended.status == "failed" and "interrupted 3 times" in ended.headline


def test_a_replay_whose_simulator_is_killed_is_due_again_at_once(draft, monkeypatch):
    def lose_a_process(on_progress):
        raise ProcessKilled

    replay = run_with(monkeypatch, ask_for_replay(draft), lose_a_process)
    assert due_replays() == [replay.pk]


def test_a_fault_or_too_long_a_run_ends_a_replay_with_its_cause(draft, monkeypatch):
    assert "unexpected error" in run_with(monkeypatch, ask_for_replay(draft), lambda on_progress: 1 / 0).headline
    monkeypatch.setattr(computing, "MAX_MINUTES", 0)
    ended = run_with(monkeypatch, ask_for_replay(draft), lambda on_progress: on_progress(0))
    assert (ended.status, ended.headline) == ("failed", "It was stopped after 0 minutes. Choose a shorter period.")


def test_old_and_surplus_results_are_deleted(draft, monkeypatch):
    monkeypatch.setattr(actions, "MAX_KEPT", 2)
    for days in (7, 8, 9):
        actions.cancel(ask_for_replay(draft, days), ANA)
    older, newer = Replay.objects.order_by("pk")
    Replay.objects.filter(pk=older.pk).update(created_at=timezone.now() - timedelta(days=31))
    work()
    assert Replay.objects.get() == newer


def test_erasing_a_version_or_deleting_the_source_removes_its_replays(plan, cluster, draft):
    ask_for_replay(draft)
    workflow.erase(draft, ANA)
    assert not Replay.objects.exists()
    ask_for_replay(plan(name="next-year").version, source=cluster)
    deletion.delete(cluster, ANA)
    assert due_replays() == []
    work()
    assert not Replay.objects.exists()


def test_each_application_is_checked_against_the_version_of_its_time(cluster, draft):
    workflow.record_running(draft, ANA, "")
    cluster.refresh_from_db()
    cluster.versions.filter(pk=draft.pk).update(applied_at=cluster.synced_at - timedelta(days=2.5))
    period = rebuild_period(cluster, cluster.synced_at - timedelta(days=7), cluster.synced_at)
    history, notes = find_history(cluster, period)
    assert [(start, ran.config) for start, ran in history.configs] == [(0, ONE_AT_A_TIME), (4.5 * 86_400, draft.config)]
    assert "ran under version 1 and version 2" in notes[0]

    workflow.erase(cluster.versions.get(number=1), ANA)
    history, notes = find_history(cluster, period)
    assert len(history.applications) == 6
    assert "12 applications came under other versions" in notes[1]
