"""Converts the queue trees into the queues and templates of an evaluation."""

from scheduler_ui.schedulers.model import Queue, Scenario, Share, Template
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.size_limits import Budget
from scheduler_ui.schedulers.yunikorn.engine.explain import explain_amounts, explain_queue, template_settings
from scheduler_ui.schedulers.yunikorn.engine.placement import Placer
from scheduler_ui.schedulers.yunikorn.engine.sizing import calculate_ceilings, fraction_of_partition, partition_size
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


def describe_queues(trees: list[Tree], scenario: Scenario) -> tuple[list[Queue], list[Template]]:
    """Returns the queues and child templates of all partitions.

    A path that several partitions have is one queue, with the settings of the first and a share in each. Its
    template is that of the first partition that gives it one.
    """
    queues: dict[str, Queue] = {}
    templates: dict[str, Template] = {}
    for tree in trees:
        size = partition_size(scenario, tree.name)
        ceilings = calculate_ceilings(tree, size)
        auto_creating = Placer(tree).find_auto_creating_parents()
        for queue in tree.root.walk():
            described = queues.get(queue.path)
            if described is None:
                described = _describe_queue(queue, queue in auto_creating, scenario.explain, tree.budget)
                queues[queue.path] = described
            if queue.template_owner is queue and queue.config.childtemplate and queue.path not in templates:
                templates[queue.path] = Template(queue.path, "leaf", template_settings(queue.config.childtemplate))
            ceiling = ceilings[queue.path]
            share = _describe_share(queue, ceiling, size)
            described.partitions[tree.name] = share
            tree.budget.queue_bytes.spend_json_size((tree.name, share))
            if described.explanation:
                arithmetic = explain_amounts(queue, ceiling, tree.budget)
                described.explanation.arithmetic[tree.name] = arithmetic
                tree.budget.queue_bytes.spend_json_size((tree.name, arithmetic))
    return list(queues.values()), list(templates.values())


def _describe_queue(queue: TreeQueue, is_auto_creating: bool, with_explanation: bool, budget: Budget) -> Queue:
    """Returns what a queue is in every partition, without its shares."""
    described = Queue(
        queue.path,
        "leaf" if queue.is_leaf else "parent",
        mode="absolute" if queue.guaranteed or queue.maximum else "unknown",
        creation_method="dynamic" if queue.is_dynamic else "static",
        auto_creation="flexible" if is_auto_creating else "off",
        max_applications=queue.max_applications or None,
        properties=queue.properties,
    )
    template = queue.template_owner.config.childtemplate if queue.template_owner else None
    if template:
        budget.settings.spend(len(template.properties))
        described.templates["leaf"] = template_settings(template)
    if with_explanation:
        described.explanation = explain_queue(queue, budget)
    budget.queue_bytes.spend_json_size(described)
    return described


def _describe_share(queue: TreeQueue, ceiling: Resources, size: Resources) -> Share:
    """Returns what a queue has in its partition. Root has all of it."""
    configured = ""
    if queue.guaranteed and queue.bounds.guaranteed and not queue.is_sized_by_tags:
        configured = ", ".join([f"{name}: {text.strip()}" for name, text in queue.bounds.guaranteed.items()])
    return Share(
        guaranteed=queue.guaranteed,
        maximum=queue.maximum if queue.parent else size,
        ceiling=ceiling,
        configured=configured,
        absolute_capacity=fraction_of_partition(queue.guaranteed if queue.parent else size, size),
        absolute_max_capacity=fraction_of_partition(ceiling, size),
    )
