"""Tests which release's rules judge a config, and what users are told. The agreement tests cover the figures."""

import pytest

from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.export import STORE_KEY, export
from scheduler_ui.schedulers.yarn.config.releases import find_release
from tests.support.yarn_configs import AMOUNTS, NESTED, PAIR, V2, WEIGHTS, errors, evaluate, lines, scenario

MANAGED_A = PAIR | {"root.a.auto-create-child-queue.enabled": "true"}


def messages(settings, code, **more):
    return [finding.message for finding in evaluate(settings, **more).findings if finding.code == code]


@pytest.mark.parametrize(
    ("version", "judged_as", "assumption"),
    [
        ("", "3.5.0", None),
        ("3.5.0", "3.5.0", None),
        ("3.4.1", "3.4.2", None),
        ("3.4.1-amzn-0", "3.4.2", None),
        ("3.3.4", "3.3.6", None),
        ("3.3.6-amzn-3", "3.3.6", "is written 3.3.6-amzn-3+weights"),
        ("3.1.1.7.2.16.0-287+weights", "3.4.2", "all the features and rules of 3.4.2"),
        ("3.2.4", "3.2", "less the features that came later"),
        ("4.0.0", "3.5.0", "not a release that we know"),
        ("trunk", "3.5.0", "not a release that we know"),
    ],
)
def test_a_version_is_judged_as_the_nearest_release_and_any_assumption_is_stated(version, judged_as, assumption):
    assert find_release(version).name == judged_as
    stated = messages(PAIR, "assumed-release", release=version)
    assert [assumption in message for message in stated] == ([True] if assumption else [])


@pytest.mark.parametrize(
    ("settings", "release", "words"),
    [
        (WEIGHTS, "3.3.6", "Hadoop 3.3.6 has no weights"),
        (WEIGHTS, "3.3.6-amzn-3", "Hadoop 3.3.6 has no weights"),
        (PAIR | {"root.a.minimum-user-limit-percent": "33.3"}, "3.3.6", "takes only a whole number"),
        (PAIR | {"root.a.maximum-capacity": "40"}, "3.3.6", "70% of the partition, above its maximum of 40%"),
        (PAIR | {"queue-mappings": "u:%user:root.%user"}, "3.3.6", "A variable needs a parent with auto-create"),
        (NESTED | {"root.a.queues": "b", "root.a.b.capacity": "100"}, "3.1.4", "two leaves named b"),
        (AMOUNTS, "2.10.2", "has no absolute amounts"),
    ],
)
def test_what_only_an_older_release_refuses_is_an_error_there(settings, release, words):
    assert words in errors(settings, release=release)[0].message
    assert evaluate(settings).valid
    assert evaluate(settings, release=release + "+weights").valid


@pytest.mark.parametrize(
    ("settings", "release", "words"),
    [
        (PAIR | {f"root.a.{V2}enabled": "true"}, "3.3.6", "needs Hadoop 3.4, so 3.3.6 ignores it"),
        (PAIR | {"user-limit-factor": "2"}, "3.3.6", "needs Hadoop 3.4"),
        (PAIR | {"root.a.max-parallel-apps": "3"}, "3.1.4", "needs Hadoop 3.3"),
        (PAIR | {"root.a.user-limit-factor": "-1"}, "3.3.6", "rejects every application"),
        (PAIR | {"root.a.user-settings.bo.li.weight": "0.5"}, "3.3.6", "only letters, digits and underscores"),
        (MANAGED_A | {"root.a.leaf-queue-template.maximum-capacity": "[memory=1024]"}, "3.3.6", "takes no amounts"),
    ],
)
def test_what_an_older_release_loads_and_misreads_is_a_warning_there(settings, release, words):
    (message,) = messages(settings, "needs-newer-release", release=release)
    assert words in message
    assert evaluate(settings, release=release).valid
    assert messages(settings, "needs-newer-release") == []


def test_a_newer_setting_that_changes_nothing_gets_no_warning():
    settings = PAIR | {"legacy-queue-mode.enabled": "true", f"root.a.{V2}enabled": "false"}
    assert evaluate(settings, release="3.3.6").findings == []


def test_a_current_config_that_the_release_refuses_does_not_excuse_the_new_one():
    assert not evaluate(WEIGHTS, current=WEIGHTS, release="3.3.6").valid


def test_a_leaf_is_not_drained_for_a_setting_that_the_release_ignores():
    flexible = PAIR | {f"root.a.{V2}enabled": "true"}
    for release, drains in (("3.3.6", False), ("3.5.0", True)):
        steps, _ = scheduler.rollout_plan(scenario(flexible, current=PAIR, release=release))
        assert any(step.is_drain for step in steps) == drains


@pytest.mark.parametrize("form", scheduler.export_formats)
@pytest.mark.parametrize(
    ("site", "command"),
    [
        ({STORE_KEY: "file"}, "yarn rmadmin -refreshQueues"),
        ({STORE_KEY: "zk"}, "yarn schedulerconf -format"),
        ({}, "yarn rmadmin -refreshQueues"),
    ],
)
def test_the_rollout_reaches_the_standbys_and_suits_the_store(form, site, command):
    rollout = export(lines(PAIR), form, site).rollout.splitlines()
    assert "every ResourceManager" in rollout[0]
    assert rollout[-1] == command
