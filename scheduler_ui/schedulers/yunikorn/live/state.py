"""A partition's queues and quotas at one moment, indexed for the questions that a poll asks."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from scheduler_ui.schedulers.resources import excess
from scheduler_ui.schedulers.yunikorn.live import replies
from scheduler_ui.schedulers.yunikorn.live.queue_settings import Source, locate_setting


class Quota(NamedTuple):
    """A user's or a group's limit in one queue, with their usage there."""

    kind: str  # `user` or `group`
    name: str
    usage: replies.Usage

    @property
    def group(self) -> str:
        """The group's name, or "" for a user's quota."""
        return self.name if self.kind == "group" else ""

    @property
    def holder(self) -> str:
        """Whose quota it is, as a message names them. All groups without a limit of their own share that of `*`."""
        return "all other groups" if self.group == "*" else f"{self.kind} {self.name}"


class Quotas:
    """The quotas of all users and groups. YuniKorn counts their usage over all partitions together."""

    def __init__(self, users: list[replies.Tracker], groups: list[replies.Tracker]) -> None:
        self._charged_groups = {user.user_name: user.groups for user in users}
        self._quotas: dict[tuple[str, str, str], Quota] = {}  # By kind, name and queue path.
        for user in users:
            self._add("user", user.user_name, user)
        for group in groups:
            self._add("group", group.group_name, group)

    def __iter__(self) -> Iterator[Quota]:
        return (self._quotas[key] for key in sorted(self._quotas))

    def charged_group(self, application: replies.Application) -> str:
        """Returns the one group whose limits the application counts against, or ""."""
        return self._charged_groups.get(application.user, {}).get(application.id, "")

    def applying_to(self, application: replies.Application, queues: Iterable[replies.Queue]) -> list[Quota]:
        """Returns the quotas in these queues of the application's user, and of the group that it is charged to."""
        group = self.charged_group(application)
        keys = []
        for queue in queues:
            keys += [("user", application.user, queue.path), ("group", group, queue.path)]
        return [self._quotas[key] for key in keys if key in self._quotas]

    def _add(self, kind: str, name: str, tracker: replies.Tracker) -> None:
        for usage in tracker.queues.walk():
            if usage.max_resources or usage.max_applications:
                self._quotas[kind, name, usage.queue_path] = Quota(kind, name, usage)


class PartitionState:
    """What one poll found of a partition, apart from its nodes and applications."""

    def __init__(self, summary: replies.Partition, root: replies.Queue, quotas: Quotas) -> None:
        self.name = summary.name
        self.summary = summary
        self.root = root
        self.quotas = quotas
        self.queues = {queue.path: queue for queue in root.walk()}  # Parents before their children.
        self.application_count = summary.applications.get("total", 0)
        self.ended = {state: count for state, count in summary.applications.items() if state in replies.ENDED_STATES}
        self.reserving_applications: dict[str, str] = {}  # By allocation key, as the applications are read.

    @cached_property
    def borrowers(self) -> list[replies.Queue]:
        """The leaves that use more than their guarantee. The one that has borrowed most of the partition is first."""
        size = self.root.max_resource
        borrowed = {}
        for path, queue in self.queues.items():
            guaranteed = queue.guaranteed_resource or dict.fromkeys(queue.allocated_resource, 0)
            if queue.is_leaf and (above := excess(queue.allocated_resource, guaranteed)):
                borrowed[path] = max(amount / max(size.get(name, 0), 1) for name, amount in above.items())
        return [self.queues[path] for path in sorted(borrowed, key=borrowed.__getitem__, reverse=True)]

    def locate(self, queue: replies.Queue, name: str) -> Source:
        """Returns where a queue's `resources.max` or `maxapplications` comes from."""
        return locate_setting(queue, self.queues.get(queue.path.rpartition(".")[0]), name)

    def lineage(self, path: str) -> list[replies.Queue]:
        """Returns a queue and its ancestors up to root, or [] for a queue that was created after we read the tree."""
        lineage = []
        while path in self.queues:
            lineage.append(self.queues[path])
            path = path.rpartition(".")[0]
        return lineage
