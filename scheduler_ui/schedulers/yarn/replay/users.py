"""Shares a leaf among its users, as Hadoop's UsersManager does."""

from dataclasses import dataclass
from math import ceil

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue
from scheduler_ui.schedulers.yarn.replay.calculator import Calculator


@dataclass(slots=True, eq=False)
class User:
    """One user in one leaf."""

    name: str
    weight: float
    used: Packed = 0  # With reservations.
    am_used: Packed = 0
    runnable_applications: int = 0
    active_applications: int = 0
    asking_applications: int = 0  # Those with pending containers, if it had an active one when they asked.
    is_active: bool = False  # Whether the other users must share the leaf with it.


class Users:
    """The users of one leaf, and the limit on what each may use."""

    def __init__(self, source: CSQueue, minimum_percent: float, calculator: Calculator) -> None:
        self.weights = source.user_weights
        self.minimum_share = minimum_percent / 100
        self.measure = calculator.measure
        self.step = calculator.minimum_memory
        self.by_name: dict[str, User] = {}
        self.cap = 0.0  # The most that `user-limit-factor` allows.
        self.guarantee = 0.0  # The leaf's.
        self.active_weight = 0.0
        self.active_used: Packed = 0
        self.asking_count = 0  # Users with applications that ask.
        self.inactive_count = 0  # Users whose runnable applications all wait for an AM limit.

    def get(self, name: str) -> User:
        if name not in self.by_name:
            weight, _ = self.weights.get(name, (1.0, ""))
            self.by_name[name] = User(name, weight)
        return self.by_name[name]

    def headroom(self, user: User, leaf_used: Packed) -> float:
        """Returns how far a user is below its limit. It gets another container of any size unless that is negative."""
        limit = self.cap
        is_alone = user.is_active and self.active_weight <= user.weight
        if self.minimum_share < 1 and not is_alone:  # Otherwise its share grows with its use, and never holds it.
            limit = min(limit, self._share(leaf_used))
        if user.weight != 1:
            limit = limit * user.weight // self.step * self.step
        return limit - self.measure(user.used)

    def _share(self, leaf_used: Packed) -> float:
        """Returns an equal part of what the active users have, or `minimum-user-limit-percent` if that is more."""
        step = self.step
        used = self.measure(leaf_used)
        capacity = self.guarantee if used < self.guarantee else used + step
        share = capacity * self.minimum_share
        if self.active_weight > 0:
            share = max(share, (self.measure(self.active_used) + step) / self.active_weight)
        return ceil(share / step) * step

    def begin_asking(self, user: User) -> None:
        user.asking_applications += 1
        if user.asking_applications == 1:
            self.asking_count += 1
            user.is_active = True
            self.active_weight += user.weight
            self.active_used += user.used

    def end_asking(self, user: User) -> None:
        user.asking_applications -= 1
        if not user.asking_applications:
            self.asking_count -= 1
            self._deactivate(user)

    def count_applications(self, user: User, runnable: int = 0, active: int = 0) -> None:
        """Changes the numbers of a user's runnable and active applications by these amounts."""
        if user.runnable_applications and not user.active_applications:
            self.inactive_count -= 1
        user.runnable_applications += runnable
        user.active_applications += active
        if not user.runnable_applications:
            self._deactivate(user)  # The scheduler forgets the user, even if `max-parallel-apps` holds more of theirs.
        elif not user.active_applications:
            self.inactive_count += 1

    def _deactivate(self, user: User) -> None:
        if user.is_active:
            user.is_active = False
            self.active_weight = self.active_weight - user.weight if self.asking_count else 0.0
            self.active_used -= user.used
