"""Apache YARN's Capacity Scheduler. Start at `engine`, which takes a config through these steps:

Read      `document` (text to properties), then `config` (variables, sections). `keys`, `settings`, `syntax` and
          `access` know what each key and value means, and `java` how the scheduler parses and rounds.
Load      `loading` builds the `tree` on a `cluster`. It, `inheritance`, `families`, `mappings` and `refresh` refuse
          what the scheduler would.
Size      `sizing`, with `vectors` outside legacy queue mode, then `limits`.
Submit    `placement`, and `creation` for auto-created queues.
Warn      `spelling` about text that is ignored or misread, `harms` about what the config then does.
Answer    `report` and `explanation`.

`editing` and `transfer` change a config. `live` talks to a ResourceManager, and is imported on demand so that `check`
starts quickly.
"""

from collections.abc import Mapping, Sequence

from scheduler_ui.schedulers.base import Export, Field, Scheduler, Step
from scheduler_ui.schedulers.live import ApplicationDetails, Client, Credentials, Limit
from scheduler_ui.schedulers.model import Edit, Evaluation, Queue, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config import editing
from scheduler_ui.schedulers.yarn.config.keys import TEMPLATE_PREFIXES, queue_names
from scheduler_ui.schedulers.yarn.config.parsing import XmlDocument, parse, write_lines, write_xml
from scheduler_ui.schedulers.yarn.config.site import used_site_settings
from scheduler_ui.schedulers.yarn.config.transfer import transfer
from scheduler_ui.schedulers.yarn.engine import evaluate as engine

REFRESH = "yarn rmadmin -refreshQueues"


class Yarn(Scheduler):
    name = "yarn"
    title = "YARN"
    default_partition = ""
    memory = "memory-mb"
    cores = "vcores"
    states = ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED")
    waiting_state = "ACCEPTED"
    rejected_state = "FAILED"
    controls_applications = True
    share_fields = (
        Field("capacity", "Capacity", "A percentage of the parent (25), a weight (2w) or [memory=8Gi,vcores=4]."),
        Field("maximum-capacity", "Maximum", "A percentage of the parent's maximum, or amounts. Empty means 100."),
    )
    queue_fields = (
        Field("state", "State", "RUNNING, or STOPPED to take no new applications."),
        Field(
            "user-limit-factor", "User limit factor", "How many times the guarantee one user may take. -1 is no limit."
        ),
        Field("minimum-user-limit-percent", "Minimum user share", "The percentage that each active user is sure of."),
        Field("maximum-applications", "Maximum applications", "Running and waiting. Empty follows the capacity."),
        Field("max-parallel-apps", "Maximum running applications", "Further ones are accepted, and wait."),
        Field("maximum-am-resource-percent", "AM share", "The fraction, 0 to 1, that application masters may take."),
        Field(
            "ordering-policy", "Ordering", "fifo or fair on a leaf. utilization or priority-utilization on a parent."
        ),
        Field("acl_submit_applications", "Who may submit", "Users, a space, then groups: ana,bo etl. * is everyone."),
        Field("acl_administer_queue", "Who may administer", "In the same form. These may submit too."),
        Field("accessible-node-labels", "Node labels", "Those that it may use, with commas. Empty follows the parent."),
        Field("auto-queue-creation-v2.enabled", "Auto-create queues", "true creates children on demand."),
    )
    template_prefixes = TEMPLATE_PREFIXES
    export_formats = ("xml", "properties")

    def evaluate(self, scenario: Scenario) -> Evaluation:
        return engine.evaluate(scenario)

    def written(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        """Without `queues`, which `add` and `remove` look after."""
        section = editing.written_sections(config).get(queue, {})
        return {setting: value for setting, value in section.items() if setting != "queues"}

    def children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        names = queue_names(editing.written_sections(config).get(queue, {}).get("queues", ""))
        return {f"{queue}.{name}": self.written(config, f"{queue}.{name}") for name in names}

    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        return editing.edit(config, edits)

    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        return transfer(scenario, queue, points, donors, partition)

    def export(self, config: str, form: str) -> Export:
        document = parse(config)
        is_xml = isinstance(document, XmlDocument)
        if form == "xml":
            text = config.lstrip() if is_xml else write_xml(document.properties)
            return Export("capacity-scheduler.xml", text, f'cp capacity-scheduler.xml "$HADOOP_CONF_DIR" && {REFRESH}')
        if form == "properties":
            text = write_lines(document.properties) if is_xml else config
            return Export(
                "capacity-scheduler.properties", text, f"{REFRESH}  # once your cluster manager has deployed it"
            )
        raise UnusableInput(f"A YARN config exports as {' or '.join(self.export_formats)}, not as {form}.")

    def same_config(self, one: str, other: str) -> bool:
        return parse(one).properties == parse(other).properties

    def preempts(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        enabled = site.get("yarn.resourcemanager.scheduler.monitor.enable")
        return None if enabled is None else enabled.strip().lower() == "true"

    def used_site_settings(self, site: Mapping[str, str]) -> dict[str, str]:
        return used_site_settings(site)

    def connect(self, urls: Sequence[str], credentials: Credentials) -> Client:
        from scheduler_ui.schedulers.yarn.live.client import YarnClient

        return YarnClient(urls, credentials)

    def application_details(self, document: bytes) -> ApplicationDetails:
        from scheduler_ui.schedulers.yarn.live.applications import application_details

        return application_details(document)

    def foresee_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]
    ) -> dict[str, list[int]]:
        from scheduler_ui.schedulers.yarn.live.predicted_limits import foresee_limits

        return foresee_limits(config, queues, limits)

    def rollout_plan(self, scenario: Scenario) -> tuple[list[Step], Scenario]:
        from scheduler_ui.schedulers.yarn.live.rollout import rollout_plan

        return rollout_plan(scenario)


scheduler = Yarn()
