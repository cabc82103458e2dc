"""Reads examples/clusters.yaml, which describes the example clusters."""

import msgspec
from msgspec import Struct

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.runtime.folders import ASSETS
from scheduler_ui.schedulers import live
from scheduler_ui.schedulers.files import parse_resources
from scheduler_ui.schedulers.resources import Resources

EXAMPLES_FOLDER = ASSETS / "examples"
GIB_PER_CORE = 4


class Workload(Struct):
    """The jobs of one queue."""

    queue: str
    users: list[str]
    names: list[str]
    size: int  # GiB for each job.
    jobs: int  # How many run or wait now.
    blocked: live.Reason | None = None  # The kind of limit that makes some of them wait.
    setting: str = ""  # The setting behind that limit.
    master: int = 0  # GiB for each job's application master, where the AM limit blocks them.
    minutes: int = 0  # How long the oldest has waited.
    nightly: bool = False


class ExampleChange(Struct):
    author: str
    note: str
    set: dict[str, dict[str, str]]  # New values, by queue and setting.


class Example(Struct):
    name: str
    config: str  # The name of a file in the examples folder.
    nodes: int
    ids: str  # The format of an application's id.
    states: dict[str, str]  # The scheduler's name for each phase.
    changes: list[ExampleChange]
    workloads: list[Workload]
    site: dict[str, str] = {}


def read_examples() -> list[Example]:
    return msgspec.yaml.decode((EXAMPLES_FOLDER / "clusters.yaml").read_bytes(), type=list[Example])


def size_text(gib: int) -> str:
    """Returns this much memory and the cores that go with it, such as `memory=32Gi,cores=8`."""
    return f"memory={gib}Gi,cores={gib // GIB_PER_CORE}"


def resources_for(cluster: Cluster, gib: int) -> Resources:
    """Returns this much memory and the cores that go with it, in the units of the cluster's scheduler."""
    return parse_resources([size_text(gib)], cluster.scheduler)[cluster.scheduler.default_partition]
