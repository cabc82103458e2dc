"""Makes the tables that show what each queue gets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from scheduler_ui.cli.report import Section, Sentences, Table
from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.resources import Resources, format_resources

HEADINGS = ("Queue", "Configured", "Guaranteed", "Can reach", "Notes")


def describe_trees(queues: Sequence[Queue], draws_branches: bool) -> list[Section]:
    """Returns a table for each partition. Without branches, which need a fixed-width font, it gives full paths."""
    partitions = list(dict.fromkeys(name for queue in queues for name in queue.partitions))
    sections: list[Section] = []
    for partition in partitions:
        title = f"Partition {partition or '(no label)'}" if len(partitions) > 1 else ""
        members = [queue for queue in queues if partition in queue.partitions]
        rows = []
        for label, queue in _draw_tree(members):
            rows.append((label if draws_branches else queue.path, *_format_cells(queue, partition)))
        shares = [queue.partitions[partition] for queue in members]
        if title and all(share.ceiling and not any(format_shares(share)) for share in shares):
            sections.append(Sentences(title, ["No queue has a share of it."]))
        else:
            sections.append(Table(title, HEADINGS, rows))
    return sections


def format_shares(share: Share) -> tuple[str, str]:
    """Returns what a queue is guaranteed and what it can reach."""
    guaranteed = _format_amounts(share.guaranteed, share.absolute_capacity if share.configured else 0)
    return guaranteed, _format_amounts(share.ceiling, share.absolute_max_capacity)


def _draw_tree(queues: list[Queue]) -> Iterator[tuple[str, Queue]]:
    """Yields each queue with its label in the tree, such as `├─ etl`."""
    paths = {queue.path for queue in queues}
    children: dict[str, list[Queue]] = defaultdict(list)
    for queue in queues:
        parent = queue.path.rpartition(".")[0]
        children[parent if parent in paths else ""].append(queue)

    def draw_children(path: str, indent: str) -> Iterator[tuple[str, Queue]]:
        for child in children[path]:
            is_last = child is children[path][-1]
            branch = "└─ " if is_last else "├─ "
            name = child.path.removeprefix(f"{path}.")
            yield indent + branch + name, child
            yield from draw_children(child.path, indent + ("   " if is_last else "│  "))

    for top in children[""]:
        yield top.path, top
        yield from draw_children(top.path, "")


def _format_cells(queue: Queue, partition: str) -> tuple[str, str, str, str]:
    """Returns the cells of a queue's row, after its name."""
    share = queue.partitions[partition]
    notes = []
    if queue.state != "running":
        notes.append(queue.state)
    if queue.auto_creation != "off":
        notes.append("creates queues")
    return share.configured, *format_shares(share), ", ".join(notes)


def _format_amounts(resources: Resources, fraction: float) -> str:
    """Formats amounts of resources, or a percentage of the cluster if its size is not known."""
    if any(resources.values()):
        return format_resources(resources)
    return f"{fraction * 100:.4g}%" if fraction else ""
