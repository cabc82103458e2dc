"""One evaluation, in the scheduler's own order: start, refresh, mapping rules, submissions."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import refusal
from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, Template, UnusableInput
from scheduler_ui.schedulers.yarn.checks import ignored_settings
from scheduler_ui.schedulers.yarn.checks import warnings as harms
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import f32
from scheduler_ui.schedulers.yarn.config.keys import full_key
from scheduler_ui.schedulers.yarn.config.placement_rules import Mapping, read_mappings
from scheduler_ui.schedulers.yarn.engine.auto_creation import Creator, Rejected
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster
from scheduler_ui.schedulers.yarn.engine.describe import describe
from scheduler_ui.schedulers.yarn.engine.loading import load
from scheduler_ui.schedulers.yarn.engine.placement import Admissions
from scheduler_ui.schedulers.yarn.engine.refresh import in_refresh_order, refresh
from scheduler_ui.schedulers.yarn.engine.sizing import size_all
from scheduler_ui.schedulers.yarn.engine.tree import Tree

MAX_OF_A_KIND = 100
SPELLING_CHECKS = (
    ignored_settings.repeated_keys,
    ignored_settings.repeated_or_dotted_names,
    ignored_settings.unlisted_queues,
    ignored_settings.unread_settings,
    ignored_settings.misspelt_prefixes,
    ignored_settings.idle_templates,
    ignored_settings.spaced_acls,
    ignored_settings.am_shares_in_percent,
)
HARM_CHECKS = (
    harms.oversubscribed_parents,
    harms.leftover_sizes,
    harms.void_acls,
    harms.barren_parents,
)


def evaluate(scenario: Scenario) -> Evaluation:
    try:
        return assess(scenario, *build(scenario))
    except UnusableInput as problem:
        return refusal(problem)


def assess(scenario: Scenario, tree: Tree, mappings: list[Mapping]) -> Evaluation:
    config = tree.config
    evaluation = Evaluation(not config.errors)
    evaluation.templates = [
        Template(path, kind, properties)
        for path, kinds in config.templates.items()
        for kind, properties in kinds.items()
    ]
    misread = list(ignored_settings.misread_capacities(tree)) if tree.root.kind != "leaf" else []
    if evaluation.valid:
        collect(config, failing_refresh(scenario, tree))
        size_all(tree)
        admissions = Admissions(tree, mappings)
        restore_auto_created(admissions.creator, scenario)
        for submission in scenario.submit:
            placement, reason = admissions.submit(submission)
            evaluation.placements.append(placement)
            evaluation.placement_reasons.append(reason)
        size_all(tree)
        queues = describe(tree)
        evaluation.queues = list(queues.values())
        causes = {finding.key for finding in misread}
        collect(
            config,
            harms.undersized_partitions(tree, scenario.resources),
            (finding for finding in harms.unusable_leaves(tree, queues) if finding.key not in causes),
            harms.guarantees_above_maximums(tree, scenario.release),
        )
        collect(config, *(check(tree) for check in HARM_CHECKS))
    if tree.root.kind != "leaf":
        collect(config, iter(misread), ignored_settings.newer_features(tree, scenario.release))
        collect(config, *(check(tree) for check in SPELLING_CHECKS))
    evaluation.findings = located(config)
    return Evaluation(False, evaluation.findings, templates=evaluation.templates) if config.errors else evaluation


def build(scenario: Scenario) -> tuple[Tree, list[Mapping]]:
    config = Config(scenario.config, scenario.site)
    if scenario.current is None:
        tree = load(Tree(config, Cluster(config, scenario.resources), explain=scenario.explain))
        return tree, read_mappings(tree)
    running = load_running(scenario, scenario.current)
    tree = load(Tree(config, running.cluster, refreshing=True, explain=scenario.explain))
    refresh(running, tree)
    mappings = read_mappings(tree)
    if refusals := running.config.errors:
        if scenario.release:
            excuse(config, {each.message for each in refusals})
        else:
            config.errors.append(Finding("error", f"The current config could not be running. {refusals[0].message}"))
    return tree, mappings


def load_running(scenario: Scenario, current: str | dict[str, str]) -> Tree:
    try:
        config = Config(current, scenario.site)
        running = load(Tree(config, Cluster(config, scenario.resources)))
    except UnusableInput as problem:
        raise UnusableInput(f"The current config cannot be read. {problem}") from None
    read_mappings(running)
    for path in running.nodes.keys() & scenario.stopped:
        running.nodes[path].stopped = True
    for path in running.nodes.keys() & scenario.kept_weights:
        for label, part in running.nodes[path].parts.items():
            part.weight_fraction = f32(scenario.kept_weights[path].get(label, 0))
    return running


def failing_refresh(scenario: Scenario, tree: Tree) -> Iterator[Finding]:
    """A start checks amounts against an empty cluster and in the listed order, and allows a managed parent more."""
    if not tree.refreshing and any(node.is_absolute or node.kind == "managed" for node in tree.nodes.values()):
        again = load(Tree(Config(scenario.config, scenario.site), tree.cluster, refreshing=True))
        refresh(tree, again)
        for error in again.config.errors:
            yield replace(error, level="warning", message=f"This starts, but no refresh will work. {error.message}")


def excuse(config: Config, messages: set[str]) -> None:
    """A live cluster that runs despite a refusal has something that we cannot see, such as a class of its own."""
    config.warnings += [
        replace(error, level="warning", message=f"{error.message} The cluster runs with this now.")
        for error in config.errors
        if error.message in messages
    ]
    config.errors = [error for error in config.errors if error.message not in messages]


def restore_auto_created(creator: Creator, scenario: Scenario) -> None:
    tree, stopped = creator.tree, set(scenario.stopped)
    for path in scenario.auto_created:
        if path not in tree.nodes:
            with suppress(Rejected):
                creator.create(path, limited=False).stopped |= path in stopped
    for parent in tree.nodes.values() if scenario.auto_created and tree.refreshing else ():
        parent.resized_at = 0
        if parent.kind == "flexible":
            parent.children, parent.sized_children = in_refresh_order(parent), -1


def collect(config: Config, *kinds: Iterator[Finding]) -> None:
    for kind in kinds:
        for finding in islice(kind, MAX_OF_A_KIND):
            (config.errors if finding.level == "error" else config.warnings).append(finding)
        if more := next(kind, None):
            config.warnings.append(replace(more, message=f"{more.message} Further warnings of this kind are left out."))


def located(config: Config) -> list[Finding]:
    """Errors first, each once and with its line. A key that is refused gets no warning besides."""
    refused = {error.key for error in config.errors if error.key}
    warnings = (warning for warning in config.warnings if warning.key not in refused)
    findings = list({finding.message: finding for finding in (*config.errors, *warnings)}.values())
    document = config.document
    for finding in findings:
        # A key that is missing belongs beside the queue's capacity, or else where its parent lists it.
        nearby = full_key(finding.queue, "capacity"), full_key(finding.queue.rpartition(".")[0], "queues")
        key = next((key for key in (finding.key, *nearby) if key in document.in_force), "")
        finding.line = finding.line or document.line(document.in_force.get(key))
    return findings
