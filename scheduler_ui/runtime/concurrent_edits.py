"""Keeps admin forms right when two people, two tabs or two clicks save the same thing."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.db import IntegrityError
from django.forms import BoundField
from django.http import QueryDict


class MergingForm(forms.ModelForm):
    """A form that saves only what its user changed, and keeps what others have changed since it was opened.

    The page sends back each value that it showed. If two people gave one field different values, the form shows both,
    and a second Save takes the typed one. Choices of several, such as groups, merge item by item.
    """

    unmerged_fields: tuple[str, ...] = ()
    data: QueryDict

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, field in self.fields.items():
            shows_no_value = isinstance(field.widget, forms.FileInput | forms.PasswordInput)
            is_merged = not (shows_no_value or field.disabled or name in self.unmerged_fields)
            field.show_hidden_initial = is_merged and self.instance.pk is not None

    def full_clean(self) -> None:
        self.conflicts = {}  # A message by field.
        if self.is_bound:
            self.data = self.data.copy()
            for field in self:
                if not field.field.show_hidden_initial:
                    continue
                if isinstance(field.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
                    self.merge_choices(field)
                elif message := self.merge_value(field):
                    self.conflicts[field.name] = message
        super().full_clean()

    def clean(self) -> Any:
        for name, message in self.conflicts.items():
            self.add_error(name, message)
        return super().clean()

    def _save_m2m(self) -> None:
        """Leaves alone the choices of several that the user did not change, such as a cluster's viewers."""
        for field in self.instance._meta.many_to_many:
            if field.name in self.changed_data:
                field.save_form_data(self.instance, self.cleaned_data[field.name])

    def merge_choices(self, field: BoundField) -> None:
        """Rewrites the data as if the user had added and removed the same items on a form opened just now."""
        stored = {str(item) for item in field.field.prepare_value(field.initial) or ()}
        shown = set(self.data.getlist(field.html_initial_name))
        typed = set(self.data.getlist(field.html_name))
        self.data.setlist(field.html_name, sorted((stored | (typed - shown)) - (shown - typed)))
        self.data.setlist(field.html_initial_name, sorted(stored))

    def merge_value(self, field: BoundField) -> str:
        """Rewrites the data as if the form had been opened just now. Returns a message if there is a conflict."""
        stored = _as_text(field.initial)
        shown = _as_text(self.data.get(field.html_initial_name, stored))
        typed = _as_text(field.data)
        self.data[field.html_initial_name] = stored
        if typed == shown or field.data is None:
            self.data[field.html_name] = stored
        elif stored not in (shown, typed):
            return f'Someone changed this to "{stored}" after you opened the form. Save again to make it "{typed}".'
        return ""


def _as_text(value: object) -> str:
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def retry_on_duplicate(view: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates an admin view, so that it runs again if another request took a unique name after its form's check.

    That happens on a double click. The second time, the form itself says that the name is taken.
    """

    @wraps(view)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return view(*args, **kwargs)
        except IntegrityError:
            return view(*args, **kwargs)

    return wrapper
