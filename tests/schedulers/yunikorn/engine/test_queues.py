import pytest

from scheduler_ui.schedulers.model import Grant, Submission, Template
from tests.support.yunikorn_configs import CONFIG, GI, SIZE, evaluate, queues_of, under_root

TEMPLATE = {"resources.max": "{vcore: 2}", "maxapplications": "3"}


def explanation(path, **scenario):
    return queues_of(evaluate(resources=SIZE, explain=True, **scenario))[path].explanation


def test_a_ceiling_is_the_lowest_maximum_on_the_way_up():
    share = queues_of(evaluate(resources=SIZE))["root.data.etl"].partitions["default"]
    assert (share.maximum, share.ceiling) == ({}, {"memory": 150 * GI, "vcore": 100_000})
    assert (share.configured, share.absolute_capacity, share.absolute_max_capacity) == (
        "memory: 60Gi, vcore: 30",
        0.3,
        0.75,
    )


def test_a_resource_that_no_node_has_cannot_be_reached():
    queue = queues_of(evaluate(under_root("{name: a, resources: {max: {gpu: 4}}}"), resources=SIZE))["root.a"]
    assert queue.partitions["default"].ceiling["gpu"] == 0


def test_a_template_shows_on_its_parent():
    evaluation = evaluate()
    assert evaluation.templates == [Template("root.data", "leaf", TEMPLATE)]
    assert queues_of(evaluation)["root.data"].templates == {"leaf": TEMPLATE}


def test_only_parents_that_a_rule_can_reach_create_queues():
    rule = "placementrules: [{name: user, create: true, parent: {name: fixed, value: people}}]"
    queues = queues_of(evaluate(under_root("{name: people, parent: true}, {name: other, parent: true}", rule)))
    assert [path for path, queue in queues.items() if queue.auto_creation != "off"] == ["root.people"]


def test_a_queue_that_was_created_earlier_gets_its_template():
    queues = queues_of(evaluate(auto_created=["root.data.x.y", "root.web.gone", "root.data.etl"]))
    assert (queues["root.data.x"].type, queues["root.data.x.y"].max_applications) == ("parent", 3)
    assert "root.web.gone" not in queues


def test_a_reload_changes_the_template_for_new_queues_only():
    config = CONFIG.replace("maxapplications: 3", "maxapplications: 9")
    submit = [Submission("ana", queue="root.data.new")]
    queues = queues_of(evaluate(config, current=CONFIG, auto_created=["root.data.old"], submit=submit))
    assert (queues["root.data.old"].max_applications, queues["root.data.new"].max_applications) == (3, 9)


@pytest.mark.parametrize(
    ("submission", "path", "words"),
    [
        (Submission("ana", queue="root.data.new"), "root.data.new", "rule 1 (provided), which creates the queue"),
        (Submission("bo", queue="root.data.etl"), None, "no ACL lets bo submit to root.data.etl"),
        (Submission("ana", queue="root.data"), None, "root.data is a parent queue"),
        (Submission("ana"), None, "names no queue"),
        (Submission("ana", queue="root.data" + ".x" * 10_000), None, "levels deep"),
    ],
)
def test_a_placement_gives_its_reason(submission, path, words):
    evaluation = evaluate(submit=[submission])
    assert evaluation.placements == [path]
    assert words in evaluation.placement_reasons[0]


def test_a_filter_pattern_cannot_backtrack():
    config = CONFIG.replace("create: true", "filter: {groups: ['^(a+)+$']}")
    assert evaluate(config, submit=[Submission("ana", ["a" * 5000 + "!"], "root.data.etl")]).placements == [None]


def test_the_arithmetic_names_what_bounds_each_resource():
    arithmetic = explanation("root.data.etl").arithmetic["default"]
    assert "{memory: 60Gi, vcore: 30}" in arithmetic.guaranteed
    assert "150 GiB (the maximum of root.data), 100 cores (the size of the partition)" in arithmetic.maximum


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("root.data", "properties.priority.offset", ("5", "here", "")),
        ("root.data.etl", "properties.priority.offset", ("0", "default", "")),
        ("root.data.etl", "properties.preemption.delay", ("90s", "inherited", "root.data")),
        ("root.data.new", "properties.preemption.delay", ("30s", "default", "")),
        ("root.data.new", "maxapplications", ("3", "template", "root.data")),
    ],
)
def test_a_setting_says_where_it_came_from(path, name, expected):
    settings = explanation(path, auto_created=["root.data.new"]).settings
    assert [(each.value, each.origin, each.source) for each in settings if each.name == name] == [expected]


def test_access_lists_the_grants_of_every_ancestor():
    assert explanation("root.data.etl").access == [
        Grant("user", "ana", "root.data", "submitacl"),
        Grant("group", "etl", "root.data", "submitacl"),
        Grant("group", "ops", "root", "adminacl"),
    ]


def test_a_template_that_only_a_second_partition_has_is_listed():
    config = """
    partitions:
      - {name: default, queues: [{name: root}]}
      - {name: gpu, queues: [{name: root, childtemplate: {maxapplications: 3}}]}
    """
    assert evaluate(config).templates == [Template("root", "leaf", {"maxapplications": "3"})]
