"""Works out which Capacity Scheduler setting raises a limit, and to which value."""

import math
from collections.abc import Mapping
from contextlib import suppress

from scheduler_ui.schedulers.limit_raiser import CannotRaise, LimitRaiser, Shortage, round_up
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Edit, Queue, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.keys import parent_path, setting_for_label
from scheduler_ui.schedulers.yarn.config.releases import find_release
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, PERCENT, format_number, parse_capacity
from scheduler_ui.schedulers.yarn.config.transfer import format_vector, transfer
from scheduler_ui.schedulers.yarn.live.narrowing import STAND_IN, Narrower
from scheduler_ui.schedulers.yarn.live.predicted_limits import GLOBAL, LimitPredictor, read_sections, share_for
from scheduler_ui.schedulers.yarn.live.queue_settings import locate_setting

FACTOR = "user-limit-factor"
MB_PER_GIB = 1024


class YarnLimitRaiser(LimitRaiser):
    def __init__(self, scenario: Scenario) -> None:
        self._narrower = Narrower(scenario)

    def narrow(self, leaf: str, partition: str) -> Scenario:
        try:
            return self._narrower.narrow(leaf)
        except ValueError as error:
            raise CannotRaise(f"We cannot read a capacity in the config in force. {error}.") from None

    def raise_limit(
        self, shortage: Shortage, scenario: Scenario, queues: Mapping[str, Queue], limits: list[Limit]
    ) -> list[Edit]:
        release = find_release(scenario.release)
        predictor = LimitPredictor(read_sections(str(scenario.config), release), release, queues, shortage.path, limits)
        return _Raise(shortage, scenario, predictor).edits()


class _Raise:
    """Inverts the formula of one limit, to find the value of its setting that ends a shortage."""

    def __init__(self, shortage: Shortage, scenario: Scenario, predictor: LimitPredictor) -> None:
        self.scenario = scenario
        self.predictor = predictor
        self.queue = predictor.queue
        self.limit = shortage.limit
        self.needed = shortage.needed
        # The scheduler rounds AM and user limits up, so it is enough to be just above the step below.
        self.unrounded = (math.ceil(self.needed / self.limit.step) - 0.99) * self.limit.step

    def edits(self) -> list[Edit]:
        reason = self.limit.reason
        if reason == "user_app_limit":
            return [Edit("set", GLOBAL, self.limit.setting, format_number(round_up(self.needed)))]
        if reason == "queue_app_limit":
            return self._set("max-parallel-apps", round_up(self.needed))
        if reason == "queue_maximum":
            return self._raise_maximum()
        if reason == "queue_am_limit":
            return self._raise_am_share(self.predictor.am_base(self.limit))
        if reason == "user_am_limit":
            return self._raise_user_am_limit()
        return self._raise_user_limit()

    def _set(self, name: str, value: float | str) -> list[Edit]:
        """Returns the edit that gives the queue this value, in its own key or in the template that it follows."""
        queue = self.queue
        creation_method = queue.creation_method
        has_own_key = name in self.predictor.sections.get(queue.path, {})
        if creation_method == "dynamicFlexible" and has_own_key:
            creation_method = "static"  # Its own key shuts out the template.
        setting = locate_setting(creation_method, queue.type == "leaf", name)
        path = queue.path if setting == name else parent_path(queue.path)
        return [Edit("set", path, setting, value if isinstance(value, str) else format_number(value))]

    def _raise_maximum(self) -> list[Edit]:
        limit = self.limit
        setting = setting_for_label(limit.partition, "maximum-capacity")
        text = self.predictor.settings.get(setting, "")
        if not text and not self.predictor.guaranteed(limit):  # A queue with no key on a label has a maximum of 0.
            return self._raise_guarantee(self.queue, self.needed)
        parent_maximum = share_for(self._parent_of(self.queue), limit).maximum
        vector = dict(parse_capacity(text, tuple(parent_maximum), is_maximum=True).vector)
        _, kind = vector.get(limit.resource, (0, ""))
        most = parent_maximum.get(limit.resource, 0)
        if not vector or most < self.needed:
            raise CannotRaise(f"The maximum of {self.queue.path} cannot be raised above its parent's.")
        if kind == ABSOLUTE:
            vector[limit.resource] = (min(self._round_amount(self.needed), most), ABSOLUTE)
            return self._set(setting, format_vector(vector, text))
        # The scheduler multiplies 32-bit floats and rounds down, so an exact percentage could fall just short.
        percent = min(round_up(self.needed / most * 100.001, 0.1), 100)
        if "[" not in text:
            return self._set(setting, percent)
        return self._set(setting, format_vector(vector | {limit.resource: (percent, PERCENT)}, text))

    def _raise_am_share(self, base: int) -> list[Edit]:
        """Raises the AM share of `base`. Where all of that is too little, it first tries a larger guarantee."""
        if not base:
            with suppress(CannotRaise, ZeroDivisionError):  # With this much, no other setting has to change.
                return self._raise_guarantee(self.queue, self.needed / min(self.predictor.am_share(self.limit), 1))
            return self._raise_guarantee(self.queue, self.needed)
        if self.limit.partition and base < self.unrounded:
            with suppress(CannotRaise):
                return self._raise_guarantee(self.queue, self.needed)
        share = round_up(self.unrounded / base, 0.01)  # The scheduler takes one above 1 too.
        return self._set(setting_for_label(self.limit.partition, AM_SHARE), share)

    def _raise_user_am_limit(self) -> list[Edit]:
        guaranteed = self.predictor.guaranteed(self.limit)
        base = self.predictor.user_am_base(self.limit)
        has_factor = self.queue.user_limit_factor != -1 or not self.predictor.release.has_unlimited_users
        if not base or (not has_factor and guaranteed >= self.unrounded):
            return self._raise_am_share(guaranteed)
        factor = self.unrounded / base
        if not has_factor:  # Only a factor lifts it above the guarantee. That must not cap the user's containers.
            factor = max(factor, self.predictor.maximum(self.limit) / guaranteed)
        return self._set(FACTOR, round_up(factor, 0.1))

    def _raise_user_limit(self) -> list[Edit]:
        limit = self.limit
        weight = self.predictor.user_weight(limit.user)
        if not weight:
            raise CannotRaise(f"User {limit.user} has a weight of 0 in {self.queue.path}.")
        wanted = self.unrounded if weight == 1 else self.needed / weight
        if self.predictor.user_cap(limit) < wanted:
            guaranteed = max(self.predictor.guaranteed(limit), limit.step)
            return self._set(FACTOR, round_up(math.ceil(wanted) / guaranteed, 0.1))
        percent = round_up(wanted / self.predictor.current_capacity(limit) * 100, 5)
        return self._set("minimum-user-limit-percent", min(percent, 100))

    def _raise_guarantee(self, queue: Queue, wanted: float) -> list[Edit]:
        """Takes capacity from the sibling that has most. If the parent has too little, raises that first."""
        label = self.limit.partition
        if queue.path == "root" and label and not self._guarantee_of(queue):
            return [Edit("set", "root", setting_for_label(label, "capacity"), "100")]
        if queue.path == "root":
            raise CannotRaise(f"{self.queue.path} would need a guarantee larger than its partition.")
        parent = self._parent_of(queue)
        own = self._guarantee_of(queue)
        of_parent = self._guarantee_of(parent)
        if queue.creation_method != "static":
            raise CannotRaise(
                f"{queue.path} needs a guarantee, which it can get only from {parent.path} and its template."
            )
        is_unassigned = not of_parent and setting_for_label(label, "capacity") not in self.predictor.sections.get(
            parent.path, {}
        )
        if label and is_unassigned and queue.mode != "absolute":  # The scheduler refuses a share that no child takes.
            return self._raise_guarantee(parent, wanted) + self._take_unassigned(queue, parent, wanted)
        if of_parent < wanted:
            return self._raise_guarantee(parent, wanted)
        siblings = [each for each in self.predictor.queues.values() if parent_path(each.path) == parent.path]
        donors = [each for each in siblings if each is not queue and each.creation_method == "static"]
        donors = [each for each in donors if STAND_IN not in each.path]
        donor = max(donors, key=self._guarantee_of, default=None)
        if not donor or not self._guarantee_of(donor):
            return self._take_unassigned(queue, parent, wanted)
        points = round_up((wanted - own) / of_parent * 100, 0.1)
        try:
            return transfer(self.scenario, queue.path, points, [donor.path], label)
        except UnusableInput as error:
            raise CannotRaise(
                f"{queue.path} needs a larger guarantee, which {donor.path} cannot give. {error}"
            ) from None

    def _take_unassigned(self, queue: Queue, parent: Queue, wanted: float) -> list[Edit]:
        """Gives a queue its parent's guarantee, of which no listed sibling has any."""
        if self._guarantee_of(queue):
            return self._raise_guarantee(parent, self._guarantee_of(parent) * wanted / self._guarantee_of(queue))
        amounts = share_for(parent, self.limit).guaranteed
        absolute = format_vector({name: (amount, ABSOLUTE) for name, amount in amounts.items()}, "")
        capacity = {"absolute": absolute, "weight": "1w"}.get(queue.mode, "100")
        return [Edit("set", queue.path, setting_for_label(self.limit.partition, "capacity"), capacity)]

    def _parent_of(self, queue: Queue) -> Queue:
        if parent := self.predictor.queues.get(parent_path(queue.path)):
            return parent
        raise CannotRaise(f"The config in force does not have the parent of {queue.path}.")

    def _guarantee_of(self, queue: Queue) -> int:
        return share_for(queue, self.limit).guaranteed.get(self.limit.resource, 0)

    def _round_amount(self, amount: int) -> float:
        return round_up(amount, MB_PER_GIB if self.limit.resource == "memory-mb" else 1)
