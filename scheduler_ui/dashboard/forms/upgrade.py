"""The form that names two releases of a scheduler, and the field for one."""

from django import forms

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.release_names import require_release


class ReleaseField(forms.CharField):
    """Takes a scheduler's version, such as 3.3.6."""

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            require_release(value)
        except UnusableInput as error:
            raise forms.ValidationError(str(error)) from None


class UpgradeForm(forms.Form):
    release = ReleaseField(label="From release")
    upgrade_to = ReleaseField(label="To release")
