"""The form that takes a whole config, as an uploaded file or as pasted text."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.model import UnusableInput


class ConfigFileForm(forms.Form):
    file = forms.FileField(label="Config file", required=False)
    text = forms.CharField(
        label="Or its text", required=False, strip=False, widget=forms.Textarea({"rows": 8, "spellcheck": "false"})
    )

    def clean(self) -> dict[str, Any]:
        """Adds `config` to the cleaned data: the uploaded file's text, or else the pasted text."""
        config = self._read_config()
        if not config.strip():
            raise ValidationError("Choose a file, or paste its text.")
        # A browser empties the file input when the form comes back with an error, so the text box keeps the config.
        submitted = {name: self.data[name] for name in self.data}
        self.data = submitted | {self.add_prefix("text"): config}
        return self.cleaned_data | {"config": config}

    def _read_config(self) -> str:
        upload = self.cleaned_data.get("file")
        if not upload:
            return self.cleaned_data.get("text", "").replace("\r\n", "\n")
        try:
            return decode(upload.read())
        except UnusableInput as error:
            raise ValidationError(str(error)) from error
