"""The steps that a running ResourceManager needs to get from one config to another."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_ui.schedulers.base import Step
from scheduler_ui.schedulers.model import MAX_QUEUES, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.configuration import Config
from scheduler_ui.schedulers.yarn.config.keys import MANAGED, full_key, queue_names
from scheduler_ui.schedulers.yarn.engine.evaluate import build
from scheduler_ui.schedulers.yarn.engine.inheritance import ALLOCATION_SETTINGS
from scheduler_ui.schedulers.yarn.engine.loading import kind_of

Properties = dict[str, str]

NAMED_AT_MOST = 5
FIXED_AT_START = ("resource-calculator", "legacy-queue-mode.enabled")
MODE_IN_A_FILE = (
    "Queues with weights reject every application until the ResourceManager starts with that key in an XML file. "
    "A mutable store does not count."
)


class Listed(NamedTuple):
    """A queue as a start on its config would make it."""

    kind: str
    stopped: bool


def outline(config: Config) -> dict[str, Listed]:
    """By path, parents first. It needs no valid config."""
    queues: dict[str, Listed] = {}
    paths = ["root"]
    for path in paths:
        if path not in queues and len(queues) <= MAX_QUEUES:
            section, parent = config.sections.get(path, {}), queues.get(path.rpartition(".")[0])
            names = queue_names(section.get("queues", ""))
            stopped = section.get("state", "").upper() == "STOPPED" or bool(parent and parent.stopped)
            queues[path] = Listed(kind_of(section, names), stopped)
            paths += [f"{path}.{name}" for name in names]
    return queues


def nearest(path: str, among: Mapping[str, object]) -> str:
    """The queue itself if it is among them, or else the closest ancestor that is."""
    while path and path not in among:
        path = path.rpartition(".")[0]
    return path


def with_state(properties: Properties, paths: Iterable[str], state: str) -> Properties:
    return properties | {full_key(path, "state"): state for path in paths}


def named(paths: Iterable[str]) -> str:
    """Leaves out those that are below another."""
    every = dict.fromkeys(paths)
    tops = [path for path in every if not nearest(path.rpartition(".")[0], every)]
    more = f" and {len(tops) - NAMED_AT_MOST:,} more" if len(tops) > NAMED_AT_MOST else ""
    return ", ".join(tops[:NAMED_AT_MOST]) + more


class Rollout:
    """What each queue goes through. The questions take auto-created queues too."""

    def __init__(self, base: Config, target: Config) -> None:
        self.base, self.target = base.document.properties, target.document.properties
        self.before, self.after = outline(base), outline(target)

    def must_drain(self, path: str, is_leaf: bool = False) -> bool:
        """Whether the scheduler would drop the queue, or build it anew, and so lose its applications."""
        if path in self.after and path not in self.before:  # Auto-created so far.
            return is_leaf != (self.after[path].kind == "leaf")
        listed = nearest(path, self.before)
        old, new = self.before[listed], self.after.get(listed)
        return new is None or (old.kind == "leaf") != (new.kind == "leaf")

    def stops(self, path: str) -> bool:
        return _is_stopped(path, self.after) and not _is_stopped(path, self.before)

    def restarts(self, path: str) -> bool:
        """The scheduler restarts a queue only on an explicit RUNNING, whatever a start on the config would do."""
        return _is_stopped(path, self.before) and not _is_stopped(path, self.after) and not self.must_drain(path)


def _is_stopped(path: str, queues: Mapping[str, Listed]) -> bool:
    return queues[nearest(path, queues)].stopped


def rollout_plan(scenario: Scenario) -> tuple[list[Step], Scenario]:
    try:
        base, target = Config(scenario.current or {}, scenario.site), Config(scenario.config, scenario.site)
    except UnusableInput:
        return [], scenario  # Evaluating it says what is wrong.
    rollout = Rollout(base, target)
    queues = {path: queue.kind == "leaf" for path, queue in rollout.before.items()}
    queues |= dict.fromkeys(scenario.auto_created, True)
    drained = [path for path, is_leaf in queues.items() if rollout.must_drain(path, is_leaf)]
    restarted = [path for path in queues if rollout.restarts(path)]
    implied = [path for path in restarted if target.sections.get(path, {}).get("state", "").upper() != "RUNNING"]

    stopped = sorted({*scenario.stopped, *drained}.difference(restarted))
    current = with_state(rollout.base, restarted, "") if restarted else scenario.current
    last = replace(scenario, current=current, stopped=stopped)
    steps = _steps(rollout, drained, implied)
    if implied and _is_accepted(last):  # Taking RUNNING out again is one more refresh, which can shift the rounding.
        last = replace(last, current=scenario.config, stopped=sorted(set(stopped).difference(drained)))
    return steps + _restarts(base, target, rollout, last), last


def _steps(rollout: Rollout, drained: Sequence[str], implied: Sequence[str]) -> list[Step]:
    """In words that also serve an operator who rolls the file out by hand."""
    texts = []
    if drained:
        texts.append(f"Stop {named(drained)}: refresh the old config with state STOPPED there and below.")
        texts.append("Wait until the applications there have ended or moved. New ones are rejected meanwhile.")
    removed = named(path for path in drained if path in rollout.before and path not in rollout.after)
    texts.append(f"Load the new config, which removes {removed}." if removed else "Load the new config.")
    if implied:
        texts.append(f"Restart {named(implied)}: refresh once with state RUNNING there and below.")
    return [Step(text) for text in texts]


def _restarts(base: Config, target: Config, rollout: Rollout, last: Scenario) -> list[Step]:
    """What no refresh can do."""
    changes = [
        f"change {setting}"
        for setting in FIXED_AT_START
        if str(base.globals[setting]).strip() != str(target.globals[setting]).strip()
    ]
    kinds = {
        path: {old.kind, rollout.after[path].kind} for path, old in rollout.before.items() if path in rollout.after
    }
    if switched := [path for path, both in kinds.items() if "managed" in both and both - {"managed", "leaf"}]:
        changes.append(f"switch {MANAGED}enabled on {named(switched)}")
    if _allocations(base) != _allocations(target) and (lowered := _lowered_allocations(last)):
        changes.append(f"lower the largest container in {named(lowered)}")
    texts = [f"Only a restart of the ResourceManager can {change}." for change in changes]
    if base.legacy and not target.legacy:
        texts.append(MODE_IN_A_FILE)
    return [Step(text, needs_restart=True) for text in texts]


def _allocations(config: Config) -> Properties:
    return {key: value for key, value in config.properties.items() if key.endswith(ALLOCATION_SETTINGS)}


def _lowered_allocations(scenario: Scenario) -> list[str]:
    starts = (replace(scenario, config=config or {}, current=None) for config in (scenario.current, scenario.config))
    try:
        old, new = (build(start)[0].nodes for start in starts)
    except UnusableInput:
        return []
    leaves = (path for path, node in new.items() if path in old and node.kind == old[path].kind == "leaf")
    return [path for path in leaves if any(map(int.__gt__, old[path].max_allocation, new[path].max_allocation))]


def _is_accepted(scenario: Scenario) -> bool:
    try:
        return not build(scenario)[0].config.errors
    except UnusableInput:
        return False
