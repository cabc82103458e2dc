"""The users of a leaf, and the limit on what each may use, as in Hadoop's UsersManager."""

from collections import defaultdict
from dataclasses import dataclass

from scheduler_ui.schedulers.replay.packing import Packed
from scheduler_ui.schedulers.yarn.engine.application_limits import user_cap
from scheduler_ui.schedulers.yarn.engine.tree import CSQueue, Quota, Tree
from scheduler_ui.schedulers.yarn.replay.calculator import Calculator


@dataclass(slots=True, eq=False)
class User:
    """One user in one leaf."""

    name: str
    weight: float
    runnable_applications: int = 0
    active_applications: int = 0
    asking_applications: int = 0  # Those with pending containers, if it had an active one when they asked.


class Users:
    """The users of one leaf. A user who is active in any partition has a share in all of them."""

    def __init__(self, source: CSQueue) -> None:
        self.weights = source.user_weights
        self.by_name: dict[str, User] = {}
        self.active: dict[User, None] = {}  # Those who share the leaf now.
        self.asking_count = 0  # Users with applications that ask.
        self.held_count = 0  # Users whose runnable applications all wait for an AM limit.

    def get(self, name: str) -> User:
        if name not in self.by_name:
            weight, _ = self.weights.get(name, (1.0, ""))
            self.by_name[name] = User(name, weight)
        return self.by_name[name]

    def begin_asking(self, user: User) -> None:
        user.asking_applications += 1
        if user.asking_applications == 1:
            self.asking_count += 1
            self.active[user] = None

    def end_asking(self, user: User) -> None:
        user.asking_applications -= 1
        if not user.asking_applications:
            self.asking_count -= 1
            self.active.pop(user, None)

    def count_applications(self, user: User, runnable: int = 0, active: int = 0) -> None:
        """Changes the numbers of a user's runnable and active applications by these amounts."""
        if user.runnable_applications and not user.active_applications:
            self.held_count -= 1
        user.runnable_applications += runnable
        user.active_applications += active
        if not user.runnable_applications:
            self.active.pop(user, None)  # The scheduler forgets the user, even if `max-parallel-apps` holds more.
        elif not user.active_applications:
            self.held_count += 1


class UserLimits:
    """What each user of a leaf uses and may use in one partition. Limits are in the calculator's measure."""

    def __init__(self, users: Users, calculator: Calculator) -> None:
        self.users = users
        self.calculator = calculator
        self.used: dict[User, Packed] = defaultdict(int)  # With reservations.
        self.minimum_percent = 100.0
        self.guarantee: Packed = 0
        self.cap = 0.0

    def read_size(self, tree: Tree, source: CSQueue, quota: Quota) -> None:
        calculator = self.calculator
        self.minimum_percent = tree.own_or_global(source, "minimum-user-limit-percent")
        self.guarantee = max(calculator.pack(quota.effective_min), calculator.min_allocation, key=calculator.measure)
        self.cap = calculator.measure(calculator.pack(user_cap(tree, source, quota)))

    def current_limit(self, leaf_used: Packed) -> float:
        """Returns the limit of a user of weight 1.

        That is an equal part of what the active users have, or `minimum-user-limit-percent` if that is more.
        """
        calculator = self.calculator
        limit = 0.0
        if self.minimum_percent > 0:
            is_below_guarantee = calculator.measure(leaf_used) < calculator.measure(self.guarantee)
            capacity = self.guarantee if is_below_guarantee else leaf_used + calculator.min_allocation
            limit = calculator.measure_part(capacity, 100 / self.minimum_percent)
        active_used = calculator.min_allocation
        active_weight = 0.0
        for user in self.users.active:
            active_used += self.used[user]
            active_weight += user.weight
        if active_weight:
            limit = max(limit, calculator.measure_part(active_used, active_weight))
        return min(limit, self.cap)

    def reachable_limit(self, leaf_used: Packed, user: User) -> float:
        """Returns how far `current_limit` is sure to rise as a user grows. One who need not share reaches the cap."""
        active = self.users.active
        if self.minimum_percent >= 100 or (len(active) == 1 and user in active):
            return self.cap
        return self.current_limit(leaf_used)

    def headroom(self, user: User, limit: float) -> float:
        """Returns how far a user is below a limit. It gets another container of any size unless that is negative."""
        if user.weight != 1:
            step = self.calculator.minimum_memory
            limit = limit * user.weight // step * step
        return limit - self.calculator.measure(self.used[user])
