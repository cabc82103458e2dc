"""The admin's form for a cluster: its config, and either its size or its addresses and credentials."""

from typing import Any

from django import forms
from msgspec.structs import asdict, replace

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.admin.config_forms import WholeConfigForm, as_lines, text_area
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.encryption import SECRETS, encrypt, secrets_in
from scheduler_ui.runtime.concurrent_edits import StaleCheckForm
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.live import Credentials, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import Scenario, UnusableInput

CREDENTIAL_FIELDS = [*Credentials.__struct_fields__, "forget_secrets"]


def secret_field() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    help_text = "Never shown. Leave it empty to keep it, unless you add an address."
    return forms.CharField(widget=widget, required=False, help_text=help_text)


class ClusterForm(WholeConfigForm, StaleCheckForm):
    size = text_area(
        2,
        help_text="Such as memory=512Gi,cores=128. One more line for each partition: gpu:memory=64Gi,cores=8",
    )
    site_text = text_area(3, label="Site settings", help_text="Optional: yarn-site.xml, or key=value lines.")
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

    unchecked_fields = ("config_text", "base")  # A sync may change them. An edited config is checked against `base`.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster = self.cluster
        self.config_in_force = cluster.version.config if cluster.version else ""
        self.typed_config = ""
        self.first_config: str | None = None
        self.connection_warnings: list[str] = []
        credentials = asdict(cluster.encrypted_credentials)
        self.initial = {
            **self.initial,
            **{name: value for name, value in credentials.items() if name not in SECRETS},
            "addresses": "\n".join(cluster.urls),
            "size": _size_as_text(cluster),
            "site_text": as_lines(cluster.site),
            "config_text": self.config_in_force,
        }
        if "kind" in self.fields:
            self.fields["kind"].required = False
            self.fields["kind"].help_text = "Needed only if the scheduler does not answer yet."

    @property
    def cluster(self) -> Cluster:
        return self.instance

    def clean(self) -> dict[str, Any]:
        StaleCheckForm.clean(self)  # It also turns on Django's check that the name is free.
        if not self.errors and "addresses" in (self._meta.fields or []):
            with self.errors_on("addresses"):
                self.read_connection()
        if not self.errors:
            with self.errors_on("config_text"):
                self.read_config()
        if not (self.errors or self.cluster.is_live):
            self.read_size()
        if self.cluster.version:
            return super().clean()
        if not self.errors and self.typed_config.strip():
            with self.errors_on("config_text"):
                self.first_config = drafts.read_config(self.cluster, self.typed_config)
                self.check_start_on(self.first_config)
        return self.cleaned_data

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

    def read_config(self) -> None:
        """Reads the typed or uploaded config. For a new planned cluster, that also gives the kind."""
        self.typed_config = self.given_text(self.config_in_force)
        if not (self.cluster.pk or self.cluster.is_live):
            found = find_config(self.typed_config)
            self.set_kind(found.scheduler)
            self.cluster.site = found.site

    def set_kind(self, kind: str) -> None:
        self.cluster.kind = kind
        self.cleaned_data["kind"] = kind  # Django copies this to the cluster after `clean`.

    def read_size(self) -> None:
        cluster = self.cluster
        with self.errors_on("size"):
            lines = [line for line in self.cleaned_data["size"].splitlines() if line.strip()]
            if not lines:
                raise UnusableInput("A planned cluster needs a size.")
            cluster.resources = parse_resources(lines, cluster.kind)
        with self.errors_on("site_text"):
            site = read_site(self.cleaned_data["site_text"])
            cluster.site = site if cluster.pk else cluster.site | site

    def new_config(self) -> str | None:
        if self.is_config_edited():
            return drafts.read_config(self.cluster, self.typed_config)
        if not self.cluster.is_live:  # It keeps its version, which must still start at the new size.
            self.check_start_on(self.config_in_force)
        return None

    def is_config_edited(self) -> bool:
        """Returns whether the user gave a config other than the one in force and the one that the form showed."""
        shown = self.cluster.versions.filter(number=self.cleaned_data["base"]).values_list("config", flat=True)
        unedited = [config.splitlines() for config in (self.config_in_force, *shown)]
        return bool(self.typed_config.strip()) and self.typed_config.splitlines() not in unedited

    def check_start_on(self, config: str) -> None:
        """Shows the errors that a scheduler would give if it started on this config."""
        cluster = self.cluster
        evaluation = cluster.scheduler.evaluate(Scenario(config, cluster.resources, cluster.site))
        drafts.require_storable(config)
        drafts.require_storable_paths(cluster, evaluation)
        self.show_errors(evaluation.findings)


def _size_as_text(cluster: Cluster) -> str:
    """Returns a cluster's size as users type it, with one line for each partition."""
    lines = []
    for partition, size in cluster.resources.items():
        amounts = ",".join(f"{name}={amount}" for name, amount in size.items())
        lines.append(f"{partition}:{amounts}" if partition else amounts)
    return "\n".join(lines)
