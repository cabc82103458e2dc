"""Lists the settings in which two configs differ."""

from msgspec import Struct

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.model import UnusableInput


class SettingChange(Struct):
    """A setting that differs between two configs. "" means that it is not set, and the queue "" that it is global."""

    queue: str
    setting: str
    before: str
    after: str
    partition: str | None = None  # As in an `Edit`.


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
            if values[0] != values[1]:
                changes.append(SettingChange(section.queue, setting, *values, section.partition))
    return sorted(changes, key=lambda change: (change.partition or "", change.queue.split(".")))
