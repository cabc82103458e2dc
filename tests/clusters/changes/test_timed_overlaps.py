"""Timed changes that lie on top of each other."""
# ruff: noqa: F811

from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from scheduler_ui.clusters.changes import timed
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.schedulers.model import Edit
from tests.support.changes import capacities, setting
from tests.support.page_checks import text_of
from tests.support.timed import (  # noqa: F401
    HOUR,
    MONDAY,
    NIGHTS,
    after,
    change_by_hand,
    clock,
    schedule,
    skips,
    value,
)
from tests.support.users import ANA

RUNS = st.tuples(st.sampled_from(["75", "40", "30", None]), st.sampled_from(["1", "2", "3", None]), st.integers(1, 4))


@pytest.fixture
def cluster(planned):
    change_by_hand(planned, factor(1), acl("ops"))
    return planned


def until(hours):
    return Timing(until=MONDAY + hours * HOUR)


def share(percent):
    return capacities(etl=percent, ml=100 - percent)


def factor(number):
    return setting("root.ml", "user-limit-factor", number)


def acl(text):
    return setting("root.etl", "acl_submit_applications", text)


def values(cluster):
    return value(cluster), value(cluster, "root.ml", "user-limit-factor")


def assert_all_over(cluster, percent):
    assert (value(cluster), cluster.timed_changes.count(), skips(cluster)) == (str(percent), 0, [])


@pytest.mark.slow
@settings(max_examples=40)
@example(runs=[("75", "2", 2), ("40", "1", 2), ("75", "1", 2)])
@given(runs=st.lists(RUNS, min_size=2, max_size=4))
def test_runs_that_overlap_in_any_way_leave_nothing_behind(cluster, after, runs):
    with transaction.atomic():
        for hour, (percent, number, hours) in enumerate(runs, 1):
            after(hour)
            before = values(cluster)
            percent = percent or before[0]
            number = number or before[1]
            if (percent, number) != before:
                schedule(cluster, until(hour + hours), [*share(int(percent)), factor(number)])
        for hour in range(len(runs), 9):
            after(hour)
        assert_all_over(cluster, 75)
        assert values(cluster) == ("75", "1")
        transaction.set_rollback(True)


def test_a_run_is_not_brought_back_for_good_by_the_revert_of_a_longer_one(cluster, after, admin_client):
    schedule(cluster, until(2), share(40))
    after(1)
    schedule(cluster, until(3), share(75))
    after(2)
    assert "Its revert waits for that of a later change" in text_of(admin_client.get("/clusters/plan/"))
    after(3)
    assert_all_over(cluster, 75)


def test_access_ends_on_time_though_a_longer_run_has_added_a_group(cluster, after):
    schedule(cluster, until(2), [acl("ops,alice")])
    after(1)
    schedule(cluster, until(168), [acl("ops,alice analysts")])
    after(2)
    assert value(cluster, name="acl_submit_applications") == "ops analysts"


def test_a_queue_goes_on_time_though_a_longer_run_has_added_another(cluster, after):
    schedule(cluster, until(2), [Edit("add", "root.web"), setting("root.web", "capacity", 0)])
    after(1)
    schedule(cluster, until(168), [Edit("add", "root.bi"), setting("root.bi", "capacity", 0)])
    after(2)
    assert value(cluster, "root", "queues") == "etl,ml,bi"


@pytest.mark.parametrize("percent", [30, 75])
@pytest.mark.parametrize("hours", [3, 5])
def test_a_run_is_reverted_on_time_once_the_one_on_top_is_undone(cluster, after, percent, hours):
    schedule(cluster, until(4), share(40))
    after(1)
    schedule(cluster, until(hours), share(percent))
    after(2)
    change_by_hand(cluster, *share(40))
    after(3)
    after(4)
    assert value(cluster) == "75"
    after(5)
    assert_all_over(cluster, 75)


def test_a_revert_stops_waiting_once_the_run_on_top_is_undone(cluster, after):
    schedule(cluster, until(2), share(40))
    after(1)
    schedule(cluster, until(168), share(30))
    after(2)
    change_by_hand(cluster, *share(40))
    after(3)
    assert_all_over(cluster, 75)


def test_a_revert_stops_waiting_once_the_run_on_top_is_kept(cluster, after):
    schedule(cluster, until(2), [*share(40), factor(2)])
    after(1)
    on_top = schedule(cluster, until(168), [factor(1)])
    after(2)
    timed.keep(on_top, ANA)
    after(3)
    assert_all_over(cluster, 75)


def test_a_timetable_that_waited_goes_on_once_all_is_undone(cluster, after):
    schedule(cluster, NIGHTS, share(40))
    after(8)
    after(9)
    schedule(cluster, until(168), share(30))
    after(18)
    change_by_hand(cluster, *share(75))
    after(19)
    after(32)
    assert (value(cluster), skips(cluster)) == ("40", [])


def test_a_revert_does_not_wait_for_a_timetable_that_cannot_be_reverted(cluster, after):
    schedule(cluster, until(20), share(40))
    schedule(cluster, NIGHTS, [*share(30), factor(2)])
    after(8)
    change_by_hand(cluster, *share(40), factor(9))
    after(18)
    after(20)
    assert values(cluster) == ("75", "9")


def test_a_revert_waits_for_one_that_falls_due_during_its_turn(cluster, after, clock, monkeypatch):
    second = timedelta(seconds=1)
    schedule(cluster, until(2), share(40))
    after(1)
    schedule(cluster, Timing(until=MONDAY + 2 * HOUR + second), share(30))
    after(1.5)
    schedule(cluster, until(2), [factor(2)])
    advance = timed._advance
    monkeypatch.setattr(timed, "_advance", lambda *arguments: (advance(*arguments), clock.shift(second)))
    after(2)
    after(3)
    assert_all_over(cluster, 75)


@pytest.mark.parametrize("percent", [30, 40, 75])
@pytest.mark.parametrize("hours", [3, 5])
def test_what_follows_two_runs_that_are_undone_together_stays(cluster, after, percent, hours):
    schedule(cluster, until(4), [*share(40), factor(2)])
    after(1)
    schedule(cluster, until(hours), share(30))
    after(2)
    change_by_hand(cluster, *share(75), factor(1))
    if percent != 75:
        change_by_hand(cluster, factor(7))
        change_by_hand(cluster, *share(percent))
    for hour in (3, 4, 5):
        after(hour)
    assert_all_over(cluster, percent)


def test_a_partly_changed_run_is_not_taken_for_undone(cluster, after):
    schedule(cluster, until(10), share(40))
    after(1)
    schedule(cluster, until(3), [*share(75), factor(2)])
    change_by_hand(cluster, factor(1))
    after(3)
    assert value(cluster) == "40"


def test_the_overview_of_ten_undone_runs_takes_few_queries(cluster, after, admin_client, django_assert_max_num_queries):
    for number in range(10):
        after(number / 10)
        schedule(cluster, until(10 + number), share(70 - number))
    change_by_hand(cluster, *share(75))
    with django_assert_max_num_queries(25):
        assert text_of(admin_client.get("/clusters/plan/")).count("Undone by a later version") == 10
