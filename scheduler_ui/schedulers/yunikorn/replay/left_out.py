"""Names what a config uses and a replay does not model."""

from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.yunikorn.config.settings import read_property
from scheduler_ui.schedulers.yunikorn.engine.tree import Tree, TreeQueue


def find_left_out(trees: list[Tree]) -> list[str]:
    """Returns a sentence for each setting that would change what the real scheduler does, and not the replay."""
    sentences = []
    backing_off = sorted({queue.path for tree in trees for queue in tree.root.walk() if _backs_off(queue)})
    if backing_off:
        named = format_list(backing_off, most=3)
        sentences.append(f"The replay never pauses an application, as application.unschedasks.backoff does in {named}.")
    partitions = [tree.config for tree in trees]
    if any(each.preemption and each.preemption.quotapreemptionenabled for each in partitions):
        sentences.append("The replay leaves out quota preemption, which acts when a maximum is lowered below the use.")
    if any(each.usergroupresolver and each.usergroupresolver.type for each in partitions):
        sentences.append("The replay takes users' groups from the workload, and not from the usergroupresolver.")
    return sentences


def _backs_off(queue: TreeQueue) -> bool:
    """Checks whether a leaf, or the leaves that a parent's template makes, pause applications that do not fit."""
    template = queue.config.childtemplate
    of_template = template.properties if template else {}
    properties = queue.properties if queue.is_leaf else of_template
    return bool(read_property(properties, "application.unschedasks.backoff").strip("0"))
