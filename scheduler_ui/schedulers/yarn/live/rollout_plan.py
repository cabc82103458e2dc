"""Plans the steps that a running ResourceManager needs to get from one config to another."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.findings import format_list
from scheduler_ui.schedulers.model import MAX_QUEUES, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.keys import MANAGED, full_key, parent_path, queue_names
from scheduler_ui.schedulers.yarn.config.releases import find_release
from scheduler_ui.schedulers.yarn.engine.cluster_resources import any_above
from scheduler_ui.schedulers.yarn.engine.evaluate import load_scenario
from scheduler_ui.schedulers.yarn.engine.inheritance import ALLOCATION_SETTINGS
from scheduler_ui.schedulers.yarn.engine.loading import queue_kind
from scheduler_ui.schedulers.yarn.engine.refresh import find_changes_needing_restart

MAX_NAMED = 5
QUEUE_MODE_NEEDS_A_FILE = (
    "Queues with weights reject every application until the ResourceManager starts with that key in an XML file. "
    "A mutable store does not count."
)


class ConfiguredQueue(NamedTuple):
    """A queue's kind and state, as a ResourceManager that started on its config would have them."""

    kind: str
    stopped: bool


class Rollout:
    """Says what happens to each queue between two configs. A path may be that of an auto-created queue."""

    def __init__(self, base: Config, target: Config) -> None:
        self.base = base.document.properties
        self.target = target.document.properties
        self.before = _configured_queues(base)
        self.after = _configured_queues(target)

    def must_drain(self, path: str, is_leaf: bool = False) -> bool:
        """Returns whether the scheduler would drop the queue or build it anew, and so lose its applications."""
        if path in self.after and path not in self.before:  # It was auto-created so far.
            return is_leaf != (self.after[path].kind == "leaf")
        configured = closest_in(path, self.before)
        old = self.before[configured]
        new = self.after.get(configured)
        return new is None or (old.kind == "leaf") != (new.kind == "leaf")

    def stops(self, path: str) -> bool:
        """Returns whether the new config stops a queue that the old one lets run."""
        return _is_stopped(path, self.after) and not _is_stopped(path, self.before)

    def restarts(self, path: str) -> bool:
        """Returns whether a stopped queue is to run again. A refresh does that only on an explicit RUNNING."""
        return _is_stopped(path, self.before) and not _is_stopped(path, self.after) and not self.must_drain(path)


def rollout_plan(scenario: Scenario) -> tuple[list[Step], Scenario]:
    """Returns the steps from `scenario.current` to `scenario.config`, and the scenario of the last refresh."""
    release = find_release(scenario.release)
    try:
        base = Config(scenario.current or {}, scenario.site, release)
        target = Config(scenario.config, scenario.site, release)
    except UnusableInput:
        return [], scenario  # Evaluating it says what is wrong.
    rollout = Rollout(base, target)
    is_leaf = {path: queue.kind == "leaf" for path, queue in rollout.before.items()}
    is_leaf |= dict.fromkeys(scenario.auto_created, True)
    drained = [path for path in is_leaf if rollout.must_drain(path, is_leaf[path])]
    restarted = [path for path in is_leaf if rollout.restarts(path)]
    need_running_key = [path for path in restarted if _written_state(target, path) != "RUNNING"]

    stopped = sorted({*scenario.stopped, *drained}.difference(restarted))
    current = with_state(rollout.base, restarted, "") if restarted else scenario.current
    last_refresh = replace(scenario, current=current, stopped=stopped)
    if need_running_key and _is_accepted(last_refresh):
        # Taking the RUNNING keys out again is one more refresh, which can shift the rounding.
        still_stopped = sorted(set(stopped).difference(drained))
        last_refresh = replace(last_refresh, current=scenario.config, stopped=still_stopped)
    steps = _refresh_steps(rollout, drained, need_running_key) + _restart_steps(base, target, rollout, last_refresh)
    return steps, last_refresh


def closest_in(path: str, paths: Container[str]) -> str:
    """Returns `path` if it is in `paths`, or else its closest ancestor that is, or else ""."""
    while path and path not in paths:
        path = parent_path(path)
    return path


def with_state(properties: dict[str, str], paths: Iterable[str], state: str) -> dict[str, str]:
    """Returns a copy of the properties in which each of these queues has this `state`."""
    return properties | {full_key(path, "state"): state for path in paths}


def name_queues(paths: Iterable[str]) -> str:
    """Lists queues for a message. A queue below another in the list is left out."""
    unique = dict.fromkeys(paths)
    tops = [path for path in unique if not closest_in(parent_path(path), unique)]
    return format_list(tops, most=MAX_NAMED)


def _configured_queues(config: Config) -> dict[str, ConfiguredQueue]:
    """Returns the queues that a config lists, by path and parents first. The config need not be valid."""
    queues: dict[str, ConfiguredQueue] = {}
    paths = ["root"]
    for path in paths:
        if path in queues or len(queues) > MAX_QUEUES:
            continue
        section = config.sections.get(path, {})
        names = queue_names(section.get("queues", ""))
        parent = queues.get(parent_path(path))
        is_stopped = _written_state(config, path) == "STOPPED" or bool(parent and parent.stopped)
        queues[path] = ConfiguredQueue(queue_kind(section, names), is_stopped)
        paths += [f"{path}.{name}" for name in names]
    return queues


def _written_state(config: Config, path: str) -> str:
    return config.sections.get(path, {}).get("state", "").upper()


def _is_stopped(path: str, queues: Mapping[str, ConfiguredQueue]) -> bool:
    return queues[closest_in(path, queues)].stopped


def _refresh_steps(rollout: Rollout, drained: Sequence[str], need_running_key: Sequence[str]) -> list[Step]:
    """Words the steps so that they also serve an operator who rolls the file out by hand."""
    steps = []
    if drained:
        steps.append(Step(f"Stop {name_queues(drained)}: refresh the old config with state STOPPED there and below."))
        wait = "Wait until the applications there have ended or moved. New ones are rejected meanwhile."
        steps.append(Step(wait, is_drain=True))
    removed = name_queues(path for path in drained if path in rollout.before and path not in rollout.after)
    steps.append(Step(f"Load the new config, which removes {removed}." if removed else "Load the new config."))
    if need_running_key:
        steps.append(Step(f"Restart {name_queues(need_running_key)}: refresh once with state RUNNING there and below."))
    return steps


def _restart_steps(base: Config, target: Config, rollout: Rollout, last_refresh: Scenario) -> list[Step]:
    """Returns a step for each change that needs a restart of the ResourceManager, because no refresh can make it."""
    changes = [f"change {setting}" for setting in find_changes_needing_restart(base, target)]
    if switched := [path for path in rollout.before if _switches_managed_parent(rollout, path)]:
        changes.append(f"switch {MANAGED}enabled on {name_queues(switched)}")
    lowered = _lowered_allocations(last_refresh) if _allocation_keys(base) != _allocation_keys(target) else []
    if lowered:
        changes.append(f"lower the largest container in {name_queues(lowered)}")
    texts = [f"Only a restart of the ResourceManager can {change}." for change in changes]
    if base.legacy and not target.legacy:
        texts.append(QUEUE_MODE_NEEDS_A_FILE)
    return [Step(text, needs_restart=True) for text in texts]


def _switches_managed_parent(rollout: Rollout, path: str) -> bool:
    """Returns whether a parent queue gains or loses legacy auto-creation."""
    if path not in rollout.after:
        return False
    kinds = {rollout.before[path].kind, rollout.after[path].kind}
    return "managed" in kinds and not kinds <= {"managed", "leaf"}


def _allocation_keys(config: Config) -> dict[str, str]:
    return {key: value for key, value in config.properties.items() if key.endswith(ALLOCATION_SETTINGS)}


def _lowered_allocations(scenario: Scenario) -> list[str]:
    """Returns the leaves whose largest container is smaller in `scenario.config` than in `scenario.current`."""
    try:
        old = load_scenario(replace(scenario, config=scenario.current or {}, current=None))[0].queues
        new = load_scenario(replace(scenario, current=None))[0].queues
    except UnusableInput:
        return []
    leaves = [path for path in new if path in old and new[path].kind == old[path].kind == "leaf"]
    return [path for path in leaves if any_above(old[path].max_allocation, new[path].max_allocation)]


def _is_accepted(scenario: Scenario) -> bool:
    try:
        return not load_scenario(scenario)[0].config.errors
    except UnusableInput:
        return False
