"""The troubles that last a while: a stale cluster, starved queues, and queues that differ from the config."""

from collections.abc import Callable, Collection
from datetime import timedelta
from urllib.parse import quote

from django.db.models import Q

from scheduler_ui.clusters.models import Cluster, Receiver
from scheduler_ui.clusters.notices.notice import MAX_LISTED, Notice, with_rest
from scheduler_ui.clusters.sync.schedule import describe_delay
from scheduler_ui.clusters.timing import format_time
from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.schedulers.findings import format_count


class Trouble:
    """One kind of trouble, as it stands on a receiver's cluster now."""

    name: str
    patience = timedelta(minutes=1)  # How long it has to last before it is told.
    subjects: Collection[str]  # What has it now.

    def began(self, subjects: list[str]) -> Notice:
        raise NotImplementedError

    def ended(self, subjects: list[str]) -> Notice:
        raise NotImplementedError


def observe(receiver: Receiver) -> list[Trouble]:
    """Returns the troubles whose state we know. Of a stale cluster's queues we know nothing."""
    cluster = receiver.cluster
    if cluster.is_stale:
        return [Stale(cluster)]
    return [Stale(cluster), Starved(cluster, receiver.starved_minutes), Drift(cluster)]


class Stale(Trouble):
    name = "stale"

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.subjects = [""] if cluster.is_stale else []

    def began(self, subjects: list[str]) -> Notice:
        synced_at = self.cluster.synced_at
        last_sync = f"It was last synced at {format_time(synced_at)}." if synced_at else "It was never synced."
        lines = [last_sync, self.cluster.sync_error, describe_delay(self.cluster)]
        return Notice("The cluster is stale", list(filter(None, lines)), "", "failure")

    def ended(self, subjects: list[str]) -> Notice:
        return Notice("The cluster is no longer stale", ["Its scheduler answers again."], "", "success")


class Starved(Trouble):
    name = "starved"

    def __init__(self, cluster: Cluster, minutes: int) -> None:
        self.cluster = cluster
        self.minutes = minutes
        self.patience = timedelta(minutes=minutes)
        self.subjects = self.partitions = self._find() if cluster.is_live else {}

    def _find(self) -> dict[str, str]:
        """Returns, by path, a partition in which each starved queue is so.

        A parent is left out if its children have guarantees of their own, as they then speak for themselves.
        """
        rule = StatusRule(self.cluster)
        queues = self.cluster.queues.present()
        starved = {}
        for path, shares, waits in queues.exclude(waiting_since=None).values_list("path", "partitions", "waits"):
            for partition in shares.keys() & waits.keys():
                if rule.status(shares[partition], waits[partition].since) == "starved":
                    starved[path] = partition
        for parent, shares in queues.filter(parent_path__in=list(starved)).values_list("parent_path", "partitions"):
            if any(rule.enforced(share.guaranteed) for share in shares.values()):
                starved.pop(parent, None)
        return starved

    def began(self, subjects: list[str]) -> Notice:
        title = f"{format_count(len(subjects), 'queue')} starved for {format_count(self.minutes, 'minute')}"
        return Notice(title, _listed(subjects, self._explain), _page_of(subjects), "warning")

    def ended(self, subjects: list[str]) -> Notice:
        title = f"{format_count(len(subjects), 'queue')} no longer starved"
        return Notice(title, _listed(subjects, str), _page_of(subjects), "success")

    def _explain(self, path: str) -> str:
        """Says how many wait in a queue, and why the one does that has waited longest for the main reason."""
        partition = self.partitions[path]
        waits = self.cluster.queues.get(path=path).waits.get(partition)
        if waits is None:  # A sync has just ended them.
            return path
        waiting = self.cluster.applications.filter(
            Q(queue=path) | Q(queue__startswith=f"{path}."),
            waiting_since__isnull=False,
            partition=partition,
            reason=waits.reason,
        )
        why = waiting.order_by("waiting_since").values_list("waiting", flat=True).first()
        return f"{path}: {waits.count:,} waiting. {why.message if why else ''}"


class Drift(Trouble):
    """An outside change to a scheduler that hides its config, which shows only in its queues."""

    name = "drift"

    def __init__(self, cluster: Cluster) -> None:
        findings = cluster.findings if cluster.hides_config else []
        self.messages = {finding.queue: finding.message for finding in findings if finding.code == "drift"}
        self.subjects = self.messages.keys()

    def began(self, subjects: list[str]) -> Notice:
        lines = _listed(subjects, self.messages.__getitem__)
        return Notice("An outside change has made queues differ from the config", lines, "", "warning")

    def ended(self, subjects: list[str]) -> Notice:
        return Notice("Queues match the config again", _listed(subjects, str), "", "success")


def _listed(subjects: list[str], describe: Callable[[str], str]) -> list[str]:
    return with_rest([describe(subject) for subject in subjects[:MAX_LISTED]], len(subjects))


def _page_of(paths: list[str]) -> str:
    """Returns the page of one queue, or the overview for several."""
    return f"queues/{quote(paths[0], safe='')}/" if len(paths) == 1 else ""
