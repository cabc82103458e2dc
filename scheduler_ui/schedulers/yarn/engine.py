"""One evaluation, in the scheduler's own order: start, refresh, mapping rules, submissions."""

from contextlib import suppress

from msgspec.structs import replace

from scheduler_ui.schedulers.model import Evaluation, Finding, Scenario, Template, UnusableInput
from scheduler_ui.schedulers.yarn.cluster import Cluster
from scheduler_ui.schedulers.yarn.config import Config
from scheduler_ui.schedulers.yarn.creation import Creator, Rejected
from scheduler_ui.schedulers.yarn.java import hash_order
from scheduler_ui.schedulers.yarn.loading import load
from scheduler_ui.schedulers.yarn.mappings import Mapping, read_mappings
from scheduler_ui.schedulers.yarn.placement import Admissions
from scheduler_ui.schedulers.yarn.refresh import refresh
from scheduler_ui.schedulers.yarn.report import describe
from scheduler_ui.schedulers.yarn.sizing import size_all
from scheduler_ui.schedulers.yarn.tree import Tree


def evaluate(scenario: Scenario) -> Evaluation:
    try:
        tree, mappings = build(scenario)
    except UnusableInput as problem:
        return Evaluation(False, [Finding("error", str(problem))])
    config = tree.config
    evaluation = Evaluation(not config.errors)
    evaluation.templates = [
        Template(path, kind, properties)
        for path, kinds in config.templates.items()
        for kind, properties in kinds.items()
    ]
    if evaluation.valid:
        admissions = Admissions(tree, mappings)
        restore_auto_created(admissions.creator, scenario)
        for submission in scenario.submit:
            placement, reason = admissions.submit(submission)
            evaluation.placements.append(placement)
            evaluation.placement_reasons.append(reason)
        size_all(tree)
        queues = describe(tree)
        evaluation.queues = list(queues.values())
    evaluation.findings = located(config)
    return evaluation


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
            excuse(config, {refusal.message for refusal in refusals})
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
    return running


def excuse(config: Config, messages: set[str]) -> None:
    """A live cluster that runs with one of our refusals has something that we cannot see, such as a class of its own."""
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
            children = {child.name: child for child in parent.children}
            parent.children = [children[name] for name in hash_order(parent.path + ".", list(children))]
            parent.sized_children = -1


def located(config: Config) -> list[Finding]:
    """Errors first, each once and with its line. A key that is refused gets no warning besides."""
    refused = {error.key for error in config.errors if error.key}
    warnings = (warning for warning in config.warnings if warning.key not in refused)
    findings = list({finding.message: finding for finding in (*config.errors, *warnings)}.values())
    document = config.document
    for finding in findings:
        finding.line = finding.line or document.line(document.in_force.get(finding.key))
    return findings
