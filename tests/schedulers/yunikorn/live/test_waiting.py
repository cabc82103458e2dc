"""Each reason for waiting, brought about on a real YuniKorn."""

import pytest

from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.nodes import NodeRoom
from scheduler_ui.schedulers.yunikorn.live.state import PartitionState, Quotas
from scheduler_ui.schedulers.yunikorn.live.waiting.explain import explain_wait
from tests.support.real import eventually
from tests.support.yunikorn import CORDON, GIB, NODE_GIB, NODES, TWO_PARTITIONS, UNCORDON, Poller, resources, yunikorn

NODE_NAMES = [f"node-{index:04}" for index in range(NODES)]


@pytest.fixture
def why(poller):
    def wait_for(application, reason, evidence=None, saying=""):
        def probe():
            found = poller.only(application).waiting
            fits = found and found.reason == reason and evidence in (None, found.evidence) and saying in found.message
            return found if fits else print(found)

        return eventually(probe)

    return wait_for


def fill_nodes(real, gib):
    blocker = real.submit()
    for node in NODE_NAMES:
        real.ask(blocker, gib, nodeID=node)


def test_a_running_application_with_all_its_pods_does_not_wait(real, poller):
    assert poller.only(real.run()).waiting is None


def test_a_new_application_has_asked_for_nothing(real, why):
    assert "not asked for any pods" in why(real.submit(), "unknown").message


def test_a_partition_without_nodes_gets_no_advice_to_raise_a_limit():
    with yunikorn(config=TWO_PARTITIONS) as real:
        waiting = Poller(real.url).only(real.ask(real.submit(partition="gpu"), gib=2, partition="gpu")).waiting
    assert (waiting.reason, waiting.setting) == ("no_nodes", None)
    assert "Raise" not in waiting.operator_advice


def test_a_resource_that_no_node_offers_is_named(real, why):
    assert "nvidia.com/gpu" in why(real.ask(real.submit(), amounts={"nvidia.com/gpu": 1}), "no_nodes").message


def test_cordoned_nodes_count_as_none(real, why):
    for node in NODE_NAMES:
        real.node(node, CORDON)
    try:
        eventually(lambda: not any(node["schedulable"] for node in real.get("partition/default/nodes")))
        assert "cordoned" in why(real.ask(real.submit()), "no_nodes").message
    finally:
        real.clear()
        for node in NODE_NAMES:
            real.node(node, UNCORDON)


def test_queue_application_limit(real, why):
    real.run(queue="root.single")
    waiting = why(real.ask(real.submit("root.single")), "queue_app_limit", "inferred")
    assert (waiting.queue, waiting.setting, waiting.arithmetic) == (
        "root.single",
        "maxapplications",
        "1 running + 1 > 1",
    )
    assert [check.outcome for check in waiting.checks[:3]] == ["ok", "blocked", "not reached"]


@pytest.mark.parametrize(
    ("first", "second", "group", "who"), [("bo", "bo", "x", "user bo"), ("cy", "di", "bi", "group bi")]
)
def test_user_and_group_application_limits(real, why, first, second, group, who):
    real.run(queue="root.limited", user=first, group=group)
    waiting = why(real.ask(real.submit("root.limited", second, group)), "user_app_limit", saying=who)
    assert (waiting.queue, waiting.setting) == ("root.limited", "limits")
    assert waiting.group == ("bi" if who == "group bi" else "")


def test_user_quota(real, why):
    real.run(3, queue="root.limited", user="ana")
    waiting = why(real.ask(real.submit("root.limited", "ana"), 2), "user_limit", "reported")
    assert waiting.shortfall == {"memory": GIB}
    assert waiting.arithmetic == "3 GiB in use + 2 GiB asked > 4 GiB"


def test_a_group_quota_is_shared_by_its_members(real, why):
    real.run(2, queue="root.limited", user="eli", group="ml")
    waiting = why(real.ask(real.submit("root.limited", "fay", "ml")), "user_limit", "reported", "group ml")
    assert (waiting.shortfall, waiting.group) == ({"memory": GIB}, "ml")


def test_the_ancestor_whose_maximum_binds_is_named(real, why):
    real.run(3, queue="root.small.inner")
    waiting = why(real.ask(real.submit("root.small.inner"), 3), "queue_maximum", "reported")
    assert (waiting.queue, waiting.setting, waiting.shortfall) == ("root.small", "resources.max", {"memory": 2 * GIB})


def test_a_running_application_with_an_unmet_request_gets_a_reason(real, poller, why):
    application = real.ask(real.run(3, queue="root.small.inner"), 3)
    why(application, "queue_maximum")
    assert poller.only(application).phase == "running"


def test_a_dynamic_queues_maximum_is_traced_to_the_template(real, why):
    waiting = why(real.ask(real.run(2, queue="root.teams.web")), "queue_maximum")
    assert (waiting.queue, waiting.setting) == ("root.teams", "childtemplate.resources.max")


def test_a_pod_above_the_queues_maximum_is_too_large(real, why):
    waiting = why(real.ask(real.submit("root.small.inner"), 5), "too_large", "reported")
    assert (waiting.queue, waiting.arithmetic) == ("root.small", "5 GiB asked > 4 GiB")


def test_a_pod_above_every_node_is_too_large(real, why):
    waiting = why(real.ask(real.submit(), NODE_GIB + 1), "too_large")
    assert (waiting.shortfall, waiting.setting) == ({"memory": GIB}, None)


def test_full_cluster(real, why):
    fill_nodes(real, NODE_GIB)
    assert why(real.ask(real.submit(), 2), "cluster_full", "reported").shortfall == {"memory": 2 * GIB}


def test_room_in_the_cluster_but_on_no_one_node(real, why):
    fill_nodes(real, NODE_GIB - 2)
    waiting = why(real.ask(real.submit(), 3), "node_constraints", "inferred", "no single node")
    assert waiting.shortfall == {"memory": GIB}


def test_an_old_log_entry_is_not_taken_for_the_cause(real, why):
    blocker = real.run(4, queue="root.small.inner")
    application = real.ask(real.submit("root.small.inner"), 1, key="picky")
    why(application, "queue_maximum", "reported")
    real.remove(blocker)
    assert "node affinity" in why(application, "node_constraints", "reported").message


def test_a_pod_pinned_to_a_missing_node(real, why):
    application = real.ask(real.submit(), tags={"yunikorn.apache.org/requiredNode": "node-gone"})
    assert "node-gone" in why(application, "node_constraints").message


def test_an_incomplete_gang(real, why):
    fill_nodes(real, NODE_GIB - 3)
    application = real.submit(placeholderAsk=resources({"memory": 10 * GIB}))
    for _ in range(NODES + 1):
        real.ask(application, 2, placeholder=True, taskGroupName="workers")
    assert why(application, "gang", saying="4 of 5 pods").shortfall == {"memory": 2 * GIB}


def test_a_pause_is_told_beside_its_cause(real, why):
    application = real.submit("root.patient")
    for _ in range(2):
        real.ask(application, NODE_GIB + 1)
    why(application, "too_large", saying="paused")


def unblocked(**request):
    """The real scheduler leaves these states too soon to catch."""
    size = {"memory": GIB}
    root = replies.Queue("root", max_resource=size, children=[replies.Queue("root.a")])
    partition = PartitionState(replies.Partition("default"), root, Quotas([], []))
    requests = [replies.Pod(resource=size, **request)]
    return explain_wait(
        replies.Application("a", "Accepted", "root.a", requests=requests), partition, NodeRoom([size], [size], size)
    )


def test_one_that_was_never_tried_is_in_line():
    assert unblocked().reason == "in_line"


def test_one_whose_victims_are_leaving_is_in_line():
    assert unblocked(scheduling_attempted=True, triggered_preemption=True).reason == "in_line"


def test_one_that_failed_for_no_visible_cause_is_unknown():
    waiting = unblocked(scheduling_attempted=True, allocation_log=[replies.LogEntry("Not enough queue quota")])
    assert waiting.reason == "unknown"
    assert {check.outcome for check in waiting.checks} == {"ok"}
