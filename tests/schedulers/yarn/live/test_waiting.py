"""Each reason, as a real ResourceManager produces it."""

import pytest

from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, RELEASES, add_label, ask, poll, resource_manager, start, submit

pytestmark = pytest.mark.slow

GIB = 1024
SMALL = ("am", "useram", "serial", "capped", "stalled", "greedy", "once")  # Each is guaranteed 32 GiB of 512.
LABELS = {"single": [2], "pair": [3, 4], "tiny": [5], "empty": []}  # Nodes have 256 GiB; 0 and 1 have no label.
NO_AM_LIMIT = 100
QUEUES = {
    "root.queues": ",".join([*SMALL, "labelled"]),
    **{f"root.{name}.capacity": 6.25 for name in SMALL},
    **{f"root.{name}.maximum-capacity": 6.25 for name in ("am", "capped", "stalled")},
    **{f"root.{name}.maximum-am-resource-percent": NO_AM_LIMIT for name in ("capped", "stalled", "greedy", "labelled")},
    "root.am.maximum-am-resource-percent": 0.34375,
    "root.greedy.user-limit-factor": 0.125,
    "root.serial.max-parallel-apps": 1,
    "root.serial.queues": "child",
    "root.serial.child.capacity": 100,
    "user.solo.max-parallel-apps": 1,
    "root.labelled.capacity": 100 - 6.25 * len(SMALL),
    **{
        f"{queue}.accessible-node-labels.{label}.capacity": 100
        for label in LABELS
        for queue in ("root", "root.labelled")
    },
}
SITE = {"yarn.scheduler.minimum-allocation-mb": 512, "yarn.scheduler.maximum-allocation-mb": 256 * GIB, **MUTABLE}


@pytest.fixture(scope="module", params=RELEASES)
def url(request):
    with resource_manager(QUEUES, SITE, request.param, nodes=6, apps=0) as url:
        for label, nodes in LABELS.items():
            add_label(url, label, nodes)
        yield url


def waiting(url, app, reason):
    """The scheduler looks at an application only on a node's heartbeat, so the verdict may take a moment."""

    def verdict():
        found = next(each.waiting for each in poll(url).applications if each.id == app)
        return found if found.reason == reason else print(found)

    return eventually(verdict)


def test_the_queues_am_limit(url):
    for user in "abcde":
        submit(url, "am", user)
    verdict = waiting(url, submit(url, "am", memory=2560), "queue_am_limit")
    assert (verdict.evidence, verdict.shortfall) == ("reported", {"memory-mb": 1536})
    assert verdict.arithmetic == "10 GiB in use + 2.5 GiB asked > 11 GiB"
    assert (verdict.queue, verdict.setting) == ("root.am", "maximum-am-resource-percent")
    assert "an AM of 1 GiB" in verdict.user_advice
    assert [check.outcome for check in verdict.checks] == ["ok", "ok", "blocked", *["not reached"] * 6]


def test_one_users_am_limit(url):
    submit(url, "useram")
    verdict = waiting(url, submit(url, "useram"), "user_am_limit")
    assert (verdict.shortfall, verdict.setting) == ({"memory-mb": 512}, "user-limit-factor")


def test_an_ancestors_limit_on_parallel_applications_which_has_no_diagnostics(url):
    submit(url, "child")
    held = submit(url, "child")
    verdict = waiting(url, held, "queue_app_limit")
    assert ask(url, f"apps/{held}").json()["app"]["diagnostics"] == ""
    assert (verdict.evidence, verdict.queue, verdict.setting) == ("inferred", "root.serial", "max-parallel-apps")


def test_a_users_limit_on_parallel_applications(url):
    submit(url, "once", "solo")
    verdict = waiting(url, submit(url, "once", "solo"), "user_app_limit")
    assert (verdict.queue, verdict.setting) == ("", "user.solo.max-parallel-apps")


def test_the_queues_maximum(url):
    start(url, "capped", memory=20 * GIB)
    verdict = waiting(url, submit(url, "capped", memory=20 * GIB), "queue_maximum")
    assert (verdict.shortfall, verdict.setting) == ({"memory-mb": 8 * GIB}, "maximum-capacity")


def test_a_request_that_does_not_fit_holds_back_those_behind_it(url):
    blocker = submit(url, "stalled", memory=40 * GIB)
    verdict = waiting(url, blocker, "too_large")
    assert (verdict.arithmetic, verdict.setting) == ("40 GiB asked > 32 GiB", "maximum-capacity")
    assert "can never fit" in verdict.message
    assert waiting(url, submit(url, "stalled"), "in_line").blocked_by == blocker


def test_the_user_limit(url):
    start(url, "greedy", memory=6 * GIB)
    verdict = waiting(url, submit(url, "greedy"), "user_limit")
    assert (verdict.shortfall, verdict.setting) == ({"memory-mb": 2 * GIB}, "user-limit-factor")


def test_a_full_partition(url):
    start(url, "labelled", memory=200 * GIB, label="single")
    verdict = waiting(url, submit(url, "labelled", memory=100 * GIB, label="single"), "cluster_full")
    assert (verdict.shortfall, verdict.setting) == ({"memory-mb": 44 * GIB}, None)


def test_room_that_is_spread_over_several_nodes_and_then_reserved(url):
    for _ in range(2):
        start(url, "labelled", memory=150 * GIB, label="pair")
    verdict = waiting(url, submit(url, "labelled", memory=150 * GIB, label="pair"), "node_constraints")
    assert verdict.shortfall == {"memory-mb": 44 * GIB}
    eventually(lambda: poll(url).queues[0].partitions["pair"].used["memory-mb"] == 450 * GIB)
    verdict = waiting(url, submit(url, "labelled", memory=100 * GIB, label="pair"), "cluster_full")
    assert verdict.arithmetic == "100 GiB asked > 62 GiB free"


def test_a_container_larger_than_every_node(url):
    size = {"resource": {"memory": 8 * GIB, "vCores": 8}, "overCommitTimeout": -1}
    ask(url, "nodes/node-5:8041/resource", "POST", json=size).raise_for_status()
    verdict = waiting(url, submit(url, "labelled", memory=10 * GIB, label="tiny"), "too_large")
    assert verdict.shortfall == {"memory-mb": 2 * GIB}


def test_a_partition_without_nodes(url):
    assert "partition empty" in waiting(url, submit(url, "labelled", label="empty"), "no_nodes").message


def test_an_am_that_has_its_container_is_in_line(url):
    assert "starting" in waiting(url, start(url, "labelled"), "in_line").message
