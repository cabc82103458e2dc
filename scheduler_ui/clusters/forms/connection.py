"""The form for a live cluster's addresses and credentials."""

from typing import Any

from django import forms
from msgspec.structs import replace

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.forms.helpers import errors_on, split_list, text_area
from scheduler_ui.clusters.models.encryption import encrypt
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.live import Credentials, Identity, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import UnusableInput

CREDENTIAL_FIELDS = Credentials.__struct_fields__
# It keeps what was just typed, through a test or an error. A stored secret is never put into it.
SECRET_INPUT = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)


class ConnectionForm(forms.ModelForm):
    """Asks how to reach a live cluster's scheduler, and finds out which scheduler answers there.

    A subclass calls `read_connection` from `clean`.
    """

    addresses = text_area(2, "http://rm.example.com:8088", help_text="A standby ResourceManager takes its own line.")
    user = forms.CharField(
        widget=forms.TextInput({"autocomplete": "off"}),
        required=False,
        help_text="Alone for Hadoop's simple authentication, or with a password for Basic authentication.",
    )
    password = forms.CharField(required=False, strip=False, widget=SECRET_INPUT)
    token = forms.CharField(label="Bearer token", required=False, widget=SECRET_INPUT)
    principal = forms.CharField(label="Kerberos principal", required=False)
    keytab = forms.CharField(required=False, help_text="A path on the machines that run Scheduler UI.")
    ca_certificate = text_area(3, label="CA certificate", help_text="PEM text, for a private CA.")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.identity: Identity | None = None  # Of the scheduler that answered at the new addresses.
        self.address_problems: list[str] = []
        self.credential_changes: dict[str, str] = {}  # By field, with the secrets encrypted.
        if "kind" in self.fields:
            self.fields["kind"].required = False
            self.fields["kind"].help_text = "Needed only if the scheduler does not answer yet."

    def read_connection(self) -> None:
        """Gives the cluster its addresses, credentials and kind, or puts an error on a field."""
        cluster = self.instance
        with errors_on(self, "addresses"):
            urls = [clean_url(address) for address in split_list(self.cleaned_data["addresses"])]
            if not urls:
                raise UnusableInput("A live cluster needs an address.")
            new_urls = [url for url in urls if url not in cluster.urls]
            typed = encrypt(Credentials(**{name: self.cleaned_data[name] for name in CREDENTIAL_FIELDS}))
            self.credential_changes = {name: getattr(typed, name) for name in self.credentials_to_write(new_urls)}
            cluster.encrypted_credentials = replace(cluster.encrypted_credentials, **self.credential_changes)
            cluster.urls = urls
            cluster.kind = self.cleaned_data.get("kind", cluster.kind)
            if new_urls and not self.errors:
                self.check_kind_at(new_urls)
        with errors_on(self, "namespace"):
            if self.cleaned_data.get("namespace") and not self.errors:
                setup.require_kubernetes(cluster)

    def credentials_to_write(self, new_urls: list[str]) -> list[str]:
        return [name for name in CREDENTIAL_FIELDS if name in self.changed_data]

    def check_kind_at(self, urls: list[str]) -> None:
        """Asks which scheduler answers at these addresses. If none does yet, the chosen kind is taken on trust."""
        cluster = self.instance
        try:
            kind, self.identity = setup.discover(urls, cluster.credentials)
        except SchedulerRefused as error:
            raise UnusableInput(str(error)) from None
        except SchedulerUnreachable as error:
            if not cluster.kind:
                raise UnusableInput(f"{error} To add the cluster anyway, choose its kind.") from None
            self.address_problems = [f"The address could not be checked. {error}"]
            return
        if cluster.kind and kind != cluster.kind:
            raise UnusableInput(f"{get_scheduler(kind).title} answers there, not {cluster.scheduler.title}.")
        cluster.kind = kind
        self.cleaned_data["kind"] = kind  # Django copies this to the cluster after `clean`.
        cluster.reveals_config = self.identity.reveals_config
        self.address_problems = setup.check_addresses(kind, urls, cluster.credentials)
