"""What holds for any config and workload, tried on seeded random ones."""

from collections import Counter
from random import Random

import pytest

from tests.schedulers.yunikorn.replay.cases import CREATE, GI, case, job, limit, nodes, partition, play, queue, quota

LEAVES = ["p.a", "p.b", "q.c", "q.d", "made"]


def random_leaf(random, name):
    properties = {
        "application.sort.policy": random.choice(["fifo", "fair"]),
        "application.sort.priority": random.choice(["enabled", "disabled"]),
        "priority.offset": random.choice(["0", "0", "0", "0", "3"]),
        "priority.policy": random.choice(["default", "fence"]),
        "preemption.delay": random.choice(["1s", "30s"]),
    }
    limits = [limit("users", "*", maxresources={"memory": "8Gi"}, maxapplications=2)]
    return queue(
        name,
        guaranteed=random.choice([0, 2, 5]),
        max=random.choice([0, 9, 12]),
        maxapplications=random.choice([0, 2]),
        properties=properties,
        limits=random.choice([None, limits]),
    )


def random_job(random):
    made = job(random.choice(LEAVES), at=10 * random.randrange(30), user=random.choice(["ana", "bo"]))
    made["stages"] = [
        {
            "count": random.randint(1, 8),
            "resources": random.choice([{}, *({"memory": size * GI} for size in (0, 1, 1, 2, 3, 5))]),
            "seconds": random.choice([10, 100, 4000]),
            "at_once": random.choice([None, 2]),
        }
        for _ in range(random.randrange(3))
    ]
    made["master"] = random.choice([None, made["master"], made["master"]])
    made["priority"] = random.choice([0] * 20 + [2])
    made["tags"] = random.choice([{}, quota(6), quota(20)])
    return made


def random_case(random, empty_nodes):
    p = queue("p", random_leaf(random, "a"), random_leaf(random, "b"), max=12, guaranteed=random.choice([0, 10]))
    q = queue("q", random_leaf(random, "c"), random_leaf(random, "d"))
    sorting = {"type": random.choice(["fair", "binpacking"])}
    tree = partition(p, q, preempts=True, placementrules=CREATE, nodesortpolicy=sorting)
    return case([tree], [nodes(2, 7), nodes(1, 4), nodes(empty_nodes, 0)], *(random_job(random) for _ in range(20)))


def peak_gib(applications):
    changes = Counter()
    for application in applications:
        before = 0
        for usage in application.usage:
            now = usage.used.get("memory", 0) // GI
            changes[usage.at] += now - before
            before = now
    used = peak = 0
    for moment in sorted(changes):
        used += changes[moment]
        peak = max(peak, used)
    return peak


@pytest.mark.parametrize("seed", range(30))
def test_a_replay_ends_repeats_and_keeps_within_the_limits(seed):
    played = random_case(Random(seed), empty_nodes=200 if seed % 3 == 0 else 0)  # With many nodes, pods start in runs.
    outcome = play(played, timelines=True)
    assert outcome == play(played, timelines=True)
    assert peak_gib(outcome.applications) <= 18
    assert peak_gib(each for each in outcome.applications if each.queue.startswith("root.p.")) <= 12
    for each in outcome.applications:
        assert each.finished is None or each.finished >= each.at + each.ideal_duration
