import difflib
import json

import pytest
import yaml

from scheduler_ui.schedulers.definitions import Scope
from scheduler_ui.schedulers.files import find_config
from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.support.yunikorn_configs import CONFIG, GI, SIZE, evaluate, queues_of, under_root

SHARED = """\
partitions:
- name: default
  queues:
  # Small teams.
  - &team
    name: a
    maxapplications: 4
    resources: &small
      max: {memory: 1Gi}
  - name: b
    resources: *small
  - <<: *team
    name: c
"""


def changed_lines(config, *edits):
    lines = difflib.ndiff(config.splitlines(), scheduler.edit(config, edits).splitlines())
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]


def test_settings_are_named_by_their_path():
    assert scheduler.written_settings(CONFIG, "root.data") == {
        "submitacl": "ana etl",
        "resources.guaranteed": "{memory: 100Gi, vcore: 40}",
        "resources.max": "{memory: 150Gi}",
        "properties.preemption.delay": "90s",
        "properties.priority.offset": "5",
        "childtemplate.maxapplications": "3",
        "childtemplate.resources.max": "{vcore: 2}",
    }
    assert scheduler.written_settings(CONFIG, "") == {"placementrules": "[{name: provided, create: true}]"}


@pytest.mark.parametrize(("written", "is_on"), [("true", True), ("True", True), ("yes", True), ("off", False)])
def test_a_switch_counts_in_every_spelling_that_the_scheduler_takes(written, is_on):
    config = under_root(f"{{name: a, parent: {written}}}", partition=f"preemption: {{enabled: {written}}}")
    assert queues_of(evaluate(config))["root.a"].type == ("parent" if is_on else "leaf")
    assert ("Child template" in scheduler.definitions.sections(Scope(config, "root.a", "default"))) is is_on
    assert scheduler.is_preemption_enabled(config, {}, "default") is is_on


def test_children_come_in_the_files_order():
    assert list(scheduler.settings_of_children(CONFIG, "root.data")) == [
        "root.data.etl",
        "root.data.ml",
        "root.data.lab",
    ]


@pytest.mark.parametrize("typed", ["{memory: 160Gi}", "memory: 160Gi", "memory=160Gi", " memory:160Gi,\r\n"])
def test_amounts_may_be_typed_in_several_ways_and_keep_their_comment(typed):
    assert changed_lines(CONFIG, Edit("set", "root.data", "resources.max", typed)) == [
        "-memory: 150Gi  # Agreed with finance.",
        "+memory: 160Gi  # Agreed with finance.",
    ]


@pytest.mark.parametrize(
    ("edit", "lines"),
    [
        (Edit("set", "root.web", "submitacl", " ops"), ['+submitacl: " ops"']),
        (Edit("set", "root.web", "resources.max", "vcore=4"), ["+resources:", "+max: {vcore: 4}"]),
        (Edit("set", "root.data", "properties.preemption.delay", ""), ["-preemption.delay: 90s"]),
        (Edit("set", "root.data", "childtemplate.resources.max", ""), ["-resources:", "-max: {vcore: 2}"]),
        (Edit("set", "root.data", "resources.max", "{memory: 150Gi}"), []),
        (Edit("set", "", "placementrules", "[{name: user}, {name: provided, create: true}]"), ["+- name: user"]),
        (Edit("add", "root.web.shop"), ["+queues:", "+- name: shop"]),
        (Edit("remove", "root.data.lab"), ["-- name: lab"]),
    ],
)
def test_only_the_edited_lines_differ(edit, lines):
    assert changed_lines(CONFIG, edit) == lines


def test_line_endings_and_wide_characters_survive():
    config = CONFIG.replace("platform", "平台 😀").replace("\n", "\r\n").rstrip()
    assert scheduler.edit(config, [Edit("add", "root.x")]) == config + "\r\n          - name: x"


def test_a_value_cannot_add_yaml_of_its_own():
    value = 'x"\n- name: y # \\ {z}'
    edited = scheduler.edit(CONFIG, [Edit("set", "root.web", "properties.note", value)])
    assert queues_of(evaluate(edited))["root.web"].properties == {"note": value}


@pytest.mark.parametrize("queue", ["root.a", "root.b", "root.c"])
@pytest.mark.parametrize("value", ["memory=2Gi", ""])
def test_an_edit_does_not_reach_other_queues_through_an_anchor(queue, value):
    edited = queues_of(evaluate(scheduler.edit(SHARED, [Edit("set", queue, "resources.max", value)])))
    maximums = {path: edited[path].partitions["default"].maximum for path in ("root.a", "root.b", "root.c")}
    assert maximums == {path: {"memory": GI} for path in maximums} | {queue: {"memory": 2 * GI} if value else {}}


def test_removing_an_anchor_leaves_its_users_as_they_were():
    before = scheduler.settings_of_children(SHARED, "root")
    del before["root.a"]
    assert scheduler.settings_of_children(scheduler.edit(SHARED, [Edit("remove", "root.a")]), "root") == before


def test_a_setting_of_an_unlisted_root_writes_that_root():
    edited = scheduler.edit(SHARED, [Edit("set", "root", "submitacl", "*")])
    assert scheduler.written_settings(edited, "root") == {"submitacl": "*"}
    assert scheduler.settings_of_children(edited, "root") == scheduler.settings_of_children(SHARED, "root")
    assert "# Small teams." in edited
    assert "*small" in edited


def test_a_config_in_json_keeps_its_other_lines():
    config = json.dumps(yaml.safe_load(CONFIG), indent=2)
    assert changed_lines(config, Edit("set", "root.data", "submitacl", "*")) == [
        '-"submitacl": "ana etl",',
        '+"submitacl": "*",',
    ]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (Edit("set", "root.nope", "parent", "true"), "does not list the queue root.nope"),
        (Edit("set", "root.web", "resources.max", "lots"), "must be a map"),
        (Edit("set", "root.web", "name", "x"), "not a setting"),
        (Edit("set", "root.web", "parent", "true", "gpu"), "no partition gpu"),
        (Edit("add", "root.WEB"), "already lists"),
        (Edit("remove", "root"), "cannot be removed"),
    ],
)
def test_an_impossible_edit_names_its_cause(edit, words):
    with pytest.raises(UnusableInput, match=words):
        scheduler.edit(CONFIG, [edit])


def guarantees_after(config, queue, points, donors=()):
    edits = scheduler.transfer(Scenario(config, SIZE), queue, points, donors, "default")
    return {edit.queue: edit.value for edit in edits}


def test_points_of_the_parents_guarantee_come_from_the_siblings_in_proportion():
    assert guarantees_after(CONFIG, "root.data.lab", 9) == {
        "root.data.lab": "{memory: 9Gi, vcore: 3600m}",
        "root.data.etl": "{memory: 54Gi, vcore: 27300m}",
        "root.data.ml": "{memory: 27Gi, vcore: 9100m}",
    }


def test_without_a_guarantee_the_points_are_of_the_parents_ceiling():
    assert guarantees_after(CONFIG, "root.web", 5, ["root.data"]) == {
        "root.web": "{memory: 10Gi, vcore: 5}",
        "root.data": "{memory: 90Gi, vcore: 35}",
        "root.data.etl": "{memory: 60Gi, vcore: 26}",  # The donor's children shrink to fit.
        "root.data.ml": "{memory: 30Gi, vcore: 9}",
    }


def test_a_donor_cannot_give_more_than_it_has():
    with pytest.raises(UnusableInput, match="takes 50 GiB, and the donors are guaranteed only 30 GiB"):
        guarantees_after(CONFIG, "root.data.lab", 50, ["root.data.ml"])


def test_a_configmap_holds_the_text_and_is_rolled_out_by_kubectl():
    export = scheduler.export(CONFIG, "configmap")
    assert yaml.safe_load(export.text)["data"] == {"queues.yaml": CONFIG}
    assert export.rollout.startswith("kubectl --namespace yunikorn apply")
    assert export.filename in export.rollout


def test_a_config_too_large_for_a_configmap_is_gzipped():
    config = CONFIG + "# padding\n" * 110_000
    text = scheduler.export(config, "configmap").text
    assert len(text) < 1 << 20
    assert find_config(text).text == config


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("{name: a, resources: {max: {memory: 1024Mi}}, properties: {}}", True),
        ("{name: a, resources: {max: {memory: 1G}}}", False),
        ("{name: a, resources: {max: {memory: 1Gi, gpu: 0}}}", False),
        ("{name: a, resources: {max: {memory: 1Gi}}, unknown: 1}", False),
    ],
)
def test_configs_are_compared_by_meaning(other, same):
    assert scheduler.same_config(under_root("{name: a, resources: {max: {memory: 1Gi}}}"), under_root(other)) is same


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 0), (1, 2, 0), (2, 3, 0)])
def test_a_moved_rule_keeps_its_comments_and_its_layout(order):
    def config_with(texts):
        return f"partitions:\n- name: default\n  placementrules:\n{''.join(texts)}  queues: [{{name: root}}]\n"

    texts = [
        "    # Teams first.\n    - name: tag   # by namespace\n      value: namespace\n",
        "    - {name: user, filter: {users: [ana]}}\n",
        "    # The rest.\n    - name: provided\n",
        "    - name: user\n",
    ]
    reordered = [texts[index] for index in order]
    rules = json.dumps(yaml.safe_load("".join(reordered)))
    assert scheduler.edit(config_with(texts[:3]), [Edit("set", "", "placementrules", rules)]) == config_with(reordered)
