"""Tests the warnings for configs that the scheduler accepts."""

import pytest

from tests.support.yarn_configs import AMOUNTS, FLEXIBLE, NESTED, PAIR, V2, VECTORS, WEIGHTS, evaluate, lines

STOCK = {
    "maximum-applications": "10000",
    "maximum-am-resource-percent": "0.1",
    "resource-calculator": "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator",
    "root.queues": "default",
    "root.default.capacity": "100",
    "root.default.user-limit-factor": "1",
    "root.default.maximum-capacity": "100",
    "root.default.state": "RUNNING",
    "root.default.acl_submit_applications": "*",
    "root.default.acl_administer_queue": "*",
    "root.default.acl_application_max_priority": "*",
    "root.default.maximum-application-lifetime": "-1",
    "root.default.default-application-lifetime": "-1",
    "node-locality-delay": "40",
    "rack-locality-additional-delay": "-1",
    "queue-mappings-override.enable": "false",
    "per-node-heartbeat.maximum-offswitch-assignments": "1",
    "application.fail-fast": "false",
    "workflow-priority-mappings-override.enable": "false",
}
CLOSED = {"root.acl_submit_applications": " ", "root.acl_administer_queue": " "}
ZERO = {"root.a.capacity": "0", "root.b.capacity": "100"}
SIXTIES = {"root.queues": "prod,dev,adhoc"} | {f"root.{name}.capacity": "60" for name in ("prod", "dev", "adhoc")}


def warnings(settings, **more):
    evaluation = evaluate(settings, **more)
    assert evaluation.valid, evaluation.findings
    return [finding.message for finding in evaluation.findings]


@pytest.mark.parametrize("settings", [STOCK, PAIR, NESTED, WEIGHTS, AMOUNTS, FLEXIBLE, AMOUNTS | VECTORS])
@pytest.mark.parametrize("more", [{}, {"resources": {}}, {"release": "3.4.1"}])
def test_a_sound_config_gives_no_warning(settings, more):
    assert warnings(settings, **more) == warnings(settings, current=settings, **more) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (PAIR | {"root.a.maximum-capasity": "80"}, "Did you mean maximum-capacity?"),
        (PAIR | {"maximum-aplications": "80"}, "Did you mean maximum-applications?"),
        (PAIR | {"a.user-limit-factor": "2"}, "Did you mean root.a.user-limit-factor?"),
        (NESTED | {"root.x.state": "STOPPED", "root.x.priority": "1"}, "Did you mean root.a.x?"),
        (PAIR | {"root.old.capacity": "5", "root.old.etl.capacity": "100"}, "root.queues does not list old"),
        (PAIR | {"root.*.user-limit-factor": "2"}, "a wildcard counts only in a template"),
        (FLEXIBLE | {f"root.*.{V2}leaf-template.capasity": "2w"}, f"Did you mean {V2}leaf-template.capacity?"),
        (NESTED | {"root.a.user-limit-factor": "2"}, "has no effect on root.a"),
        (lines({"root.a.capacity": "1"}) + lines(PAIR), '"70" counts, and "1" on line 1 does not'),
        (lines(PAIR) + "yarn.scheduler.capcity.root.a.state=STOPPED", "mean yarn.scheduler.capacity.root.a.state?"),
        (lines(PAIR) + "yarn.scheduler.maximum-applications=5", "mean yarn.scheduler.capacity.maximum-applications?"),
        (NESTED | {f"root.a.{V2}leaf-template.capacity": "2w"}, f"no effect until its {V2}enabled is true"),
        (PAIR | CLOSED | {"root.a.acl_submit_applications": "ana, bo"}, "bo counts as a group"),
        (PAIR | {"root.a.user-settings.ana.weighty": "1"}, "Nothing reads user-settings.ana.weighty"),
        (AMOUNTS | {"root.b.capacity": "[memory=10GB,vcores=4]"}, "10GB counts as nothing"),
        (PAIR | {"legacy-queue-mode.enabled": "no"}, "Write true or false"),
        (AMOUNTS | VECTORS | {"root.b.capacity": "[memory=4096GB,vcores=4]"}, "4096GB counts as 4096 MiB"),
        (AMOUNTS | {"root.b.capacity": "[memory=10G,vcores=4]"}, "10G counts as 9.31 GiB"),
        (AMOUNTS | {"root.b.capacity": "[memory=10Gi,vcore=4]"}, "no resource vcore"),
        (AMOUNTS | {"root.b.maximum-capacity": "50", "user-limit-factor": "-1"}, "a percentage is ignored"),
        (PAIR | {"maximum-am-resource-percent": "20"}, "Did you mean 0.2?"),
        (PAIR | {"root.a.maximum-capacity": "40"}, "can never use all of its capacity of 70"),
        (PAIR | VECTORS | {"root.a.maximum-capacity": "40"}, "is cut down from its capacity of 70"),
        (AMOUNTS | {"root.b.capacity": "[memory=140Gi,vcores=40]"}, "scaled down: a gets 30 GiB"),
        (PAIR | ZERO | {"root.a.maximum-applications": "5"}, "root.a is guaranteed nothing"),
        (PAIR | ZERO, "root.a can take no application"),
        (NESTED | ZERO | {"root.a.allow-zero-capacity-sum": "true"}, "root.a has no capacity, so neither"),
        (PAIR | {"root.a.user-limit-factor": "0"}, "each user may have 0"),
        (PAIR | {"root.a.maximum-allocation": "memory-mb=4096"}, "can start no container"),
        (PAIR | {"root.a.maximum-am-resource-percent": "0.0078125"}, "AM limit of 800 MiB is below one container"),
        (PAIR | {"root.b.maximum-capacity": "60"}, "may grow to 60 GiB, but a lone user stops at 30 GiB"),
        (PAIR | {"root.a.acl_submit_applications": "ana"}, "because acl_submit_applications of root admits everyone"),
        (PAIR | {"root.a.acl_administer_queue": "ana"}, "The administer ACL of root.a keeps nobody out"),
        (PAIR | CLOSED | {"root.acl_administer_queue": "*"} | {"root.a.acl_submit_applications": "ana"}, "administer"),
        (
            SIXTIES | VECTORS | {"root.adhoc.maximum-applications": "5"},
            "40 cores now, and 60 GiB, 60 cores after a refresh",
        ),
        (PAIR | {f"root.{V2}enabled": "true"}, "only if its children use weights"),
        (FLEXIBLE | {f"root.a.{V2}template.capacity": "20"}, "needs a weight"),
        (NESTED | {"root.a.auto-create-child-queue.enabled": "true"}, "no refresh will work"),
    ],
)
def test_one_problem_gives_one_warning(settings, words):
    (message,) = warnings(settings)
    assert words in message


def test_an_acl_under_a_closed_root_gives_no_warning_unless_acls_are_off():
    settings = PAIR | CLOSED | {"root.a.acl_submit_applications": "ana"}
    assert warnings(settings) == []
    assert "yarn.acl.enable is not true" in warnings(settings, site={"yarn.acl.enable": "false"})[0]


def test_a_lone_users_limit_shows_without_a_cluster_size():
    (message,) = warnings(PAIR | {"root.b.maximum-capacity": "60"}, resources={})
    assert "60% of the cluster, but a lone user stops at 30%" in message
    assert "user-limit-factor of 2 lifts" in message


def test_a_weight_that_outlives_a_refresh_is_reported():
    (message,) = warnings(PAIR, current=WEIGHTS)
    assert "root.a keeps 75 GiB" in message


def test_a_queue_that_stays_stopped_is_reported():
    (message,) = warnings(PAIR, current=PAIR | {"root.a.state": "STOPPED"})
    assert "stays stopped" in message


def test_warnings_of_one_kind_stop_after_a_hundred():
    found = warnings(PAIR | {f"root.a.unknown{number}": "1" for number in range(500)})
    assert len(found) == 101
    assert "left out" in found[-1]
