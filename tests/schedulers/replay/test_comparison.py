import pytest

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History, Runs, anchor, compare, compare_runs
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome, Outcome
from scheduler_ui.schedulers.replay.results import WhatIf
from scheduler_ui.schedulers.replay.spare_nodes import find_spare_nodes
from scheduler_ui.schedulers.replay.what_if import apply_what_if, scale_nodes
from scheduler_ui.schedulers.replay.wording import format_from_to
from scheduler_ui.schedulers.replay.workload import NodeGroup, Workload, WorkloadApplication
from tests.support.small_workloads import YARN, as_stored, replay_in_process, small_workload

yarn = get_scheduler("yarn")
BEFORE = Scenario(YARN)
RAISED = Scenario(yarn.edit(YARN, [Edit("set", "root.etl", "user-limit-factor", "2")]))
TWO_JOBS = Workload(nodes=[], applications=[WorkloadApplication("etl", 0), WorkloadApplication("ml", 0)])
HOUR = 3600


@pytest.fixture(autouse=True)
def _in_process(monkeypatch):
    replay_in_process(monkeypatch)


def run(etl, ml):
    """Returns an outcome with these delays. None never finishes, and "rejected" is."""
    applications = [
        ApplicationOutcome(name, 0, 0)
        if delay == "rejected"
        else ApplicationOutcome(name, 0, 0, f"root.{name}", "", 0, delay)
        for name, delay in (("etl", etl), ("ml", ml))
    ]
    return Outcome(applications, end=0)


def compare_two_jobs(before, after, real=None):
    return compare_runs(TWO_JOBS, Runs(before, after, before), real and History(real.applications))


def test_the_first_line_names_the_gain_and_who_pays():
    comparison = compare_two_jobs([run(310 * HOUR, 120)], [run(140 * HOUR, 540)])
    assert comparison.headline == (
        "Waiting falls from 310 to 140 hours. etl gains most; ml's 95th percentile rises from 2 to 9 minutes."
    )
    assert [job.id for job in comparison.winners + comparison.losers] == ["etl", "ml"]
    assert as_stored(comparison) == comparison


def test_a_change_within_the_noise_is_no_clear_change():
    comparison = compare_two_jobs([run(1000, 0), run(1400, 0)], [run(900, 0), run(1200, 0)])
    assert comparison.headline == "No clear change: waiting stays at about 20 minutes."
    assert (comparison.total.low, comparison.total.high, comparison.winners) == (700, 1400, [])


@pytest.mark.parametrize(("fate", "words"), [("rejected", "would be rejected"), (None, "would never finish")])
def test_a_lost_application_is_said_first_and_is_no_gain(fate, words):
    comparison = compare_two_jobs([run(9 * HOUR, 600)], [run(fate, 600)])
    assert comparison.headline.startswith(f"1 application {words}. No clear change")
    assert (comparison.total.gain, comparison.total.direction, comparison.winners) == (0, "worse", [])
    assert (comparison.queues[0].queue, comparison.queues[0].lost) == ("root.etl", 1)


def test_figures_are_anchored_on_what_happened():
    comparison = compare_two_jobs([run(1000, 0)], [run(400, 0)], real=run(1100, 0))
    assert (comparison.total.before.total, comparison.total.after.total) == (1100, 500)
    assert sum(point.after for point in comparison.series) == 500
    assert not comparison.fit.is_poor


def test_a_poor_fit_is_said_first():
    comparison = compare_two_jobs([run(1000, 0)], [run(400, 0)], real=run(5000, 0))
    assert comparison.headline.startswith("Take this as a rough guide")


def test_a_replay_that_overstates_a_delay_cannot_take_it_below_zero():
    assert anchor(real=50, replayed=100, predicted=10) == 5


def test_a_raised_limit_frees_its_queue():
    comparison = compare(yarn, BEFORE, RAISED, small_workload("yarn"))
    assert [(each.queue, each.direction, each.after.total) for each in comparison.queues] == [
        ("root.etl", "better", 0),
        ("root.ml", "unclear", 0),
    ]


def test_each_application_is_anchored_on_the_config_that_was_in_force():
    workload = small_workload("yarn", count=4, queues=["root.etl"])
    real = [
        ApplicationOutcome(each.id, each.at, 100, "root.etl", finished=each.at + (200 if each.at < 1500 else 100))
        for each in workload.applications
    ]
    comparison = compare(yarn, RAISED, BEFORE, workload, history=History(real, [(0, BEFORE), (1500, RAISED)]))
    assert (comparison.fit.error, comparison.total.before.total, comparison.total.after.total) == (0, 0, 400)


def test_fewer_nodes_make_jobs_wait():
    comparison = compare(yarn, RAISED, RAISED, small_workload("yarn"), what_if=WhatIf(nodes_percent=30))
    assert comparison.headline.startswith("With 3 nodes in place of 10, waiting rises from 0 seconds to")


def test_more_load_adds_copies_to_every_queue():
    applications = apply_what_if(small_workload("yarn"), WhatIf(load_percent=150)).applications
    assert [each.queue for each in applications[40:]].count("root.ml") == 10
    assert len(applications) == 60


def test_single_nodes_scale_as_a_whole_and_each_partition_keeps_one():
    groups = [NodeGroup(1, {"memory": size}) for size in range(10)] + [NodeGroup(1, {}, "gpu")]
    assert [group.partition for group in scale_nodes(groups, 0.3)] == ["", "", "", "gpu"]


def test_the_spare_nodes_are_those_that_no_job_needs():
    unlimited = Scenario(yarn.edit(YARN, [Edit("set", "", "user-limit-factor", "10")]))
    spare = find_spare_nodes(yarn, unlimited, unlimited, small_workload("yarn", count=6))
    assert spare.headline.startswith("You could give back 5 of 10 nodes")  # A job has 9 tasks, and a node takes 2.


def test_two_delays_keep_their_own_units():
    assert format_from_to(3 * HOUR, 20) == "from 3 hours to 20 seconds"


def test_the_queues_add_up_to_the_total():
    comparison = compare_two_jobs([run(10_000, 1000)], [run(2000, 7000)], real=run(7000, 1200))
    assert comparison.total.after.total == sum(each.after.total for each in comparison.queues)


def test_the_range_allows_for_the_error_of_the_fit():
    total = compare_two_jobs([run(900, 0)], [run(400, 0)], real=run(1000, 0)).total
    assert (total.low, total.after.total, total.high) == (450, 500, 550)


def test_jobs_that_finished_only_in_reality_spoil_the_fit():
    comparison = compare_two_jobs([run("rejected", 0)], [run("rejected", 0)], real=run(HOUR, 0))
    assert comparison.headline.startswith("1 application would not finish either way. Take this as a rough guide")


def test_a_new_setting_that_is_not_simulated_is_said_first():
    after = run(0, 0)
    after.left_out = ["Lifetimes are not simulated."]
    assert compare_two_jobs([run(0, 0)], [after]).headline.startswith("Lifetimes are not simulated.")


def test_more_load_delays_a_queue_that_runs_one_job_at_a_time():
    serial = Scenario(yarn.edit(YARN, [Edit("set", "root.ml", "max-parallel-apps", "1")]))
    workload = small_workload("yarn", count=3, queues=["root.ml"])
    for application in workload.applications:
        application.at = 0
    comparison = compare(yarn, serial, serial, workload, what_if=WhatIf(load_percent=1000))
    assert comparison.total.after.total > 3 * comparison.total.before.total


def test_where_no_node_can_go_the_price_of_one_is_given():
    workload = small_workload("yarn", count=1, queues=["root.ml"])
    workload.nodes = [NodeGroup(5, workload.nodes[0].resources)]
    spare = find_spare_nodes(yarn, BEFORE, BEFORE, workload)
    assert spare.headline.startswith("No node can go: with 4 of 5 nodes, the mean delay would rise")


def test_spare_nodes_are_not_counted_under_a_config_that_rejects_everything():
    with pytest.raises(UnusableInput, match="No application finishes"):
        find_spare_nodes(yarn, BEFORE, BEFORE, small_workload("yarn", count=2, queues=["root.gone"]))
