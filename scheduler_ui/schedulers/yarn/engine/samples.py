"""Makes up submissions that try a config's mapping rules and auto-creation, to compare two releases."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Scenario, Submission, UnusableInput
from scheduler_ui.schedulers.yarn.config.placement_rules import GROUP_VARIABLES, MappingRule, split_target
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario
from scheduler_ui.schedulers.yarn.engine.tree import Tree

MAX_SAMPLES = 2000
MAX_GROUPS_TRIED = 3
ANY_USER = Submission("someone", ["some-group"])
DOTTED_USER = "some.one"  # Later releases write the dot as `_dot_`.


def placement_samples(scenario: Scenario) -> Scenario:
    """Returns the scenario with the made-up submissions. ACLs are off in it, as they would reject made-up users."""
    try:
        tree, rules = load_scenario(scenario)
    except UnusableInput:
        return replace(scenario, submit=[])
    samples = {repr(sample): sample for sample in islice(make_samples(tree, rules), MAX_SAMPLES)}
    return replace(scenario, submit=list(samples.values()), site=scenario.site | {"yarn.acl.enable": "false"})


def make_samples(tree: Tree, rules: list[MappingRule]) -> Iterator[Submission]:
    for rule in rules:
        yield from samples_for_rule(tree, rule)
    for queue in tree.queues.values():
        if queue.creates_queues:
            yield replace(ANY_USER, queue=f"{queue.path}.new-queue")


def samples_for_rule(tree: Tree, rule: MappingRule) -> Iterator[Submission]:
    """Yields submissions that a rule matches: a plain one, and one for each way in which releases treat it unalike."""
    sample = ANY_USER
    if rule.type == "user":
        sample = replace(sample, user=rule.matches)
    elif rule.type == "group":
        sample = replace(sample, groups=[rule.matches])
    elif rule.type == "application" and rule.matches != "%application":
        sample = replace(sample, name=rule.matches)
    yield sample

    _, leaf_name = split_target(rule.target)
    if "%user" in rule.target and rule.type != "user":
        yield replace(sample, user=DOTTED_USER)
    if leaf_name and "%" not in leaf_name:
        yield replace(sample, queue=leaf_name)
    if any(variable in rule.target for variable in GROUP_VARIABLES):
        for queue in tree.root.children[:MAX_GROUPS_TRIED]:
            yield replace(sample, groups=[queue.name, *sample.groups])
            yield replace(sample, groups=[*sample.groups, queue.name])
