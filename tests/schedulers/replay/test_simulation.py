"""What must hold for a replay on any scheduler."""

import json
import random
from collections import Counter

import pytest

from scheduler_ui.schedulers import NAMES, get_scheduler
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.replay.outcome import Stretch, Usage
from scheduler_ui.schedulers.replay.simulation import Simulation, simulate
from scheduler_ui.schedulers.replay.workload import NodeGroup, Stage, Workload, WorkloadApplication
from tests.support.simulator import in_units_of

NODE = 8  # GiB, and as many cores.
LEAVES = ("root.a", "root.b.c", "root.b.d")

pytestmark = pytest.mark.parametrize("kind", NAMES)


def make_scenario(kind, nodes, maximum=100, rng=None):
    """Returns a config with preemption, in which root.b may have `maximum` percent. `rng` adds random limits."""
    if kind == "yarn":
        return make_yarn_scenario(maximum, rng)
    memory = max(nodes, 1) * NODE * 1024

    def queue(name, percent, **others):
        resources = {"guaranteed": {"memory": f"{memory * percent // 100}Mi"}}
        if name == "b":
            resources["max"] = {"memory": f"{memory * maximum // 100}Mi"}
        elif rng and rng.random() < 0.3:
            others["maxapplications"] = 2
        return {"name": name, "resources": resources, **others}

    queues = [queue("a", 50), queue("b", 50, queues=[queue("c", 25), queue("d", 25)])]
    root = {"name": "root", "submitacl": "*", "queues": queues}
    return Scenario(json.dumps({"partitions": [{"name": "default", "queues": [root]}]}))


def make_yarn_scenario(maximum, rng):
    settings = {"root.queues": "a,b", "root.b.queues": "c,d", "root.b.maximum-capacity": maximum}
    settings |= {f"{path}.capacity": 50 for path in ("root.b", *LEAVES)}
    settings |= {"user-limit-factor": -1, "maximum-am-resource-percent": 0.5}
    if rng:
        calculator = rng.choice(["Default", "Dominant"])
        settings["resource-calculator"] = f"org.apache.hadoop.yarn.util.resource.{calculator}ResourceCalculator"
        settings["root.b.max-parallel-apps"] = rng.choice([3, 100])
        for path in LEAVES:
            settings[f"{path}.user-limit-factor"] = rng.choice([1, 3, -1])
            settings[f"{path}.minimum-user-limit-percent"] = rng.choice([25, 100])
            settings[f"{path}.maximum-am-resource-percent"] = rng.choice([0.1, 0.5, 1])
            settings[f"{path}.ordering-policy"] = rng.choice(["fifo", "fair"])
    config = {f"yarn.scheduler.capacity.{key}": str(value) for key, value in settings.items()}
    return Scenario(config, site={"yarn.resourcemanager.scheduler.monitor.enable": "true"})


def make_workload(kind, nodes, *applications):
    return Workload(nodes=[NodeGroup(nodes, in_units_of(kind, NODE, NODE))], applications=list(applications))


def make_application(kind, name, at, *stages, queue="root.a", user="ana", master=1):
    """Returns an application whose stages are given as (count, GiB, seconds, at once). None for GiB is a pause."""
    made = [Stage(count, {} if size is None else in_units_of(kind, size), *rest) for count, size, *rest in stages]
    return WorkloadApplication(name, at, user, ["staff"], queue, in_units_of(kind, master) if master else None, made)


def make_random_workload(kind, nodes, rng):
    applications = []
    for number in range(15):
        stages = [
            (rng.randint(1, 12), rng.choice([None, 1, 1, 2, 3, 4]), rng.randint(1, 200), rng.choice([None, 2]))
            for _ in range(rng.randint(0, 3))
        ]
        fields = {"queue": rng.choice(LEAVES), "user": rng.choice(["ana", "bo"]), "master": rng.choice([0, 1, 2])}
        applications.append(make_application(kind, f"a{number}", rng.randrange(400), *stages, **fields))
    return make_workload(kind, nodes, *applications)


def play(kind, nodes, *applications, maximum=100, **options):
    workload = make_workload(kind, nodes, *applications)
    return simulate(get_scheduler(kind), make_scenario(kind, nodes, maximum), workload, **options)


@pytest.mark.parametrize("seed", range(15))
def test_random_workloads_keep_within_nodes_and_maximums(kind, seed, monkeypatch):
    rng = random.Random(seed)
    scheduler = get_scheduler(kind)
    nodes = rng.randint(2, 5)
    maximum = rng.choice([50, 75, 100])
    arguments = scheduler, make_scenario(kind, nodes, maximum, rng), make_random_workload(kind, nodes, rng), seed
    node_memory = in_units_of(kind, NODE)[scheduler.memory]
    first_outcome = simulate(*arguments)
    requests = set()
    start = Simulation.start

    def start_and_check(simulation, request, chosen):
        start(simulation, request, chosen)
        requests.add(request)
        by_node = Counter()
        under_b = 0
        for each in requests:
            for batch in each.batches:
                for node in batch.nodes:
                    by_node[id(node)] += each.resources[scheduler.memory]
            if each.run.outcome.queue != "root.a":
                under_b += each.running * each.resources[scheduler.memory]
        assert request.pending >= 0
        assert max(by_node.values()) <= node_memory
        assert under_b <= nodes * node_memory * maximum / 100

    monkeypatch.setattr(Simulation, "start", start_and_check)
    outcome = simulate(*arguments)

    assert requests
    assert outcome == first_outcome
    for each in outcome.applications:
        if each.finished is not None:
            delay = each.finished - each.at - each.ideal_duration
            assert each.at <= each.started <= each.finished
            assert delay >= 0
            assert each.preempted or delay <= sum(each.waited.values())


def test_stages_waves_and_pauses_take_their_ideal_time_on_an_idle_cluster(kind):
    application = make_application(kind, "a", 7, (5, 1, 10, 2), (1, None, 33), (3, 2, 20))

    [outcome] = play(kind, 2, application).applications

    assert (outcome.queue, outcome.started, outcome.finished, outcome.waited) == ("root.a", 7, 7 + 30 + 33 + 20, {})


def test_timelines_show_use_and_the_queue_whose_maximum_holds_it(kind):
    application = make_application(kind, "a", 0, (3, 4, 100), queue="root.b.c", master=0)

    outcome = play(kind, 2, application, maximum=50, timelines=True)

    [only] = outcome.applications
    assert only.usage == [
        Usage(0, in_units_of(kind, 8, 2), in_units_of(kind, 4)),
        Usage(100, in_units_of(kind, 4), {}),
        Usage(200, {}, {}),
    ]
    assert only.stretches == [Stretch(0, 100, "queue_maximum", "root.b")]
    assert outcome.held == {("root.b.c", "queue_maximum", "root.b"): 100}
    assert (only.wait(outcome.end), only.delay(outcome.end)) == (0, 100)


def test_a_rejected_application_has_no_queue_and_no_delay(kind):
    outcome = play(kind, 1, make_application(kind, "a", 0, (1, 1, 10), queue="root.b"))

    assert (outcome.applications[0].queue, outcome.total_delay) == (None, 0)


def test_ends_with_no_nodes(kind):
    [outcome] = play(kind, 0, make_application(kind, "a", 0, (1, 1, 10))).applications

    assert (outcome.started, outcome.finished) == (None, None)


def test_ends_with_no_applications(kind):
    assert play(kind, 1).end == 0


def test_ends_with_a_task_that_is_larger_than_any_node(kind):
    [outcome] = play(kind, 1, make_application(kind, "a", 0, (1, 1000, 10))).applications

    assert outcome.finished is None
    assert (outcome.queue is None) == (kind == "yarn")  # YuniKorn lets it wait for ever.


def test_ends_with_tasks_of_no_size(kind):
    application = WorkloadApplication("a", 0, queue="root.a", stages=[Stage(20, in_units_of(kind, 0, 0), 10)])

    assert play(kind, 1, application).end <= 30


def test_the_caller_hears_of_progress_and_can_cancel(kind):
    fractions = []

    def cancel_half_way(fraction):
        fractions.append(fraction)
        if fraction > 0.5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        play(kind, 1, make_application(kind, "a", 0, (1000, 1, 1, 1)), on_progress=cancel_half_way)
    assert len(fractions) > 2
    assert fractions == sorted(fractions)


def test_a_config_that_the_scheduler_would_refuse_is_unusable(kind):
    config = {"yarn": {"yarn.scheduler.capacity.root.queues": "a"}, "yunikorn": "partitions: [{queues: [{name: a b}]}]"}

    with pytest.raises(UnusableInput, match="would refuse"):
        simulate(get_scheduler(kind), Scenario(config[kind]), make_workload(kind, 1))
