"""Small helpers for several forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from scheduler_ui.schedulers.model import UnusableInput


def text_area(rows: int, example: str = "", **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false", "placeholder": example})
    return forms.CharField(widget=widget, strip=False, required=False, **options)


def input_with_example(example: str) -> forms.TextInput:
    """Returns a text input that shows an example while it is empty."""
    return forms.TextInput({"placeholder": example, "autocomplete": "off"})


def split_list(text: str) -> list[str]:
    """Returns the items of a list that was typed with commas or spaces between them."""
    return text.replace(",", " ").split()


@contextmanager
def errors_on(form: forms.BaseForm, field: str | None) -> Iterator[None]:
    """Turns `UnusableInput` in the block into an error on a field, or with None on the whole form."""
    try:
        yield
    except UnusableInput as error:
        form.add_error(field, str(error))
