"""Apache YuniKorn. Start at `evaluation`, which takes a config through these steps:

Read      `reader` turns YAML into the sections of `config`. `scalars`, `syntax` and `properties` know what each value
          means.
Load      `tree` builds one partition's queues.
Check     `validation`, with `capacity`, `limits` and `rules`, refuses what the scheduler would, and `harms` warns.
          All write to a `report`.
Submit    `placement`, which also creates dynamic queues.
Answer    `evaluation` itself, and `explain`.

`editing` and `transfer` change a config, as `settings` names its parts, and `splice` carries that into the text.
`export` wraps it for a cluster. `live` talks to a running scheduler.
"""

from collections.abc import Mapping, Sequence

from scheduler_ui.schedulers.base import Export, Field, Scheduler
from scheduler_ui.schedulers.live import ApplicationDetails, Client, Credentials, Limit
from scheduler_ui.schedulers.model import Edit, Evaluation, Queue, Scenario
from scheduler_ui.schedulers.yunikorn.config import editing, export, keys, transfer
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION
from scheduler_ui.schedulers.yunikorn.engine import evaluate as evaluation

ACL_HELP = "Users, one space, then groups, with commas between names. * is everyone. It adds to the ancestors' ACLs."


class YuniKorn(Scheduler):
    name = "yunikorn"
    title = "YuniKorn"
    default_partition = DEFAULT_PARTITION
    memory = "memory"
    cores = "vcore"
    states = (
        "New", "Accepted", "Running", "Completing", "Completed", "Failing", "Failed", "Rejected", "Resuming", "Expired",
    )  # fmt: skip
    waiting_state = "Accepted"
    rejected_state = "Rejected"
    share_fields = (
        Field("resources.guaranteed", "Guaranteed", "Such as memory: 64Gi, vcore: 16. Empty means no guarantee."),
        Field(
            "resources.max", "Maximum", "Such as memory: 128Gi, vcore: 32. Empty leaves only the ancestors' maximums."
        ),
    )
    queue_fields = (
        Field("maxapplications", "Running applications", "The most that may run at once. Empty means no limit."),
        Field("parent", "Parent", "true makes it a parent even with no children, so that rules can create some."),
        Field("submitacl", "Who may submit", ACL_HELP),
        Field("adminacl", "Administrators", f"They may submit too. {ACL_HELP}"),
        Field("limits", "User and group limits", 'Such as [{users: ["*"], maxapplications: 5}].'),
        Field("properties.application.sort.policy", "Order of applications", "fifo or fair."),
        Field("properties.priority.offset", "Priority offset", "Added to the priority of everything in the queue."),
        Field("properties.preemption.policy", "Preemption", "default, fence or disabled."),
        Field("properties.preemption.delay", "Preemption delay", "How long a request waits before it preempts: 30s."),
    )
    template_prefixes = {"leaf": "childtemplate."}
    export_formats = ("yaml", "configmap")

    def evaluate(self, scenario: Scenario) -> Evaluation:
        return evaluation.evaluate(scenario)

    def written(self, config: str, queue: str, partition: str | None = None) -> dict[str, str]:
        return keys.written(config, queue, partition)

    def children(self, config: str, queue: str, partition: str | None = None) -> dict[str, dict[str, str]]:
        return keys.children(config, queue, partition)

    def edit(self, config: str, edits: Sequence[Edit]) -> str:
        return editing.edit(config, edits)

    def transfer(
        self, scenario: Scenario, queue: str, points: float, donors: Sequence[str], partition: str
    ) -> list[Edit]:
        return transfer.transfer(scenario, queue, points, donors, partition)

    def export(self, config: str, form: str) -> Export:
        return export.export(config, form)

    def same_config(self, one: str, other: str) -> bool:
        return export.same_config(one, other)

    def preempts(self, config: str, site: Mapping[str, str], partition: str) -> bool | None:
        enabled = self.written(config, "", partition).get("preemption.enabled", "true")
        return enabled.lower() not in ("false", "n", "no", "off")

    # The live side needs an HTTP library, which `check` should not wait for.
    def connect(self, urls: Sequence[str], credentials: Credentials) -> Client:
        from scheduler_ui.schedulers.yunikorn.live.client import YuniKornClient

        return YuniKornClient(urls, credentials)

    def application_details(self, document: bytes) -> ApplicationDetails:
        from scheduler_ui.schedulers.yunikorn.live.applications import application_details

        return application_details(document)

    def foresee_limits(
        self, config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]
    ) -> dict[str, list[int]]:
        from scheduler_ui.schedulers.yunikorn.live.predicted_limits import foresee_limits

        return foresee_limits(config, queues, limits)


scheduler = YuniKorn()
