"""The form that takes a whole config, as an uploaded file or as pasted text."""

from typing import Any

from django import forms

from scheduler_ui.clusters.forms.config_file import given_config


class ConfigFileForm(forms.Form):
    file = forms.FileField(label="Config file", required=False)
    text = forms.CharField(
        label="Or its text", required=False, strip=False, widget=forms.Textarea({"rows": 8, "spellcheck": "false"})
    )

    def clean(self) -> dict[str, Any]:
        """Adds `config` to the cleaned data: the uploaded file's text, or else the pasted text."""
        config = given_config(self, "file", "text", shown=self.initial.get("text", ""))
        if not (config.strip() or self.has_error("file") or self.has_error("text")):
            self.add_error("file", "Choose a file, or paste its text.")
        return self.cleaned_data | {"config": config}
