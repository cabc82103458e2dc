"""The ways in which a change of config can be refused."""

from scheduler_ui.schedulers.model import Finding, UnusableInput


class Conflict(UnusableInput):
    """Something changed since the user looked, so nothing was done."""


class Overtaken(Conflict):
    """Another request changed the draft or the version in force while this one was working. Trying again may do."""


class WaitsForRevert(Conflict):
    """A timed change has the same settings for now, and has to end first."""


class InvalidConfig(UnusableInput):
    """The scheduler would refuse this config. `findings` are the errors."""

    def __init__(self, findings: list[Finding]) -> None:
        self.findings = [finding for finding in findings if finding.level == "error"]
        super().__init__(" ".join(["The scheduler would refuse this config.", *(f.message for f in self.findings)]))
