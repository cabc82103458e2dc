"""Puts edits into words, such as those of a waiting application's fix."""

from typing import NamedTuple

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.base import Scheduler
from scheduler_ui.schedulers.changes.settings import SettingChange
from scheduler_ui.schedulers.changes.wording import describe_settings
from scheduler_ui.schedulers.model import Edit, Section


class EditInWords(NamedTuple):
    """One edit. Of a list, such as a queue's limits, `before` and `after` have only the entries that differ."""

    edit: Edit
    label: str = ""
    before: str = ""
    after: str = ""


def describe_fix(cluster: Cluster, edits: list[Edit]) -> list[EditInWords]:
    return describe_edits(cluster.scheduler, cluster.version.config if cluster.version else None, edits)


def describe_edits(scheduler: Scheduler, config: str | None, edits: list[Edit]) -> list[EditInWords]:
    in_force = scheduler.read_settings(config) if config else {}
    described = []
    for edit in edits:
        if edit.action != "set":
            described.append(EditInWords(edit))
            continue
        old_value = in_force.get(Section(edit.partition, edit.queue), {}).get(edit.setting, "")
        change = SettingChange(edit.queue, edit.setting, old_value, edit.value, edit.partition)
        [words] = describe_settings(scheduler, [change])
        described.append(EditInWords(edit, words.label, words.only_before or "not set", words.only_after))
    return described
