"""The interface that each scheduler implements. Code outside `schedulers` uses a scheduler only through it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scheduler_ui.schedulers.live import ApplicationDetails, Client, Credentials, KubernetesAccess, Limit
from scheduler_ui.schedulers.model import (
    Edit,
    Evaluation,
    FoundConfig,
    Grants,
    Queue,
    Scenario,
    Section,
    Settings,
    TemplateKind,
    TextOrProperties,
)

if TYPE_CHECKING:
    from scheduler_ui.schedulers.definitions import Definitions
    from scheduler_ui.schedulers.files.wrappers import WrappedConfig, Wrapper
    from scheduler_ui.schedulers.limit_raiser import LimitRaiser
    from scheduler_ui.schedulers.record.updating import Observation
    from scheduler_ui.schedulers.replay.rules import Rules
    from scheduler_ui.schedulers.replay.simulation import Simulation
    from scheduler_ui.schedulers.tuning.tuner import Tuner

# Beside the site settings, `Scheduler.export` gets these two for a cluster whose config is in a ConfigMap.
NAMESPACE = "kubernetes.namespace"
CONFIG_KEY = "kubernetes.key"


class Export(NamedTuple):
    """A config as a file to download."""

    filename: str
    text: str
    rollout: str  # The shell command that puts the file in force.


class Step(Struct):
    """One step of putting a new config in force."""

    text: str
    needs_restart: bool = False
    is_drain: bool = False  # Whether it waits for the applications of stopped queues to end.


class Scheduler(ABC):
    """One kind of scheduler, such as YARN.

    A `config` argument is the text that `files.find_config` returns. Bad input raises `UnusableInput`. Each method
    imports the modules that it needs when it is called, so that `scheduler-ui check` starts quickly.
    """

    name: str
    title: str
    config_description: str  # Completes "This file holds no ...".
    default_partition: str
    memory: str  # Its name for memory.
    cores: str  # Its name for CPU.
    guarantee_setting: str  # The setting that gives a queue its guarantee.
    limit_settings: tuple[str, ...]  # How the settings end that only size or limit a queue, and so move no job.
    states: tuple[str, ...]  # The states of an application.
    waiting_state: str  # The state of an application that was accepted and has not started.
    rejected_state: str
    schedulable_state: str  # The state of a node that takes new containers or pods.
    template_prefixes: dict[TemplateKind, str]  # A template's property `p` is the setting `prefix + p`.
    export_formats: tuple[str, ...]  # The default comes first.
    latest_release: str  # The newest release whose behaviour we know.
    controls_applications = False  # Whether its API can kill and move applications.
    uses_kubernetes = False  # Whether it reads its config from Kubernetes.
    takes_properties = False  # Whether a map of properties can stand for its config.

    # Reading uploads

    @abstractmethod
    def is_own_file(self, text: str) -> bool:
        """Checks whether the text is this scheduler's own kind of file, even a broken one, and not a wrapper."""

    @abstractmethod
    def find_in_wrapper(self, wrapper: "Wrapper") -> list["WrappedConfig"]:
        """Returns this scheduler's configs inside another tool's JSON or YAML file."""

    @abstractmethod
    def extract_config(self, found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
        """Returns a whole config with nothing in it that is not the scheduler's. `current` completes a fragment."""

    def extract_properties(self, properties: dict[str, str]) -> dict[str, str]:
        """Returns a map of properties without those that are not the scheduler's."""
        return properties

    def read_site(self, text: str) -> dict[str, str] | None:
        """Returns all the site settings in a file, or None if it holds none for this scheduler."""
        return None

    def used_site_settings(self, site: Mapping[str, str]) -> dict[str, str]:
        """Returns the site settings that we read. Store no others: they may hold passwords."""
        return {}

    # Evaluating and editing a config

    @property
    @abstractmethod
    def definitions(self) -> "Definitions":
        """The labels and input formats of its settings, from which forms are built."""

    @abstractmethod
    def evaluate(self, scenario: Scenario) -> Evaluation:
        """Returns the scheduler's verdict and each queue's numbers. A config that does not parse gives a finding."""

    @abstractmethod
    def place(self, scenario: Scenario) -> Evaluation:
        """Evaluates a scenario only as far as its verdict and its placements, which takes half the time."""

    @abstractmethod
    def grants(self, scenario: Scenario) -> Grants:
        """Returns who may submit to each queue. A config that the scheduler would refuse has no queues."""

    def assume_acls(self, scenario: Scenario) -> Scenario:
        """Returns the scenario with ACLs switched on, if its site settings are not known."""
        return scenario

    def placement_samples(self, scenario: Scenario) -> Scenario:
        """Returns the scenario with submissions that try the placement rules on which releases differ."""
        return replace(scenario, submit=[])

    @abstractmethod
    def written_settings(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        """Returns the settings that the config writes for a queue, as `Edit` names them. "" gives the global ones."""

    @abstractmethod
    def settings_of_children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        """Returns the written settings of each child of a queue, by path, in the config's order."""

    @abstractmethod
    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        """Returns the config with the edits applied. Only the edited lines differ, and the result may be invalid."""

    @abstractmethod
    def read_settings(self, config: str) -> Settings:
        """Returns all the settings that the config writes. The result is shared, so do not change it."""

    @abstractmethod
    def write_settings(self, config: str, settings: Settings) -> str:
        """Returns the config edited to have exactly these settings. Its comments and layout stay."""

    def same_value(self, section: Section, setting: str, one: str, other: str) -> bool:
        """Checks whether two values of a setting differ only in how they are written."""
        return one == other

    @abstractmethod
    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        """Returns the edits that give a queue `points` percent more of its parent's capacity.

        The `donors` give it up in proportion to what they have. With no donors, all the queue's siblings do.
        """

    @abstractmethod
    def export(self, config: str, form: str, site: Mapping[str, str] = {}) -> Export:
        """Returns the config as a file in one of the `export_formats`. The site settings decide how to roll it out."""

    @abstractmethod
    def same_config(self, one: str, other: str) -> bool:
        """Checks whether the scheduler reads two configs alike, whatever their layout."""

    @abstractmethod
    def is_preemption_enabled(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        """Checks whether preemption is on in a partition, though single queues may opt out. None means unknown."""

    # Replays

    def max_allocations(self, scenario: Scenario) -> dict[str, dict[str, int]]:
        """Returns the largest container that each queue accepts, by path, if the scheduler has such a limit."""
        return {}

    @abstractmethod
    def replay_rules(self, scenario: Scenario, simulation: "Simulation") -> "Rules":
        """Returns the rules that play this scheduler in a replay. Raises `UnusableInput` if it refuses the config."""

    @abstractmethod
    def tuner(self, scenario: Scenario, queues: Mapping[str, Queue]) -> "Tuner":
        """Returns the object that knows which edits of the scenario's config, with these queues, might cut delay."""

    # Live clusters

    @abstractmethod
    def connect(
        self, urls: Sequence[str], credentials: Credentials, kubernetes: KubernetesAccess | None = None
    ) -> Client:
        """Returns a client for the scheduler at these addresses."""

    @abstractmethod
    def application_details(self, document: bytes) -> ApplicationDetails:
        """Returns what an application's page shows, from the JSON that the scheduler reported for it."""

    def observe_application(self, document: bytes) -> "Observation | None":
        """Returns what the JSON of an application shows for its record, or None if it shows nothing."""
        return None

    @abstractmethod
    def predict_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]], release: str = ""
    ) -> dict[str, list[int]]:
        """Predicts what each of a live cluster's limits would allow under a new config, whose queues are `queues`."""

    @abstractmethod
    def limit_raiser(self, scenario: Scenario) -> "LimitRaiser":
        """Returns the object that works out which edits raise a limit of the scenario's live cluster."""

    def rollout_plan(self, scenario: Scenario) -> tuple[list[Step], Scenario]:
        """Returns the steps from `scenario.current` to `scenario.config`, and the scenario at the last step."""
        return [Step("Put the new config where the scheduler reads it.")], scenario
