"""Evaluates a config: parses it, builds each partition's tree, checks it, places submissions and describes queues."""

from contextlib import suppress

from scheduler_ui.schedulers.findings import refused_evaluation, without_ignored
from scheduler_ui.schedulers.model import Evaluation, Finding, Grants, Scenario, UnusableInput
from scheduler_ui.schedulers.size_limits import Budget
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import check_pattern_sizes
from scheduler_ui.schedulers.yunikorn.checks.reload import apply_reload
from scheduler_ui.schedulers.yunikorn.checks.report import Report, describe_problems, find_unreadable_settings
from scheduler_ui.schedulers.yunikorn.checks.user_limits import check_limits_against_last_partition
from scheduler_ui.schedulers.yunikorn.checks.validation import check_partition_names, validate
from scheduler_ui.schedulers.yunikorn.checks.warnings import check_later_documents, check_warnings
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION
from scheduler_ui.schedulers.yunikorn.config.parsing import (
    MAX_FINDINGS,
    Problem,
    forget_elements,
    read_config,
    require_text,
)
from scheduler_ui.schedulers.yunikorn.engine.describe import describe_queues
from scheduler_ui.schedulers.yunikorn.engine.explain import list_grants
from scheduler_ui.schedulers.yunikorn.engine.placement import Placement, Placer, Rejected, SchedulerCrash
from scheduler_ui.schedulers.yunikorn.engine.sizing import partition_size
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, read_trees


def evaluate(scenario: Scenario) -> Evaluation:
    """Returns what YuniKorn would do with a config. Input that we cannot read gives an invalid evaluation."""
    try:
        trees, evaluation = _load_and_place(scenario)
        evaluation.queues, evaluation.templates = describe_queues(trees, scenario)
        return evaluation
    except UnusableInput as error:
        return refused_evaluation(error)


def place(scenario: Scenario) -> Evaluation:
    """Evaluates a scenario without describing its queues."""
    with suppress(UnusableInput):
        _, evaluation = _load_and_place(scenario)
        return evaluation
    return Evaluation(valid=False)


def grants(scenario: Scenario) -> Grants:
    """Returns who may submit to each queue. A path that several partitions have gets the grants of the first."""
    by_path: Grants = {}
    with suppress(UnusableInput):
        trees, _ = _load_and_place(scenario)
        for tree in trees:
            for queue in tree.root.walk():
                if queue.path not in by_path:
                    by_path[queue.path] = list_grants(queue, tree.budget)
                    tree.budget.queue_bytes.spend_json_size(by_path[queue.path])
        return by_path
    return {}


def load_trees(scenario: Scenario, running: dict[str, Tree]) -> tuple[list[Tree], list[Finding]]:
    """Returns the tree of each partition, and the findings with the errors first. At a start, none is `running`."""
    text = require_text(scenario.config)
    config, problems = read_config(text)
    check_pattern_sizes(config)
    budget = Budget()
    trees = [Tree(partition, budget) for partition in config.partitions]

    findings = describe_problems(problems, budget)
    findings += check_partition_names(trees, running, has_problems=bool(problems))
    findings += check_later_documents(text, config)
    findings += _check_trees(trees, running, problems, scenario)
    findings = _sort_and_truncate(without_ignored(findings, scenario.ignore))
    forget_elements(config, text)
    return trees, findings


def _load_and_place(scenario: Scenario) -> tuple[list[Tree], Evaluation]:
    """Returns the trees once all is submitted, and an evaluation with no queues. An invalid config has no trees."""
    running = _load_running(scenario)  # This comes first, so that only one large parsed file is in memory at a time.
    trees, findings = load_trees(scenario, running)
    if findings and findings[0].level == "error":
        return [], Evaluation(valid=False, findings=findings)

    trees.sort(key=lambda tree: (tree.name != DEFAULT_PARTITION, tree.name))
    placements = _place_submissions(trees, scenario, running.get(DEFAULT_PARTITION))
    return trees, Evaluation(
        valid=True,
        findings=findings,
        placements=[placement.queue for placement in placements],
        placement_reasons=[placement.reason for placement in placements],
    )


def _load_running(scenario: Scenario) -> dict[str, Tree]:
    """Returns the trees of the config that is running now, by partition. There are none at a start."""
    if scenario.current is None:
        return {}
    try:
        return read_trees(require_text(scenario.current))
    except UnusableInput as error:
        raise UnusableInput(f"The current config cannot be used. {error}") from None


def _check_trees(
    trees: list[Tree], running: dict[str, Tree], problems: list[Problem], scenario: Scenario
) -> list[Finding]:
    """Returns the errors and warnings of every partition."""
    findings = []
    for tree in trees:
        own_problems = [problem for problem in problems if problem.partition is tree.config]
        report = Report(tree, find_unreadable_settings(own_problems))
        validate(report, partition_size(scenario, tree.name), is_reload=tree.name in running)
        check_warnings(report, scenario.release)
        check_limits_against_last_partition(report, trees[-1])
        if tree.name in running:
            apply_reload(report, running[tree.name])
        findings += report.finish()
    return findings


def _sort_and_truncate(findings: list[Finding]) -> list[Finding]:
    """Puts errors before warnings, each in the order of their lines, and replaces those past the limit by a count."""
    findings = sorted(findings, key=lambda finding: (finding.level, finding.line or 0))
    if left_out := findings[MAX_FINDINGS:]:
        message = f"{len(left_out):,} more findings are left out."
        findings[MAX_FINDINGS:] = [Finding(left_out[0].level, message, code=left_out[0].code)]
    return findings


def _place_submissions(trees: list[Tree], scenario: Scenario, running: Tree | None) -> list[Placement]:
    """Places each submission in the default partition, which is the first of the `trees` if there is one."""
    if not trees or trees[0].name != DEFAULT_PARTITION:
        return [Placement(None, "Rejected: no partition is named default.")] * len(scenario.submit)
    tree = trees[0]
    placer = Placer(tree)
    for path in scenario.auto_created:
        with suppress(Rejected):  # The new config has made a leaf of one of its ancestors.
            placer.create_queue(path, running)
    placements = []
    try:
        for submission in scenario.submit:
            placements.append(placer.place(submission))
            tree.budget.message_bytes.spend_json_size(placements[-1])
    except SchedulerCrash as crash:
        trees[0] = Tree(tree.config, tree.budget)  # The queues that earlier submissions created are lost in the crash.
        tree.budget.message_bytes.spend(len(str(crash)) * len(scenario.submit))
        return [Placement(None, str(crash))] * len(scenario.submit)
    return placements
