"""The forms that add a live or a planned cluster."""

from django import forms

from scheduler_ui.dashboard.forms.config_file import ConfigFileForm
from scheduler_ui.dashboard.forms.text_inputs import input_with_example, split_list
from scheduler_ui.dashboard.forms.upgrade import ReleaseField
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.live import Credentials

# It keeps its value, so that the user need not type it again between Test and Connect.
SECRET_INPUT = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)


class ConnectForm(forms.Form):
    """Asks for the address and credentials of a running scheduler."""

    name = forms.CharField(widget=input_with_example("production"))
    address = forms.CharField(
        widget=input_with_example("http://rm.example.com:8088"),
        help_text="If there is a standby ResourceManager, add its address after a comma.",
    )
    allow_apply = forms.BooleanField(
        label="Allow changes", required=False, help_text="Operators may apply configs, and kill and move applications."
    )
    user = forms.CharField(
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="For Hadoop's simple authentication, give a user and no password.",
    )
    password = forms.CharField(required=False, strip=False, widget=SECRET_INPUT)
    token = forms.CharField(label="Bearer token", required=False, widget=SECRET_INPUT)
    principal = forms.CharField(label="Kerberos principal", required=False)
    keytab = forms.CharField(required=False, help_text="The file's path on the server that runs Scheduler UI.")
    ca_certificate = forms.CharField(label="CA certificate", required=False, widget=forms.Textarea({"rows": 3}))

    def credential_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in Credentials.__struct_fields__]

    def credentials(self) -> Credentials:
        return Credentials(**{name: self.cleaned_data[name] for name in Credentials.__struct_fields__})

    def urls(self) -> list[str]:
        """Returns the typed addresses. Raises `UnusableInput` if there is none, or if one is malformed."""
        typed = split_list(self.cleaned_data["address"]) or [""]
        return [clean_url(url) for url in typed]


class ImportForm(ConfigFileForm):
    """Asks for the config and the nodes of a planned cluster."""

    name = forms.CharField(widget=input_with_example("next-year"))
    nodes = forms.IntegerField(min_value=1, max_value=1_000_000, initial=10)
    memory = forms.IntegerField(label="GiB per node", min_value=1, max_value=1_000_000, initial=256)
    cores = forms.IntegerField(label="Cores per node", min_value=1, max_value=100_000, initial=64)
    release = ReleaseField(
        required=False,
        widget=input_with_example("3.3.6"),
        help_text="The version of Hadoop or YuniKorn. Empty means the latest.",
    )

    def total_size(self) -> str:
        """Returns the size of all nodes together, such as `memory=2560Gi,cores=640`."""
        nodes = self.cleaned_data["nodes"]
        memory_gib = nodes * self.cleaned_data["memory"]
        cores = nodes * self.cleaned_data["cores"]
        return f"memory={memory_gib}Gi,cores={cores}"
