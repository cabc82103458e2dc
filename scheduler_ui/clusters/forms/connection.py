"""The fields that say how to reach a live cluster's scheduler: its addresses and credentials."""

from typing import Any

from django import forms
from msgspec.structs import asdict, replace

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.forms.helpers import text_area
from scheduler_ui.clusters.models.encryption import SECRETS, encrypt, secrets_in
from scheduler_ui.runtime.concurrent_edits import MergingForm
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.live import Credentials, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import UnusableInput

CREDENTIAL_FIELDS = [*Credentials.__struct_fields__, "forget_secrets"]


def secret_field() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    help_text = "Never shown. Leave it empty to keep it, unless you add an address."
    return forms.CharField(widget=widget, required=False, help_text=help_text)


class ConnectionForm(MergingForm):
    addresses = text_area(2, help_text="Such as http://rm-1:8088. A standby takes a line of its own.")
    user = forms.CharField(
        widget=forms.TextInput({"autocomplete": "off"}),
        required=False,
        help_text="Alone for Hadoop's simple auth; with a password for Basic auth.",
    )
    password = secret_field()
    token = secret_field()
    principal = forms.CharField(label="Kerberos principal", required=False)
    keytab = forms.CharField(required=False, help_text="A path on the machines that run Scheduler UI.")
    ca_certificate = text_area(3, label="CA certificate", help_text="PEM text, for a private CA.")
    forget_secrets = forms.BooleanField(label="Forget the password and token", required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cluster = self.instance
        self.connection_warnings: list[str] = []
        credentials = asdict(self.cluster.encrypted_credentials)
        self.initial.update({name: value for name, value in credentials.items() if name not in SECRETS})
        self.initial["addresses"] = "\n".join(self.cluster.urls)
        if "kind" in self.fields:
            self.fields["kind"].required = False
            self.fields["kind"].help_text = "Needed only if the scheduler does not answer yet."

    def read_connection(self) -> None:
        cluster = self.cluster
        urls = [clean_url(address) for address in self.cleaned_data["addresses"].replace(",", " ").split()]
        if cluster.pk and not urls:
            raise UnusableInput("A live cluster needs an address.")
        new_urls = [url for url in urls if url not in cluster.urls]
        self.read_credentials(has_new_address=bool(new_urls))
        cluster.urls = urls
        cluster.kind = self.cleaned_data.get("kind", cluster.kind)
        if new_urls and not self.errors:
            self.check_kind_at(new_urls)

    def read_credentials(self, has_new_address: bool) -> None:
        """Takes the typed credentials, and keeps a stored password or token whose field was left empty."""
        typed = Credentials(**{name: self.cleaned_data[name] for name in Credentials.__struct_fields__})
        stored = {} if self.cleaned_data["forget_secrets"] else secrets_in(self.cluster.encrypted_credentials)
        kept = {name: secret for name, secret in stored.items() if not getattr(typed, name)}
        if has_new_address:  # A stored secret is never sent to an address that it was not typed for.
            for name in kept:
                self.add_error(name, f"Type the {name} again for the new address, or tick Forget below.")
        self.cluster.encrypted_credentials = replace(encrypt(typed), **kept)

    def check_kind_at(self, urls: list[str]) -> None:
        """Asks which scheduler answers at these addresses. If none does yet, the chosen kind is taken on trust."""
        cluster = self.cluster
        try:
            kind, identity = setup.discover(urls, cluster.credentials)
        except SchedulerRefused as error:
            raise UnusableInput(str(error)) from None
        except SchedulerUnreachable as error:
            if not cluster.kind:
                raise UnusableInput(f"{error} To add the cluster anyway, choose its kind.") from None
            self.connection_warnings.append(f"the new address could not be checked. {error}")
            return
        if cluster.kind and kind != cluster.kind:
            raise UnusableInput(f"{get_scheduler(kind).title} answers there, not {cluster.scheduler.title}.")
        self.set_kind(kind)
        cluster.reveals_config = identity.reveals_config
        self.connection_warnings += setup.check_addresses(kind, urls, cluster.credentials)

    def set_kind(self, kind: str) -> None:
        self.cluster.kind = kind
        self.cleaned_data["kind"] = kind  # Django copies this to the cluster after `clean`.
