"""Keeps admin forms right when two people, two tabs or two clicks save the same thing."""

from collections.abc import Callable
from functools import wraps
from hashlib import sha256
from typing import Any

from django import forms
from django.db import IntegrityError

CHANGED_MEANWHILE = "This was changed since you opened the form. Open the form again to see its new value."
FINGERPRINTS_FIELDSET: Any = (None, {"fields": ["fingerprints"], "classes": ["hidden"]})


class StaleCheckForm(forms.ModelForm):
    """A form that refuses to overwrite a value which was changed after the form was opened.

    Its admin lists `FINGERPRINTS_FIELDSET`, so that the page sends back a hash of each value that it showed.
    """

    fingerprints = forms.CharField(widget=forms.HiddenInput, required=False)
    unchecked_fields: tuple[str, ...] = ()

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name == "fingerprints":
            return self.data.get(field_name) or " ".join(self.stored_fingerprints().values())
        return super().get_initial_for_field(field, field_name)

    def stored_fingerprints(self) -> dict[str, str]:
        """Returns a hash of each field's name and stored value, by field name."""
        fingerprints = {}
        for name in self._meta.fields or self.fields:
            value = self.initial.get(name)
            if isinstance(value, list):  # Related rows, which come in any order.
                value = sorted(row.pk for row in value)
            fingerprints[name] = sha256(f"{name}={value}".encode()).hexdigest()[:16]
        return fingerprints

    def clean(self) -> Any:
        """Puts an error on each field whose stored value is neither the one that was shown nor the one typed."""
        shown = self.cleaned_data.get("fingerprints")
        for name, fingerprint in self.stored_fingerprints().items():
            was_changed_meanwhile = shown and fingerprint not in shown
            if was_changed_meanwhile and name in self.changed_data and name not in self.unchecked_fields:
                self.add_error(name, CHANGED_MEANWHILE)
        return super().clean()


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
