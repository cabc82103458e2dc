"""The sections of queues.yaml. The field names are the file's keys, and `parsing` reads each by its type."""

from msgspec import Struct

from scheduler_ui.schedulers.files.yaml_elements import Element

DEFAULT_PARTITION = "default"
ROOT = "root"
# The config that the scheduler runs with when its file is completely empty.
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
    """A map in queues.yaml that has a fixed set of keys."""

    element: Element | None = None  # The YAML that it was read from.


class Bounds(Section, gc=False):
    """A `resources` section: the guaranteed and the maximum quantity of each resource, as written."""

    guaranteed: dict[str, str] | None = None
    max: dict[str, str] | None = None


class ChildTemplate(Section, gc=False):
    maxapplications: int = 0
    properties: dict[str, str] = {}
    resources: Bounds | None = None


class Limit(Section, gc=False):
    """A limit on some users or groups."""

    limit: str = ""  # Its description.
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
    """The users and groups that a placement rule applies to or, with the type `deny`, does not."""

    type: str = ""
    users: list[str] = []
    groups: list[str] = []


class Rule(Section, gc=False):
    """A placement rule. Its `parent` rule gives the parent of the queue that it names."""

    name: str = ""
    create: bool = False
    value: str = ""
    filter: Filter | None = None
    parent: "Rule | None" = None

    def chain(self) -> list["Rule"]:
        """Returns this rule and its parent rules, starting with the outermost parent."""
        rules = [self]
        while rules[-1].parent:
            rules.append(rules[-1].parent)
        return rules[::-1]


class Preemption(Section, gc=False):
    enabled: bool = True
    quotapreemptionenabled: bool = False


class NodeSortPolicy(Section, gc=False):
    type: str = ""
    resourceweights: dict[str, float] = {}


class UserGroupResolver(Section, gc=False):
    type: str = ""


class Partition(Section, gc=False):
    name: str = ""
    queues: list[QueueConfig] | None = None
    placementrules: list[Rule] = []
    limits: list[Limit] = []
    preemption: Preemption | None = None
    nodesortpolicy: NodeSortPolicy | None = None
    usergroupresolver: UserGroupResolver | None = None

    def root(self) -> QueueConfig:
        """Returns the root queue. If the file does not list one, the scheduler puts one above the listed queues."""
        queues = self.queues or []
        if is_lone_root([queue.name for queue in queues]):
            return queues[0]
        return QueueConfig(name=ROOT, queues=queues)


class Config(Section, gc=False):
    partitions: list[Partition] = []
    checksum: str = ""
    sections: list[Section] = []  # Not a key of the file: every section inside this one.


def is_lone_root(top_names: list[str]) -> bool:
    """Checks whether the names of a partition's top queues are just `root`."""
    return len(top_names) == 1 and top_names[0].lower() == ROOT


def name_in_path(written: str) -> str:
    """Returns a queue's name as it appears in paths. An overlong name is cut, as every path below would repeat it."""
    return written[:80].lower()


def partition_name(written: str | None) -> str:
    """Returns a partition's name as the scheduler reads it. No name, or `default` in any case, is `default`."""
    return written if written and written.lower() != DEFAULT_PARTITION else DEFAULT_PARTITION
