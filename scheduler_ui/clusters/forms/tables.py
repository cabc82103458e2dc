"""The two tables in a config's forms: a queue's children, and the entries of a list such as the placement rules."""

from typing import TYPE_CHECKING, NamedTuple

from django import forms
from django.core.paginator import Paginator
from django.forms import BoundField
from django.utils.safestring import SafeString

from scheduler_ui.clusters.forms.inputs import InputsField
from scheduler_ui.schedulers.changes.settings import setting_name
from scheduler_ui.schedulers.definitions import Definition
from scheduler_ui.schedulers.formats import BadInput, Entry, ListFormat
from scheduler_ui.schedulers.model import Edit, UnusableInput

if TYPE_CHECKING:
    from scheduler_ui.clusters.forms.settings import SettingsForm

NEW_CHILD_ROWS = 3
ENTRIES_PER_PAGE = 50


class ChildRow(NamedTuple):
    path: str
    name: str
    shares: list[BoundField]
    is_removed: bool

    def fields(self) -> list[BoundField]:
        return self.shares


class NewChildRow(NamedTuple):
    name: BoundField
    shares: list[BoundField]

    def fields(self) -> list[BoundField]:
        return [self.name, *self.shares]


class ChildrenTable:
    """Resizes, adds and removes a queue's children in one form, since their shares must add up."""

    def __init__(self, form: "SettingsForm", per_page: int) -> None:
        self.form = form
        self.columns = form.definitions.shares(form.scope)
        self.written = form.definitions.children(form.scope)
        self.page = Paginator(list(self.written), per_page).get_page(form.query.get("children"))
        self.rows = [self.add_row(path) for path in self.page]
        self.new_rows = [self.add_new_row(number) for number in range(1, NEW_CHILD_ROWS + 1)]
        self.all_rows = [*self.rows, *self.new_rows]

    def add_row(self, path: str) -> ChildRow:
        is_removed = path in self.form.data.getlist("remove")
        shares = [self.form.add_setting(path, column, self.written[path]) for column in self.columns]
        for share in shares:
            self.form.input_fields[share.name].widget.title = f"{share.label} of {path}"
            self.form.input_fields[share.name].is_dropped = is_removed
        return ChildRow(path, path.rpartition(".")[2], shares, is_removed)

    def add_new_row(self, number: int) -> NewChildRow:
        name = f"new-{number}"
        widget = forms.TextInput({"placeholder": "New child", "aria-label": f"Name of new child {number}"})
        self.form.fields[name] = forms.CharField(required=False, widget=widget)
        shares = [
            self.form.add_inputs(
                f"{name} {column.setting}", self.form.field_for(column, "", f"{column.label} of new child {number}")
            )
            for column in self.columns
        ]
        return NewChildRow(self.form[name], shares)

    def has_new_input(self) -> bool:
        return any(row.name.value() or row.name.errors for row in self.new_rows)

    def edits(self) -> list[Edit]:
        """Returns the edits that remove and add children. The other shares are settings like any other."""
        partition = self.form.scope.partition
        edits = [Edit("remove", row.path, partition=partition) for row in self.rows if row.is_removed]
        taken = set(self.written) - {edit.queue for edit in edits}
        for row in self.new_rows:
            try:
                edits += self.add_child(row, taken)
            except UnusableInput as error:
                self.form.add_error(row.name.name, str(error))
        return edits

    def add_child(self, row: NewChildRow, taken: set[str]) -> list[Edit]:
        form = self.form
        name = form.cleaned_data.get(row.name.name)
        if not name:
            if any(share.name in form.changed_data for share in row.shares):
                raise UnusableInput("Give the new child a name.")
            return []
        if "." in name:
            raise UnusableInput("Give only the child's own name, which has no dot.")
        form.definitions.check_queue_name(name)
        path = form.definitions.child_path(form.scope.queue, name)
        if path in taken:
            raise UnusableInput(f"{path} exists already.")
        taken.add(path)
        edits = [Edit("add", path, partition=form.scope.partition)]
        for column, share in zip(self.columns, row.shares, strict=True):
            form.field_names[path, column.setting] = share.name
            if value := form.cleaned_data.get(share.name):
                edits.append(Edit("set", path, column.setting, value, form.scope.partition))
        return edits


class EntryRow(NamedTuple):
    number: int  # Its position in the whole list, from 1.
    description: str  # Empty for the row that adds an entry.
    inputs: BoundField
    position: BoundField
    remove: BoundField

    def is_open(self) -> bool:
        """Returns whether the user has typed something into it that is not saved yet."""
        form = self.inputs.form
        return form.is_bound and bool(self.inputs.name in form.changed_data or self.position.errors)

    def cells(self) -> list[SafeString]:
        return self.inputs.field.widget.render_each(self.inputs.name, self.inputs.value())


class EntryTable:
    """Changes, adds, removes and reorders the entries of a list. Raises ValueError if inputs cannot show them."""

    def __init__(self, form: "SettingsForm", definition: Definition, list_format: ListFormat) -> None:
        self.form = form
        self.definition = definition
        self.format = list_format
        self.name = setting_name(form.scope.queue, definition.setting)
        self.entries = list_format.read(definition.setting, form.written)
        self.entry_format = list_format.entry_format_for(self.entries)
        self.page = Paginator(self.entries, ENTRIES_PER_PAGE).get_page(form.query.get("entries"))
        self.rows = [self.add_row(number, entry) for number, entry in enumerate(self.page, self.page.start_index())]
        self.new_row = self.add_row(len(self.entries) + 1, None)
        self.all_rows = [*self.rows, self.new_row]
        # It shows nothing, and holds the errors and warnings about the list as a whole.
        form.fields[self.name] = forms.Field(required=False, disabled=True)
        self.whole = form[self.name]
        for setting in (definition.setting, *list_format.also_writes):
            form.field_names[form.scope.queue, setting] = self.name

    def add_row(self, number: int, entry: Entry | None) -> EntryRow:
        form = self.form
        is_new = entry is None
        name = f"{self.name} {'new' if is_new else number}"
        title = f"New {self.format.noun}" if is_new else f"{self.format.noun.capitalize()} {number}"
        field = InputsField(self.entry_format, entry or {}, title)
        field.is_dropped = f"{name} remove" in form.data
        form.fields[f"{name} position"] = forms.IntegerField(required=False, min_value=1, initial=number)
        form.fields[f"{name} remove"] = forms.BooleanField(required=False)
        description = "" if entry is None else self.entry_format.describe(entry)
        return EntryRow(
            number, description, form.add_inputs(name, field), form[f"{name} position"], form[f"{name} remove"]
        )

    def edits(self) -> list[Edit]:
        form = self.form
        entries = self.typed_entries()
        if entries == self.entries:
            return []
        try:
            texts = self.format.write(self.definition.setting, entries, form.written)
        except BadInput as error:
            form.add_error(self.name, str(error))
            return []
        return [Edit("set", form.scope.queue, setting, text, form.scope.partition) for setting, text in texts.items()]

    def typed_entries(self) -> list[Entry]:
        """Returns the whole list as the user wants it. Rows whose position was changed are put there last."""
        typed = self.form.cleaned_data
        by_number = dict(enumerate(self.entries, 1))
        moved = []
        for row in self.all_rows:
            entry: Entry = typed.get(row.inputs.name, self.form.input_fields[row.inputs.name].old)
            position = typed.get(row.position.name) or row.number
            is_unused = row is self.new_row and not entry
            if is_unused or typed[row.remove.name]:
                by_number.pop(row.number, None)
            elif position == row.number:
                by_number[row.number] = entry
            else:
                by_number.pop(row.number, None)
                moved.append((position, entry))
        entries = list(by_number.values())
        for position, entry in sorted(moved, key=lambda move: move[0]):
            entries.insert(min(position - 1, len(entries)), entry)
        return entries
