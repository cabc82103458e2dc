from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from scheduler_ui.accounts.models import DEFAULT_TOKEN_DAYS
from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.model import Submission, UnusableInput

SECRET = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)


def hinted(example: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": example, "autocomplete": "off"})


def words_of(text: str) -> list[str]:
    return text.replace(",", " ").split()


class ConnectForm(forms.Form):
    name = forms.CharField(widget=hinted("production"))
    address = forms.CharField(
        widget=hinted("http://rm.example.com:8088"), help_text="Give a standby's address too, after a comma."
    )
    allow_apply = forms.BooleanField(
        label="Allow changes", required=False, help_text="Operators may apply configs, and kill and move applications."
    )
    user = forms.CharField(
        required=False, widget=forms.TextInput({"autocomplete": "off"}), help_text="Alone, for Hadoop's simple sign-in."
    )
    password = forms.CharField(required=False, strip=False, widget=SECRET)
    token = forms.CharField(label="Bearer token", required=False, widget=SECRET)
    principal = forms.CharField(label="Kerberos principal", required=False)
    keytab = forms.CharField(required=False, help_text="A path on this server.")
    ca_certificate = forms.CharField(label="CA certificate", required=False, widget=forms.Textarea({"rows": 3}))

    def credential_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in Credentials.__struct_fields__]

    def credentials(self) -> Credentials:
        return Credentials(**{name: self.cleaned_data[name] for name in Credentials.__struct_fields__})


class ConfigForm(forms.Form):
    file = forms.FileField(label="Config file", required=False)
    text = forms.CharField(
        label="Or its text", required=False, strip=False, widget=forms.Textarea({"rows": 8, "spellcheck": "false"})
    )

    def clean(self) -> dict[str, Any]:
        """An uploaded file wins, and stays in the text box should the form come back."""
        data = self.cleaned_data
        try:
            data["config"] = (
                decode(data["file"].read()) if data.get("file") else data.get("text", "").replace("\r\n", "\n")
            )
        except UnusableInput as error:
            raise ValidationError(str(error)) from error
        if not data["config"].strip():
            raise ValidationError("Choose a file, or paste its text.")
        self.data = {**{name: self.data[name] for name in self.data}, self.add_prefix("text"): data["config"]}
        return data


class ImportForm(ConfigForm):
    name = forms.CharField(widget=hinted("next-year"))
    nodes = forms.IntegerField(min_value=1, max_value=1_000_000, initial=10)
    memory = forms.IntegerField(label="GiB each", min_value=1, max_value=1_000_000, initial=256)
    cores = forms.IntegerField(label="Cores each", min_value=1, max_value=100_000, initial=64)

    def size(self) -> str:
        data = self.cleaned_data
        return f"memory={data['nodes'] * data['memory']}Gi,cores={data['nodes'] * data['cores']}"


class PlacementForm(forms.Form):
    user = forms.CharField(max_length=250)
    groups = forms.CharField(required=False, max_length=2000)
    asks = forms.CharField(label="Asks for queue", required=False, max_length=600, widget=hinted("none"))
    tags = forms.CharField(required=False, max_length=2000, widget=hinted("namespace=web"))

    def submission(self) -> Submission:
        data = self.cleaned_data
        tags = {name: value for name, _, value in (tag.partition("=") for tag in words_of(data["tags"]))}
        return Submission(data["user"], words_of(data["groups"]), data["asks"] or None, tags=tags)


class WhatIfForm(forms.Form):
    nodes = forms.FloatField(label="Nodes, % more or fewer", required=False, min_value=-99, max_value=10_000)
    new = forms.IntegerField(label="New queues", required=False, min_value=0, max_value=1000)
    under = forms.CharField(label="Auto-created under", required=False, max_length=600, widget=hinted("root.users"))


class GiveForm(forms.Form):
    points = forms.FloatField(min_value=0.0001, max_value=100)
    donor = forms.CharField(required=False)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=hinted("nightly report"))
    days = forms.IntegerField(label="Valid for, in days", initial=DEFAULT_TOKEN_DAYS)
    write = forms.BooleanField(label="May change what I may change", required=False)
