"""Puts a config's findings on the fields of a form that they are about."""

from collections.abc import Iterable

from scheduler_ui.clusters.forms.settings import SettingsForm
from scheduler_ui.schedulers.model import Finding


def note_findings(form: SettingsForm, findings: Iterable[Finding]) -> None:
    """Shows the findings of a saved draft beside their fields."""
    for finding in findings:
        # A wrong sum is said once, not at every sibling that its fix would change.
        for name in _fields_of_folded(form, finding) or _related_fields(form, finding)[:1]:
            form.notes.setdefault(name, []).append(finding)
            form.fields[name].notes = form.notes[name]  # type: ignore[attr-defined]


def refuse_findings(form: SettingsForm, findings: Iterable[Finding]) -> None:
    """Makes each finding an error on its fields."""
    for finding in findings:
        names: list[str | None] = [*_fields_of_folded(form, finding)]
        for name in names or [_likeliest_cause(form, finding)]:
            form.add_error(name, finding.message)
            if name in form.input_fields:
                form.input_fields[name].mark_invalid(form[name].value())


def _fields_of_folded(form: SettingsForm, finding: Finding) -> list[str]:
    """Returns the names of all the fields of a finding that stands for several queues, and none for any other."""
    return _related_fields(form, finding) if finding.queues else []


def _related_fields(form: SettingsForm, finding: Finding) -> list[str]:
    """Returns the names of the fields that hold a finding's setting, or that its fix would change."""
    places = [(queue, finding.setting) for queue in finding.all_queues]
    places += [(edit.queue, edit.setting) for edit in finding.fix]
    names = dict.fromkeys(form.find_field(queue, setting) for queue, setting in places)
    return [name for name in names if name]


def _likeliest_cause(form: SettingsForm, finding: Finding) -> str | None:
    """Returns the name of one field for a finding, if possible one that the user changed."""
    names = _related_fields(form, finding)
    changed = [name for name in names if name in form.changed_data]
    # The sum of a parent's children is reported on the parent, though the user changed a child.
    alike = [name for name in form.changed_data if name.endswith(f" {finding.setting}")]
    return next(filter(None, [*changed, *alike, form.only_changed_field(), *names]), None)
