"""All that the rest of the product may ask of a scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from scheduler_ui.schedulers.live import ApplicationDetails, Client, Credentials, Limit
from scheduler_ui.schedulers.model import Edit, Evaluation, Queue, Scenario, TemplateKind


class Field(NamedTuple):
    """A setting that forms offer by name."""

    setting: str
    label: str
    help: str


class Export(NamedTuple):
    filename: str
    text: str
    rollout: str  # The shell command that puts the file in force.


class Step(Struct):
    text: str
    needs_restart: bool = False


class Scheduler(ABC):
    """`config` is the bare text that `files.find_config` gives. Bad input raises `UnusableInput`."""

    name: str
    title: str
    default_partition: str
    memory: str  # The names of its two main resources.
    cores: str
    states: tuple[str, ...]  # Of applications.
    waiting_state: str  # That of one which was accepted and has not started.
    rejected_state: str
    share_fields: tuple[Field, ...]  # The guarantee, then the maximum: siblings edit these together.
    queue_fields: tuple[Field, ...]
    template_prefixes: dict[TemplateKind, str]  # A template's property `p` is the setting `prefix + p`.
    export_formats: tuple[str, ...]  # The usual one first.
    controls_applications = False  # Whether its API can kill and move them.

    @abstractmethod
    def evaluate(self, scenario: Scenario) -> Evaluation:
        """The scheduler's verdict and numbers. A config that does not parse gives a finding, not an exception."""

    @abstractmethod
    def written(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        """The settings that the config writes for one queue, or for "" the global ones, as `Edit` names them."""

    @abstractmethod
    def children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        """What `written` gives for each child that the config lists, by path, in the config's order."""

    @abstractmethod
    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        """The new text, in which only the edited lines differ. It may well be invalid."""

    @abstractmethod
    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        """Gives `queue` `points` percent of its parent, from `donors` (none means all siblings) in proportion."""

    @abstractmethod
    def export(self, config: str, form: str) -> Export: ...

    @abstractmethod
    def same_config(self, one: str, other: str) -> bool:
        """Whether the scheduler reads both alike, whatever their layout."""

    @abstractmethod
    def preempts(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        """Whether preemption is on in this partition, though single queues may opt out. None if unknown."""

    @abstractmethod
    def connect(self, urls: Sequence[str], credentials: Credentials) -> Client: ...

    @abstractmethod
    def application_details(self, document: bytes) -> ApplicationDetails: ...

    @abstractmethod
    def foresee_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]
    ) -> dict[str, list[int]]:
        """What each of a live cluster's limits would allow under `config`, which gives `queues`."""

    def used_site_settings(self, site: Mapping[str, str]) -> dict[str, str]:
        """Returns the site settings that we read. Store no others: they may hold passwords."""
        return {}

    def rollout_plan(self, scenario: Scenario) -> tuple[list[Step], Scenario]:
        """The steps from `scenario.current` to `scenario.config`, and the scenario that the last of them meets."""
        return [Step("Load the new config.")], scenario
