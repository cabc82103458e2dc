"""Activates a leaf's applications as far as the limits on their masters allow."""

from bisect import insort
from collections import defaultdict
from typing import TYPE_CHECKING

from scheduler_ui.schedulers.live import Reason
from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.replay.rules import Obstacle
from scheduler_ui.schedulers.yarn.engine.application_limits import am_limit, user_am_limit
from scheduler_ui.schedulers.yarn.replay.applications import Application
from scheduler_ui.schedulers.yarn.replay.users import User

if TYPE_CHECKING:
    from scheduler_ui.schedulers.yarn.replay.leaf import Leaf


class AmLimits:
    """The AM limits of one leaf, and the runnable applications that they hold back.

    The scheduler checks these limits only when an application joins or leaves the leaf.
    """

    def __init__(self, leaf: "Leaf") -> None:
        self.leaf = leaf
        self.used: Packed = 0
        self.used_by: dict[User, Packed] = defaultdict(int)
        self.user_count = 0  # Those who shared the leaf before the last check.
        self.limit: Packed = 0  # As it was at the last check.
        # The applications in order, in groups that pass or fail together: by user and by the size of the master.
        self.held: dict[tuple[User, Packed], list[Application]] = {}
        self._by_current_limit: dict[Packed, Packed] = {}
        self._user_limits: dict[tuple[int, float], Packed] = {}  # By the number of users, and the weight.

    def forget_limits(self) -> None:
        self._by_current_limit.clear()
        self._user_limits.clear()

    def add(self, application: Application) -> None:
        """Takes an application that has become runnable."""
        users = self.leaf.users
        self.user_count = users.asking_count + users.held_count
        users.count_applications(application.user, runnable=1)
        insort(self.held.setdefault((application.user, application.master_size), []), application)
        self._activate_all_that_fit()

    def remove(self, application: Application) -> None:
        """Lets go of an active application."""
        users = self.leaf.users
        self.user_count = users.asking_count + users.held_count
        self.used -= application.master_size
        self.used_by[application.user] -= application.master_size
        self.leaf.deactivate(application)
        if self.held:
            self._activate_all_that_fit()

    def find_obstacle(self, application: Application) -> Obstacle:
        reason = self._find_reason(application.user, application.master_size)
        return Obstacle(reason or "queue_am_limit", self.leaf.source.path)

    def _find_reason(self, user: User, size: Packed) -> Reason | None:
        """Returns the limit that a master would pass, if any. A leaf's only master is always let in."""
        fits = self.leaf.calculator.fits
        if not (size and self.used):
            return None
        if not fits(self.used + size, self.limit):
            return "queue_am_limit"
        if not fits(self.used_by[user] + size, self._user_limit(user)):
            return "user_am_limit"
        return None

    def _activate_all_that_fit(self) -> None:
        self.limit = self._leaf_limit()
        groups = list(self.held)
        while groups := [group for group in groups if group in self.held and not self._find_reason(*group)]:
            group = min(groups, key=lambda group: self.held[group][0].rank)
            application = self.held[group].pop(0)
            if not self.held[group]:
                del self.held[group]
            self.used += application.master_size
            self.used_by[application.user] += application.master_size
            self.leaf.activate(application)

    def _leaf_limit(self) -> Packed:
        """Returns the leaf's AM limit, which rests on its current limit when it was last offered a node."""
        leaf = self.leaf
        partition = leaf.partition
        leaf.update_current_limit()
        current = leaf.current_limit
        if current not in self._by_current_limit:
            headroom = None if partition.label else partition.tree.cluster.round_down(leaf.calculator.unpack(current))
            self._by_current_limit[current] = leaf.calculator.pack(am_limit(partition.tree, leaf.quota, headroom))
        return self._by_current_limit[current]

    def _user_limit(self, user: User) -> Packed:
        key = (self.user_count, user.weight)
        if key not in self._user_limits:
            leaf = self.leaf
            limit = user_am_limit(leaf.partition.tree, leaf.source, leaf.quota, self.user_count, user.weight)
            self._user_limits[key] = leaf.calculator.pack(limit)
        return self._user_limits[key]
