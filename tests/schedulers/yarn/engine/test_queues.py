"""Tests what an evaluation adds to the ResourceManager's own figures: ceilings, explanations and templates."""

import pytest

from scheduler_ui.schedulers.model import Grant, Setting, Submission, Template
from tests.support.yarn_configs import AMOUNTS, FLEXIBLE, NESTED, PAIR, V2, VECTORS, WEIGHTS, evaluate, memory, queues

ACLS_ON = {"yarn.acl.enable": "true"}
CLOSED = {"root.acl_submit_applications": " ", "root.acl_administer_queue": " ops"}


def test_queues_come_parents_first_in_the_order_listed_even_after_a_refresh():
    settings = NESTED | {"root.queues": "b,a"}
    assert list(queues(settings, current=settings)) == ["root", "root.b", "root.a", "root.a.x", "root.a.y"]


@pytest.mark.parametrize(("settings", "shown"), [(PAIR, "70%"), (WEIGHTS, "3w"), (AMOUNTS, "[memory=60Gi,vcores=60]")])
def test_the_capacity_is_shown_as_typed(settings, shown):
    assert queues(settings)["root.a"].partitions[""].configured == shown


def test_the_ceiling_stays_within_the_ancestors():
    share = queues(NESTED | {"root.a.maximum-capacity": "75", "root.a.x.maximum-capacity": "200"})["root.a.x"]
    assert share.partitions[""].maximum["memory-mb"] == 153600
    assert share.partitions[""].ceiling == {"memory-mb": 76800, "vcores": 75}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (PAIR, "70% × root's 100% = 70% of the partition's 100 GiB, 100 cores"),
        (WEIGHTS, "Weight 3 of 4"),
        (AMOUNTS | {"root.b.capacity": "[memory=140Gi,vcores=40]"}, "memory-mb × 0.5"),
        (AMOUNTS | VECTORS | {"root.a.capacity": "50"}, "50% of 60 GiB left in root = 30 GiB"),
    ],
)
def test_a_guarantee_explains_itself(settings, words):
    assert words in queues(settings, explain=True)["root.a"].explanation.arithmetic[""].guaranteed


def test_each_setting_says_where_it_came_from():
    settings = FLEXIBLE | {
        "minimum-user-limit-percent": "25",
        "root.maximum-application-lifetime": "60",
        f"root.*.{V2}leaf-template.capacity": "2w",
        "root.a.new.priority": "3",
    }
    expected = [
        Setting("priority", "3", "here"),
        Setting("capacity", "2w", "template", "root.*"),
        Setting("user-limit-factor", "-1", "default"),
        Setting("maximum-application-lifetime", "60", "inherited", "root"),
        Setting("minimum-user-limit-percent", "25", "inherited", "yarn.scheduler.capacity.minimum-user-limit-percent"),
    ]
    found = queues(settings, auto_created=["root.a.new"], explain=True)["root.a.new"].explanation.settings
    assert [setting for setting in expected if setting not in found] == []


def test_access_lists_each_grant_up_the_tree():
    settings = PAIR | CLOSED | {"root.a.acl_submit_applications": "ana"}
    assert queues(settings, site=ACLS_ON, explain=True)["root.a"].explanation.access == [
        Grant("user", "ana", "root.a", "submit"),
        Grant("group", "ops", "root", "administer"),
    ]
    assert queues(settings, explain=True)["root.a"].explanation.access == [Grant("anyone")]


def test_templates_are_given_as_written_and_as_resolved():
    settings = FLEXIBLE | {f"root.*.{V2}template.capacity": "2w", f"root.*.{V2}template.priority": "1"}
    settings[f"root.a.{V2}template.capacity"] = "5w"
    assert Template("root.*", "common", {"capacity": "2w", "priority": "1"}) in evaluate(settings).templates
    assert queues(settings)["root.a"].templates == {"common": {"capacity": "5w", "priority": "1"}}
    assert queues(settings)["root.b"].templates == {}


def test_each_placement_has_its_reason():
    settings = PAIR | CLOSED | {"root.a.acl_submit_applications": "ana", "queue-mappings": "u:ana:a"}
    submit = [Submission("ana"), Submission("bo", queue="a"), Submission("cy", ["ops"], "b")]
    evaluation = evaluate(settings, site=ACLS_ON, submit=submit)
    assert evaluation.placements == ["root.a", None, "root.b"]
    assert evaluation.placement_reasons == [
        'Placed by the mapping "u:ana:a".',
        "No ACL of a or its ancestors admits bo.",
        "It asked for b.",
    ]


def test_existing_leaves_are_kept_whatever_the_acls_states_and_limits():
    settings = FLEXIBLE | CLOSED | {"root.a.state": "STOPPED", f"root.a.{V2}max-queues": "1"}
    found = queues(settings, site=ACLS_ON, auto_created=["root.a.one", "root.a.two", "root.a.p.q.deep"])
    assert {"root.a.one", "root.a.two", "root.a.p.q.deep"} <= found.keys()


def test_existing_leaves_that_the_config_no_longer_allows_are_skipped():
    assert list(queues(WEIGHTS, auto_created=["root.a.one", "root.gone.two", "root.b", ""])) == list(queues(WEIGHTS))


@pytest.mark.parametrize("mode", [{}, VECTORS])
def test_many_auto_created_queues_get_the_same_sizes_whether_submitted_or_restored(mode):
    paths = [f"root.a.user{number}" for number in range(400)]
    submitted = memory(FLEXIBLE | mode, submit=[Submission(queue=path) for path in paths])
    assert submitted == memory(FLEXIBLE | mode, auto_created=paths)
    assert submitted["root.a.user7"] in (191, 192)


def test_twenty_thousand_queues_work():
    settings = {"root.queues": ",".join(f"p{parent}" for parent in range(200))}
    for parent in range(200):
        settings |= {f"root.p{parent}.capacity": "1w", f"root.p{parent}.queues": ",".join(map(str, range(100)))}
        settings |= {f"root.p{parent}.{leaf}.capacity": "1" for leaf in range(100)}
    assert memory(settings)["root.p199.99"] == 5
