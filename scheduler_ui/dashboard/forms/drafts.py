"""The small forms of a draft: moving capacity between siblings, and trying the draft on another cluster size."""

from django import forms

from scheduler_ui.dashboard.forms.text_inputs import input_with_example


class TransferForm(forms.Form):
    """Asks how much of its parent a queue should gain, and which sibling gives it up."""

    points = forms.FloatField(min_value=0.0001, max_value=100)  # Percent of the parent.
    donor = forms.CharField(required=False)  # Empty means all siblings.


class WhatIfForm(forms.Form):
    """Asks how an imagined cluster differs from today's: by its size, or by more auto-created queues."""

    nodes = forms.FloatField(
        label="Change in nodes, %",
        required=False,
        min_value=-99,
        max_value=10_000,
        widget=forms.NumberInput({"placeholder": "-20"}),
    )
    new = forms.IntegerField(label="New auto-created queues", required=False, min_value=0, max_value=1000)
    under = forms.CharField(
        label="Their parent queue", required=False, max_length=600, widget=input_with_example("root.users")
    )

    def is_filled_in(self) -> bool:
        """Returns whether the form is valid and describes any difference."""
        return self.is_valid() and bool(self.cleaned_data["nodes"] or self.cleaned_data["new"])
