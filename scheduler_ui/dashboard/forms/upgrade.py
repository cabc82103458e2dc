"""The form that names two releases of a scheduler."""

from django import forms

from scheduler_ui.clusters.forms.planned import ReleaseField


class UpgradeForm(forms.Form):
    release = ReleaseField(label="From release")
    upgrade_to = ReleaseField(label="To release")
