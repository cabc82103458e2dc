"""Small helpers for several forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from scheduler_ui.schedulers.model import UnusableInput


def text_area(rows: int, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
    return forms.CharField(widget=widget, strip=False, required=False, **options)


@contextmanager
def errors_on(form: forms.BaseForm, field: str | None) -> Iterator[None]:
    """Turns `UnusableInput` in the block into an error on a field, or with None on the whole form."""
    try:
        yield
    except UnusableInput as error:
        form.add_error(field, str(error))
