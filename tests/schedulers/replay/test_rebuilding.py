"""Turning the record of one application into stages."""

import heapq
import random
from itertools import pairwise

import pytest

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.replay.rebuilding import find_master, rebuild_stages
from scheduler_ui.schedulers.replay.workload import Stage
from tests.support.records import MASTER, TASK, record_of
from tests.support.usage import finished_record

YARN = get_scheduler("yarn")


def stages_of(record, start=None, end=None):
    return rebuild_stages(YARN, record, find_master(YARN, record), start or record.started, end or record.ended)


def duration_of(stages):
    return sum(stage.ideal_duration for stage in stages)


def work_of(stages):
    return sum(stage.count * stage.seconds * stage.resources.get("memory-mb", 0) for stage in stages)


def test_a_rise_in_demand_starts_a_stage():
    assert stages_of(record_of((60, 4, 0), (30, 20, 0))) == [Stage(4, TASK, 60), Stage(20, TASK, 30)]


def test_tasks_that_took_turns_run_at_once():
    assert stages_of(record_of((25, 0, 30), (60, 10, 20), (60, 10, 10), (60, 10, 0))) == [Stage(30, TASK, 60)]


def test_reported_pods_give_the_number_of_tasks():
    record = record_of((20, 5, 0), (20, 5, 0, 5), (20, 5, 0, 5))
    assert stages_of(record) == [Stage(15, TASK, 20, at_once=5)]


def test_executors_that_all_end_within_a_poll_are_not_short_tasks():
    assert stages_of(record_of((86_400, 100, 0), (5, 90, 0)))[0].count == 100


def test_slow_tasks_become_narrower_stages():
    stages = stages_of(record_of((100, 25, 0), (50, 5, 0), (200, 1, 0)))
    assert [(stage.at_once or stage.count, stage.ideal_duration) for stage in stages] == [(25, 100), (5, 50), (1, 200)]


def test_the_example_in_the_docstring():
    record = record_of((100, 5, 20), (100, 5, 15), (100, 5, 10), (100, 5, 5), (100, 5, 0), (100, 1, 0))
    assert stages_of(record) == [Stage(75, TASK, 32, at_once=25), Stage(5, TASK, 20), Stage(1, TASK, 100)]


def held_to(slots, lengths):
    """Returns the record of tasks with these lengths, which are all asked for at once and run `slots` at a time."""
    free_at = [0] * slots
    ends = []
    for seconds in lengths:
        ends.append(free_at[0] + seconds)
        heapq.heapreplace(free_at, ends[-1])
    steps = []
    for start, end in pairwise(sorted({0, *ends})):
        left = sum(time > start for time in ends)
        steps.append((end - start, min(left, slots), max(left - slots, 0)))
    return record_of(*steps)


@pytest.mark.parametrize("slots", [8, 20, 40])
def test_uneven_tasks_that_were_held_take_about_as_long_as_the_slowest(slots):
    rng = random.Random(1)
    jobs = [[round(100 * rng.lognormvariate(0, 0.5)) for _ in range(60)] for _ in range(30)]
    rebuilt = sum(duration_of(stages_of(held_to(slots, lengths))) for lengths in jobs)
    assert rebuilt == pytest.approx(sum(map(max, jobs)), rel=0.12)


@pytest.mark.parametrize("slots", [1, 7, 20, 59])
def test_even_tasks_that_were_held_get_no_taper(slots):
    assert stages_of(held_to(slots, [100] * 60)) == [Stage(60, TASK, 100)]


def test_a_master_that_runs_alone_is_a_pause():
    assert stages_of(record_of((600, 0, 0))) == [Stage(1, {}, 600)]
    assert stages_of(record_of((15, 0, 0), (60, 4, 0), (1, 0, 0))) == [Stage(1, {}, 15), Stage(4, TASK, 60)]


def test_waiting_for_tasks_that_never_came_is_no_pause():
    assert stages_of(record_of((600, 0, 8))) == []


def test_a_late_short_wait_keeps_the_long_run_before_it():
    stages = stages_of(record_of((10, 64, 0), (3600, 8, 0), (10, 7, 1), (100, 8, 0)))
    assert duration_of(stages) == pytest.approx(3720, abs=10)


def test_work_that_preemption_threw_away_is_left_out():
    record = record_of((30, 10, 0), (60, 0, 10), (60, 10, 0))
    record.preempted = {"memory-mb": 300 * TASK["memory-mb"]}
    assert stages_of(record) == [Stage(10, TASK, 60)]


def test_only_the_work_between_two_times_is_kept():
    assert stages_of(record_of((100, 4, 0), (100, 8, 0)), 70, 150) == [Stage(4, TASK, 30), Stage(8, TASK, 50)]


def test_tasks_with_no_memory_are_counted_by_what_they_have():
    assert stages_of(record_of((60, 3, 0), task={"pods": 1})) == [Stage(3, {"pods": 1}, 60)]


def test_totals_alone_give_containers_of_one_core():
    record = finished_record(0, wait=50, seconds=600, held={"memory-mb": 32 * 1024, "vcores": 11})
    assert find_master(YARN, record) == MASTER
    assert stages_of(record) == [Stage(10, {"memory-mb": 3072, "vcores": 1}, 600)]


def test_totals_of_one_small_container_give_a_master_alone():
    record = finished_record(0, seconds=600, held={"memory-mb": 1024, "vcores": 1})
    assert find_master(YARN, record) == {"memory-mb": 1024, "vcores": 1}
    assert stages_of(record) == [Stage(1, {}, 600)]


@pytest.mark.parametrize(
    ("memory", "cores"), [(2049, 1.001), (10_240, 1.001), (4500, 1.3), (7800, 2.4), (500_000, 61.7)]
)
def test_totals_alone_keep_the_work_in_containers_of_a_likely_size(memory, cores):
    record = finished_record(0, seconds=3600)
    record.stretches[0].used = {"memory-mb": memory * 3600, "vcores": round(cores * 3600)}
    stages = stages_of(record)
    assert work_of(stages) + 2048 * 3600 == pytest.approx(memory * 3600, rel=0.01)
    assert duration_of(stages) == pytest.approx(3600, abs=2)
    assert all(stage.resources.get("memory-mb", 0) <= 8192 for stage in stages)


def test_a_short_query_between_two_polls_leaves_a_session_idle():
    record = record_of((3600, 0, 0))
    record.stretches[0].used["memory-mb"] += 20 * 1024
    assert stages_of(record) == [Stage(1, {"memory-mb": 1024, "vcores": 1}, 20), Stage(1, {}, 3580)]


def test_totals_alone_keep_the_gpus():
    record = finished_record(0, seconds=600, held={"memory-mb": 2048 + 4 * 8192, "vcores": 17, "yarn.io/gpu": 4})
    assert stages_of(record) == [Stage(4, {"memory-mb": 8192, "vcores": 4, "yarn.io/gpu": 1}, 600)]


def test_the_master_of_one_that_never_started_is_what_it_asked_for():
    record = record_of(wait=60, has_ended=False)
    record.master = {}
    assert find_master(YARN, record) == MASTER


@pytest.mark.parametrize("may_wait", [False, True])
def test_the_work_is_kept_and_only_waiting_is_taken_out(may_wait):
    rng = random.Random(1)
    for _ in range(300):
        steps = [
            (rng.randint(30, 900), rng.choice([0, 1, 2, 7, 40, 300]), rng.choice([0, 0, 5, 90]) if may_wait else 0)
            for _ in range(rng.randint(1, 12))
        ]
        stages = stages_of(record_of(*steps))
        work = sum(seconds * running for seconds, running, _ in steps) * TASK["memory-mb"]
        assert work_of(stages) == pytest.approx(work, rel=0.03), steps
        whole = sum(seconds for seconds, _, _ in steps)
        unhindered = sum(seconds for seconds, _, asked in steps if not asked)
        assert 0.97 * unhindered <= duration_of(stages) <= 1.03 * whole, steps
