"""The admin's form for a cluster: its config, and either its size or its addresses and credentials."""

from typing import Any

from django import forms
from msgspec.structs import asdict, replace

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.admin.config_forms import WholeConfigForm, text_area
from scheduler_ui.clusters.changes import drafts, editing
from scheduler_ui.clusters.forms.config_file import given_config
from scheduler_ui.clusters.forms.size import read_size
from scheduler_ui.clusters.models.encryption import SECRETS, encrypt, secrets_in
from scheduler_ui.runtime.concurrent_edits import MergingForm
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.codes import WARNING_CODES
from scheduler_ui.schedulers.files import find_config, read_site
from scheduler_ui.schedulers.live import Credentials, SchedulerRefused, SchedulerUnreachable
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.releases import require_release

CREDENTIAL_FIELDS = [*Credentials.__struct_fields__, "forget_secrets"]


def secret_field() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    help_text = "Never shown. Leave it empty to keep it, unless you add an address."
    return forms.CharField(widget=widget, required=False, help_text=help_text)


class ClusterForm(WholeConfigForm, MergingForm):
    """Its admin adds the fields for the size, which depend on the cluster's partitions."""

    digest = forms.CharField(widget=forms.HiddenInput, required=False)
    release = forms.CharField(required=False, help_text="The scheduler's version, such as 3.3.6. Empty is the latest.")
    ignored_codes = forms.MultipleChoiceField(
        label="Ignored warnings",
        choices=[(code, code) for code in sorted(WARNING_CODES)],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Warnings with these codes are left out for this cluster.",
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

    unmerged_fields = ("config_text", "digest", "note")  # A config is merged setting by setting.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cluster = cluster = self.instance
        self.first_config: str | None = None
        self.connection_warnings: list[str] = []
        credentials = asdict(cluster.encrypted_credentials)
        self.initial = {
            **self.initial,
            **{name: value for name, value in credentials.items() if name not in SECRETS},
            "addresses": "\n".join(cluster.urls),
            "site_text": "".join(f"{key}={' '.join(value.splitlines())}\n" for key, value in cluster.site.items()),
            "config_text": cluster.version.config if cluster.version else "",
            "digest": cluster.version.digest if cluster.version else "",
            "ignored_codes": cluster.ignored_codes,
        }
        if "kind" in self.fields:
            self.fields["kind"].required = False
            self.fields["kind"].help_text = "Needed only if the scheduler does not answer yet."

    def clean(self) -> dict[str, Any]:
        super().clean()
        cluster = self.cluster
        digest = self.cleaned_data.get("digest")
        shown = editing.text_with_digest(cluster, digest) if digest else self.initial["config_text"]
        text = given_config(self, "config_file", "config_text", shown)
        is_edited = bool(text.strip()) and text.splitlines() != shown.splitlines()
        if not self.errors and "addresses" in (self._meta.fields or []):
            with self.errors_on("addresses"):
                self.read_connection()
        if not (self.errors or cluster.is_live):
            self.read_planned_cluster(text)
        if self.errors:
            return self.cleaned_data
        with self.errors_on("config_text"):
            if is_edited and cluster.version:
                self.refuse_config(self.propose(cluster, shown, self.read_config(cluster, text)))
            elif is_edited:
                self.first_config = self.read_config(cluster, text)
                self.check_start_on(self.first_config)
            elif cluster.version and not cluster.is_live:  # It keeps its config, which must start at the new size.
                self.check_start_on(cluster.version.config)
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

    def set_kind(self, kind: str) -> None:
        self.cluster.kind = kind
        self.cleaned_data["kind"] = kind  # Django copies this to the cluster after `clean`.

    def read_planned_cluster(self, text: str) -> None:
        """Reads the size, release and site settings. A new cluster's config gives its kind, and maybe site settings."""
        cluster = self.cluster
        site_in_config = {}
        if not cluster.pk:
            with self.errors_on("config_text"):
                found = find_config(text)
                self.set_kind(found.scheduler)
                site_in_config = found.site
        if not self.errors:
            cluster.resources = read_size(self, cluster)
        with self.errors_on("site_text"):
            cluster.site = site_in_config | read_site(self.cleaned_data["site_text"])
        with self.errors_on("release"):
            cluster.release = self.cleaned_data["release"]
            require_release(cluster.release)

    def check_start_on(self, config: str) -> None:
        """Shows the errors that a scheduler would give if it started on this config."""
        cluster = self.cluster
        evaluation = cluster.scheduler.evaluate(
            Scenario(config, cluster.resources, cluster.site, release=cluster.release)
        )
        drafts.require_storable(config)
        drafts.require_storable_paths(cluster, evaluation)
        self.refuse_config([finding for finding in evaluation.findings if finding.level == "error"])
