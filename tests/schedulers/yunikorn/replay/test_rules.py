"""YuniKorn's rules in a replay."""

import pytest

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn.config.settings import parse_seconds
from tests.schedulers.yunikorn.replay.cases import (
    CASES,
    CREATE,
    FAIR,
    TIMES,
    TWO_GIB,
    case,
    gib,
    job,
    limit,
    nodes,
    on_one_node,
    partition,
    play,
    queue,
    quota,
)
from tests.support.replays import answered


def times(outcome):
    return [(each.started, each.finished) for each in outcome.applications]


@pytest.mark.parametrize("name", CASES)
def test_rule(name):
    for seed in range(3):
        assert times(play(CASES[name], seed=seed)) == TIMES[name]


@pytest.mark.slow
def test_the_real_scheduler_follows_the_same_rules():
    answers = [each["answer"]["applications"] for each in answered("yunikorn", CASES.values())]
    real = [[(row["started"], row["finished"]) for row in rows] for rows in answers]
    assert dict(zip(CASES, real, strict=True)) == TIMES


def test_an_application_with_a_higher_priority_goes_first():
    played = on_one_node(10, [queue("a")], job("a", tasks=8), job("a", tasks=8, priority=5))
    assert times(play(played)) == [(0, 200), (0, 100)]


def test_a_pod_preempts_once_a_namespaces_guarantee_has_grown_enough():
    def guarantee(gibibytes):
        return {"namespace.resourceguaranteed": quota(gibibytes)["namespace.resourcequota"]}

    claimant = job("x", at=10, master=gib(2), stages=[], tags=guarantee(1))
    newcomer = job("x", at=200, master=None, stages=[], tags=guarantee(5))
    jobs = job("b", tasks=9, seconds=1000), claimant, newcomer
    played = on_one_node(10, [queue("b")], *jobs, preempts=True, placementrules=CREATE)
    assert times(play(played))[1] == (200, 200)


def test_a_long_backlog_starts_in_order():
    played = on_one_node(10, [queue("a", maxapplications=2)], *[job("a")] * 1000)
    assert [started for started, _ in times(play(played))] == [number // 2 * 100 for number in range(1000)]


def test_a_crowd_that_fits_starts_at_once():
    played = on_one_node(200, [queue("a")], *[job("a")] * 100)
    assert set(times(play(played))) == {(0, 100)}


def test_an_application_without_a_driver_starts_with_its_first_task():
    played = on_one_node(2, [queue("a")], job("a", tasks=2, master=None), job("a", master=None))
    assert times(play(played)) == [(0, 100), (100, 200)]


def test_a_seed_repeats_and_another_breaks_ties_differently():
    played = on_one_node(10, [queue("a", maxapplications=1, properties=FAIR)], *[job("a")] * 10)
    assert play(played, seed=1) == play(played, seed=1)
    assert play(played, seed=1) != play(played, seed=2)


@pytest.mark.parametrize(
    ("leaf", "second_job", "reason", "holder"),
    [
        (queue("a", maxapplications=1), job("a"), "queue_app_limit", "root.a"),
        (queue("a", limits=[limit("users", "*", maxapplications=1)]), job("a"), "user_app_limit", "root.a"),
        (queue("a", limits=[limit("users", "*", **TWO_GIB)]), job("a"), "user_limit", "root.a"),
        (queue("a", max=2), job("a"), "queue_maximum", "root.a"),
        (queue("a"), job("a", tasks=6), "cluster_full", ""),
        (queue("a"), job("a", size=4), "node_constraints", ""),
    ],
)
def test_a_wait_is_counted_under_its_reason(leaf, second_job, reason, holder):
    played = case([partition(leaf)], [nodes(2, 4)], job("a"), second_job | {"at": 10})
    assert play(played).held == {("root.a", reason, holder): 90}


@pytest.mark.parametrize(("node_groups", "reason"), [([], "no_nodes"), ([nodes(3, 4)], "too_large")])
def test_a_pod_that_can_never_run_ends_the_replay(node_groups, reason):
    outcome = play(case([partition(queue("a", guaranteed=8), preempts=True)], node_groups, job("a", size=5)))
    assert outcome.applications[0].finished is None
    assert list(outcome.applications[0].waited) == [reason]


def test_an_unknown_partition_rejects_the_application():
    assert play(on_one_node(4, [queue("a")], job("a", partition="other"))).applications[0].queue is None


def test_a_config_that_the_scheduler_refuses_is_not_replayed():
    with pytest.raises(UnusableInput, match=r"YuniKorn would refuse the config\..*root\.a"):
        play(on_one_node(4, [queue("a", guaranteed=3, max=2)], job("a")))


def test_settings_that_are_not_modelled_are_named():
    leaf = queue("a", properties={"application.unschedasks.backoff": "5"})
    settings = {"preemption": {"quotapreemptionenabled": True}, "usergroupresolver": {"type": "os"}}
    backoff, quota_preemption, resolver = play(on_one_node(4, [leaf], job("a"), **settings)).left_out
    assert "backoff does in root.a" in backoff
    assert "quota preemption" in quota_preemption
    assert "usergroupresolver" in resolver
    assert play(on_one_node(4, [queue("a")], job("a"))).left_out == []


@pytest.mark.parametrize(("text", "seconds"), [("30s", 30), ("1h30m", 5400), ("+1.5m", 90), ("10ms", 1)])
def test_a_delay_is_read_in_whole_seconds(text, seconds):
    assert parse_seconds(text) == seconds
