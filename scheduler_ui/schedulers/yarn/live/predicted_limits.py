"""Predicts what a live cluster's limits would allow under another config, given today's use."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from scheduler_ui.schedulers.live import NO_LIMIT, Limit
from scheduler_ui.schedulers.model import Queue, Share
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.java import INT_MAX
from scheduler_ui.schedulers.yarn.config.keys import Sections, parent_path, setting_for_label
from scheduler_ui.schedulers.yarn.config.releases import Release, find_release
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE

GLOBAL = ""  # The queue path of a global setting.
FLOAT_ERROR = 0.001  # The part of a step that the scheduler's own arithmetic may lose.


def predict_limits(
    config: str, queues: Mapping[str, Queue], limits: Mapping[str, list[Limit]], release: str = ""
) -> dict[str, list[int]]:
    """Returns what each of `limits` would allow under `config`, whose computed queues are `queues`."""
    behaviour = find_release(release)
    sections = read_sections(config, behaviour)
    predicted = {}
    for path, queue_limits in limits.items():
        predictor = LimitPredictor(sections, behaviour, queues, path, queue_limits)
        predicted[path] = [predictor.predict(limit) for limit in queue_limits]
    return predicted


@lru_cache(maxsize=2)
def read_sections(config: str, release: Release) -> Sections:
    """Returns the settings that this release reads, by queue. The result is shared, so never change it."""
    return Config(config, {}, release).sections


class LimitPredictor:
    """Applies the Capacity Scheduler's formulas for limits to one queue, whose live limits show its users."""

    def __init__(
        self, sections: Sections, release: Release, queues: Mapping[str, Queue], path: str, limits: list[Limit]
    ) -> None:
        self.release = release
        self.sections = sections
        self.queues = queues
        self.queue = queues[path]
        is_legacy_leaf = self.queue.creation_method == "dynamicLegacy"
        self._reads_only_template = is_legacy_leaf and not release.managed_leaves_read_whole_config
        self.settings = self._own_and_template_settings()
        self._active_users: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)  # What each of them uses.
        for limit in limits:
            if limit.user and limit.has_demand:
                self._active_users[limit.reason, limit.partition, limit.resource][limit.user] = limit.used

    def predict(self, limit: Limit) -> int:
        if limit.reason == "cluster_full":
            return limit.allowed
        if not limit.resource:
            return self._parallel_limit(limit.user)
        if limit.reason == "queue_maximum":
            return self.maximum(limit)
        if limit.reason == "queue_am_limit":
            return self._am_limit(limit)
        if limit.reason == "user_am_limit":
            return self._user_am_limit(limit)
        return int(min(self.user_cap(limit), self._user_share(limit)) * self.user_weight(limit.user))

    def guaranteed(self, limit: Limit) -> int:
        return share_for(self.queue, limit).guaranteed.get(limit.resource, 0)

    def maximum(self, limit: Limit) -> int:
        return share_for(self.queue, limit).maximum.get(limit.resource, 0)

    def am_base(self, limit: Limit) -> int:
        """Returns what the AM share is a share of: what the queue can reach now, or on a node label its guarantee."""
        if limit.partition:
            return self.guaranteed(limit)
        return max(self.guaranteed(limit), self._reachable(limit) // limit.step * limit.step)

    def am_share(self, limit: Limit) -> float:
        text = self.settings.get(setting_for_label(limit.partition, AM_SHARE))
        return _first_number(text, default=self.queue.max_am_share or 0)

    def user_am_base(self, limit: Limit) -> float:
        """Returns one user's AM limit at a `user-limit-factor` of 1."""
        share = max(self._minimum_user_share(), 1 / len(self._use_of_active_users(limit)))
        return self.guaranteed(limit) * self.am_share(limit) * min(share * self.user_weight(limit.user), 1)

    def user_cap(self, limit: Limit) -> int:
        """Returns the most that `user-limit-factor` lets a user of weight 1 take."""
        factor = self.queue.user_limit_factor or 0
        if self.release.has_unlimited_users and (factor == -1 or not self.guaranteed(limit)):
            return self.maximum(limit) // limit.step * limit.step
        return _round_up(int(max(self.guaranteed(limit), limit.step) * factor), limit)

    def current_capacity(self, limit: Limit) -> int:
        """Returns what `minimum-user-limit-percent` is a percentage of."""
        used = share_for(self.queue, limit).used.get(limit.resource, 0)
        return max(used, self.guaranteed(limit), limit.step)

    def user_weight(self, user: str) -> float:
        setting = f"user-settings.{user}.weight"
        texts = [self.settings.get(setting)]
        path = self.queue.path
        while path := parent_path(path):
            texts.append(self.sections.get(path, {}).get(setting))
        return _first_number(*texts, default=1)

    def _own_and_template_settings(self) -> dict[str, str]:
        """Returns the queue's settings. Its own keys beat a flexible template, and lose to a legacy one."""
        own = {} if self._reads_only_template else self.sections.get(self.queue.path, {})
        parent = self.queues.get(parent_path(self.queue.path))
        if self.queue.creation_method == "static" or not parent:
            return own
        templates = parent.templates
        return templates.get("common", {}) | templates.get(self.queue.type, {}) | own | templates.get("legacy", {})

    def _parallel_limit(self, user: str) -> int:
        setting = "max-parallel-apps"
        for_all = self.sections[GLOBAL]
        if user:
            texts = [for_all.get(f"user.{user}.{setting}"), for_all.get(f"user.{setting}")]
        elif self._reads_only_template:
            texts = [self.settings.get(setting)]
        else:
            texts = [self.settings.get(setting), for_all.get(setting)]
        allowed = int(_first_number(*texts, default=INT_MAX))
        return NO_LIMIT if allowed == INT_MAX else allowed

    def _am_limit(self, limit: Limit) -> int:
        return _round_up(self.am_base(limit) * self.am_share(limit), limit)

    def _reachable(self, limit: Limit) -> int:
        """Returns how much the queue could use, given its ancestors' maximums and what other queues use of them."""
        name = limit.resource
        own_use = share_for(self.queue, limit).used.get(name, 0)
        reachable = NO_LIMIT
        path = self.queue.path
        while path:
            share = share_for(self.queues[path], limit) if path in self.queues else Share()
            used_by_others = share.used.get(name, 0) - own_use
            reachable = min(reachable, share.maximum.get(name, NO_LIMIT) - used_by_others)
            path = parent_path(path)
        return reachable

    def _user_am_limit(self, limit: Limit) -> int:
        factor = self.queue.user_limit_factor or 0
        if factor == -1 and self.release.has_unlimited_users:
            amount = self.guaranteed(limit) * self.am_share(limit)
        else:
            amount = self.user_am_base(limit) * factor
        return min(_round_up(amount, limit), self._am_limit(limit))

    def _user_share(self, limit: Limit) -> int:
        """Returns what other users leave to one of weight 1. For one who need not share, that grows with use."""
        uses = self._use_of_active_users(limit)
        minimum_share = self._minimum_user_share()
        if len(uses) == 1 or minimum_share == 1:
            return NO_LIMIT
        fair_share = sum(uses.values()) / len(uses)
        return _round_up(max(fair_share, self.current_capacity(limit) * minimum_share), limit)

    def _use_of_active_users(self, limit: Limit) -> dict[str, int]:
        """Returns the use of the limit's own user and of each other one who has unmet requests."""
        uses = self._active_users[limit.reason, limit.partition, limit.resource]
        return uses if limit.user in uses else uses | {limit.user: limit.used}

    def _minimum_user_share(self) -> float:
        setting = "minimum-user-limit-percent"
        percent = _first_number(self.settings.get(setting), self.sections[GLOBAL].get(setting), default=100)
        return min(percent / 100, 1)


def share_for(queue: Queue, limit: Limit) -> Share:
    """Returns a queue's share of the limit's partition."""
    return queue.partitions.get(limit.partition) or Share()


def _round_up(amount: float, limit: Limit) -> int:
    return max(math.ceil(amount / limit.step - FLOAT_ERROR), 0) * limit.step


def _first_number(*texts: str | None, default: float) -> float:
    """Returns the first of the texts that is a number."""
    for text in filter(None, texts):
        with suppress(ValueError):
            return min(max(0, float(text)), INT_MAX)
    return default
