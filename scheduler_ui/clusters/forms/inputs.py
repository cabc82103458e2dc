"""The form field that edits one value through the inputs of its format, such as the users and groups of an ACL."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from scheduler_ui.schedulers.formats import BadInput, Format, Input, Typed


def html_name(field_name: str, input_name: str) -> str:
    return f"{field_name} {input_name}" if input_name else field_name


def html_id(name: str) -> str:
    return f"field-{quote(name, safe='')}"


class InputsWidget(forms.Widget):
    """A row of text boxes and selects. Its value is the text of each, by name.

    It writes its HTML directly, since a template for each input would be too slow for a table of many queues.
    """

    def __init__(self, inputs: list[Input], shown: Typed, title: str) -> None:
        super().__init__()
        self.inputs = inputs
        self.shown = shown
        self.title = title  # Names the value for screen readers.
        self.invalid_input: str | None = None

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Typed:
        """Returns what was typed. An input that the request leaves out counts as unchanged."""
        return {each.name: data.get(html_name(name, each.name), self.shown[each.name]).strip() for each in self.inputs}

    def render(self, name: str, value: Typed, attrs: Any = None, renderer: Any = None) -> SafeString:
        return format_html_join("", "{}", zip(self.render_each(name, value)))

    def render_each(self, field_name: str, typed: Typed) -> list[SafeString]:
        return [self.render_input(field_name, each, typed) for each in self.inputs]

    def render_input(self, field_name: str, each: Input, typed: Typed) -> SafeString:
        name = html_name(field_name, each.name)
        attributes: dict[str, Any] = {
            "name": name,
            "aria-label": f"{self.title}: {each.label}" if each.label else self.title,
            "aria-invalid": "true" if each.name == self.invalid_input else None,
        }
        if each is self.inputs[0]:
            attributes |= {"id": html_id(field_name), **self.attrs}
        if each.choices:
            control = _render_select(attributes, each.choices, typed[each.name])
        else:
            attributes |= {"value": typed[each.name], "placeholder": each.example or None, "spellcheck": "false"}
            control = format_html("<input{}>", flatatt(attributes))

        classes = ["input", "short"] if each.is_number else ["input"]
        wrapper = {}
        if each.depends_on:  # editor.js shows the input when the select changes.
            wrapper = {"data-select": html_name(field_name, each.depends_on), "data-for": " ".join(each.used_for)}
            if not each.is_used(typed) and each.name != self.invalid_input:
                classes.append("unused")
        caption = format_html('<span class="caption">{}</span>', each.label) if each.label else ""
        unit = format_html('<span class="unit">{}</span>', each.unit) if each.unit else ""
        return format_html(
            '<span class="{}"{}>{}{}{}</span>', " ".join(classes), flatatt(wrapper), caption, control, unit
        )


def _render_select(attributes: dict[str, Any], choices: Mapping[str, str], chosen: str) -> SafeString:
    options = ((value, " selected" if value == chosen else "", label) for value, label in choices.items())
    return format_html(
        "<select{}>{}</select>", flatatt(attributes), format_html_join("", '<option value="{}"{}>{}</option>', options)
    )


class InputsField(forms.Field):
    """Edits the value `old` in a format. It cleans to `old` itself unless the user has changed an input."""

    widget: InputsWidget

    def __init__(self, value_format: Format[Any], old: Any, title: str, **options: Any) -> None:
        self.format = value_format
        self.old = old
        # A browser would drop a line break from a text box, which would then count as changed.
        self.shown = {name: " ".join(text.strip().splitlines()) for name, text in value_format.read(old).items()}
        self.is_dropped = False  # Whether the user removes the row that it is in, so that its text does not matter.
        widget = InputsWidget(value_format.inputs(old), self.shown, title)
        super().__init__(widget=widget, initial=self.shown, required=False, **options)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return data != self.shown and not self.is_dropped

    def clean(self, value: Typed) -> Any:
        if not self.has_changed(self.shown, value):
            return self.old
        try:
            for each in self.widget.inputs:
                self.check_input(each, value)
            return self.format.write(value, self.old)
        except BadInput as error:
            self.widget.invalid_input = error.input_name
            raise forms.ValidationError(str(error)) from None

    def check_input(self, each: Input, typed: Typed) -> None:
        text = typed[each.name]
        if text == self.shown[each.name]:
            return
        if not text.isprintable():
            raise BadInput("Leave out line breaks and other invisible characters.", each.name)
        if each.choices and text not in each.choices:
            raise BadInput(f'"{text}" is not one of the choices.', each.name)
        if each.is_used(typed):
            return
        # Without JavaScript, the inputs for all choices are visible. Text in an unused one would be lost.
        is_typed_text = bool(text) and not each.choices
        if is_typed_text or typed[each.depends_on] == self.shown[each.depends_on]:
            raise BadInput(f'"{text}" does not count with the choice beside it. Change one of them.', each.name)

    def mark_invalid(self, typed: Typed) -> None:
        """Marks the first input in use, for an error that is about the value as a whole."""
        self.widget.invalid_input = next(each.name for each in self.widget.inputs if each.is_used(typed))

    def show_when_unset(self, words: str, origin: str) -> None:
        """Says what applies while the setting is not set: in its select's empty choice, or in its empty box."""
        first = self.widget.inputs[0]
        if "" in first.choices:
            self.widget.inputs[0] = first._replace(choices={**first.choices, "": f"{capfirst(words)} ({origin})"})
        else:
            self.widget.inputs[0] = first._replace(example=f"{words.removesuffix(first.unit).strip()} ({origin})")
