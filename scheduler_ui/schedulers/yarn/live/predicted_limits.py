"""What a live queue's limits would allow under another config, with today's use."""

from collections.abc import Mapping
from contextlib import suppress

from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import labelled
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE


def foresee_limits(config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]) -> dict[str, list[int]]:
    foresight = Foresight(config, queues)
    return {path: [foresight.allowed(queues[path], limit, own) for limit in own] for path, own in limits.items()}


class Foresight:
    def __init__(self, config: str, queues: Mapping[str, Queue]) -> None:
        self.sections = Config(config, {}).sections
        self.queues = queues

    def allowed(self, queue: Queue, limit: Limit, beside: list[Limit]) -> int:
        if limit.reason == "cluster_full":
            return limit.allowed
        if not limit.resource:
            return self.parallel_applications(queue, limit.user)
        if limit.reason == "queue_maximum":
            return _share(queue, limit).maximum.get(limit.resource, 0)
        if limit.reason == "queue_am_limit":
            return self.am_limit(queue, limit)
        kind = limit.reason, limit.partition, limit.resource
        users = [each for each in beside if (each.reason, each.partition, each.resource) == kind]
        return (self.user_am_limit if limit.reason == "user_am_limit" else self.user_limit)(queue, limit, users)

    def parallel_applications(self, queue: Queue, user: str) -> int:
        setting = "max-parallel-apps"
        places = [("", f"user.{user}.{setting}"), ("", f"user.{setting}")] if user else self.places(queue, setting)
        most = int(self.number(places, INT_MAX))
        return NO_LIMIT if most == INT_MAX else most

    def am_limit(self, queue: Queue, limit: Limit) -> int:
        """It follows what the queue can reach, which other queues' use narrows. On a label, only the guarantee."""
        name, share = limit.resource, _share(queue, limit)
        room, path = NO_LIMIT, queue.path
        while path:
            above = _share(self.queues[path], limit)
            room = min(room, above.maximum.get(name, 0) - above.used.get(name, 0) + share.used.get(name, 0))
            path = path.rpartition(".")[0]
        return int(max(share.guaranteed.get(name, 0), 0 if limit.partition else room) * self.am_share(queue, limit))

    def am_share(self, queue: Queue, limit: Limit) -> float:
        on_label = [(queue.path, labelled(limit.partition, AM_SHARE))] if limit.partition else []
        return self.number(on_label, queue.max_am_share or 0)

    def user_am_limit(self, queue: Queue, limit: Limit, users: list[Limit]) -> int:
        factor = queue.user_limit_factor or 0
        part = 1 if factor == -1 else factor * max(self.assured_part(queue), 1 / len(users))
        guaranteed = _share(queue, limit).guaranteed.get(limit.resource, 0)
        return min(int(guaranteed * self.am_share(queue, limit) * part), self.am_limit(queue, limit))

    def user_limit(self, queue: Queue, limit: Limit, users: list[Limit]) -> int:
        """The limit of a lone user, or of one who is assured the whole queue, rises with their use up to the cap."""
        share, factor = _share(queue, limit), queue.user_limit_factor or 0
        guaranteed, maximum, used = (
            each.get(limit.resource, 0) for each in (share.guaranteed, share.maximum, share.used)
        )
        cap = maximum if factor == -1 or not guaranteed else int(guaranteed * factor)
        assured = self.assured_part(queue)
        if len(users) == 1 or assured == 1:
            return cap
        return min(int(max(used / len(users), max(used, guaranteed) * assured)), cap)

    def assured_part(self, queue: Queue) -> float:
        return min(self.number(self.places(queue, "minimum-user-limit-percent"), 100) / 100, 1)

    def places(self, queue: Queue, setting: str) -> list[tuple[str, str]]:
        """Where a setting may be written, the strongest first."""
        return [(queue.path, setting), ("", setting)]

    def number(self, places: list[tuple[str, str]], default: float) -> float:
        for path, setting in places:
            with suppress(KeyError, ValueError):
                return min(max(0, float(self.sections[path][setting])), INT_MAX)
        return default


def _share(queue: Queue, limit: Limit) -> Share:
    return queue.partitions.get(limit.partition) or Share()
