from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from scheduler_ui.clusters.admin.config_forms import EditAdmin, WholeConfigForm, as_lines, show_warnings, text_area
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.setup import clean_url
from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.model import Scenario, UnusableInput

SECRETS = ("password", "token")
SIZE = ["size", "site_text"]
CONFIG = ["config_file", "config_text", "note", "base"]
CONNECTION = ["addresses", "kind", "allow_apply", "anonymous_read", "is_default", "sync_seconds", "keep_days"]
SIGN_IN = [*Credentials.__struct_fields__, "forget_secrets"]


def secret_field() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, required=False, help_text="Never shown. Leave it empty to keep it.")


class ClusterForm(WholeConfigForm):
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

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster = self.cluster
        self.running = cluster.version.config if cluster.version else ""
        sizes = (
            f"{partition}:".removeprefix(":") + ",".join(f"{name}={amount}" for name, amount in size.items())
            for partition, size in cluster.resources.items()
        )
        self.initial = {
            **self.initial,
            "size": "\n".join(sizes),
            "site_text": as_lines(cluster.site),
            "config_text": self.running,
        }
        self.initial |= {name: getattr(cluster.credentials, name, None) for name in SIGN_IN if name not in SECRETS}
        self.initial["addresses"] = "\n".join(cluster.urls)
        if "kind" in self.fields:
            self.fields["kind"].required = False

    @property
    def cluster(self) -> Cluster:
        return self.instance

    def clean(self) -> dict[str, Any]:
        if not self.errors and "addresses" in self.shown:
            with self.errors_on("addresses"):
                self.read_connection()
        with self.errors_on("config_text"):
            self.text = "" if self.errors else self.given_text(self.running)
            if not (self.errors or self.cluster.pk or self.cluster.is_live):
                found = find_config(self.text)
                self.cleaned_data["kind"] = self.cluster.kind = found.scheduler
                self.cluster.site = found.site
        if not (self.errors or self.cluster.is_live):
            self.read_size()
        return super().clean() if self.cluster.version else self.clean_first_config()

    @property
    def shown(self) -> list[str]:
        return list(self._meta.fields or [])

    def read_connection(self) -> None:
        typed, cluster = self.cleaned_data, self.cluster
        urls = [clean_url(address) for address in typed["addresses"].replace(",", " ").split()]
        if cluster.pk and not urls:
            raise UnusableInput("A live cluster needs an address.")
        cluster.kind = typed.get("kind", cluster.kind)
        if urls and not cluster.kind:
            raise UnusableInput("Choose the kind of scheduler that answers here.")
        # A stored secret is never sent to an address that it was not typed for.
        keep = not typed["forget_secrets"] and set(urls) <= set(cluster.urls)
        kept = {name: getattr(cluster.credentials, name) for name in SECRETS if keep and not typed[name]}
        cluster.credentials = Credentials(**{name: typed[name] for name in Credentials.__struct_fields__} | kept)
        cluster.urls = urls

    def read_size(self) -> None:
        cluster = self.cluster
        with self.errors_on("size"):
            if not (lines := [line for line in self.cleaned_data["size"].splitlines() if line.strip()]):
                raise UnusableInput("A planned cluster needs a size.")
            cluster.resources = parse_resources(lines, cluster.kind)
        with self.errors_on("site_text"):
            site = read_site(self.cleaned_data["site_text"])
            cluster.site = site if cluster.pk else cluster.site | site

    def new_config(self) -> str | None:
        """A planned cluster that is only resized keeps its version, if that still starts."""
        if self.text.strip() and self.text.splitlines() != self.running.splitlines():
            return drafts.read_config(self.cluster, self.text)
        if not self.cluster.is_live:
            self.judge(self.running)
        return None

    def clean_first_config(self) -> dict[str, Any]:
        self.first_config = None
        with self.errors_on("config_text"):
            if not self.errors and self.text.strip():
                self.first_config = drafts.read_config(self.cluster, self.text)
                self.judge(self.first_config)
        return self.cleaned_data

    def judge(self, config: str) -> None:
        cluster = self.cluster
        self.report(cluster.scheduler.evaluate(Scenario(config, cluster.resources, cluster.site)).findings)


@admin.register(Cluster)
class ClusterAdmin(EditAdmin):
    """Operators change a cluster's config and size. Only superusers say where it is and who may use it."""

    form = ClusterForm
    autocomplete_fields = ["viewers", "operators"]
    list_display = ["name", "kind", "status", "queue_list"]
    list_filter = []
    ordering = ["name"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Cluster]:
        return Cluster.objects.visible_to(request.user).order_by("name")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Cluster | None = None) -> bool:
        return request.user.is_superuser

    def get_fieldsets(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        if not self.has_change_permission(request, obj):
            return [(None, {"fields": self.list_display})]
        is_admin, planned, live = request.user.is_superuser, not (obj and obj.is_live), not obj or obj.is_live
        fieldsets = [
            (True, None, {"fields": ["name", "status", "queue_list"] if obj else ["name"]}),
            (True, "Config", {"fields": CONFIG}),
            (planned, "Planned cluster", {"fields": SIZE}),
            (is_admin and live, "Live cluster" if obj else "Or a live cluster", {"fields": CONNECTION}),
            (is_admin and live, "Signing in to the scheduler", {"fields": SIGN_IN, "classes": ["collapse"]}),
            (is_admin, "People", {"fields": ["viewers", "operators"]}),
        ]
        return [(title, options) for shown, title, options in fieldsets if shown]

    def get_readonly_fields(self, request: HttpRequest, obj: Cluster | None = None) -> Any:
        return ["status", "queue_list", *["kind"] * bool(obj), *["name"] * (not request.user.is_superuser)]

    def save_model(self, request: HttpRequest, obj: Cluster, form: Any, change: bool) -> None:
        if change:
            typed = [field.name for field in Cluster._meta.fields if field.name in form.changed_data]
            read = ["urls", "credentials"] if obj.is_live else ["resources", "site"]
            fields = {name: getattr(obj, name) for name in typed + read}
            obj.record_change(recompute=True, sync_due_at=timezone.now(), **fields)
        else:
            obj.save()
        if obj.is_default:
            Cluster.objects.filter(kind=obj.kind).exclude(pk=obj.pk).update(is_default=False)
        if obj.version is None and form.first_config:
            version = drafts.record_running(obj, form.first_config, request.user.username, form.cleaned_data["note"])
            show_warnings(request, version.findings)
        super().save_model(request, obj, form, change)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts, where Django would list every application."""
        counts = {name: getattr(objs[0], name).count() for name in ("versions", "queues", "applications")}
        return [str(objs[0])], counts, set(), []

    def view_on_site(self, cluster: Cluster) -> str:
        return reverse("overview", args=[cluster.name])

    def status(self, cluster: Cluster) -> str:
        if cluster.is_recomputing:
            return "Recomputing"
        if not cluster.is_live:
            return "Planned"
        synced = f"Synced at {cluster.synced_at:%Y-%m-%d %H:%M:%S} UTC" if cluster.synced_at else "Not synced yet"
        return cluster.sync_error or synced

    @admin.display(description="Queues")
    def queue_list(self, cluster: Cluster) -> str:
        return format_html(
            '<a href="{}?cluster={}">Edit queues</a>', reverse("admin:clusters_queue_changelist"), cluster
        )
