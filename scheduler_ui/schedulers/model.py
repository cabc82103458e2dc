"""The inputs and results that all schedulers' engines share. Field names are those of the `evaluate` API."""

from typing import Literal, NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers.resources import Resources

MAX_CONFIG_BYTES = 32 << 20
MAX_QUEUES = 50_000
MAX_DEPTH = 100
CHILDREN = "queues"  # The setting that names a queue's children, with commas.

TemplateKind = Literal["common", "leaf", "parent", "legacy"]
TextOrProperties = str | dict[str, str]  # A config as its file's text, or as a map of properties.


class UnusableInput(ValueError):
    """Text or an edit that we cannot work with. The message names the cause, for the user."""


class NoConfigFound(UnusableInput):
    """A file that holds no scheduler config."""


class FoundConfig(NamedTuple):
    """The config in an uploaded file."""

    scheduler: str
    text: str
    lines: int | dict[int, int] | None  # Maps a line of `text` to the file's: an offset, a table, or None if unknown.
    site: dict[str, str]  # The site settings that the same file holds.
    warnings: tuple["Finding", ...] = ()  # About the wrapper around it, with the lines of the uploaded file.
    stock: str = ""  # For overrides, the config that they are laid over if the current one is not known.

    def file_line(self, line: int | None) -> int | None:
        """Returns the line of the uploaded file that a line of `text` came from, if that is known."""
        if line is None or self.lines is None:
            return None
        return self.lines.get(line) if isinstance(self.lines, dict) else line + self.lines


class Edit(Struct, frozen=True):
    """One change to a config. `queue` is a full path, a wildcard path for a template, or "" for a global setting."""

    action: Literal["set", "add", "remove"]
    queue: str
    setting: str = ""  # Relative to the queue: `capacity`, `resources.max`.
    value: str = ""  # Setting "" deletes the key.
    partition: str | None = None  # For schedulers with a tree per partition; None is the default one.


class Section(NamedTuple):
    """The part of a config that holds one queue's settings, or with the queue "" the global ones."""

    partition: str | None  # As in an `Edit`.
    queue: str

    def children(self, settings: "Settings") -> list["Section"]:
        names = settings.get(self, {}).get(CHILDREN, "").split(",")
        prefix = f"{self.queue}." if self.queue else ""
        return [Section(self.partition, prefix + name) for name in names if name]

    def contains(self, other: "Section") -> bool:
        """Returns whether removing this queue removes the other section too. A root takes its partition with it."""
        is_below = self.queue == "root" or f"{other.queue}.".startswith(f"{self.queue}.")
        return is_below and other.partition == self.partition


Settings = dict[Section, dict[str, str]]  # All that a config writes, by section and then by setting.


class Finding(Struct):
    """An error or a warning about a config."""

    level: Literal["error", "warning"]  # An error means that the scheduler would refuse the config.
    message: str
    queue: str = ""
    key: str = ""  # As the file spells it.
    setting: str = ""  # The same key as an `Edit` names it, which ties the finding to a form's field.
    line: int | None = None
    fix: list[Edit] = []
    code: str = ""  # Names its kind, and stays the same from release to release.
    queues: list[str] = []  # If it stands for several findings that are alike, all their queues.

    @property
    def all_queues(self) -> list[str]:
        """The queues that it is about, whether it stands for one finding or for several."""
        return self.queues or [self.queue]


class Submission(Struct):
    """An application to place in a queue."""

    user: str = "user"
    groups: list[str] = []
    queue: str | None = None  # None asks for no queue in particular.
    name: str = "job"
    tags: dict[str, str] = {}


class Scenario(Struct):
    """A config to evaluate, with the cluster that it would run on."""

    config: TextOrProperties
    resources: dict[str, Resources] = {}  # By partition.
    site: dict[str, str] = {}
    current: TextOrProperties | None = None  # The running config. With it we judge a refresh, and without it a start.
    submit: list[Submission] = []
    auto_created: list[str] = []  # Leaves that exist already, though no config lists them.
    stopped: list[str] = []  # Queues that are stopped now, whatever `current` says.
    kept_weights: dict[str, dict[str, float]] = {}  # Each `Share.kept_weight` now, by path and partition.
    release: str = ""  # The scheduler's version, if known.
    is_live: bool = False  # Whether a scheduler is seen to run `current`, so that even its faults are accepted.
    counts_submissions: bool = True  # Whether each one stays in its queue, and counts against its limits.
    explain: bool = False
    ignore: list[str] = []  # The codes of the warnings to leave out.


# The structs with `gc=False` come by the thousand and form no cycles, so the garbage collector need not walk them.
class Share(Struct, gc=False):
    """A queue's guarantee, maximum and use in one partition."""

    guaranteed: Resources = {}
    maximum: Resources = {}  # As the scheduler reports it.
    ceiling: Resources = {}  # What the queue can really reach, under its ancestors and the partition's size.
    configured: str = ""  # The capacity as typed, for display: `25%`, `3w`, a vector.
    absolute_capacity: float = 0
    absolute_max_capacity: float = 0
    weight: float = -1
    am_limit: Resources | None = None
    used: Resources = {}
    pending: Resources = {}
    kept_weight: float = 0  # The part of its parent that a former weight still gives it on a live scheduler.


class Setting(Struct, gc=False):
    """The value that a setting has on a queue, and where that value comes from."""

    name: str
    value: str
    origin: Literal["here", "inherited", "template", "default"]
    source: str = ""  # The ancestor, template path or global key that supplied it.


class Grant(Struct, gc=False):
    """Someone who may submit to a queue, and the queue and right that admit them."""

    kind: Literal["anyone", "user", "group"]
    name: str = ""
    queue: str = ""  # "" where ACLs are off.
    right: str = ""


class Arithmetic(Struct):
    """Sentences that show how a queue's guarantee and maximum are worked out."""

    guaranteed: str
    maximum: str


class Explanation(Struct):
    """Where a queue's settings, numbers and access come from."""

    settings: list[Setting] = []
    arithmetic: dict[str, Arithmetic] = {}  # By partition.
    access: list[Grant] = []


class Queue(Struct, gc=False):
    """A queue as the scheduler would run it."""

    path: str
    type: Literal["parent", "leaf"]
    mode: str = "unknown"
    creation_method: str = "static"
    auto_creation: str = "off"
    state: str = "running"
    max_applications: int | None = None
    max_applications_per_user: int | None = None
    user_limit_factor: float | None = None
    max_am_share: float | None = None
    properties: dict[str, str] = {}
    templates: dict[TemplateKind, dict[str, str]] = {}  # What a new child would get, wildcards resolved.
    partitions: dict[str, Share] = {}
    explanation: Explanation | None = None  # Only with `Scenario.explain`.


Grants = dict[str, list[Grant]]  # Who may submit to each queue, by path, with parents before their children.


class Template(Struct):
    """The settings for auto-created queues, as the config writes them under a parent's path or a wildcard path."""

    path: str
    kind: TemplateKind
    properties: dict[str, str]


class Evaluation(Struct):
    """What the scheduler would do with a config: its verdict, its queues and where it places submissions."""

    valid: bool
    findings: list[Finding] = []
    placements: list[str | None] = []
    placement_reasons: list[str] = []  # For each submission, the rule that placed it or what refused it.
    queues: list[Queue] = []  # Parents before their children.
    templates: list[Template] = []
