"""Predicts what a live cluster's limits would allow under another config, given today's use."""

from collections.abc import Mapping
from contextlib import suppress

from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import setting_for_label
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE

GLOBAL = ""  # The queue path of a global setting.


def predict_limits(config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]]) -> dict[str, list[int]]:
    """Returns what each of `limits` would allow under `config`, whose computed queues are `queues`."""
    predictor = LimitPredictor(config, queues)
    predicted = {}
    for path, queue_limits in limits.items():
        predicted[path] = [predictor.predict(queues[path], limit, queue_limits) for limit in queue_limits]
    return predicted


class LimitPredictor:
    """Applies the Capacity Scheduler's formulas for limits to one config."""

    def __init__(self, config: str, queues: Mapping[str, Queue]) -> None:
        self._sections = Config(config, {}).sections
        self._queues = queues

    def predict(self, queue: Queue, limit: Limit, queue_limits: list[Limit]) -> int:
        """Returns what `limit` would allow. The queue's other limits show how many users it has."""
        if limit.reason == "cluster_full":
            return limit.allowed
        if not limit.resource:
            return self._parallel_limit(queue, limit.user)
        if limit.reason == "queue_maximum":
            return _share_for(queue, limit).maximum.get(limit.resource, 0)
        if limit.reason == "queue_am_limit":
            return self._am_limit(queue, limit)
        kind = (limit.reason, limit.partition, limit.resource)
        user_count = sum((each.reason, each.partition, each.resource) == kind for each in queue_limits)
        if limit.reason == "user_am_limit":
            return self._user_am_limit(queue, limit, user_count)
        return self._user_limit(queue, limit, user_count)

    def _parallel_limit(self, queue: Queue, user: str) -> int:
        setting = "max-parallel-apps"
        if user:
            keys = [(GLOBAL, f"user.{user}.{setting}"), (GLOBAL, f"user.{setting}")]
        else:
            keys = [(queue.path, setting), (GLOBAL, setting)]
        allowed = int(self._first_number(keys, default=INT_MAX))
        return NO_LIMIT if allowed == INT_MAX else allowed

    def _am_limit(self, queue: Queue, limit: Limit) -> int:
        """Returns the queue's AM limit: a share of what it can reach now, or on a node label of its guarantee."""
        base = _share_for(queue, limit).guaranteed.get(limit.resource, 0)
        if not limit.partition:
            base = max(base, self._reachable(queue, limit))
        return int(base * self._am_share(queue, limit))

    def _reachable(self, queue: Queue, limit: Limit) -> int:
        """Returns how much the queue could use, given its ancestors' maximums and what other queues use of them."""
        name = limit.resource
        own_use = _share_for(queue, limit).used.get(name, 0)
        reachable = NO_LIMIT
        path = queue.path
        while path:
            share = _share_for(self._queues[path], limit)
            used_by_others = share.used.get(name, 0) - own_use
            reachable = min(reachable, share.maximum.get(name, 0) - used_by_others)
            path = path.rpartition(".")[0]
        return reachable

    def _am_share(self, queue: Queue, limit: Limit) -> float:
        keys = [(queue.path, setting_for_label(limit.partition, AM_SHARE))] if limit.partition else []
        return self._first_number(keys, default=queue.max_am_share or 0)

    def _user_am_limit(self, queue: Queue, limit: Limit, user_count: int) -> int:
        factor = queue.user_limit_factor or 0
        user_share = 1 if factor == -1 else factor * max(self._minimum_user_share(queue), 1 / user_count)
        guaranteed = _share_for(queue, limit).guaranteed.get(limit.resource, 0)
        return min(int(guaranteed * self._am_share(queue, limit) * user_share), self._am_limit(queue, limit))

    def _user_limit(self, queue: Queue, limit: Limit, user_count: int) -> int:
        """Returns one user's limit. That of a user who need not share the queue grows with use, up to the cap."""
        share = _share_for(queue, limit)
        guaranteed = share.guaranteed.get(limit.resource, 0)
        factor = queue.user_limit_factor or 0
        is_uncapped = factor == -1 or not guaranteed
        cap = share.maximum.get(limit.resource, 0) if is_uncapped else int(guaranteed * factor)
        minimum_share = self._minimum_user_share(queue)
        if user_count == 1 or minimum_share == 1:
            return cap
        used = share.used.get(limit.resource, 0)
        fair_share = max(used / user_count, max(used, guaranteed) * minimum_share)
        return min(int(fair_share), cap)

    def _minimum_user_share(self, queue: Queue) -> float:
        setting = "minimum-user-limit-percent"
        percent = self._first_number([(queue.path, setting), (GLOBAL, setting)], default=100)
        return min(percent / 100, 1)

    def _first_number(self, keys: list[tuple[str, str]], default: float) -> float:
        """Returns the first number that the config writes under one of `keys`, each a queue path and a setting."""
        for path, setting in keys:
            with suppress(KeyError, ValueError):
                return min(max(0, float(self._sections[path][setting])), INT_MAX)
        return default


def _share_for(queue: Queue, limit: Limit) -> Share:
    return queue.partitions.get(limit.partition) or Share()
