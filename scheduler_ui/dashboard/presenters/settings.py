"""Builds the table of the settings that a change of config sets, alters or deletes."""

from collections.abc import Sequence
from typing import NamedTuple

from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.changes.wording import SettingInWords, describe_settings

ROWS_AT_FIRST = 60


class SettingsTable(NamedTuple):
    scheduler: Scheduler
    changes: Sequence[SettingChange]

    @property
    def total(self) -> int:
        return len(self.changes)

    @property
    def is_long(self) -> bool:
        return self.total > ROWS_AT_FIRST

    def first_rows(self) -> list[SettingInWords]:
        return describe_settings(self.scheduler, self.changes[:ROWS_AT_FIRST])

    def all_rows(self) -> list[SettingInWords]:
        return describe_settings(self.scheduler, self.changes)
