"""Switching between percentages, weights and amounts, and scaling shares to a total."""

from itertools import permutations

import pytest

from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.rebalancing import scale_shares
from scheduler_ui.schedulers.yarn.config.switching import KINDS, switch_capacity_kind
from tests.support.factories import yarn_config

SIZE = {"": {"memory-mb": 1 << 20, "vcores": 1000}, "gpu": {"memory-mb": 1 << 18, "vcores": 100}}
TREE = {
    "root.queues": "a,b,c",
    "root.a.capacity": "33.3",
    "root.b.capacity": "33.3",
    "root.c.capacity": "33.4",
    "root.a.maximum-capacity": "50",
    "root.a.accessible-node-labels.gpu.capacity": "25",
    "root.b.accessible-node-labels.gpu.capacity": "75",
    "root.c.queues": "x,y",
    "root.c.x.capacity": "10",
    "root.c.y.capacity": "90",
}


def switched(config, kind, parent=None):
    return scheduler.edit(config, switch_capacity_kind(Scenario(config, SIZE), parent, kind))


def sizes(config):
    evaluation = scheduler.evaluate(Scenario(config, SIZE, auto_created=["root.m.new"]))
    assert evaluation.valid, evaluation.findings
    return {
        (queue.path, label, bound): amounts["memory-mb"]
        for queue in evaluation.queues
        for label, share in queue.partitions.items()
        for bound, amounts in (("guaranteed", share.guaranteed), ("maximum", share.maximum))
    }


@pytest.mark.parametrize("legacy", ["true", "false"])
@pytest.mark.parametrize("kinds", list(permutations(KINDS, 2)))
def test_the_whole_tree_keeps_its_guarantees_and_maximums(kinds, legacy):
    config = original = yarn_config(TREE | {"legacy-queue-mode.enabled": legacy})
    for kind in kinds:
        if config != original or kind != "percentages":
            config = switched(config, kind)
    assert config != original or kinds[-1] == "percentages"
    assert sizes(config) == pytest.approx(sizes(original), abs=16)


def test_one_parent_is_switched_alone():
    config = switched(yarn_config(TREE), "weights", "root.c")
    assert config == yarn_config(TREE | {"root.c.x.capacity": "10w", "root.c.y.capacity": "90w"})


def test_a_managed_parents_template_follows_it():
    managed = {"auto-create-child-queue.enabled": "true", "leaf-queue-template.capacity": "25", "capacity": "100"}
    config = yarn_config({"root.queues": "m"} | {f"root.m.{key}": value for key, value in managed.items()})
    assert sizes(switched(config, "absolute amounts"))["root.m.new", "", "guaranteed"] == 1 << 18


def test_children_under_flexible_auto_creation_keep_their_weights():
    config = switched(yarn_config(TREE | {"root.c.auto-queue-creation-v2.enabled": "true"}), "weights")
    assert scheduler.written_settings(switched(config, "percentages"), "root.c.x") == {"capacity": "10w"}
    with pytest.raises(UnusableInput, match="need weights"):
        switched(config, "percentages", "root.c")


@pytest.mark.parametrize(
    ("weights", "shares"),
    [
        ([40, 30, 15, 15, 10], [36.364, 27.273, 13.636, 13.636, 9.091]),
        ([1, 1, 1], [33.333] * 3),
        ([0, 0], [50, 50]),
    ],
)
def test_equal_siblings_get_equal_shares(weights, shares):
    assert scale_shares(100, weights) == shares


def test_a_label_with_no_nodes_is_left_alone_or_else_named_with_a_way_on():
    def switch(settings):
        return switch_capacity_kind(Scenario(yarn_config(settings), {"": SIZE[""]}), None, "absolute amounts")

    assert {edit.setting for edit in switch(TREE | {"legacy-queue-mode.enabled": "false"})} == {
        "capacity",
        "maximum-capacity",
    }
    with pytest.raises(UnusableInput, match=r"label gpu has no nodes.*empty them"):
        switch(TREE)


def test_give_writes_short_shares_and_keeps_equal_siblings_equal():
    shares = {"root.a.capacity": "30", "root.b.capacity": "40", "root.c.capacity": "15", "root.d.capacity": "15"}
    scenario = Scenario(yarn_config({"root.queues": "a,b,c,d"} | shares), SIZE)
    assert [edit.value for edit in scheduler.transfer(scenario, "root.a", 2, [], "")] == [
        "32",
        "38.86",
        "14.57",
        "14.57",
    ]
