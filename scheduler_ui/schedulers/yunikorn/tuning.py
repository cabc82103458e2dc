"""Tells the search for a better config which YuniKorn settings might cut a delay, and edits them."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from scheduler_ui.schedulers.amounts import units_per_shown_unit
from scheduler_ui.schedulers.limit_raiser import round_up
from scheduler_ui.schedulers.live import NO_LIMIT
from scheduler_ui.schedulers.model import Edit, Queue
from scheduler_ui.schedulers.resources import Resources
from scheduler_ui.schedulers.tuning.tuner import CROWDED, Candidate, Hold, Tuner
from scheduler_ui.schedulers.yunikorn.config.configuration import DEFAULT_PARTITION, ROOT
from scheduler_ui.schedulers.yunikorn.config.keys import parse_value, split_setting
from scheduler_ui.schedulers.yunikorn.config.plain_data import to_flow_yaml
from scheduler_ui.schedulers.yunikorn.config.queue_index import written_settings
from scheduler_ui.schedulers.yunikorn.config.syntax import format_quantities, parse_quantities
from scheduler_ui.schedulers.yunikorn.config.transfer import transfer

MAXIMUM = "resources.max"
GUARANTEE = "resources.guaranteed"
APPLICATIONS = "maxapplications"
LIMITS = "limits"
SORTING = "properties.application.sort.policy"
NODE_SORTING = "nodesortpolicy.type"
TEMPLATE = "childtemplate."


class YuniKornTuner(Tuner):
    settings = (MAXIMUM, APPLICATIONS, GUARANTEE, LIMITS, SORTING, NODE_SORTING)

    def list_candidates(self, hold: Hold) -> Iterator[tuple[Candidate, float]]:
        leaf = self.queues[hold.leaf]
        partition = hold.partition
        if hold.reason == "queue_maximum":
            yield self._locate(hold.queue, MAXIMUM, partition), 1
        if hold.reason == "queue_app_limit" and hold.queue != ROOT:  # Root's is read only at a start.
            yield self._locate(hold.queue, APPLICATIONS, partition), 1
        if hold.reason == "user_limit":
            yield Candidate(hold.queue, LIMITS, partition, "maxresources"), 1
        if hold.reason == "user_app_limit":
            yield Candidate(hold.queue, LIMITS, partition, APPLICATIONS), 1
        if hold.reason in (*CROWDED, "queue_maximum", "user_limit"):  # Then the order within the leaf matters.
            other_policy = "fifo" if leaf.properties.get("application.sort.policy") == "fair" else "fair"
            yield self._locate(leaf.path, SORTING, partition)._replace(variant=other_policy), 0.4
            if other_policy == "fair" and leaf.creation_method == "static":
                yield Candidate(ROOT, SORTING, partition, "fair"), 0.35
        if hold.reason in CROWDED:
            yield Candidate("", NODE_SORTING, partition), 0.15
            for queue in self.list_path(leaf.path):
                yield from self._share(queue, partition)

    def change(self, candidate: Candidate, factor: float, config: str) -> list[Edit]:
        path, setting, partition, variant = candidate
        name = setting.removeprefix(TEMPLATE)
        written = written_settings(config, path, partition).get(setting, "")
        if name == GUARANTEE:
            points = self.count_points(path, variant, partition, factor)
            return transfer(replace(self.scenario, config=config), path, points, [variant], partition)
        if name == SORTING:
            value = variant
        elif name == NODE_SORTING:
            value = "fair" if written == "binpacking" else "binpacking"
        elif not written:
            return []
        elif name == LIMITS:
            value = self._raise_limits(candidate, written, factor, config)
        else:
            above = path if setting.startswith(TEMPLATE) else path.rpartition(".")[0]
            value = self._raise(name, _parse(setting, written), factor, config, above, partition)
            value = value if isinstance(value, str) else to_flow_yaml(value)
        return [Edit("set", path, setting, value, None if partition == DEFAULT_PARTITION else partition)]

    def _locate(self, path: str, setting: str, partition: str) -> Candidate:
        """Returns a queue's own setting or, for a dynamic queue, that of the template which it follows."""
        if path not in self.queues or self.queues[path].creation_method == "static":
            return Candidate(path, setting, partition)
        for ancestor in [*(queue.path for queue in self.list_path(path)), ROOT]:
            written = written_settings(str(self.scenario.config), ancestor, partition)
            if any(name.startswith(TEMPLATE) for name in written):
                return Candidate(ancestor, TEMPLATE + setting, partition)
        return Candidate(path.rpartition(".")[0], TEMPLATE + setting, partition)

    def _share(self, queue: Queue, partition: str) -> Iterator[tuple[Candidate, float]]:
        """Yields what moves a queue forward among its siblings: its guarantee or, if it has none, its maximum."""
        if queue.creation_method != "static" or partition not in queue.partitions:
            return
        if not queue.partitions[partition].guaranteed:
            yield Candidate(queue.path, MAXIMUM, partition), 0.3
        elif donor := self.choose_donor(queue.path, partition):
            yield Candidate(queue.path, GUARANTEE, partition, donor.path), 0.15

    def _raise_limits(self, candidate: Candidate, written: str, factor: float, config: str) -> str:
        """Raises the resources, or the applications, in each entry of a queue's limits on users and groups."""
        path, _, partition, key = candidate
        entries = _parse(LIMITS, written)
        for entry in entries:
            if entry.get(key):
                entry[key] = self._raise(key, entry[key], factor, config, path, partition)
        return to_flow_yaml(entries)

    def _raise(self, name: str, value: Any, factor: float, config: str, above: str, partition: str) -> Any:
        """Returns a count or a map of quantities, raised no further than the queue `above` and its ancestors allow."""
        paths = [ROOT, *(queue.path for queue in self.list_path(above))]
        bounds = [written_settings(config, path, partition) for path in paths]
        if name == APPLICATIONS:
            most = min(int(each.get(APPLICATIONS, 0)) or NO_LIMIT for each in bounds)
            return str(min(int(round_up(int(value) * factor)), most)) if int(value) else value
        ceilings = [parse_quantities(_parse(MAXIMUM, each[MAXIMUM])) for each in bounds if MAXIMUM in each]
        ceilings.append(self.scenario.resources.get(partition, {}))
        return value | format_quantities(_raise_amounts(parse_quantities(value), factor, ceilings))


def _raise_amounts(amounts: Resources, factor: float, ceilings: list[Resources]) -> Resources:
    """Returns those of the amounts that can rise, in round GiB or cores. A zero forbids a resource, so it stays."""
    raised = {}
    for resource, amount in amounts.items():
        unit = units_per_shown_unit(resource)
        most = min(ceiling.get(resource, NO_LIMIT) for ceiling in ceilings)
        wanted = min(int(round_up(amount * factor, unit)), most // unit * unit)
        if 0 < amount < wanted:
            raised[resource] = wanted
    return raised


def _parse(setting: str, text: str) -> Any:
    return parse_value(split_setting(setting), text)
