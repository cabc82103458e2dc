"""What a search may change, and what it found. These structs are stored as JSON, so a new field needs a default."""

from msgspec import Struct

from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.replay.results import Comparison


class Options(Struct, frozen=True, kw_only=True):
    """What the operator allows a search."""

    seconds: float = 60
    max_edits: int = 5  # Each changed setting counts, so moving capacity between two queues can take two.
    pinned_queues: tuple[str, ...] = ()  # Paths. Their settings stay as they are, and so do those of queues below.
    pinned_settings: tuple[str, ...] = ()  # Names such as `user-limit-factor`, which stay as they are in every queue.


class Payer(Struct):
    """A queue whose mean delay an edit raises, in seconds."""

    queue: str
    before: int
    after: int


class Suggestion(Struct):
    """One change to a config, with what it brings on top of the suggestions before it."""

    description: str  # Such as `etl: User limit factor 1 → 3`.
    edits: list[Edit]
    gain: int  # Seconds of simulated delay.
    gain_fraction: float  # Of all the delay before the first suggestion.
    payers: list[Payer]  # The few that pay most.


class UnseenCheck(Struct):
    """The total delay, in seconds, of the applications that the search did not see, before the edits were adjusted."""

    applications: int
    before: int
    after: int


class Tuning(Struct, kw_only=True):
    """The result of a search."""

    headline: str  # Starts with "Nothing worth changing" if the search finds that.
    suggestions: list[Suggestion]
    config: str  # With all the suggestions made.
    notes: list[str]  # Sentences on what was searched and how it was checked, `unseen` among them.
    unseen: UnseenCheck | None = None
    comparison: Comparison | None = None  # Of the whole period. None with no suggestions, or if time was too short.
    replays: int = 0
