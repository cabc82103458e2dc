"""The interface by which a scheduler tells forms which settings it has, what each is called and how it is edited."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.formats import BadInput, Format, ListFormat, Text
from scheduler_ui.schedulers.model import Edit, Finding, Scenario, TemplateKind, UnusableInput

TEMPLATE_TITLES: dict[TemplateKind, str] = {
    "leaf": "Leaf template",
    "parent": "Parent template",
    "common": "Common template",
    "legacy": "Legacy template",
}


class Definition(NamedTuple):
    """One setting, as forms and lists of changes present it."""

    setting: str  # As an `Edit` names it.
    label: str
    format: Format[str] | ListFormat = Text()
    help: str = ""

    def describe(self, value: str) -> str:
        """Returns a value of this setting in words. One that cannot be understood is returned as it is."""
        if not value:
            return "not set"
        try:
            if isinstance(self.format, Format):
                return self.format.describe(value)
            entries = self.format.parse(self.setting, value)
            return "; ".join(map(self.format.entry_format.describe, entries)) or "none"
        except ValueError:
            return value

    def check(self, value: str) -> None:
        """Raises ValueError if a value that was typed as the file has it is not one that this setting can have."""
        if "${" in value:  # A variable, which the engine expands and checks.
            return
        try:
            if isinstance(self.format, Format):
                self.format.write(self.format.read(value), "")
            else:
                self.format.parse(self.setting, value)
        except BadInput:
            raise
        except ValueError:
            raise BadInput(f'{self.label} cannot be "{value}".') from None


class Scope(NamedTuple):
    """The part of a config that a form edits: one queue in one partition, or with the queue "" the global settings."""

    config: str
    queue: str
    partition: str
    resources: Sequence[str] = ()  # The resource types that the partition's nodes have.
    release: str = ""  # The scheduler's version, if known.


class Inherited(NamedTuple):
    """The value that applies while a setting is not set."""

    value: str
    origin: str = "default"  # Or "global", or such as "from root.etl".


Sections = dict[str, list[Definition]]  # By title.


class Definitions(ABC):
    """The settings of one scheduler."""

    partition_noun: str  # What the scheduler calls a partition.
    rule_settings: Sequence[str]  # The global settings that the form for placement rules edits.
    capacity_kinds: Sequence[str] = ()  # The kinds that `switch_capacity_kind` takes, such as "weights".
    reason_settings: Mapping[str, str]  # By waiting reason, the setting of a queue that is usually behind it.

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler

    def setting_behind(self, reason: str, queue: str) -> tuple[str, str] | None:
        """Returns the setting that usually causes a wait in a queue, after its queue, which is "" for a global one."""
        return (queue, self.reason_settings[reason]) if reason in self.reason_settings else None

    def written(self, scope: Scope) -> dict[str, str]:
        return self.scheduler.written_settings(scope.config, scope.queue, scope.partition)

    def children(self, scope: Scope) -> dict[str, dict[str, str]]:
        return self.scheduler.settings_of_children(scope.config, scope.queue, scope.partition)

    def is_listed(self, scope: Scope) -> bool:
        """Returns whether the config lists the queue."""
        parent = scope.queue.rpartition(".")[0]
        if not parent:
            return scope.queue == "root"
        return scope.queue in self.children(scope._replace(queue=parent))

    @abstractmethod
    def find(self, queue: str, setting: str) -> Definition:
        """Returns the definition of any setting. One that we do not know is free text, with its key as its label."""

    @abstractmethod
    def partitions_of(self, config: str, queue: str, with_nodes: Sequence[str]) -> list[str]:
        """Returns the partitions or node labels in which a queue can be edited: at least one, and the default first."""

    @abstractmethod
    def shares(self, parent: Scope) -> list[Definition]:
        """Returns the guarantee and then the maximum of this queue's children."""

    @abstractmethod
    def sections(self, scope: Scope) -> Sections:
        """Returns the settings that a form offers, whether or not the config sets them, apart from `shares`."""

    @abstractmethod
    def placement_rules(self, scope: Scope) -> list[Definition]:
        """Returns the list of placement rules, and the global settings that belong with it."""

    @abstractmethod
    def inherited(self, scope: Scope, setting: str) -> Inherited | None:
        """Returns what applies if the setting is not set, where that is a single value."""

    @abstractmethod
    def check_queue_name(self, name: str) -> None:
        """Raises `UnusableInput` unless a new queue can have this name."""

    def can_hold_template(self, scope: Scope) -> bool:
        """Returns whether a template under this path could apply to any queue."""
        return self.is_listed(scope)

    def check_template_path(self, config: str, path: str) -> None:
        scopes = [Scope(config, path, partition) for partition in self.partitions_of(config, path, ())]
        if not any(map(self.can_hold_template, scopes)):
            raise UnusableInput(f"The config lists no queue {path}. Give the full path, from root.")

    def remove_template(self, config: str, path: str, kind: TemplateKind) -> list[Edit]:
        """Returns the edits that remove a template from every partition."""
        prefix = self.scheduler.template_prefixes[kind]
        edits = []
        for partition in self.partitions_of(config, path, ()):
            written = self.written(Scope(config, path, partition))
            edits += [Edit("set", path, setting, "", partition) for setting in written if setting.startswith(prefix)]
        return edits

    def child_path(self, parent: str, name: str) -> str:
        """Returns the path by which the scheduler knows a new queue."""
        return f"{parent}.{name}"

    @abstractmethod
    def locate_key(self, queue: str, key: str) -> tuple[str, str]:
        """Returns the queue and the setting that a key typed in this queue's form means. Raises `BadInput`."""

    def fix(self, config: str, finding: Finding, kept_queues: Collection[str]) -> list[Edit]:
        """Returns the edits that fix a finding. If they can, they leave the sizes of `kept_queues` alone."""
        return finding.fix

    def switch_capacity_kind(self, scenario: Scenario, parent: str | None, kind: str) -> list[Edit]:
        """Returns the edits that give a parent's children, or all queues, the same guarantees in another kind."""
        raise UnusableInput(f"{self.scheduler.title} has only one kind of capacity.")
