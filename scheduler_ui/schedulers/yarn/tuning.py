"""Tells the search for a better config which Capacity Scheduler settings might cut a delay, and edits them."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_ui.schedulers.limit_raiser import round_up
from scheduler_ui.schedulers.model import Edit, Queue
from scheduler_ui.schedulers.tuning.tuner import CROWDED, Candidate, Hold, Tuner
from scheduler_ui.schedulers.yarn.config.editing import written_sections
from scheduler_ui.schedulers.yarn.config.keys import parent_path, setting_for_label, split_label
from scheduler_ui.schedulers.yarn.config.settings import AM_SHARE
from scheduler_ui.schedulers.yarn.config.syntax import ABSOLUTE, MAX_WEIGHT, PERCENT, format_number, parse_capacity
from scheduler_ui.schedulers.yarn.config.transfer import format_vector, transfer
from scheduler_ui.schedulers.yarn.live.queue_settings import locate_setting

FACTOR = "user-limit-factor"
USER_PERCENT = "minimum-user-limit-percent"
ORDERING = "ordering-policy"
MAXIMUM = "maximum-capacity"
PARALLEL = "max-parallel-apps"
PARALLEL_PER_USER = "user.max-parallel-apps"
GLOBAL_DEFAULTS = {FACTOR: "1", AM_SHARE: "0.1"}  # The global settings that the search may raise.
MAX_AM_SHARE = 0.5  # With more, AMs could leave their own tasks no room.
MAX_RESTRAINED_FACTOR = 2  # A larger user limit factor seldom holds anyone back.
MB_PER_GIB = 1024


class YarnTuner(Tuner):
    settings = (MAXIMUM, "capacity", FACTOR, USER_PERCENT, AM_SHARE, PARALLEL, ORDERING)

    def list_candidates(self, hold: Hold) -> Iterator[tuple[Candidate, float]]:
        leaf = self.queues[hold.leaf]
        yield from self._list_limits(leaf, hold)
        if hold.reason in (*CROWDED, "queue_maximum", "user_limit"):  # Then the order within the leaf matters.
            yield Candidate(leaf.path, ORDERING), 0.5
        if hold.reason in (*CROWDED, "queue_maximum"):
            yield Candidate(leaf.path, USER_PERCENT, variant="lower"), 0.15
        if hold.reason in CROWDED:
            for queue in self.list_path(leaf.path):
                yield from self._capacity(queue, hold.partition, 0.35)

    def list_restraints(self, leaf: str) -> list[Candidate]:
        return [Candidate(leaf, FACTOR, variant="lower")] if leaf in self.queues else []

    def change(self, candidate: Candidate, factor: float, config: str) -> list[Edit]:
        _, name = split_label(candidate.setting)
        written = self._read(candidate.queue, candidate.setting)
        if name == "capacity":
            return self._raise_capacity(candidate, factor, config)
        if name == MAXIMUM:
            value = self._raise_maximum(candidate, written, factor)
        elif name == ORDERING:
            value = {"fifo": "fair", "fair": "fifo"}.get(written, written)
        elif name == AM_SHARE:
            share = written or self._read(candidate.queue, AM_SHARE)
            step = 0.05 if float(share or 0) * factor > 0.1 else 0.01
            value = _scale(share, factor, step, MAX_AM_SHARE)
        elif name == USER_PERCENT and candidate.variant == "lower":
            value = format_number(min(round_up(float(written) / factor, 5), float(written)))
        elif name == FACTOR and candidate.variant == "lower":
            in_effect = float(written) if 0 < float(written) < MAX_RESTRAINED_FACTOR else MAX_RESTRAINED_FACTOR
            value = format_number(round_up(2 * in_effect / (1 + factor), 0.1))
        elif name == USER_PERCENT:
            value = _scale(written, factor, 5, 100)
        else:
            value = _scale(written, factor, 0.1 if name == FACTOR else 1)
        return [] if value == written else [self._set(candidate, value)]

    def _list_limits(self, leaf: Queue, hold: Hold) -> Iterator[tuple[Candidate, float]]:
        if hold.reason in ("queue_am_limit", "user_am_limit"):
            yield from self._own_or_global(leaf, AM_SHARE, hold.partition, 1)
        if hold.reason in ("user_limit", "user_am_limit"):
            if (leaf.user_limit_factor or 0) > 0:
                yield from self._own_or_global(leaf, FACTOR, "", 1 if hold.reason == "user_limit" else 0.5)
            yield Candidate(leaf.path, USER_PERCENT, variant="raise"), 0.3
        if hold.reason == "queue_app_limit":
            yield Candidate(hold.queue, PARALLEL), 1
        if hold.reason == "user_app_limit":
            yield Candidate("", PARALLEL_PER_USER), 1
        if hold.reason == "queue_maximum":
            yield Candidate(hold.queue, setting_for_label(hold.partition, MAXIMUM), hold.partition), 1

    def _own_or_global(self, leaf: Queue, name: str, label: str, guess: float) -> Iterator[tuple[Candidate, float]]:
        """Yields a leaf's setting and, if it follows the global one, that too: one edit then helps several queues."""
        yield Candidate(leaf.path, setting_for_label(label, name), label), guess
        settings = leaf.explanation.settings if leaf.explanation else []
        if any(each.name == name and each.origin in ("inherited", "default") for each in settings):
            yield Candidate("", name), 0.9 * guess

    def _capacity(self, queue: Queue, label: str, guess: float) -> Iterator[tuple[Candidate, float]]:
        setting = setting_for_label(label, "capacity")
        if self._read(queue.path, setting).endswith("w"):
            yield Candidate(queue.path, setting, label), guess
        elif queue.creation_method == "static" and (donor := self.choose_donor(queue.path, label)):
            yield Candidate(queue.path, setting, label, donor.path), guess / 2  # It takes two edits.

    def _raise_capacity(self, candidate: Candidate, factor: float, config: str) -> list[Edit]:
        path, setting, label, donor = candidate
        if donor:
            points = self.count_points(path, donor, label, factor)
            return transfer(replace(self.scenario, config=config), path, points, [donor], label)
        weight = self._read(path, setting).removesuffix("w")
        step = 1 if float(weight) >= 1 else 0.1
        return [self._set(candidate, _scale(weight, (1 + factor) / 2, step, MAX_WEIGHT) + "w")]

    def _raise_maximum(self, candidate: Candidate, written: str, factor: float) -> str:
        if "[" not in written:
            return _scale(written, factor, 5, 100)
        parent = self.queues[parent_path(candidate.queue)].partitions[candidate.partition]
        vector = dict(parse_capacity(written, tuple(parent.maximum), is_maximum=True).vector)
        for resource, (amount, kind) in vector.items():
            if amount and kind == ABSOLUTE:
                rounded = round_up(amount * factor, MB_PER_GIB if resource == "memory-mb" else 1)
                vector[resource] = (max(min(rounded, parent.maximum[resource]), amount), kind)
            elif amount and kind == PERCENT:
                vector[resource] = (min(round_up(amount * factor, 5), 100), kind)
        return format_vector(vector, written)

    def _read(self, path: str, setting: str) -> str:
        """Returns the value that a setting has on a queue, wherever it comes from, or "" if it has none."""
        if not path:
            written = written_sections(str(self.scenario.config))[""]
            return written.get(setting, GLOBAL_DEFAULTS.get(setting, "")).strip()
        explanation = self.queues[path].explanation
        settings = explanation.settings if explanation else []
        return next((each.value.strip() for each in settings if each.name == setting), "")

    def _set(self, candidate: Candidate, value: str) -> Edit:
        """Returns the edit of the queue's own key or, for an auto-created queue, of its parent's template."""
        queue = self.queues.get(candidate.queue)
        if not queue or queue.creation_method == "static":
            return Edit("set", candidate.queue, candidate.setting, value)
        setting = locate_setting(queue.creation_method, queue.type == "leaf", candidate.setting)
        return Edit("set", parent_path(queue.path), setting, value)


def _scale(written: str, factor: float, step: float, most: float = 2**31 - 1) -> str:
    """Returns a number times the factor, rounded up. One that is unset, unlimited or at `most` stays as it is."""
    if not written or not 0 < float(written) < most:
        return written
    return format_number(min(round_up(float(written) * factor, step), most))
