"""The steps that a running ResourceManager needs."""

import pytest

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Edit, Scenario
from tests.support.changes import QUEUES, REMOVE_ML, RESHARE, SPLIT_ML, setting
from tests.support.factories import yarn_config

YARN = get_scheduler("yarn")
SIZE = {"": {"memory-mb": 102400, "vcores": 100}}
DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


def roll_out(edits, base=QUEUES, **today):
    current = yarn_config(base)
    steps, last = YARN.rollout_plan(Scenario(YARN.edit(current, edits), SIZE, current=current, **today))
    return steps, YARN.evaluate(last)


def openings(steps):
    return [step.text.partition(":")[0].partition(" until")[0] for step in steps]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (RESHARE, ["Load the new config."]),
        (REMOVE_ML, ["Stop root.ml", "Wait", "Load the new config, which removes root.ml."]),
        (SPLIT_ML, ["Stop root.ml", "Wait", "Load the new config."]),
        (
            [Edit("remove", "root.a.b"), Edit("remove", "root.a.c")],
            ["Stop root.a", "Wait", "Load the new config, which removes root.a.b, root.a.c."],
        ),
    ],
)
def test_a_change_that_needs_steps_is_valid_and_ends_with_all_running(edits, expected):
    steps, evaluation = roll_out(edits)
    assert openings(steps) == expected
    assert {queue.state for queue in evaluation.queues} == {"running"}


def test_an_auto_created_leaf_drains_before_it_becomes_a_parent():
    edits = [Edit("add", "root.users.ana", "capacity", "1w"), Edit("add", "root.users.ana.x", "capacity", "1w")]
    assert openings(roll_out(edits, auto_created=["root.users.ana"])[0])[0] == "Stop root.users.ana"


def test_taking_stopped_out_of_the_config_restarts_the_queue():
    steps, evaluation = roll_out(
        [setting("root.ml", "state", "")], QUEUES | {"root.ml.state": "STOPPED"}, stopped=["root.ml"]
    )
    assert openings(steps) == ["Load the new config.", "Restart root.ml"]
    assert {queue.state for queue in evaluation.queues} == {"running"}


def test_a_queue_that_was_stopped_outside_the_config_stays_stopped():
    _, evaluation = roll_out(RESHARE, stopped=["root.ml"])
    assert [queue.path for queue in evaluation.queues if queue.state == "stopped"] == ["root.ml"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (setting("", "resource-calculator", DOMINANT), "change resource-calculator."),
        (setting("root.a", "maximum-allocation-mb", 4096), "lower the largest container in root.a.b, root.a.c."),
        (setting("root.users", "auto-create-child-queue.enabled", "true"), "enabled on root.users."),
    ],
)
def test_what_only_a_restart_can_do_is_named(edit, words):
    (restart,) = (step for step in roll_out([edit])[0] if step.needs_restart)
    assert restart.text.endswith(words)


def test_leaving_legacy_mode_says_that_a_restart_on_the_store_is_not_enough():
    steps, _ = roll_out([setting("", "legacy-queue-mode.enabled", "false")])
    restart, warning = (step.text for step in steps if step.needs_restart)
    assert restart.endswith("change legacy-queue-mode.enabled.")
    assert "in an XML file" in warning


def test_a_weight_that_the_scheduler_kept_from_an_older_config_outweighs_a_smaller_percentage():
    _, evaluation = roll_out(RESHARE, kept_weights={"root.ml": {"": 0.25}})
    shares = {queue.path: queue.partitions[""] for queue in evaluation.queues}
    assert shares["root.ml"].guaranteed["memory-mb"] == 25600


def test_a_config_that_does_not_parse_gives_a_finding():
    _, last = YARN.rollout_plan(Scenario("<configuration", SIZE, current=yarn_config(QUEUES)))
    assert "not well-formed" in YARN.evaluate(last).findings[0].message
