"""The form that describes an application, to ask where it would land or to submit it to a planned cluster."""

from typing import Any

from django import forms

from scheduler_ui.clusters.forms.helpers import input_with_example, split_list
from scheduler_ui.schedulers.model import Submission


def _text_field(example: str, **options: Any) -> forms.CharField:
    return forms.CharField(required=False, max_length=2000, widget=input_with_example(example), **options)


class SubmissionForm(forms.Form):
    user = forms.CharField(max_length=250)
    groups = _text_field("etl, ml")
    asks = _text_field("none", label="Requested queue")
    job = _text_field("job", label="Job name")
    tags = _text_field("key=value")

    def clean_tags(self) -> dict[str, str]:
        tags = {}
        for tag in split_list(self.cleaned_data["tags"]):
            name, equals, value = tag.partition("=")
            if not (name and equals):
                raise forms.ValidationError(f'Write each tag as name=value, such as namespace=web, not "{tag}".')
            tags[name] = value
        return tags

    def submission(self) -> Submission:
        typed = self.cleaned_data
        return Submission(
            typed["user"], split_list(typed["groups"]), typed["asks"] or None, typed["job"] or "job", typed["tags"]
        )
