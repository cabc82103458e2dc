"""The interface of a running scheduler's client, and the types that it takes and returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from isal import isal_zlib
from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from scheduler_ui.schedulers.model import Edit, Queue, Submission
from scheduler_ui.schedulers.record.pod_events import PodEvent
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.writer import ConfigWriter

NO_LIMIT = 1 << 62
UNKNOWN_TIME = datetime.fromtimestamp(0, UTC)  # The submission time of an application whose scheduler hides it.

LOG_CURSOR = "cursor"  # The key in a poll's state that outlives a full read, so that no event is read twice.

# Failed goes by the final outcome, and includes killed. A vanished one was dropped before we saw it end.
Phase = Literal["waiting", "running", "finished", "failed", "vanished"]
Evidence = Literal["reported", "inferred"]  # The scheduler names the reason itself, or it follows from the figures.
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
    """A request to a scheduler failed. The message is for users, and holds no credential."""


class SchedulerUnreachable(SchedulerError):
    """No usable answer came, for example because of the network, a refused sign-in or a reply that was cut off."""


class SchedulerRefused(SchedulerError):
    """The scheduler answered, and said no."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def failed_reads_as_unreachable() -> Iterator[None]:
    """Turns a refused read into `SchedulerUnreachable`, for callers to whom it only means "try again"."""
    try:
        yield
    except SchedulerRefused as error:
        raise SchedulerUnreachable(str(error)) from None


class Credentials(Struct, omit_defaults=True):
    """How we sign in to a scheduler, and which certificate authority we trust for it."""

    user: str = ""  # Used for Basic authentication if there is a password, and else for Hadoop's `user.name`.
    password: str = ""
    token: str = ""
    principal: str = ""
    keytab: str = ""  # A path on this machine.
    ca_certificate: str = ""  # PEM text.


class KubernetesAccess(NamedTuple):
    """Where in Kubernetes a scheduler keeps its config, and how we sign in there."""

    namespace: str
    kubeconfig: str = ""  # A path on this machine. Without one, $KUBECONFIG counts, and then the pod's service account.


class Reply(NamedTuple):
    """One HTTP reply of a scheduler."""

    status: int
    content_type: str
    body: bytes
    refusal: str = ""  # If it refuses a kill or a move, the scheduler's reason as a sentence.

    @property
    def is_html(self) -> bool:
        """Whether the reply is a web page, such as a gateway's error or its sign-in form."""
        return "html" in self.content_type


class Identity(Struct):
    """Which release a scheduler is, and what it lets us do."""

    release: str
    site: dict[str, str] = {}  # Only the settings that the engine reads.
    writable: bool = False  # Whether we have a way to change its config.
    reveals_config: bool = False  # Whether its config can be read through its API.
    access_warning: str = ""  # What the scheduler hides from our credentials, and how to change that.
    config_access_known: bool = True  # If False, its config was not read, so the flags and the next two prove nothing.
    config_key: str = ""  # The key of the ConfigMap that holds its config, if one does.
    config_owner: str = ""  # A warning, if a tool such as Helm manages its config.


class Check(Struct):
    """One of the scheduler's checks, and whether a waiting application passes it."""

    name: str
    outcome: Literal["ok", "blocked", "not reached"]


class Request(Struct):
    """What a waiting application needs next: one container or pod, or the rest of its gang."""

    resources: Resources
    partition: str = ""
    pods: int = 1  # How many pods share `resources`. They are placed one by one.
    group: str = ""  # The group whose limits it counts against, if any.
    has_node: bool = True  # Whether a node could take it now, if no limit held it.
    keeps_place: bool = True  # Whether later applications of its queue are served after it. A fair queue may mix them.
    is_admitted: bool = True  # Whether it is past the limits on the number of applications.
    is_activated: bool = True  # Whether it is past those on AMs too.


class Waiting(Struct):
    """Why an application waits, and what would let it go on."""

    reason: Reason
    message: str
    setting: str | None = None  # The setting that holds it, as an `Edit` names it unless `setting_in` is given.
    queue: str = ""  # The queue that `setting` belongs to; "" for a global one.
    evidence: Evidence = "inferred"
    shortfall: Resources = {}
    arithmetic: str = ""  # `12 GiB in use + 2 GiB asked > 13 GiB`
    user_advice: str = ""
    operator_advice: str = ""
    group: str = ""  # The group whose limit holds it, if any.
    checks: list[Check] = []  # In the scheduler's order.
    setting_in: str = ""  # Where `setting` is kept, if not in the scheduler's config: `yarn-site.xml`.
    request: Request | None = None
    blocked_by: str = ""  # The id of the one application that is in its way.
    borrowers: list[str] = []  # The leaves that hold its queue's guarantee, by using more than their own.
    preemption_edits: list[Edit] = []  # What would let preemption take that guarantee back.
    fix: list[Edit] = []  # The edits that would let it go on. Empty if no change of config can.
    no_fix: str = ""  # Why `fix` is empty, where the message does not say.


class Application(Struct):
    """One run of an application, as a scheduler reports it."""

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
    priority: int = 0  # A higher one goes first in its queue.
    pod_names: list[str] = []  # Those that it has or asks for now, the first pod first.
    waiting: Waiting | None = None  # Also for a running application with unmet requests.
    observation: Observation | None = None  # For its record. None if the scheduler hides its figures.
    dropped_at: datetime | None = None  # For a vanished one, which came and went between two polls.


class KnownApplication(Struct, gc=False):
    """What the store holds of an application that the scheduler listed at the last poll."""

    fingerprint: int
    finished: bool
    finished_ms: int | None = None  # In Unix milliseconds.


class ContainerGroup(Struct):
    """Containers or pods of one size that an application has or asks for."""

    name: str
    resources: Resources
    count: int = 1
    node: str = ""
    note: str = ""


class Rejection(Struct):
    """What is known of an application that the scheduler turned away."""

    submission: Submission
    cause: str = ""  # In plain words, if the scheduler's own message gives it.
    unreported: str = ""  # The part of `submission` that the scheduler does not show: `groups` or `tags`.


class ApplicationDetails(Struct):
    """What an application's page shows beyond the columns of its row."""

    timeline: list[tuple[datetime, str]] = []
    requests: list[ContainerGroup] = []
    allocations: list[ContainerGroup] = []
    diagnostics: str = ""
    log_url: str = ""
    tracking_url: str = ""  # The application's own web page.
    rejection: Rejection | None = None


class Node(Struct):
    """One host of a cluster."""

    id: str
    partition: str
    state: str
    capacity: Resources
    used: Resources
    containers: int = 0
    rack: str = ""


class Limit(Struct):
    """One limit of a queue, with how much it allows and how much of that is in use."""

    label: str  # `Running applications`, `AM memory`
    used: int
    allowed: int
    resource: str = ""  # "" for a count.
    setting: str = ""
    user: str = ""  # The user whose limit it is, or `group NAME` for a group's.
    reason: Reason | None = None  # Why an application waits once this is reached.
    partition: str = ""
    group: str = ""  # The group whose limit it is.
    step: int = 1  # The scheduler rounds `allowed` to a multiple of this.
    allows_overshoot: bool = False  # Whether a request of any size passes while `used` is not above `allowed`.
    holds_line: bool = False  # Whether a request that does not fit also holds back those behind it.
    taken_on_admission: bool = False  # Whether an application counts against it even while a later limit holds it.
    has_demand: bool = True  # Whether its user has unmet requests, and so shares the queue with other users.


def group_as_user(group: str) -> str:
    """Returns what `Limit.user` holds in a group's limit."""
    return f"group {group}"


class LostApplications(NamedTuple):
    """Applications that we went on listing after their scheduler's restart, and that never came back."""

    keys: set[str]
    last_seen: datetime


class Snapshot(NamedTuple):
    """A reply that we serve whole. It is compressed at once, since a list of nodes can be hundreds of megabytes."""

    digest: str
    packed: bytes

    @classmethod
    def of(cls, body: bytes) -> "Snapshot":
        return cls(xxh3_128_hexdigest(body), isal_zlib.compress(body))


class Poll(Struct):
    """The result of polling a scheduler once. A field that is `None` was not fetched, so its stored value stays."""

    identity: Identity
    resources: dict[str, Resources]  # By partition.
    queues: list[Queue]  # Parents before their children.
    limits: dict[str, list[Limit]]  # By queue path.
    applications: Iterable[Application]  # New and changed ones only. Iterate once: they may be made on demand.
    listed: set[str]  # The key of every application that the scheduler lists now.
    snapshots: dict[str, Snapshot]  # By path below `/ws/v1/`. Others stay as stored.
    state: dict[str, Any]  # Small JSON for the next poll, such as a cursor.
    scheduler_seconds: float  # How long the scheduler spent on us.
    nodes: list[Node] | None = None
    config: str | None = None
    is_config_verbatim: bool = False  # Whether `config` is the text as it was written, with its comments.
    last_events: dict[str, list[PodEvent]] = {}  # By key, of the applications that have vanished.
    lost_in_restart: LostApplications | None = None  # Some of those.


class Client(ABC):
    """Talks to one cluster. Methods raise a `SchedulerError`; use it through `contextlib.closing`."""

    @abstractmethod
    def identify(self) -> Identity:
        """Returns the scheduler's identity. Raises `SchedulerRefused` if another program answers."""

    @abstractmethod
    def check_addresses(self) -> list[str]:
        """Asks every address by itself, and returns a sentence for each one that is unusable. A standby is usable."""

    @abstractmethod
    def poll(self, state: Mapping[str, Any], known: Mapping[str, KnownApplication]) -> Poll:
        """Reads what has changed since the poll that left `state`. With none but its cursor, it reads everything."""

    @abstractmethod
    def find_application(self, application_id: str) -> Application | None:
        """Asks the scheduler for one application. Returns None if it has none with this id."""

    @abstractmethod
    def close(self) -> None: ...

    def kill(self, application_id: str) -> Reply:
        raise SchedulerRefused("This scheduler's API cannot kill an application.")

    def move(self, application_id: str, queue: str) -> Reply:
        raise SchedulerRefused("This scheduler's API cannot move an application.")

    def config_writer(self, base: str, target: str) -> ConfigWriter:
        """Returns a writer that takes the scheduler from the config `base` to the config `target`."""
        raise SchedulerRefused("This scheduler's API cannot change its config. Export the draft instead.")
