"""What one poll knows of a partition, apart from its applications."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scheduler_ui.schedulers.yunikorn.live import replies


class Allowance(NamedTuple):
    """A user's or a group's limit in one queue, with what they have there."""

    kind: str  # `user` or `group`
    name: str
    usage: replies.Usage


class Allowances:
    """YuniKorn counts these over all partitions."""

    def __init__(self, users: list[replies.Tracker], groups: list[replies.Tracker]) -> None:
        self._groups_charged = {user.user_name: user.groups for user in users}
        named = [("user", user.user_name, user) for user in users]
        named += [("group", group.group_name, group) for group in groups]
        self._limited = {
            (kind, name, usage.queue_path): Allowance(kind, name, usage)
            for kind, name, tracker in named
            for usage in tracker.queues.walk()
            if usage.max_resources or usage.max_applications
        }

    def __iter__(self) -> Iterator[Allowance]:
        return (self._limited[key] for key in sorted(self._limited))

    def binding(self, application: replies.Application, queues: Iterable[replies.Queue]) -> list[Allowance]:
        group = self._groups_charged.get(application.user, {}).get(application.id, "")
        keys = ((*who, queue.path) for queue in queues for who in (("user", application.user), ("group", group)))
        return [self._limited[key] for key in keys if key in self._limited]


class Partition:
    def __init__(self, summary: replies.Partition, root: replies.Queue, allowances: Allowances) -> None:
        self.name = summary.name
        self.summary = summary
        self.root = root
        self.allowances = allowances
        self.queues = {queue.path: queue for queue in root.walk()}  # Parents first.
        self.ended = {state: count for state, count in summary.applications.items() if state in replies.ENDED}

    def lineage(self, path: str) -> list[replies.Queue]:
        """A queue and its ancestors, up to root. Empty for a queue that is newer than our look at the tree."""
        lineage = []
        while path in self.queues:
            lineage.append(self.queues[path])
            path = path.rpartition(".")[0]
        return lineage
