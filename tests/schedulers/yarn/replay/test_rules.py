"""Each of the Capacity Scheduler's rules by itself, on nodes of 8 GiB."""

import pytest

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.simulation import ENDLESS_PREEMPTION, simulate
from scheduler_ui.schedulers.replay.workload import NodeGroup, Stage, Workload, WorkloadApplication
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.settings import DOMINANT_CALCULATOR
from scheduler_ui.schedulers.yarn.config.site import MONITOR
from tests.support.simulator import in_units_of

NODE = in_units_of("yarn", 8, 8)
PLAIN = {
    "root.queues": "a,b",
    "root.a.capacity": 50,
    "root.b.capacity": 50,
    "user-limit-factor": -1,
    "maximum-am-resource-percent": 1,
}
PREEMPTING = {MONITOR: "true"}


def job(tasks, size=1, at=0, seconds=100, queue="root.a", master=0, **fields):
    stage = Stage(tasks, size if isinstance(size, dict) else in_units_of("yarn", size), seconds)
    master = in_units_of("yarn", master) if master else None
    return {"at": at, "queue": queue, "master": master, "stages": [stage], **fields}


def play(settings, *jobs, nodes=2, site=None, release=""):
    config = {f"yarn.scheduler.capacity.{key}": str(value) for key, value in (PLAIN | settings).items()}
    applications = [WorkloadApplication(f"a{number}", **fields) for number, fields in enumerate(jobs)]
    workload = Workload(nodes=[NodeGroup(nodes, NODE)] if isinstance(nodes, int) else nodes, applications=applications)
    return simulate(scheduler, Scenario(config, site=site or {}, release=release), workload, timelines=True)


def gibibytes_at(outcome, moment):
    """Returns what each application uses at a moment."""
    latest = [[usage.used for usage in each.usage if usage.at <= moment][-1] for each in outcome.applications]
    return [used.get("memory-mb", 0) // 1024 for used in latest]


def starts(outcome):
    return [each.started for each in outcome.applications]


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({"root.a.capacity": 75, "root.b.capacity": 25}, [12, 4]),
        ({"root.a.capacity": 100, "root.b.capacity": 0, "root.b.maximum-applications": 9}, [16, 0]),
        ({"root.a.capacity": 75, "root.b.capacity": 25, "root.b.maximum-capacity": 12.5}, [14, 2]),
    ],
)
def test_busy_queues_share_by_their_guarantees_within_their_maximums(settings, shares):
    assert gibibytes_at(play(settings, job(20), job(20, queue="root.b")), 0) == shares


def test_a_queue_with_priority_takes_what_the_guarantees_leave():
    settings = {"root.queues": "a,b,c", "root.a.capacity": 25, "root.b.capacity": 25, "root.c.capacity": 50}
    settings |= {"root.ordering-policy": "priority-utilization", "root.b.priority": 1}

    assert gibibytes_at(play(settings, job(20), job(20, queue="root.b")), 0) == [4, 12]


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [16, 0]),
        ({"root.a.ordering-policy": "fair"}, [8, 8]),
        ({"root.a.minimum-user-limit-percent": 50}, pytest.approx([8, 8], abs=1)),
        ({"root.a.user-limit-factor": 0.5}, [5, 5]),  # Each may pass its limit by one container.
        ({"root.a.user-limit-factor": 0.5, "root.a.user-settings.bo.weight": 0.5}, [5, 3]),
    ],
)
def test_two_users_share_a_leaf(settings, shares):
    assert gibibytes_at(play(settings, job(20, user="ana"), job(20, user="bo")), 0) == shares


def test_priority_counts_up_to_the_clusters_maximum():
    jobs = job(16), job(16, priority=5)

    assert starts(play({}, *jobs)) == [0, 100]
    assert starts(play({}, *jobs, site={"yarn.cluster.max-application-priority": "9"})) == [100, 0]


@pytest.mark.parametrize(
    ("settings", "second_user", "held_by"),
    [
        ({"maximum-am-resource-percent": 0.1}, "bo", ("queue_am_limit", "root.a")),
        ({"maximum-am-resource-percent": 0.25}, "ana", ("user_am_limit", "root.a")),
        ({"root.max-parallel-apps": 1}, "bo", ("queue_app_limit", "root")),
        ({"user.ana.max-parallel-apps": 1}, "ana", ("user_app_limit", "")),
    ],
)
def test_a_limit_on_applications_holds_the_second_until_the_first_ends(settings, second_user, held_by):
    outcome = play(settings, job(1, master=2, user="ana"), job(1, master=2, user=second_user))

    assert starts(outcome) == [0, 100]
    assert outcome.held == {("root.a", *held_by): 100}


def test_a_full_queue_rejects_only_while_it_is_full():
    outcome = play({"root.a.maximum-applications": 1}, job(1), job(1, at=50), job(1, at=100))

    assert starts(outcome) == [0, None, 100]


def test_those_behind_the_first_in_line_wait_for_the_same_maximum():
    outcome = play({"root.a.maximum-capacity": 50}, job(2, size=6), job(1))

    assert outcome.applications[1].waited == {"queue_maximum": 100}


def test_a_large_container_reserves_a_node_against_small_ones():
    nodes = [NodeGroup(1, NODE), NodeGroup(8, in_units_of("yarn", 2, 2))]

    outcome = play({}, job(1, size=4), job(1, size=8, at=1), job(20, at=2, seconds=500, queue="root.b"), nodes=nodes)

    assert starts(outcome) == [0, 100, 2]


def test_only_the_dominant_calculator_counts_cores():
    hungry = job(8, size=in_units_of("yarn", 1, 4))

    assert gibibytes_at(play({}, hungry), 0) == [8]
    assert gibibytes_at(play({"resource-calculator": DOMINANT_CALCULATOR}, hungry), 0) == [4]


def test_a_label_is_only_for_queues_that_may_use_it():
    settings = {"root.b.accessible-node-labels": " ", "root.a.default-node-label-expression": "fast"}
    settings |= {f"{path}.accessible-node-labels.fast.capacity": 100 for path in ("root", "root.a")}
    nodes = [NodeGroup(2, NODE), NodeGroup(1, NODE, "fast")]

    allowed, refused = play(settings, job(16), job(1, queue="root.b", partition="fast"), nodes=nodes).applications

    assert (allowed.partition, allowed.finished, refused.queue) == ("fast", 200, None)


def test_a_new_queue_takes_from_the_guarantees_of_its_siblings():
    settings = {"root.a.capacity": "1w", "root.b.capacity": "1w", "root.auto-queue-creation-v2.enabled": "true"}
    settings |= {"root.a.user-limit-factor": 1, "root.auto-queue-creation-v2.leaf-template.capacity": "2w"}

    outcome = play(settings, job(40), job(1, at=50, queue="root.new"))

    assert (gibibytes_at(outcome, 50), gibibytes_at(outcome, 100)) == ([9, 1], [5, 1])


@pytest.mark.parametrize(
    ("settings", "site", "gets_it_back"),
    [({}, PREEMPTING, True), ({}, {}, False), ({"root.a.disable_preemption": "true"}, PREEMPTING, False)],
)
def test_preemption_takes_back_a_guarantee(settings, site, gets_it_back):
    outcome = play(settings, job(16, seconds=1000), job(8, at=10, seconds=1000, queue="root.b"), site=site)

    assert gibibytes_at(outcome, 24) == [16, 0]
    assert gibibytes_at(outcome, 500) == ([8, 8] if gets_it_back else [16, 0])
    assert outcome.preempted == (8 if gets_it_back else 0)


def test_an_application_whose_master_is_preempted_starts_again():
    borrowers = [job(1, master=1, seconds=1000, user=f"user{number}") for number in range(8)]
    settings = {"root.a.capacity": 25, "root.b.capacity": 75}

    outcome = play(settings, *borrowers, job(12, at=10, seconds=1000, queue="root.b"), site=PREEMPTING)

    assert gibibytes_at(outcome, 900)[-1] == 12
    assert all(each.finished for each in outcome.applications)


def test_endless_preemption_ends():
    """The policy frees room for a task that no node can hold, and the victim takes it back."""
    nodes = [NodeGroup(4, in_units_of("yarn", 4, 8)), NodeGroup(1, in_units_of("yarn", 8, 1))]
    settings = {"resource-calculator": DOMINANT_CALCULATOR}
    unplaceable = job(1, size=in_units_of("yarn", 8, 4), at=1, queue="root.b")

    outcome = play(settings, job(17, seconds=10**8), unplaceable, nodes=nodes, site=PREEMPTING)

    assert outcome.applications[1].waited.keys() == {"too_large"}
    assert outcome.left_out == [ENDLESS_PREEMPTION]


@pytest.mark.parametrize(
    "refused",
    [
        job(1, master=6),
        job(4, size=6),
        job(1, size=9, queue="root.b"),
        job(1, size={"memory-mb": 1024, "yarn.io/gpu": 1}),
    ],
    ids=["large master", "large task", "larger than every node", "a resource that no node has"],
)
def test_an_application_is_rejected_if_yarn_would_refuse_one_of_its_requests(refused):
    outcome = play({"root.a.maximum-allocation-mb": 4096}, refused, job(1, size=4))

    assert [(each.queue, each.finished) for each in outcome.applications] == [(None, None), ("root.a", 100)]


def test_says_what_it_leaves_out():
    settings = {"root.b.maximum-application-lifetime": 60, "lazy-preemption-enabled": "true"}

    assert play(settings, site=PREEMPTING).left_out == [
        "The replay leaves out lazy preemption.",
        "The replay leaves out limits on an application's lifetime, in root.b.",
    ]


@pytest.mark.parametrize("release", ["2.10.2", "3.3.6"])
def test_older_releases_place_by_their_own_rules(release):
    outcome = play(
        {"user-limit-factor": 1, "queue-mappings": "u:ana:b"}, job(1, queue=None, user="ana"), release=release
    )

    assert (outcome.applications[0].queue, outcome.applications[0].finished) == ("root.b", 100)
