"""The typical outcome of several replays."""

from statistics import median_low

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay import typical
from scheduler_ui.schedulers.replay.workload import read_workload
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.schedulers.yunikorn.replay.cases import FAIR, job, on_one_node, play, queue

# Each queue runs one job at a time and picks the next by chance, so its delay depends on the seed.
QUEUES = [queue(name, maxapplications=1, properties=FAIR) for name in "ab"]
JOBS = [job(name, seconds=seconds) for name in "ab" for seconds in (10, 100, 1000, 3000)]
CHANCY = on_one_node(10, QUEUES, *JOBS)


def play_typical(played, **options):
    return typical.simulate_typical(scheduler, Scenario(played["config"]), read_workload(played), **options)


def delay_in(outcome, path):
    return sum(each.delay(outcome.end) for each in outcome.applications if each.queue == path)


def test_each_queue_has_its_median_delay_and_the_waits_of_that_run():
    runs = [play(CHANCY, seed=seed) for seed in range(typical.MAX_RUNS)]
    outcome = play_typical(CHANCY)
    for path in ("root.a", "root.b"):
        delays = sorted(delay_in(run, path) for run in runs)
        assert delays[0] < delay_in(outcome, path) == median_low(delays)
        assert outcome.held[path, "queue_app_limit", path] == delay_in(outcome, path)


def test_a_large_workload_is_run_once(monkeypatch):
    monkeypatch.setattr(typical, "MAX_TASKS_IN_ALL", 10)
    assert play_typical(CHANCY) == play(CHANCY)


def test_runs_that_agree_are_not_repeated():
    fractions = []
    jobs = [job("a", at=100 * number) for number in range(100)]
    play_typical(on_one_node(10, [queue("a")], *jobs), on_progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 1 < fractions[-1] * typical.MAX_RUNS <= 2


def test_an_empty_workload_has_an_empty_outcome():
    assert play_typical(on_one_node(10, QUEUES)).applications == []
