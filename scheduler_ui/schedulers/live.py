"""What every scheduler's client takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers.model import Queue
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.writer import ConfigWriter

NO_LIMIT = 1 << 62
UNKNOWN_TIME = datetime.fromtimestamp(0, UTC)  # The submission time of an application whose scheduler hides it.

Phase = Literal["waiting", "running", "finished", "failed"]  # Failed goes by the final outcome, and includes killed.
Reason = Literal[
    "no_nodes",
    "too_large",
    "queue_am_limit",
    "user_am_limit",
    "queue_app_limit",
    "user_app_limit",
    "user_limit",
    "queue_maximum",
    "cluster_full",
    "node_constraints",
    "gang",
    "in_line",
    "unknown",
]


class SchedulerError(Exception):
    """The message is for users, and holds no credential."""


class SchedulerUnreachable(SchedulerError):
    """No usable answer: name, connection, TLS, sign-in, standby, time-out or a reply cut short."""


class SchedulerRefused(SchedulerError):
    """The scheduler answered, and said no."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Credentials(Struct, omit_defaults=True):
    user: str = ""  # Alone, Hadoop's simple auth; with a password, Basic.
    password: str = ""
    token: str = ""
    principal: str = ""
    keytab: str = ""  # A path on this machine.
    ca_certificate: str = ""  # PEM text.


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes
    refusal: str = ""  # If it refuses a kill or a move, the scheduler's reason as a sentence.


class Identity(Struct):
    release: str
    site: dict[str, str] = {}  # Only the settings that the engine reads.
    writable: bool = False  # Whether its config can be changed through its API.
    reveals_config: bool = False  # Whether its config can be read through its API.
    access_warning: str = ""  # What the scheduler hides from our credentials, and how to change that.


class Check(Struct):
    name: str
    outcome: Literal["ok", "blocked", "not reached"]


class Waiting(Struct):
    reason: Reason
    message: str
    setting: str | None = None  # What would free it, as an `Edit` names it.
    queue: str = ""  # The queue that `setting` belongs to; "" for a global one.
    evidence: Literal["reported", "inferred"] = "inferred"
    shortfall: Resources = {}
    arithmetic: str = ""  # `12 GiB in use + 2 GiB asked > 13 GiB`
    user_advice: str = ""
    operator_advice: str = ""
    group: str = ""  # Where a group's limit holds it, that group.
    checks: list[Check] = []  # In the scheduler's order.


class Application(Struct):
    key: str  # Names one run, since an id may be used again.
    fingerprint: int  # Signed 64 bits; changes when anything worth storing does, `waiting` included.
    id: str
    name: str
    user: str
    queue: str  # A full path.
    state: str  # The scheduler's own word.
    phase: Phase
    submitted_at: datetime
    document: bytes  # Its JSON, as the scheduler's protocol serves it.
    partition: str = ""
    type: str = ""
    tags: list[str] = []
    finished_at: datetime | None = None
    allocated: Resources = {}
    pending: Resources = {}
    waiting: Waiting | None = None  # Also for a running application with unmet requests.


class Known(NamedTuple):
    """What the store holds of an application that the scheduler listed at the last poll."""

    fingerprint: int
    finished: bool
    finished_at: datetime | None = None


class Placed(Struct):
    """A request or an allocation, for an application's page."""

    name: str
    resources: Resources
    count: int = 1
    node: str = ""
    note: str = ""


class ApplicationDetails(Struct):
    timeline: list[tuple[datetime, str]] = []
    requests: list[Placed] = []
    allocations: list[Placed] = []
    diagnostics: str = ""
    log_url: str = ""


class Node(Struct):
    id: str
    partition: str
    state: str
    capacity: Resources
    used: Resources
    containers: int = 0
    rack: str = ""


class Limit(Struct):
    """One limit of a queue, as used of allowed."""

    label: str  # `Running applications`, `AM memory`
    used: int
    allowed: int
    resource: str = ""  # "" for a count.
    setting: str = ""
    user: str = ""  # Where the limit is one user's.
    reason: Reason | None = None  # Why an application waits once this is reached.
    partition: str = ""
    group: str = ""  # Where the limit is one group's.


class Poll(Struct):
    """One look at a scheduler. `None` means not fetched this time, so what is stored still holds."""

    identity: Identity
    resources: dict[str, Resources]  # By partition.
    queues: list[Queue]  # Parents before their children.
    limits: dict[str, list[Limit]]  # By queue path.
    applications: list[Application]  # New and changed ones only.
    listed: set[str]  # The key of every application that the scheduler lists now.
    snapshots: dict[str, bytes]  # Replies that we serve whole, by path below `/ws/v1/`. Others stay as stored.
    memo: dict[str, Any]  # Small JSON for the next poll, such as a cursor.
    scheduler_seconds: float  # How long the scheduler spent on us.
    nodes: list[Node] | None = None
    config: str | None = None


class Client(ABC):
    """Talks to one cluster. Methods raise a `SchedulerError`; use it through `contextlib.closing`."""

    @abstractmethod
    def identify(self) -> Identity: ...

    @abstractmethod
    def check_addresses(self) -> list[str]:
        """Asks every address by itself, and returns a sentence for each one that is unusable. A standby is usable."""

    @abstractmethod
    def poll(self, memo: Mapping[str, Any], known: Mapping[str, Known]) -> Poll: ...

    @abstractmethod
    def find_application(self, application_id: str) -> Application | None:
        """Looks up one that no poll has brought yet."""

    @abstractmethod
    def close(self) -> None: ...

    def kill(self, application_id: str) -> Reply:
        raise SchedulerRefused("This scheduler's API cannot kill an application.")

    def move(self, application_id: str, queue: str) -> Reply:
        raise SchedulerRefused("This scheduler's API cannot move an application.")

    def config_writer(self, base: str, target: str) -> ConfigWriter:
        """Returns a writer that takes the scheduler from the config `base` to the config `target`."""
        raise SchedulerRefused("This scheduler's API cannot change its config. Export the draft instead.")
