"""Tests the comparison of one config on two releases."""

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.changes.placements import PastSubmission
from scheduler_ui.schedulers.changes.upgrade import compare_releases, describe_upgrade_move, describe_verdict
from scheduler_ui.schedulers.model import Scenario, Submission
from tests.support.yarn_configs import AMOUNTS, PAIR, WEIGHTS, scenario

HOMES = PAIR | {
    "root.a.auto-create-child-queue.enabled": "true",
    "root.a.leaf-queue-template.capacity": "10",
    "queue-mappings": "u:%user:root.a.%user",
}


def upgrade_of(settings, past=(), **more):
    return compare_releases(get_scheduler("yarn"), scenario(settings, release="3.3.6", **more), "3.5.0", past)


def verdict(upgrade):
    return describe_verdict(upgrade, "3.3.6", "3.5.0")


def test_a_plain_config_stays_as_it_is_with_or_without_a_cluster_size():
    for upgrade in (
        upgrade_of(PAIR),
        upgrade_of(AMOUNTS),
        upgrade_of(PAIR, resources={}),
        upgrade_of(AMOUNTS, resources={}),
    ):
        assert verdict(upgrade) == "3.5.0 loads this config, and no size, limit or placement differs from 3.3.6."


def test_a_key_that_the_old_release_ignores_can_stop_the_new_one():
    upgrade = upgrade_of(PAIR | {"mapping-rule-format": "JSON"})
    assert verdict(upgrade) == "3.5.0 would not start on this config."
    assert [finding.setting for finding in upgrade.new_findings()] == ["mapping-rule-format"]


def test_a_config_that_only_the_new_release_loads_has_nothing_to_compare():
    assert verdict(upgrade_of(WEIGHTS)).endswith("3.3.6 does not, so there is nothing to compare.")


def test_sizes_that_change_are_listed():
    (change,) = upgrade_of(PAIR | {"legacy-queue-mode.enabled": "false"}).changes
    assert (change.before.guaranteed["memory-mb"], change.after.guaranteed["memory-mb"]) == (71679, 71680)


def test_a_limit_of_users_that_changes_alone_is_listed():
    changes = upgrade_of(PAIR | {"minimum-user-limit-percent": "50"}).changes
    assert {change.path: change.also for change in changes} == {
        "root.a": ["application limit of a user 7,000 → 3,500"],
        "root.b": ["application limit of a user 3,000 → 1,500"],
    }


def test_made_up_submissions_show_a_changed_placement_even_behind_acls():
    closed = {"root.acl_submit_applications": " ", "root.acl_administer_queue": " "}
    (move,) = upgrade_of(HOMES | closed, site={"yarn.acl.enable": "true"}).moves
    assert describe_upgrade_move(move).startswith(
        "some.one (groups some-group) asking for no queue: root.a.some.one → root.a.some_dot_one."
    )


def test_past_submissions_come_first():
    move = upgrade_of(HOMES, past=[PastSubmission(Submission("b"), applications=7)]).moves[0]
    assert (move.applications, move.before, move.after) == (7, "root.b", "root.a.b")


def test_yunikorn_is_compared_too():
    config = "partitions:\n  - name: default\n    queues:\n      - name: root\n        submitacl: '*'\n"
    upgrade = compare_releases(get_scheduler("yunikorn"), Scenario(config, release="1.6.0"), "1.9.0")
    assert (upgrade.after.valid, upgrade.changes, upgrade.moves) == (True, [], [])
