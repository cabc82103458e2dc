"""Merging keeps both sides' comments and partitions, and falls back to a choice of files."""

import pytest

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.changes.merge import MergeConflict, merge
from scheduler_ui.schedulers.changes.settings import changed_settings
from scheduler_ui.schedulers.model import Edit
from tests.support.factories import TWO_TEAMS

YARN = get_scheduler("yarn")
YUNIKORN = get_scheduler("yunikorn")
QUEUES = """partitions:
  - name: default
    queues:
      - name: root
        queues:
          - name: a
            maxapplications: 1
          - name: b
            maxapplications: 2
"""
GPU = """  - name: gpu  # For training
    queues:
      - name: root
        queues:
          - name: train
"""


def limits(*counts):
    return f"[{', '.join(f'{{users: [u{index}], maxapplications: {count}}}' for index, count in enumerate(counts))}]"


def test_both_sides_keep_their_comments():
    mine = QUEUES.replace("name: a", "name: a  # Mine").replace(": 2", ": 5")
    theirs = QUEUES.replace("name: b", "name: b  # Theirs").replace(": 1", ": 7")
    assert merge(YUNIKORN, QUEUES, mine, theirs) == mine.replace("name: b", "name: b  # Theirs").replace(": 1", ": 7")


def test_a_new_partition_is_kept_beside_another_change():
    theirs = QUEUES.replace(": 1", ": 7")
    assert merge(YUNIKORN, QUEUES, QUEUES + GPU, theirs) == theirs + GPU


def test_a_removed_partition_conflicts_with_a_change_in_it():
    theirs = YUNIKORN.edit(QUEUES + GPU, [Edit("set", "", "preemption.enabled", "false", "gpu")])
    with pytest.raises(MergeConflict, match="root is removed by your change") as raised:
        merge(YUNIKORN, QUEUES + GPU, QUEUES, theirs)
    (conflict,) = raised.value.disagreements
    for side, expected in (("mine", QUEUES), ("theirs", theirs)):
        assert YUNIKORN.same_config(merge(YUNIKORN, QUEUES + GPU, QUEUES, theirs, {conflict.id: side}), expected)


def test_text_that_does_not_parse_is_chosen_whole():
    broken = QUEUES + "  - ["
    theirs = QUEUES.replace(": 1", ": 7")
    with pytest.raises(MergeConflict, match="cannot be merged") as raised:
        merge(YUNIKORN, QUEUES, broken, theirs)
    assert merge(YUNIKORN, QUEUES, broken, theirs, {raised.value.disagreements[0].id: "mine"}) == broken


def test_a_variable_is_a_setting_too():
    base = TWO_TEAMS.replace("</conf", "<property><name>factor</name><value>2</value></property></conf")
    mine = base.replace(">2<", ">3<")
    assert [change.setting for change in changed_settings(YARN, base, mine)] == ["${factor}"]
    assert merge(YARN, base, mine, base.replace(">75<", ">70<")) == mine.replace(">75<", ">70<")


def test_two_comments_on_one_line_do_not_repeat_its_key():
    mine = QUEUES.replace(": 1", ": 6  # Ask ana")
    theirs = QUEUES.replace(": 1", ": 6  # Raised for bo").replace(": 2", ": 3")
    assert merge(YUNIKORN, QUEUES, mine, theirs) == mine.replace(": 2", ": 3")


def test_two_resources_of_one_maximum_merge():
    def with_maximum(amounts):
        return QUEUES.replace("maxapplications: 1", f"resources: {{max: {{{amounts}}}}}")

    texts = [with_maximum(each) for each in ("memory: 1Gi, vcore: 1", "memory: 2Gi, vcore: 1", "memory: 1Gi, vcore: 2")]
    assert merge(YUNIKORN, *texts) == with_maximum("memory: 2Gi, vcore: 2")
    with pytest.raises(MergeConflict):
        merge(YUNIKORN, *texts[:2], with_maximum("memory: 3Gi, vcore: 1"))


def test_a_value_that_is_only_written_differently_is_no_change():
    one = QUEUES.replace("    queues:", "    placementrules: [{name: tag, value: team, create: false}]\n    queues:", 1)
    other = one.replace("{name: tag, value: team, create: false}", "{value: team, name: tag}")
    assert changed_settings(YUNIKORN, one, other.replace("name: root", "name: root\n        parent: true")) == []


@pytest.mark.parametrize(
    ("scheduler", "setting", "base", "mine", "theirs", "merged"),
    [
        (YARN, "acl_submit_applications", "ana,bo etl", "ana,bo etl,ops", "ana etl", "ana etl,ops"),
        (YARN, "acl_submit_applications", "ana,bo etl", "ana,bo,cy etl", "ana etl", None),
        (YARN, "acl_submit_applications", "ana etl", "ana ops", "*", None),
        (YARN, "acl_submit_applications", "", "ana", " ops", None),
        (YARN, "capacity", "25", "2w", "30", None),
        (
            YUNIKORN,
            "resources.max",
            "{memory: 1Gi}",
            "{memory: 2Gi}",
            "{memory: 1Gi, gpu: 1}",
            "{memory: 2Gi, gpu: 1}",
        ),
        (YUNIKORN, "resources.max", "{memory: 1Gi}", "{memory: 1Gi, gpu: 1}", "{memory: 2Gi}", None),
        (YUNIKORN, "limits", limits(1, 1), limits(2, 1), limits(1, 3), limits(2, 3)),
        (YUNIKORN, "limits", limits(1, 1), limits(2), limits(1, 3), None),
    ],
)
def test_different_parts_of_one_setting_merge(scheduler, setting, base, mine, theirs, merged):
    config, queue = (TWO_TEAMS, "root.ml") if scheduler is YARN else (QUEUES, "root.a")
    texts = [scheduler.edit(config, [Edit("set", queue, setting, value)]) for value in (base, mine, theirs)]
    if merged is None:
        with pytest.raises(MergeConflict):
            merge(scheduler, *texts)
    else:
        assert scheduler.written_settings(merge(scheduler, *texts), queue)[setting] == merged
