"""The cluster that `plan` and `apply` work on, which is in this machine's database or behind a site's API."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from scheduler_ui.cli.report import Section
from scheduler_ui.schedulers.model import Finding

# Exit statuses, beside 2 for a file or an option that cannot be used.
FAILED = 1
UNFINISHED = 3  # The same command may succeed later.


class CommandFailed(Exception):
    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


class Basis(Struct):
    """What a client needs to find the config in a file by itself, and what its user may do with it."""

    scheduler: str
    base: int | None  # The version in force.
    config: str | None
    ignored_codes: list[str]
    user: str
    is_operator: bool
    obstacle: str  # Why no draft of this user could be applied, or empty.


class Plan(Struct):
    """What a config would do to a cluster, in words and tables."""

    verdict: str
    digest: str
    valid: bool = True
    in_force: bool = False  # The cluster has these settings already.
    until: datetime | None = None  # If so, when the revert of a timed change will end that.
    under_way: int | None = None  # A version with these settings that is being applied, or is scheduled.
    notes: list[str] = []
    sections: list[Section] = []
    findings: list[Finding] = []


class Progress(Struct):
    """How a version stands on its way into force."""

    number: int
    status: str
    digest: str
    editors: list[str]
    outdated: bool
    needs_approval: bool
    review_url: str  # Empty unless it needs approval.
    approved_by: str
    applied_by: str
    outcome: str
    mismatches: list[str]
    sync_error: str
    timing: str  # Such as `From now until 2027-01-09 06:00 UTC, set by ana`. Empty if it is not timed.
    at: datetime | None
    until: datetime | None

    @property
    def is_open(self) -> bool:
        return self.status in ("draft", "failed")

    def __str__(self) -> str:
        return f"{'draft' if self.is_open else 'version'} {self.number}"


class Target(Protocol):
    """One cluster. A method raises `UnusableInput` if the workflow refuses it."""

    def basis(self) -> Basis: ...

    def plan(self, config: str, base: int | None) -> Plan: ...

    def propose(self, config: str, base: int | None, note: str) -> int:
        """Returns the number of the user's open draft with this text, which it makes if there is none."""

    def progress(self, number: int) -> Progress: ...

    def ask_for_approval(self, number: int, digest: str) -> None: ...

    def apply(self, number: int, digest: str, at: datetime | None, until: datetime | None) -> None: ...

    def cancel(self, number: int) -> None: ...
