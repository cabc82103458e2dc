"""The form that takes a whole config, as an uploaded file or as pasted text."""

from collections.abc import Iterable
from typing import Any

from django import forms

from scheduler_ui.clusters.forms.helpers import errors_on, text_area
from scheduler_ui.clusters.models.version import digest_of
from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.model import Finding, UnusableInput


class ConfigFileForm(forms.Form):
    """Takes a config from a file or a text box, and adds it to the cleaned data as `config`."""

    file = forms.FileField(
        label="Config file",
        required=False,
        help_text="capacity-scheduler.xml, queues.yaml, or a file that holds one, such as a ConfigMap or a blueprint.",
    )
    text = text_area(12, label="Or its text")
    upload_digest = forms.CharField(widget=forms.HiddenInput, required=False)  # Of a file copied into the text box.

    requires_config = True

    def clean(self) -> dict[str, Any]:
        super().clean()
        config = self.typed_text()
        if self.cleaned_data.get("file"):
            with errors_on(self, "file"):
                config = self.read_upload()
        if self.requires_config and not (config.strip() or self.has_error("file") or self.has_error("text")):
            self.add_error("file", "Choose a file, or paste its text.")
        self.cleaned_data["config"] = config
        return self.cleaned_data

    def typed_text(self) -> str:
        """Returns the text box's text, with the line endings of the text that it showed."""
        text: str = self.cleaned_data.get("text", "").replace("\r\n", "\n")  # Browsers end every line so.
        return text.replace("\n", "\r\n") if "\r\n" in self.initial.get("text", "") else text

    def read_upload(self) -> str:
        """Returns the file's text, and copies it into the text box, since a browser forgets the file on an error."""
        text = decode(self.cleaned_data["file"].open().read())  # From its start, in case the view runs twice.
        not_typed = [_digest_lines(each) for each in ("", text, self.initial.get("text", ""))]
        if _digest_lines(self.typed_text()) not in (*not_typed, self.cleaned_data.get("upload_digest")):
            raise UnusableInput("You chose a file and also changed the text. To use the file, empty the text box.")
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data["text"] = text
        self.data["upload_digest"] = _digest_lines(text)
        return text

    def refuse_config(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            line = f"Line {finding.line}: " if finding.line else ""
            self.add_error("text", line + finding.message)


def _digest_lines(text: str) -> str:
    return digest_of("\n".join(text.strip().splitlines()))
