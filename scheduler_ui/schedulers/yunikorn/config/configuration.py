"""The parts of queues.yaml. Field names are the file's keys, and `reader` follows the types."""

from collections.abc import Iterator

from msgspec import Struct

from scheduler_ui.schedulers.files.yaml_elements import Element

DEFAULT_PARTITION = "default"
ROOT = "root"
# What the scheduler runs with when its config has no bytes at all.
BUILT_IN_CONFIG = """\
partitions:
  - name: default
    placementrules:
      - name: tag
        value: namespace
        create: true
    queues:
      - name: root
        submitacl: "*"
"""


class Section(Struct, gc=False):
    node: Element | None = None  # Where the file writes it.


class Bounds(Section, gc=False):
    guaranteed: dict[str, str] | None = None
    max: dict[str, str] | None = None


class ChildTemplate(Section, gc=False):
    maxapplications: int = 0
    properties: dict[str, str] = {}
    resources: Bounds | None = None


class Limit(Section, gc=False):
    limit: str = ""  # A label.
    users: list[str] | None = None
    groups: list[str] | None = None
    maxresources: dict[str, str] | None = None
    maxapplications: int = 0


class QueueConfig(Section, gc=False):
    name: str = ""
    parent: bool = False
    resources: Bounds | None = None
    maxapplications: int = 0
    properties: dict[str, str] = {}
    adminacl: str = ""
    submitacl: str = ""
    childtemplate: ChildTemplate | None = None
    queues: "list[QueueConfig]" = []
    limits: list[Limit] = []


class Filter(Section, gc=False):
    type: str = ""
    users: list[str] = []
    groups: list[str] = []


class Rule(Section, gc=False):
    name: str = ""
    create: bool = False
    value: str = ""
    filter: Filter | None = None
    parent: "Rule | None" = None

    def chain(self) -> Iterator["Rule"]:
        """This rule and its parents, the outermost parent first."""
        if self.parent:
            yield from self.parent.chain()
        yield self


class Preemption(Section, gc=False):
    enabled: bool = True
    quotapreemptionenabled: bool = False


class NodeSortPolicy(Section, gc=False):
    type: str = ""
    resourceweights: dict[str, float] = {}


class Resolver(Section, gc=False):
    type: str = ""


class Partition(Section, gc=False):
    name: str = ""
    queues: list[QueueConfig] | None = None
    placementrules: list[Rule] = []
    limits: list[Limit] = []
    preemption: Preemption | None = None
    nodesortpolicy: NodeSortPolicy | None = None
    usergroupresolver: Resolver | None = None

    def root(self) -> QueueConfig:
        """The scheduler puts a root above the listed queues, unless they are that root."""
        queues = self.queues or []
        return queues[0] if is_root([queue.name for queue in queues]) else QueueConfig(name=ROOT, queues=queues)


class Config(Section, gc=False):
    partitions: list[Partition] = []
    checksum: str = ""


def is_root(top_names: list[str]) -> bool:
    return len(top_names) == 1 and top_names[0].lower() == ROOT


def path_name(written: str) -> str:
    """A queue's part of a path. A name past the longest valid one is cut, since every path below repeats it."""
    return written[:80].lower()


def partition_name(written: str | None) -> str:
    return written if written and written.lower() != DEFAULT_PARTITION else DEFAULT_PARTITION
