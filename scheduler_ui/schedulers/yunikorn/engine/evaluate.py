"""From a config and a cluster to the scheduler's verdict, queues and placements."""

from contextlib import suppress

from scheduler_ui.schedulers.findings import refusal
from scheduler_ui.schedulers.model import Evaluation, Finding, Queue, Scenario, Share, Template, UnusableInput
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.yunikorn.checks.findings import Report, describe
from scheduler_ui.schedulers.yunikorn.checks.placement_rules import check_pattern_sizes
from scheduler_ui.schedulers.yunikorn.checks.validation import validate
from scheduler_ui.schedulers.yunikorn.checks.warnings import check_harms, check_reload
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION, Config
from scheduler_ui.schedulers.yunikorn.config.parsing import MAX_FINDINGS, Problem, read_config
from scheduler_ui.schedulers.yunikorn.config.recognition import PARTITIONS
from scheduler_ui.schedulers.yunikorn.engine.explain import arithmetic, explain, template_settings
from scheduler_ui.schedulers.yunikorn.engine.placement import Crashed, Placer, Rejected
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue, ceilings


def evaluate(scenario: Scenario) -> Evaluation:
    try:
        return _evaluate(scenario)
    except UnusableInput as error:
        return refusal(error)


def as_text(config: str | dict[str, str]) -> str:
    if not isinstance(config, str):
        raise UnusableInput("A YuniKorn config is the text of queues.yaml, not a map of properties.")
    return config


def size_of(scenario: Scenario, partition: str) -> Resources:
    size = scenario.resources.get(partition) or (scenario.resources.get("") if partition == DEFAULT_PARTITION else None)
    return {name: amount for name, amount in (size or {}).items() if amount > 0}


def _evaluate(scenario: Scenario) -> Evaluation:
    text = as_text(scenario.config)
    config, problems = read_config(text)
    trees, running = [Tree(partition) for partition in config.partitions], _running(scenario)
    check_pattern_sizes(config)
    findings = describe(problems) + _check_partitions(trees, running, bool(problems)) + _check_rest(text, config)
    problems_of: dict[int, list[Problem]] = {}
    for problem in problems:
        problems_of.setdefault(id(problem.partition), []).append(problem)
    for tree in trees:
        report = Report(tree, problems_of.get(id(tree.config), []))
        validate(report, size_of(scenario, tree.name), is_reload=tree.name in running)
        check_harms(report, scenario.release)
        if tree.name in running:
            check_reload(report, running[tree.name])
        findings += report.finish()
    findings.sort(key=lambda finding: (finding.level, finding.line or 0))
    if hidden := findings[MAX_FINDINGS:]:
        findings[MAX_FINDINGS:] = [Finding(hidden[0].level, f"{len(hidden):,} more findings are left out.")]
    if findings and findings[0].level == "error":
        return Evaluation(False, findings)
    trees.sort(key=lambda tree: (tree.name != DEFAULT_PARTITION, tree.name))
    evaluation = Evaluation(True, findings)
    placed = _submit(trees, scenario, running.get(DEFAULT_PARTITION))
    evaluation.placements, evaluation.placement_reasons = [path for path, _ in placed], [why for _, why in placed]
    _list_queues(evaluation, trees, scenario)
    return evaluation


def _running(scenario: Scenario) -> dict[str, Tree]:
    if scenario.current is None:
        return {}
    try:
        return {tree.name: tree for tree in map(Tree, read_config(as_text(scenario.current))[0].partitions)}
    except UnusableInput as error:
        raise UnusableInput(f"The current config cannot be used. {error}") from None


def _check_partitions(trees: list[Tree], running: dict[str, Tree], has_problems: bool) -> list[Finding]:
    findings, seen = [], set()
    for tree in trees:
        if tree.name.lower() in seen:
            message = f"Two partitions are named {tree.name}, ignoring case. Rename or remove one."
            findings.append(
                Finding("error", message, key="name", line=tree.config.node.line if tree.config.node else None)
            )
        seen.add(tree.name.lower())
    names = {tree.name for tree in trees}
    for name in sorted(running.keys() - names):
        message = f"The partition {name} is gone, and a reload without it hangs the scheduler. Keep it, or restart."
        findings.append(Finding("error", message, key="partitions"))
    if DEFAULT_PARTITION not in names and not findings and not has_problems:
        message = "No partition is named default, the only one that Kubernetes uses, so no pod would be scheduled."
        findings.append(Finding("warning", message, key="partitions"))
    return findings


def _check_rest(text: str, config: Config) -> list[Finding]:
    if not config.node or not (second := PARTITIONS.search(text, config.node.end)):
        return []
    line = text.count("\n", 0, second.start()) + 1
    message = f"The scheduler reads only the first YAML document, and ignores the config at line {line}. Keep one."
    return [Finding("warning", message, key="partitions", line=line)]


def _submit(trees: list[Tree], scenario: Scenario, running: Tree | None) -> list[tuple[str | None, str]]:
    if not trees or trees[0].name != DEFAULT_PARTITION:
        return [(None, "Rejected: no partition is named default.")] * len(scenario.submit)
    placer = Placer(trees[0])
    for path in scenario.auto_created:
        with suppress(Rejected):  # The config has made a leaf of one of its ancestors.
            placer.create(path, running)
    try:
        return [placer.place(submission) for submission in scenario.submit]
    except Crashed as crash:
        trees[0] = Tree(trees[0].config)  # What the earlier applications created is lost with the process.
        return [(None, str(crash))] * len(scenario.submit)


def _list_queues(evaluation: Evaluation, trees: list[Tree], scenario: Scenario) -> None:
    """A path that several partitions share is one queue, described by the first of them."""
    queues: dict[str, Queue] = {}
    for tree in trees:
        size = size_of(scenario, tree.name)
        reach, may_create = ceilings(tree, size), Placer(tree).creation_test()
        for each in tree.root.walk():
            if each.path not in queues:
                queue = queues[each.path] = _queue(each, not each.is_leaf and may_create(each), scenario.explain)
                if each.template_owner is each:
                    evaluation.templates.append(Template(each.path, "leaf", queue.templates["leaf"]))
            queue = queues[each.path]
            queue.partitions[tree.name] = _share(each, reach[each.path], size)
            if queue.explanation:
                queue.explanation.arithmetic[tree.name] = arithmetic(each, reach[each.path])
    evaluation.queues = list(queues.values())


def _queue(queue: TreeQueue, may_create: bool, with_explanation: bool) -> Queue:
    owner = queue.template_owner
    return Queue(
        queue.path,
        "leaf" if queue.is_leaf else "parent",
        mode="absolute" if queue.guaranteed or queue.maximum else "unknown",
        creation_method="dynamic" if queue.is_dynamic else "static",
        auto_creation="flexible" if may_create else "off",
        max_applications=queue.max_applications or None,
        properties=queue.properties,
        templates={"leaf": template_settings(owner.config.childtemplate)} if owner else {},
        explanation=explain(queue) if with_explanation else None,
    )


def _share(queue: TreeQueue, ceiling: Resources, size: Resources) -> Share:
    typed = (queue.bounds.guaranteed or {}) if queue.guaranteed and not queue.tagged else {}
    return Share(
        guaranteed=queue.guaranteed,
        maximum=queue.maximum if queue.parent else size,
        ceiling=ceiling,
        configured=", ".join([f"{name}: {text.strip()}" for name, text in typed.items()]),
        absolute_capacity=fraction(queue.guaranteed if queue.parent else size, size),
        absolute_max_capacity=fraction(ceiling, size),
    )


def fraction(part: Resources, size: Resources) -> float:
    """Of memory, or failing that of cores."""
    for name in ("memory", "vcore"):
        if name in part and name in size:
            return part[name] / size[name]
    return 0
