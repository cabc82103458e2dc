"""The form that asks which queue an application would be placed in."""

from django import forms

from scheduler_ui.dashboard.forms.text_inputs import input_with_example, split_list
from scheduler_ui.schedulers.model import Submission


class PlacementForm(forms.Form):
    user = forms.CharField(max_length=250)
    groups = forms.CharField(required=False, max_length=2000)
    asks = forms.CharField(label="Requested queue", required=False, max_length=600, widget=input_with_example("none"))
    tags = forms.CharField(required=False, max_length=2000, widget=input_with_example("namespace=web"))

    def submission(self) -> Submission:
        data = self.cleaned_data
        tags = {}
        for tag in split_list(data["tags"]):
            name, _, value = tag.partition("=")
            tags[name] = value
        return Submission(data["user"], split_list(data["groups"]), data["asks"] or None, tags=tags)
