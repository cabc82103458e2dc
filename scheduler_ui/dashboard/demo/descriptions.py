"""Reads examples/clusters.yaml, which describes the example clusters."""

from functools import cache

import msgspec
from msgspec import Struct

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.runtime.folders import ASSETS
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.files import parse_resources
from scheduler_ui.schedulers.resources import Resources

EXAMPLES_FOLDER = ASSETS / "examples"
GIB_PER_CORE = 4
GIB_PER_NODE = 256
MAX_NODES = 1000


class Jobs(Struct, kw_only=True):
    """The jobs that some users submit, day after day. Each is a little larger or smaller than these figures."""

    queue: str | None = None  # With none, the placement rules create one.
    users: list[str]
    groups: list[str] = []
    names: list[str]
    type: str = ""
    tags: dict[str, str] = {}
    per_day: int
    weekend: float = 1  # The share of those that is submitted on a Saturday or a Sunday.
    hours: tuple[float, float]  # They are submitted between these times of day.
    size: int  # GiB for each task.
    tasks: int  # How many run at a time.
    minutes: int  # How long a job takes if it never waits.
    master: int = GIB_PER_CORE  # GiB for its application master or driver.
    rush: int = 0  # How many more were submitted just now, so that something runs and waits at any time of day.


class LimitKind(Struct):
    """What the limits with one reason have in common. The fields are those of `live.Limit`."""

    label: str
    reason: live.Reason
    setting: str
    taken_on_admission: bool = False
    holds_line: bool = False
    allows_overshoot: bool = False


class ExampleChange(Struct):
    author: str
    note: str
    set: dict[str, dict[str, str]]  # New values, by queue and setting.


class Example(Struct):
    name: str
    config: str  # The name of a file in the examples folder.
    nodes: int
    ids: str  # The format of an application's id.
    node_state: str  # The scheduler's name for the state of a healthy node.
    states: dict[str, str]  # The scheduler's name for each phase.
    changes: list[ExampleChange]
    prices: dict[str, str]  # By the name of the cluster's field.
    limits: list[LimitKind]
    jobs: list[Jobs]
    site: dict[str, str] = {}


def read_examples() -> list[Example]:
    return msgspec.yaml.decode((EXAMPLES_FOLDER / "clusters.yaml").read_bytes(), type=list[Example])


def size_text(gib: int) -> str:
    """Returns this much memory and the cores that go with it, such as `memory=32Gi,cores=8`."""
    return f"memory={gib}Gi,cores={gib // GIB_PER_CORE}"


def resources_for(cluster: Cluster, gib: int) -> Resources:
    """Returns this much memory and the cores that go with it, in the units of the cluster's scheduler."""
    return dict(_parse_size(cluster.scheduler, gib))


def count_nodes(cluster: Cluster) -> int:
    """Returns how many nodes make up an example's size, which an admin may have changed."""
    scheduler = cluster.scheduler
    memory = cluster.resources.get(scheduler.default_partition, {}).get(scheduler.memory, 0)
    count = memory // resources_for(cluster, GIB_PER_NODE)[scheduler.memory]
    return min(max(count, 1), MAX_NODES)


@cache
def _parse_size(scheduler: Scheduler, gib: int) -> Resources:
    return parse_resources([size_text(gib)], scheduler)[scheduler.default_partition]
