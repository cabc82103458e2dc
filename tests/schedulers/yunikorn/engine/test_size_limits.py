"""Inputs that are small on their own, and whose product would take gigabytes or minutes, are refused by name."""

import json

import pytest

from scheduler_ui.schedulers.model import Submission
from tests.support.yunikorn_configs import evaluate, under_root

CREATE = "placementrules: [{name: provided, create: true}]"


def repeat(pattern, count):
    """Joins `count` copies of a pattern with commas, and numbers each at its `%d`."""
    return ", ".join(pattern.replace("%d", str(number)) for number in range(count))


def leaves(count):
    return repeat("{name: q%d}", count)


def nested(inner, settings=""):
    """Puts queues below 90 levels of long names."""
    return f"{{name: {'n' * 64}, {settings} queues: [" * 90 + inner + "]}" * 90


def many_resource_types():
    return evaluate(under_root(leaves(1000)), resources={"default": {f"r{number}": 1 for number in range(1000)}})


def many_partitions():
    return evaluate(f"partitions: [{repeat('{name: p%d, queues: []}', 1001)}]")


def long_paths():
    return evaluate(under_root(nested(leaves(6000))))


def inherited_properties():
    return evaluate(under_root(leaves(2000), root=f"properties: {{{repeat('k%d: v', 1000)}}}"))


def explained_acls():
    acl = repeat("u%d", 30_000).replace(" ", "")
    return evaluate(under_root(nested(f"{{name: a, submitacl: '{acl}'}}")), explain=True)


def findings_on_a_long_path():
    return evaluate(under_root(nested(f"{{name: a, properties: {{{repeat('k%d: v', 4000)}}}}}")))


def limits_for_many_users():
    limits = f"limits: [{{users: &u [{repeat('u%d', 2000)}], maxresources: &r {{{repeat('r%d: 1', 200)}}}}}]"
    return evaluate(under_root(nested("", "limits: [{users: *u, maxresources: *r}],"), root=limits))


def deep_dynamic_queues():
    submit = [Submission(queue=f"root.a{number}" + ".b" * 98) for number in range(1100)]
    return evaluate(under_root("", CREATE), submit=submit)


def rules_for_many_submissions():
    config = under_root("", f"placementrules: [{repeat('{name: user}', 1000)}]")
    return evaluate(config, submit=[Submission()] * 1000)


def quota_tags():
    quota = json.dumps({"resources": {f"r{number}": {"value": 1} for number in range(1000)}})
    submit = [Submission(queue=f"a{number}", tags={"namespace.resourcequota": quota}) for number in range(400)]
    return evaluate(under_root("", CREATE), submit=submit)


def long_tag():
    return evaluate(under_root(""), submit=[Submission(tags={"namespace": "." * 200_000})])


def many_mistakes():
    return evaluate(f"partitions: [{repeat('x', 60_000)}]")


@pytest.mark.parametrize(
    ("run", "limit"),
    [
        (many_resource_types, "amounts"),
        (many_partitions, "1,000 partitions"),
        (long_paths, "steps of work"),
        (inherited_properties, "settings in all queues"),
        (explained_acls, "bytes that describe its queues"),
        (findings_on_a_long_path, "bytes of findings"),
        (limits_for_many_users, "steps of work"),
        (deep_dynamic_queues, "queues, counting dynamic ones"),
        (rules_for_many_submissions, "bytes of findings and placements"),
        (quota_tags, "amounts"),
        (long_tag, "characters in a submission"),
        (many_mistakes, "50,000 mistakes"),
    ],
)
def test_work_past_a_limit_is_refused_by_name(run, limit):
    evaluation = run()
    [finding] = evaluation.findings
    assert not evaluation.valid
    assert "past the limit" in finding.message
    assert limit in finding.message


def test_a_large_real_config_is_within_the_limits():
    queues = repeat(
        "{name: q%d, resources: {max: {memory: 1Gi}}, limits: [{users: [ana], maxapplications: 1}]}", 10_000
    )
    submit = [Submission(queue=f"root.new{number}") for number in range(10_000)]
    evaluation = evaluate(under_root(queues, CREATE), submit=submit, explain=True)
    assert (evaluation.findings, len(evaluation.queues)) == ([], 20_001)
