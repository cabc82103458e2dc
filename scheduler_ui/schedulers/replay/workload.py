"""The workload that a replay plays: nodes, and applications that run stages of tasks on them.

Times are whole seconds from the start. Resources keep the scheduler's own names and units.
"""

from collections import Counter
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from scheduler_ui.schedulers.amounts import MAX_AMOUNT
from scheduler_ui.schedulers.model import Submission, UnusableInput
from scheduler_ui.schedulers.resources import Resources, total
from scheduler_ui.schedulers.size_limits import MAX_GROUPS, MAX_LENGTH, MAX_RESOURCE_TYPES

MAX_NODES = 20_000
MAX_APPLICATIONS = 500_000
MAX_TASKS = 25_000_000
MAX_SECONDS = 10 * 366 * 24 * 3600

Name = Annotated[str, Meta(max_length=MAX_LENGTH)]
Amounts = Annotated[dict[Name, Annotated[int, Meta(ge=0, le=MAX_AMOUNT)]], Meta(max_length=MAX_RESOURCE_TYPES)]
Count = Annotated[int, Meta(ge=1, le=MAX_TASKS)]
Duration = Annotated[int, Meta(ge=1, le=MAX_SECONDS)]


class NodeGroup(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Nodes that are all alike."""

    count: Annotated[int, Meta(ge=0, le=MAX_NODES)]
    resources: Amounts  # Of each node.
    partition: Name = ""  # A YARN node label, or a YuniKorn partition. "" is the default one.


class Stage(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Tasks that are all alike. Each holds one container or pod for `seconds`."""

    count: Count
    resources: Amounts  # Of each task. With none, the stage is a pause, in which only the master runs.
    seconds: Duration
    at_once: Count | None = None  # How many are asked for or running at a time. None means all.

    @property
    def ideal_duration(self) -> int:
        """The seconds that the stage takes if no task waits."""
        waves = -(-self.count // (self.at_once or self.count))
        return waves * self.seconds


class WorkloadApplication(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An application, which holds its master from start to end, and runs its stages one after another."""

    id: Name
    at: Annotated[int, Meta(ge=0, le=MAX_SECONDS)]  # When it is submitted.
    user: Name = "user"
    groups: Annotated[list[Name], Meta(max_length=MAX_GROUPS)] = []
    queue: Name | None = None  # The queue that it asks for. The placement rules decide where it runs.
    master: Amounts | None = None  # YARN's AM, or a driver pod. With none, it starts with its first task.
    stages: list[Stage] = []
    partition: Name = ""  # "" is its queue's default one.
    name: Name = ""
    tags: dict[Name, Name] = {}
    priority: int = 0  # A higher one goes first in its queue.

    @property
    def ideal_duration(self) -> int:
        """The seconds that the application takes if it never waits."""
        return sum(stage.ideal_duration for stage in self.stages)

    @property
    def tasks(self) -> int:
        return sum(stage.count for stage in self.stages)

    @property
    def submission(self) -> Submission:
        """What the placement rules see of it."""
        return Submission(self.user, self.groups, self.queue, self.name or self.id, self.tags)


class Workload(Struct, kw_only=True):
    """What a cluster had and what it ran."""

    nodes: list[NodeGroup]
    step: Duration = 1  # The scheduler's timers, such as that of preemption, act at multiples of this.
    applications: list[WorkloadApplication]

    @property
    def tasks(self) -> int:
        return sum(application.tasks for application in self.applications)

    def resources(self, default_partition: str) -> dict[str, Resources]:
        """Returns the size of each partition, as `Scenario.resources` holds it."""
        sizes: dict[str, Resources] = {default_partition: {}}
        for group in self.nodes:
            partition = group.partition or default_partition
            added = {name: amount * group.count for name, amount in group.resources.items()}
            sizes[partition] = total([sizes.get(partition, {}), added])
        return sizes


def read_workload(source: bytes | str | dict[str, Any]) -> Workload:
    """Returns the workload in JSON, or in what JSON was parsed to. Raises `UnusableInput`.

    Other fields beside the workload's own, such as a case's config, are ignored.
    """
    try:
        if isinstance(source, bytes | str):
            workload = msgspec.json.decode(source, type=Workload)
        else:
            workload = msgspec.convert(source, Workload)
    except msgspec.ValidationError as error:
        raise UnusableInput(f"The workload cannot be used: {error}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UnusableInput(f"The workload is not JSON: {error}.") from None
    check_workload(workload)
    return workload


def check_workload(workload: Workload, max_applications: int = MAX_APPLICATIONS, max_tasks: int = MAX_TASKS) -> None:
    """Raises `UnusableInput` if the workload is too large to replay, or if two applications share an id."""
    _check_limit(len(workload.applications), max_applications, "applications")
    _check_limit(workload.tasks, max_tasks, "tasks")
    _check_limit(count_nodes(workload.nodes), MAX_NODES, "nodes")
    _check_limit(len(resource_names(workload)), MAX_RESOURCE_TYPES, "resource types")
    ids = Counter(application.id for application in workload.applications)
    for name, count in ids.items():
        if count > 1:
            raise UnusableInput(f"The workload has {count} applications with the id {name}. Each needs its own.")


def count_nodes(groups: list[NodeGroup]) -> int:
    return sum(group.count for group in groups)


def resource_names(workload: Workload) -> list[str]:
    """Returns every resource that a node has or an application asks for, in alphabetical order."""
    names: set[str] = set()
    for group in workload.nodes:
        names.update(group.resources)
    for application in workload.applications:
        names.update(application.master or ())
        for stage in application.stages:
            names.update(stage.resources)
    return sorted(names)


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise UnusableInput(f"The workload has {count:,} {unit}, and the limit is {limit:,}.")
