"""Apache YuniKorn. Start at `engine/evaluate.py`, which takes a config through these steps:

Read      `config/parsing` turns YAML into the sections of `config/configuration`. `go_yaml`, `syntax` and `settings`
          know what each value means.
Load      `engine/tree` builds the queues of each partition.
Check     `checks/validation` refuses what the scheduler would refuse, with the help of the other modules in `checks`.
          `warnings` finds configs that load but work badly, and `reload` finds where a reload differs from a start.
Submit    `engine/placement` places applications and creates dynamic queues, and `tags` applies their quotas.
Answer    `engine/sizing` calculates what each queue can reach. `describe` and `explain` build the result.

In `config`, `recognition`, `wrappers` and `extraction` take the config out of an uploaded file, `editing` and
`transfer` change it, and `export` writes it for a cluster. `live` talks to a running YuniKorn, `kubernetes`
reads and writes its ConfigMaps, and `replay` plays its part in a replay.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.base import Export, Scheduler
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
    TextOrProperties,
)
from scheduler_ui.schedulers.record.updating import Observation
from scheduler_ui.schedulers.yunikorn.config.recognition import is_own_file

if TYPE_CHECKING:
    from scheduler_ui.schedulers.definitions import Definitions
    from scheduler_ui.schedulers.files.wrappers import WrappedConfig, Wrapper
    from scheduler_ui.schedulers.limit_raiser import LimitRaiser
    from scheduler_ui.schedulers.replay.rules import Rules
    from scheduler_ui.schedulers.replay.simulation import Simulation
    from scheduler_ui.schedulers.tuning.tuner import Tuner


class YuniKorn(Scheduler):
    name = "yunikorn"
    title = "YuniKorn"
    config_description = "queues.yaml with `partitions`"
    latest_release = "1.9.0"
    default_partition = "default"
    memory = "memory"
    cores = "vcore"
    guarantee_setting = "resources.guaranteed"
    limit_settings = ("resources.guaranteed", "resources.max", "maxapplications", "limits")
    states = (
        "New", "Accepted", "Running", "Completing", "Completed", "Failing", "Failed", "Rejected", "Resuming", "Expired",
    )  # fmt: skip
    waiting_state = "Accepted"
    rejected_state = "Rejected"
    schedulable_state = "schedulable"
    template_prefixes = {"leaf": "childtemplate."}
    export_formats = ("yaml", "configmap")
    uses_kubernetes = True

    def is_own_file(self, text: str) -> bool:
        return is_own_file(text)

    def find_in_wrapper(self, wrapper: "Wrapper") -> list["WrappedConfig"]:
        if not any(word in wrapper.text for word in ("queues.yaml", "partitions", "yunikorn")):
            return []
        from scheduler_ui.schedulers.yunikorn.config.wrappers import find_in_wrapper

        return find_in_wrapper(wrapper)

    def extract_config(self, found: FoundConfig, current: TextOrProperties | None) -> FoundConfig:
        from scheduler_ui.schedulers.yunikorn.config.extraction import extract_config

        return extract_config(found, current)

    @property
    def definitions(self) -> "Definitions":
        from scheduler_ui.schedulers.yunikorn.definitions.catalog import YuniKornDefinitions

        return YuniKornDefinitions(self)

    def evaluate(self, scenario: Scenario) -> Evaluation:
        from scheduler_ui.schedulers.yunikorn.engine.evaluate import evaluate

        return evaluate(scenario)

    def place(self, scenario: Scenario) -> Evaluation:
        from scheduler_ui.schedulers.yunikorn.engine.evaluate import place

        return place(scenario)

    def grants(self, scenario: Scenario) -> Grants:
        from scheduler_ui.schedulers.yunikorn.engine.evaluate import grants

        return grants(scenario)

    def written_settings(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        from scheduler_ui.schedulers.yunikorn.config.queue_index import written_settings

        return written_settings(config, queue, partition)

    def settings_of_children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        from scheduler_ui.schedulers.yunikorn.config.queue_index import settings_of_children

        return settings_of_children(config, queue, partition)

    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        from scheduler_ui.schedulers.yunikorn.config.editing import edit

        return edit(config, edits)

    def read_settings(self, config: str) -> Settings:
        from scheduler_ui.schedulers.yunikorn.config.whole_settings import read_settings

        return read_settings(config)

    def write_settings(self, config: str, settings: Settings) -> str:
        from scheduler_ui.schedulers.yunikorn.config.whole_settings import write_settings

        return write_settings(config, settings)

    def same_value(self, section: Section, setting: str, one: str, other: str) -> bool:
        from scheduler_ui.schedulers.yunikorn.config.whole_settings import same_value

        return same_value(section, setting, one, other)

    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        from scheduler_ui.schedulers.yunikorn.config.transfer import transfer

        return transfer(scenario, queue, points, donors, partition)

    def export(self, config: str, form: str, site: Mapping[str, str] = {}) -> Export:
        from scheduler_ui.schedulers.yunikorn.config.export import export

        return export(config, form, site)

    def same_config(self, one: str, other: str) -> bool:
        from scheduler_ui.schedulers.yunikorn.config.export import same_config

        return same_config(one, other)

    def is_preemption_enabled(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        from scheduler_ui.schedulers.yunikorn.config.go_yaml import parse_boolean

        enabled = self.written_settings(config, "", partition).get("preemption.enabled", "true")
        return parse_boolean(enabled) is not False

    def replay_rules(self, scenario: Scenario, simulation: "Simulation") -> "Rules":
        from scheduler_ui.schedulers.yunikorn.replay.rules import YuniKornRules

        return YuniKornRules(scenario, simulation)

    def tuner(self, scenario: Scenario, queues: Mapping[str, Queue]) -> "Tuner":
        from scheduler_ui.schedulers.yunikorn.tuning import YuniKornTuner

        return YuniKornTuner(scenario, queues)

    def connect(
        self, urls: Sequence[str], credentials: Credentials, kubernetes: KubernetesAccess | None = None
    ) -> Client:
        from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient

        return YuniKornClient(urls, credentials, kubernetes)

    def application_details(self, document: bytes) -> ApplicationDetails:
        from scheduler_ui.schedulers.yunikorn.live.applications import application_details

        return application_details(document)

    def observe_application(self, document: bytes) -> Observation | None:
        from scheduler_ui.schedulers.yunikorn.live.applications import observe_document

        return observe_document(document)

    def predict_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]], release: str = ""
    ) -> dict[str, list[int]]:
        from scheduler_ui.schedulers.yunikorn.live.predicted_limits import predict_limits

        return predict_limits(config, queues, limits)

    def limit_raiser(self, scenario: Scenario) -> "LimitRaiser":
        from scheduler_ui.schedulers.yunikorn.live.limit_raiser import YuniKornLimitRaiser

        return YuniKornLimitRaiser(scenario)


scheduler = YuniKorn()
