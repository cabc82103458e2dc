"""The form that describes an application, to ask where it would land or to submit it to a planned cluster."""

from typing import Any

from django import forms

from scheduler_ui.schedulers.model import Submission


def _text_field(example: str, **options: Any) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(required=False, max_length=2000, widget=widget, **options)


class SubmissionForm(forms.Form):
    user = forms.CharField(max_length=250)
    groups = _text_field("etl, ml")
    asks = _text_field("none", label="Requested queue")
    job = _text_field("job", label="Job name")
    tags = _text_field("namespace=web")

    def clean_tags(self) -> dict[str, str]:
        tags = {}
        for tag in _split(self.cleaned_data["tags"]):
            name, equals, value = tag.partition("=")
            if not (name and equals):
                raise forms.ValidationError(f'Write each tag as name=value, such as namespace=web, not "{tag}".')
            tags[name] = value
        return tags

    def submission(self) -> Submission:
        typed = self.cleaned_data
        return Submission(
            typed["user"], _split(typed["groups"]), typed["asks"] or None, typed["job"] or "job", typed["tags"]
        )


def _split(text: str) -> list[str]:
    return text.replace(",", " ").split()
