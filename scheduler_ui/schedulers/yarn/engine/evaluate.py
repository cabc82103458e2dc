"""Evaluates a scenario in the scheduler's own order: start or refresh, mapping rules, then submissions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from scheduler_ui.schedulers.findings import refused_evaluation, without_ignored
from scheduler_ui.schedulers.model import Evaluation, Finding, Grants, Queue, Scenario, Template, UnusableInput
from scheduler_ui.schedulers.repeats import fold_repeats
from scheduler_ui.schedulers.size_limits import check_submissions
from scheduler_ui.schedulers.yarn.checks import calculator, ignored_settings, older_releases, warnings
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import f32
from scheduler_ui.schedulers.yarn.config.keys import full_key, parent_path
from scheduler_ui.schedulers.yarn.config.parsing import Document
from scheduler_ui.schedulers.yarn.config.placement_rules import MappingRule, read_mapping_rules
from scheduler_ui.schedulers.yarn.config.releases import describe_assumption, find_release
from scheduler_ui.schedulers.yarn.engine.auto_creation import QueueCreator, Rejected
from scheduler_ui.schedulers.yarn.engine.cluster_resources import Cluster
from scheduler_ui.schedulers.yarn.engine.describe import describe_queues
from scheduler_ui.schedulers.yarn.engine.explain import list_grants
from scheduler_ui.schedulers.yarn.engine.loading import load_tree
from scheduler_ui.schedulers.yarn.engine.placement import PlacementManager
from scheduler_ui.schedulers.yarn.engine.queue_mappings import QueueMappingManager
from scheduler_ui.schedulers.yarn.engine.refresh import children_in_refresh_order, refresh
from scheduler_ui.schedulers.yarn.engine.sizing import size_tree
from scheduler_ui.schedulers.yarn.engine.tree import Tree

MAX_FINDINGS_PER_CHECK = 100


def evaluate(scenario: Scenario) -> Evaluation:
    """Returns the scheduler's verdict and figures. Input that is unreadable or too large gives an error finding."""
    try:
        with loaded(scenario) as (tree, rules):
            return evaluate_tree(scenario, tree, rules)
    except UnusableInput as problem:
        return refused_evaluation(problem)


def place(scenario: Scenario) -> Evaluation:
    """Returns the verdict and the placements alone."""
    with suppress(UnusableInput), loaded(scenario) as (tree, rules):
        if not tree.config.errors:
            return place_submissions(scenario, tree, rules)
    return Evaluation(valid=False)


def grants(scenario: Scenario) -> Grants:
    with suppress(UnusableInput), loaded(scenario) as (tree, rules):
        if not tree.config.errors:
            place_submissions(scenario, tree, rules)  # For the queues that they create.
            by_path = {}
            for queue in tree.walk():
                by_path[queue.path] = list_grants(tree, queue)
                tree.budget.queue_bytes.spend_json_size(by_path[queue.path])
            return by_path
    return {}


@contextmanager
def loaded(scenario: Scenario) -> Iterator[tuple[Tree, list[MappingRule]]]:
    """Loads a scenario for the block, and frees its queues afterwards."""
    check_submissions(scenario.submit)
    tree, rules = load_scenario(scenario)
    yield tree, rules
    tree.release_queues()


def evaluate_tree(scenario: Scenario, tree: Tree, rules: list[MappingRule]) -> Evaluation:
    """Sizes a loaded tree, places the submissions and gathers the findings. An invalid config gets only findings."""
    config = tree.config
    templates = list_templates(config)
    evaluation = Evaluation(valid=False)
    has_queues = tree.root.kind != "leaf"
    misread = []
    if has_queues:
        misread = fold_repeats(ignored_settings.find_misread_capacities(tree), MAX_FINDINGS_PER_CHECK + 1)
    if not config.errors:
        add_findings(config, find_refresh_failures(scenario, tree))
        evaluation = place_submissions(scenario, tree, rules)
        size_tree(tree)
        results = describe_queues(tree)
        evaluation.queues = list(results.values())
        add_warnings_about_queues(scenario, tree, results, misread)
    if has_queues:
        add_findings(config, misread)
        add_warnings_about_text(scenario, tree)
    if assumption := describe_assumption(scenario.release):
        config.warn(assumption, code="assumed-release")
    if config.errors:
        evaluation = Evaluation(valid=False)
    return replace(evaluation, findings=without_ignored(final_findings(config), scenario.ignore), templates=templates)


def load_scenario(scenario: Scenario) -> tuple[Tree, list[MappingRule]]:
    """Loads a scenario's queues and mapping rules: as a refresh if it has a current config, and else as a start."""
    config = Config(scenario.config, scenario.site, find_release(scenario.release))
    if scenario.current is None:
        tree = load_tree(Tree(config, Cluster(config, scenario.resources), explain=scenario.explain))
        return tree, read_mapping_rules(tree)
    running = load_running_tree(scenario, scenario.current)
    tree = load_tree(Tree(config, running.cluster, is_refresh=True, explain=scenario.explain))
    refresh(running, tree)
    running.release_queues()
    rules = read_mapping_rules(tree)
    if running_errors := running.config.errors:
        if scenario.is_live:
            downgrade_errors_already_running(config, running_errors)
        else:
            config.refuse(
                f"The current config could not be running. {running_errors[0].message}", code="refresh-refused"
            )
    return tree, rules


def load_running_tree(scenario: Scenario, current: str | dict[str, str]) -> Tree:
    """Loads the config that is running now, with the states and leftover weights that its queues have now."""
    try:
        config = Config(current, scenario.site, find_release(scenario.release))
        running = load_tree(Tree(config, Cluster(config, scenario.resources)))
    except UnusableInput as problem:
        raise UnusableInput(f"The current config cannot be read. {problem}") from None
    read_mapping_rules(running)
    for path in running.queues.keys() & scenario.stopped:
        running.queues[path].stopped = True
    for path in running.queues.keys() & scenario.kept_weights:
        for label, quota in running.queues[path].quotas.items():
            quota.normalized_weight = f32(scenario.kept_weights[path].get(label, 0))
    return running


def downgrade_errors_already_running(config: Config, running_errors: list[Finding]) -> None:
    """Turns into warnings the errors that a live cluster's current config has too.

    The cluster evidently accepts them, through something that we cannot see, such as a class of its own.
    """
    running_messages = {error.message for error in running_errors}
    for error in config.errors:
        if error.message in running_messages:
            message = f"{error.message} The cluster runs with this now."
            config.warnings.append(replace(error, level="warning", message=message, code="already-running"))
    config.errors = [error for error in config.errors if error.message not in running_messages]


def list_templates(config: Config) -> list[Template]:
    templates = []
    for path, by_kind in config.templates.items():
        templates += [Template(path, kind, properties) for kind, properties in by_kind.items()]
    config.budget.queue_bytes.spend_json_size(templates)
    return templates


def find_refresh_failures(scenario: Scenario, tree: Tree) -> Iterator[Finding]:
    """Yields a warning for each error that a refresh would find in a config that starts.

    A start is more lenient: it checks absolute amounts against an empty cluster and in the listed order, and it lets a
    managed parent have listed children.
    """
    if tree.is_refresh or not any(queue.is_absolute or queue.kind == "managed" for queue in tree.queues.values()):
        return
    config = Config(scenario.config, scenario.site, tree.release)
    refreshed = load_tree(Tree(config, tree.cluster, is_refresh=True))
    refresh(tree, refreshed)
    refreshed.release_queues()
    for error in refreshed.config.errors:
        message = f"This starts, but no refresh will work. {error.message}"
        yield replace(error, level="warning", message=message, code="refresh-will-fail")


def make_placement_manager(tree: Tree, rules: list[MappingRule], counts_submissions: bool) -> PlacementManager:
    """Returns the manager that places applications as the tree's release does."""
    manager_class = PlacementManager if tree.release.has_mapping_rules else QueueMappingManager
    return manager_class(tree, rules, counts_submissions)


def place_submissions(scenario: Scenario, tree: Tree, rules: list[MappingRule]) -> Evaluation:
    """Sizes a valid tree, restores the auto-created queues that exist already, and returns where submissions land."""
    size_tree(tree)
    manager = make_placement_manager(tree, rules, scenario.counts_submissions)
    restore_auto_created_queues(scenario, manager.creator)
    evaluation = Evaluation(valid=True)
    for submission in scenario.submit:
        placement, reason = manager.submit(submission)
        tree.budget.message_bytes.spend_json_size([placement, reason])
        evaluation.placements.append(placement)
        evaluation.placement_reasons.append(reason)
    return evaluation


def restore_auto_created_queues(scenario: Scenario, creator: QueueCreator) -> None:
    """Adds the auto-created leaves that exist on the cluster, skipping any that the config no longer allows."""
    tree = creator.tree
    stopped = set(scenario.stopped)
    for path in scenario.auto_created:
        if path not in tree.queues:
            with suppress(Rejected):
                leaf = creator.create_leaf(path, enforce_limits=False)
                leaf.stopped = leaf.stopped or path in stopped
                leaf.resized_at = 0  # It is not new, so a recalculation has reached it.
    if scenario.auto_created and tree.is_refresh:
        # These queues were created before the refresh, which then reordered and recalculated them.
        for queue in tree.queues.values():
            queue.resized_at = 0
            if queue.kind == "flexible":
                queue.children = children_in_refresh_order(queue)
                queue.sized_child_count = -1


def add_warnings_about_queues(
    scenario: Scenario, tree: Tree, results: dict[str, Queue], misread: list[Finding]
) -> None:
    """Warns about queues that will work badly. A capacity that is misread has its own warning, and gets no second."""
    config = tree.config
    misread_keys = {full_key(queue, each.setting) for each in misread for queue in each.all_queues}
    unusable_leaves = warnings.find_unusable_leaves(tree, results)
    add_findings(config, warnings.find_undersized_partitions(tree, scenario.resources))
    add_findings(config, (finding for finding in unusable_leaves if finding.key not in misread_keys))
    add_findings(config, warnings.find_guarantees_above_maximums(tree))
    add_findings(config, warnings.find_oversubscribed_parents(tree))
    add_findings(config, warnings.find_stale_sizes(tree))
    add_findings(config, calculator.find_unenforced_vcores(tree))
    add_findings(config, calculator.find_guarantees_without_cores(tree))
    add_findings(config, warnings.find_ineffective_acls(tree))
    add_findings(config, warnings.find_failing_auto_creation(tree))


def add_warnings_about_text(scenario: Scenario, tree: Tree) -> None:
    """Warns about keys and values that the scheduler ignores or misreads."""
    config = tree.config
    add_findings(config, older_releases.find_values_too_new(tree))
    add_findings(config, ignored_settings.find_other_scheduler(tree))
    add_findings(config, ignored_settings.find_repeated_keys(tree))
    add_findings(config, ignored_settings.find_odd_child_names(tree))
    add_findings(config, ignored_settings.find_unlisted_queues(tree))
    add_findings(config, ignored_settings.find_unread_settings(tree))
    add_findings(config, ignored_settings.find_misspelt_prefixes(tree))
    add_findings(config, ignored_settings.find_unused_templates(tree))
    add_findings(config, ignored_settings.find_spaces_in_user_lists(tree))
    add_findings(config, ignored_settings.find_am_shares_in_percent(tree))


def add_findings(config: Config, findings: Iterable[Finding]) -> None:
    """Records the findings of one check, with repeats folded. Of very many, records the first ones and says so."""
    for count, finding in enumerate(fold_repeats(findings, MAX_FINDINGS_PER_CHECK + 1)):
        if count == MAX_FINDINGS_PER_CHECK:
            message = f"{finding.message} Further warnings of this kind are left out."
            config.add_finding(replace(finding, message=message))
            return
        config.add_finding(finding)


def final_findings(config: Config) -> list[Finding]:
    """Returns the errors and then the warnings, each once and with its line. A key with an error gets no warning."""
    refused_keys = {error.key for error in config.errors if error.key}
    other_warnings = [warning for warning in config.warnings if warning.key not in refused_keys]
    by_message = {finding.message: finding for finding in config.errors + other_warnings}
    for finding in by_message.values():
        finding.line = finding.line or find_line(config.document, finding)
    return list(by_message.values())


def find_line(document: Document, finding: Finding) -> int | None:
    """Returns the line of a finding's key. For a missing key, that of the queue's capacity or of its parent's list."""
    for key in (finding.key, full_key(finding.queue, "capacity"), full_key(parent_path(finding.queue), "queues")):
        if key in document.in_force:
            return document.line_number(document.in_force[key])
    return None
