"""A cluster in this machine's database, for `plan` and `apply` without `--server`."""

from datetime import datetime

from scheduler_ui.cli.target import UNFINISHED, Basis, CommandFailed, Plan, Progress
from scheduler_ui.clusters import tasks
from scheduler_ui.clusters.changes import approval, drafts, editing, planning, timed, workflow
from scheduler_ui.clusters.changes.progress import progress_of
from scheduler_ui.clusters.management.helpers import cluster_named, sync_with_spinner
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import COMMAND_LINE
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.schedulers.live import SchedulerError


class LocalTarget:
    """Like a request to the API, each method loads the cluster anew."""

    def __init__(self, name: str) -> None:
        self.name = name

    def basis(self) -> Basis:
        """Syncs a live cluster first, since no site may be running to keep it up to date."""
        cluster = cluster_named(self.name)
        if cluster.is_live:
            try:
                sync_with_spinner(cluster)
            except SchedulerError as error:
                raise CommandFailed(str(error), UNFINISHED) from None
        return planning.basis_for(cluster, COMMAND_LINE)

    def plan(self, config: str, base: int | None) -> Plan:
        return planning.plan(self._cluster_on(base), config)

    def propose(self, config: str, base: int | None, note: str) -> int:
        cluster = self._cluster_on(base)
        draft = drafts.propose(cluster, drafts.read_config(cluster, config), note)
        return editing.create_once(draft, COMMAND_LINE).number

    def progress(self, number: int) -> Progress:
        """Also does the background work of an apply, unless a worker has taken it. So no site needs to be running."""
        version = self._version(number)
        if version.status == ConfigVersion.Status.APPLYING:
            tasks.sync_cluster(version.cluster_id)
        tasks.recompute_cluster(version.cluster_id)
        return progress_of(self._version(number))

    def ask_for_approval(self, number: int, digest: str) -> None:
        approval.ask(self._version(number), COMMAND_LINE, digest)

    def apply(self, number: int, digest: str, at: datetime | None, until: datetime | None) -> None:
        timed.apply(self._version(number), COMMAND_LINE, Timing(at, until), digest)

    def cancel(self, number: int) -> None:
        workflow.cancel(self._version(number), COMMAND_LINE)

    def _cluster_on(self, base: int | None) -> Cluster:
        cluster = cluster_named(self.name)
        workflow.require_base(cluster, base)
        return cluster

    def _version(self, number: int) -> ConfigVersion:
        return cluster_named(self.name).versions.get(number=number)
