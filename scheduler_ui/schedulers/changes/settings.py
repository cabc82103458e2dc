"""Lists the settings in which two configs differ."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import CHILDREN, UnusableInput


def setting_name(queue: str, setting: str) -> str:
    """Returns a name such as `root.etl capacity`. A global setting has no queue."""
    return f"{queue} {setting}".strip()


class SettingChange(Struct):
    """A setting that differs between two configs. "" means that it is not set, and the queue "" that it is global."""

    queue: str
    setting: str
    before: str
    after: str
    partition: str | None = None  # As in an `Edit`.

    @property
    def name(self) -> str:
        return setting_name(self.queue, self.setting)

    @property
    def key(self) -> tuple[str | None, str]:
        """What tells its setting from all others. Two partitions may have queues of the same name."""
        return self.partition, self.name

    @property
    def removed_names(self) -> list[str]:
        """For a list of children, those that are gone."""
        kept = set(self.after.split(","))
        return [name for name in self.before.split(",") if name and name not in kept]


def changed_settings(scheduler: Scheduler, before: str, after: str) -> list[SettingChange]:
    """Returns every setting that differs, with parents before their children. Text that does not parse gives none."""
    try:
        old = scheduler.read_settings(before)
        new = scheduler.read_settings(after)
    except UnusableInput:
        return []
    changes = []
    for section in old | new:
        old_values = old.get(section, {})
        new_values = new.get(section, {})
        if old_values == new_values:
            continue
        for setting in old_values | new_values:
            values = (old_values.get(setting, ""), new_values.get(setting, ""))
            if not scheduler.same_value(section, setting, *values):
                changes.append(SettingChange(section.queue, setting, *values, section.partition))
    return sorted(changes, key=lambda change: (change.partition or "", change.queue.split(".")))


def removed_queues(changes: Iterable[SettingChange]) -> set[str]:
    """Returns the paths of the queues that these changes take out of the default partition."""
    lists = [change for change in changes if change.setting == CHILDREN and change.partition is None]
    return {f"{change.queue}.{name}" for change in lists for name in change.removed_names}


def in_layout_of(scheduler: Scheduler, model: str, config: str) -> str:
    """Returns the settings of `config` with the comments and layout of `model`, or else `config` as it is."""
    with suppress(UnusableInput):
        edited = scheduler.write_settings(model, scheduler.read_settings(config))
        if scheduler.same_config(edited, config):
            return edited
    return config
