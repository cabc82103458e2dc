"""The base of the forms that edit settings. Such a form is built from a scheduler's definitions, for one config."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.forms import BoundField
from django.http import QueryDict

from scheduler_ui.clusters.forms.inputs import InputsField, html_id
from scheduler_ui.clusters.forms.tables import ChildrenTable, EntryTable
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.version import digest_of
from scheduler_ui.schedulers.definitions import Definition, Scope
from scheduler_ui.schedulers.formats import Acl, BadInput, Format, ListFormat, Text
from scheduler_ui.schedulers.model import CHILDREN, Edit, Finding, UnusableInput


@dataclass
class SettingRow:
    """One setting in a section: a field, or for a list a table."""

    definition: Definition
    field: BoundField
    table: EntryTable | None = None

    @property
    def html_id(self) -> str:
        return html_id(self.field.name)


@dataclass
class Section:
    title: str
    rows: list[SettingRow]
    set_count: int  # How many of its settings the config sets.
    form: "SettingsForm"

    def is_open(self) -> bool:
        """Returns whether it has anything to see: a value, a typed change, a finding, or the setting linked to."""
        form = self.form
        wanted = {*form.errors, *form.notes, *(form.changed_data if form.is_bound else ()), form.focused_name}
        names = tuple(f"{row.field.name} " for row in self.rows)
        return bool(self.set_count) or any(f"{name} ".startswith(names) for name in wanted)


class SettingsForm(forms.Form):
    """Shows some settings of the text `config`, and turns the inputs that its user changed into edits of that text.

    Once it is valid, `edited` is the text with those edits. `query` may name a `partition`, a page of a table, and a
    `setting` to focus.
    """

    children: ChildrenTable | None = None
    opens_all_sections = False
    data: QueryDict

    def __init__(
        self, cluster: Cluster, config: str, queue: str, query: Mapping[str, Any], data: QueryDict | None = None
    ) -> None:
        super().__init__(data, use_required_attribute=False)
        self.data = data or QueryDict()
        self.cluster = cluster
        self.definitions = cluster.scheduler.definitions
        self.query = query
        self.digest = digest_of(config)
        self.edited = config
        self.partitions = self.definitions.partitions_of(config, queue, list(cluster.resources))
        partition = query.get("partition")
        if partition not in self.partitions:
            partition = self.partitions[0]
        resources = [name for name, amount in cluster.resources.get(partition, {}).items() if amount]
        self.scope = Scope(config, queue, partition, resources, cluster.release)
        self.written = self.definitions.written(self.scope)

        self.sections: list[Section] = []
        self.tables: list[EntryTable] = []
        self.input_fields: dict[str, InputsField] = {}  # By name.
        self.settings: dict[str, tuple[str, str]] = {}  # The queue and the setting of each field that edits one.
        self.field_names: dict[tuple[str, str], str] = {}  # The field for the findings about a queue's setting.
        self.notes: dict[str, list[Finding]] = {}  # By field: the findings that do not keep the form from saving.
        self.add_fields()
        self.focused_name = self.find_field(queue, query.get("setting", "")) or ""
        if self.focused_name in self.input_fields and not self.is_bound:
            self.input_fields[self.focused_name].widget.attrs["autofocus"] = True

    # Building the form

    def add_fields(self) -> None:
        raise NotImplementedError

    def add_section(self, title: str, definitions: Iterable[Definition]) -> None:
        rows = [self.add_row(definition) for definition in definitions]
        set_count = sum(row.definition.setting in self.written for row in rows)
        if rows:
            self.sections.append(Section(title, rows, set_count, self))

    def add_row(self, definition: Definition) -> SettingRow:
        if isinstance(definition.format, ListFormat):
            try:
                table = EntryTable(self, definition, definition.format)
            except ValueError:
                setting = definition.format.setting_in_use(definition.setting, self.written)
                definition = self.definitions.find(self.scope.queue, setting)
            else:
                self.tables.append(table)
                return SettingRow(definition, table.whole, table)
        field = self.add_setting(self.scope.queue, definition, self.written)
        inherited = self.definitions.inherited(self.scope, definition.setting)
        if inherited:
            words = definition.describe(inherited.value)
            self.input_fields[field.name].show_when_unset(words, inherited.origin)
        return SettingRow(definition, field)

    def add_setting(self, queue: str, definition: Definition, written: Mapping[str, str]) -> BoundField:
        name = f"{queue} {definition.setting}".strip()
        self.settings[name] = (queue, definition.setting)
        self.field_names[queue, definition.setting] = name
        return self.add_inputs(name, self.field_for(definition, written.get(definition.setting, ""), definition.label))

    def add_inputs(self, name: str, field: InputsField) -> BoundField:
        self.fields[name] = self.input_fields[name] = field
        return self[name]

    def field_for(self, definition: Definition, value: str, title: str) -> InputsField:
        """Returns the field for a value. One that the setting's own inputs cannot show is edited as it is written."""
        # An ACL's inputs take a variable as a name, and a plain text box would lose its leading space.
        needs_text_box = "${" in value and not isinstance(definition.format, Acl)
        if isinstance(definition.format, Format) and not needs_text_box:
            try:
                return InputsField(definition.format, value, title, label=definition.label)
            except ValueError:
                pass
        return InputsField(Text(definition.check), value, title, label=definition.label)

    def add_other_settings(self, excluded: Iterable[str] = ()) -> None:
        """Adds a field for each written setting that has none yet, and inputs for any further key."""
        queue = self.scope.queue
        settings = dict.fromkeys([*self.written, self.query.get("setting", "")])
        others = [
            self.definitions.find(queue, setting)
            for setting in settings
            if setting not in ("", CHILDREN, *excluded) and not self.find_field(queue, setting)
        ]
        self.add_section("Other settings", others)
        self.fields["key"] = forms.CharField(label="Any other key", required=False, max_length=1000)
        self.fields["value"] = forms.CharField(label="Its value", required=False, strip=False)

    # Reading it

    def clean(self) -> dict[str, Any]:
        edits = self.children.edits() if self.children else []
        for name, (queue, setting) in self.settings.items():
            value = self.cleaned_data.get(name)
            if value is not None and value != self.input_fields[name].old:
                edits.append(Edit("set", queue, setting, value, self.scope.partition))
        for table in self.tables:
            edits += table.edits()
        try:
            edits += self.edits_of_other_key(edits)
        except BadInput as error:
            self.add_error(error.input_name if error.input_name == "key" else "value", str(error))
        self.edits = edits
        if edits and not self.errors:
            try:
                self.edited = self.cluster.scheduler.edit(self.scope.config, edits)
            except UnusableInput as error:
                self.add_error(self.only_changed_field(), str(error))
        return self.cleaned_data

    def edits_of_other_key(self, field_edits: list[Edit]) -> list[Edit]:
        key = self.cleaned_data.get("key", "")
        value = self.cleaned_data.get("value", "")
        if not key:
            if value.strip():
                raise BadInput("Enter the key for this value.", "key")
            return []
        queue, setting = self.definitions.locate_key(self.scope.queue, key)
        definition = self.definitions.find(queue, setting)
        if not isinstance(definition.format, Acl):  # Only in an ACL does a space mean something.
            value = value.strip()
        if not value and setting not in self.definitions.written(self.scope._replace(queue=queue)):
            raise BadInput("Enter a value for this key.")
        definition.check(value)
        if any((edit.queue, edit.setting) == (queue, setting) and edit.value != value for edit in field_edits):
            raise BadInput(f"You also changed {definition.label} in its own field. Keep one of the two values.")
        self.field_names[queue, setting] = "value"
        return [Edit("set", queue, setting, value, self.scope.partition)]

    # Finding its fields

    def find_field(self, queue: str, setting: str) -> str | None:
        """Returns the name of the field for a setting, or for the map that it is a key of."""
        if name := self.field_names.get((queue, setting)):
            return name
        enclosing = setting.rpartition(".")[0]
        name = self.field_names.get((queue, enclosing))
        if name not in self.input_fields:
            return None
        keys_of_map = tuple(self.input_fields[name].shown.keys() - {""})
        return name if setting.endswith(keys_of_map) else None

    def only_changed_field(self) -> str | None:
        changed = [name for name in self.changed_data if name != "key"]  # A raw key's errors go on its value.
        return changed[0] if len(changed) == 1 else None
