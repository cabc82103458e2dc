"""Apache YARN's Capacity Scheduler. Start at `engine/evaluate.py`, which takes a config through these steps:

Read      `config/parsing` turns text into properties, and `config/configuration` expands variables and groups them by
          queue. `keys`, `settings`, `syntax`, `acls` and `placement_rules` know what each key and value means, and
          `java` parses and rounds numbers as the scheduler does. `releases` is the table of what each Hadoop
          release does.
Load      `engine/loading` builds the `tree` of queues on the `cluster_resources`. Together with `inheritance`,
          `refresh`, `checks/parent_and_children` and `checks/older_releases`, it refuses what the scheduler would.
Size      `engine/sizing` calculates guarantees and maximums, with `vector_sizing` outside legacy queue mode.
          `application_limits` derives each leaf's limits from them.
Submit    `engine/placement` places applications, and `auto_creation` creates the queues that they need. Before
          Hadoop 3.4, `queue_mappings` chooses the leaf.
Warn      `checks/ignored_settings` finds text that the scheduler ignores or misreads. `checks/warnings` finds configs
          that load but work badly.
Answer    `engine/describe` and `engine/explain` build the result.

In `config`, `recognition`, `wrappers`, `extraction` and `site` take the config out of an uploaded file, `editing` and
`transfer` change it, and `export` writes it for a cluster. `live` talks to a ResourceManager, and `replay` plays one.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Export, Scheduler, Step
from scheduler_ui.schedulers.live import ApplicationDetails, Client, Credentials, KubernetesAccess, Limit
from scheduler_ui.schedulers.model import (
    Edit,
    Evaluation,
    FoundConfig,
    Grants,
    Queue,
    Scenario,
    Settings,
    TextOrProperties,
)
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.yarn.config.keys import TEMPLATE_PREFIXES, queue_names
from scheduler_ui.schedulers.yarn.config.recognition import is_own_file

if TYPE_CHECKING:
    from scheduler_ui.schedulers.definitions import Definitions
    from scheduler_ui.schedulers.files.wrappers import WrappedConfig, Wrapper
    from scheduler_ui.schedulers.limit_raiser import LimitRaiser
    from scheduler_ui.schedulers.replay.rules import Rules
    from scheduler_ui.schedulers.replay.simulation import Simulation
    from scheduler_ui.schedulers.tuning.tuner import Tuner


class Yarn(Scheduler):
    name = "yarn"
    title = "YARN"
    config_description = "yarn.scheduler.capacity.* property"
    latest_release = "3.5.0"
    default_partition = ""
    memory = "memory-mb"
    cores = "vcores"
    guarantee_setting = "capacity"
    limit_settings = ("capacity", "-percent", "user-limit-factor", "maximum-applications", "max-parallel-apps")
    states = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED")
    waiting_state = "ACCEPTED"
    rejected_state = "FAILED"
    schedulable_state = "RUNNING"
    controls_applications = True
    takes_properties = True
    template_prefixes = TEMPLATE_PREFIXES
    export_formats = ("xml", "properties")

    def is_own_file(self, text: str) -> bool:
        return is_own_file(text)

    def find_in_wrapper(self, wrapper: "Wrapper") -> list["WrappedConfig"]:
        if "yarn." not in wrapper.text:
            return []
        from scheduler_ui.schedulers.yarn.config.wrappers import find_in_wrapper

        return find_in_wrapper(wrapper)

    def extract_config(self, found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
        from scheduler_ui.schedulers.yarn.config.extraction import extract_config

        return extract_config(found, current)

    def extract_properties(self, properties: dict[str, str]) -> dict[str, str]:
        from scheduler_ui.schedulers.yarn.config.extraction import extract_properties

        return extract_properties(properties)

    def read_site(self, text: str) -> dict[str, str] | None:
        from scheduler_ui.schedulers.yarn.config.extraction import read_own_file
        from scheduler_ui.schedulers.yarn.config.wrappers import read_wrapper

        if is_own_file(text):
            return read_own_file(text)
        return read_wrapper(text) or None

    def used_site_settings(self, site: Mapping[str, str]) -> dict[str, str]:
        from scheduler_ui.schedulers.yarn.config.site import used_site_settings

        return used_site_settings(site)

    @property
    def definitions(self) -> "Definitions":
        from scheduler_ui.schedulers.yarn.definitions.catalog import YarnDefinitions

        return YarnDefinitions(self)

    def evaluate(self, scenario: Scenario) -> Evaluation:
        from scheduler_ui.schedulers.yarn.engine.evaluate import evaluate

        return evaluate(scenario)

    def place(self, scenario: Scenario) -> Evaluation:
        from scheduler_ui.schedulers.yarn.engine.evaluate import place

        return place(scenario)

    def grants(self, scenario: Scenario) -> Grants:
        from scheduler_ui.schedulers.yarn.engine.evaluate import grants

        return grants(scenario)

    def assume_acls(self, scenario: Scenario) -> Scenario:
        return scenario if scenario.site else replace(scenario, site={"yarn.acl.enable": "true"})

    def placement_samples(self, scenario: Scenario) -> Scenario:
        from scheduler_ui.schedulers.yarn.engine.samples import placement_samples

        return placement_samples(scenario)

    def written_settings(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        from scheduler_ui.schedulers.yarn.config.editing import written_sections

        section = written_sections(config).get(queue, {})
        # The list of children is no setting: it changes through the `add` and `remove` edits.
        return {setting: value for setting, value in section.items() if setting != "queues"}

    def settings_of_children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        from scheduler_ui.schedulers.yarn.config.editing import written_sections

        section = written_sections(config).get(queue, {})
        paths = [f"{queue}.{name}" for name in queue_names(section.get("queues", ""))]
        return {path: self.written_settings(config, path) for path in paths}

    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        from scheduler_ui.schedulers.yarn.config.editing import edit

        return edit(config, edits)

    def read_settings(self, config: str) -> Settings:
        from scheduler_ui.schedulers.yarn.config.editing import read_settings

        return read_settings(config)

    def write_settings(self, config: str, settings: Settings) -> str:
        from scheduler_ui.schedulers.yarn.config.editing import write_settings

        return write_settings(config, settings)

    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        from scheduler_ui.schedulers.yarn.config.transfer import transfer

        return transfer(scenario, queue, points, donors, partition)

    def export(self, config: str, form: str, site: Mapping[str, str] = {}) -> Export:
        from scheduler_ui.schedulers.yarn.config.export import export

        return export(config, form, site)

    def same_config(self, one: str, other: str) -> bool:
        from scheduler_ui.schedulers.yarn.config.export import same_config

        return same_config(one, other)

    def is_preemption_enabled(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        enabled = site.get("yarn.resourcemanager.scheduler.monitor.enable")
        return None if enabled is None else enabled.strip().lower() == "true"

    def max_allocations(self, scenario: Scenario) -> dict[str, dict[str, int]]:
        from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario

        tree, _ = load_scenario(scenario)
        names = tree.cluster.resource_types
        return {path: dict(zip(names, queue.max_allocation, strict=False)) for path, queue in tree.queues.items()}

    def replay_rules(self, scenario: Scenario, simulation: "Simulation") -> "Rules":
        from scheduler_ui.schedulers.yarn.replay.rules import YarnRules

        return YarnRules(scenario, simulation)

    def tuner(self, scenario: Scenario, queues: Mapping[str, Queue]) -> "Tuner":
        from scheduler_ui.schedulers.yarn.tuning import YarnTuner

        return YarnTuner(scenario, queues)

    def connect(
        self, urls: Sequence[str], credentials: Credentials, kubernetes: KubernetesAccess | None = None
    ) -> Client:
        from scheduler_ui.schedulers.yarn.live.client import YarnClient

        return YarnClient(urls, credentials)

    def application_details(self, document: bytes) -> ApplicationDetails:
        from scheduler_ui.schedulers.yarn.live.applications import application_details

        return application_details(document)

    def observe_application(self, document: bytes) -> Observation | None:
        from scheduler_ui.schedulers.yarn.live.observation import observe_document

        return observe_document(document)

    def predict_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]], release: str = ""
    ) -> dict[str, list[int]]:
        from scheduler_ui.schedulers.yarn.live.predicted_limits import predict_limits

        return predict_limits(config, queues, limits, release)

    def limit_raiser(self, scenario: Scenario) -> "LimitRaiser":
        from scheduler_ui.schedulers.yarn.live.limit_raiser import YarnLimitRaiser

        return YarnLimitRaiser(scenario)

    def rollout_plan(self, scenario: Scenario) -> tuple[list[Step], Scenario]:
        from scheduler_ui.schedulers.yarn.live.rollout_plan import rollout_plan

        return rollout_plan(scenario)


scheduler = Yarn()
