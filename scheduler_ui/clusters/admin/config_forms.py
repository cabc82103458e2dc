"""The base of the admin forms that change a config. They write a new version, and never a computed row."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html

from scheduler_ui.clusters.admin.base import ClusterScopedAdmin
from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers.files import decode
from scheduler_ui.schedulers.model import Edit, Finding, UnusableInput

WARNINGS_SHOWN = 5


def text_area(rows: int, **options: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
    return forms.CharField(widget=widget, strip=False, **{"required": False, **options})


def as_lines(settings: Mapping[str, str]) -> str:
    """Returns settings as `key=value` lines."""
    return "".join(f"{key}={' '.join(value.splitlines())}\n" for key, value in settings.items())


def from_lines(text: str) -> dict[str, str]:
    """Parses `key=value` lines. Spaces in a value matter in an ACL, so only the one in `key = value` is dropped."""
    settings = {}
    for line in filter(str.strip, text.splitlines()):
        key, equals, value = line.partition("=")
        if not (equals and key.strip()):
            raise UnusableInput(f"Write each line as key=value. This one is not: {line}")
        settings[key.strip()] = value.removeprefix(" ") if key.endswith(" ") else value
    return settings


def edits_between(before: str, after: str, queue: str, prefix: str = "", partition: str | None = None) -> list[Edit]:
    """Returns the edits that turn one text of `key=value` lines into the other."""
    old = from_lines(before)
    new = from_lines(after)
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    return [Edit("set", queue, prefix + key, new.get(key, ""), partition) for key in changed]


class EditForm(forms.ModelForm):
    """A form whose fields make up a new config. It evaluates that config, and puts each error on its field."""

    base = forms.IntegerField(widget=forms.HiddenInput, required=False)
    note = forms.CharField(required=False, max_length=500, help_text="Why. It is kept with the version.")

    request: HttpRequest
    draft: ConfigVersion | None = None
    default_error_field: str | None = None  # The field for findings that have none of their own.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.field_of: dict[tuple[str, str], str] = {}  # By queue and setting.
        if "cluster" in self.fields:
            self.fields["cluster"].queryset = Cluster.objects.operated_by(self.request.user)  # type: ignore[attr-defined]
        if self.instance.pk:
            self.initial["base"] = self.cluster.version_number

    @property
    def cluster(self) -> Cluster:
        return self.instance.cluster if self.instance.pk else self.cleaned_data["cluster"]

    @property
    def config(self) -> str:
        if self.cluster.version is None:
            raise UnusableInput(f"The config of {self.cluster} is not known. Upload it on the cluster's form.")
        return self.cluster.version.config

    def new_config(self) -> str | None:
        """Returns the config that the fields make up, or None if they leave it as it is."""
        raise NotImplementedError

    @contextmanager
    def errors_on(self, field: str | None) -> Iterator[None]:
        try:
            yield
        except UnusableInput as error:
            self.add_error(field, str(error))

    def clean(self) -> dict[str, Any]:
        with self.errors_on(None):
            config = None if self.errors else self.new_config()
            if config is not None:
                if self.cleaned_data["base"]:
                    workflow.require_base(self.cluster, self.cleaned_data["base"])
                self.draft = drafts.propose(self.cluster, config, self.cleaned_data["note"])
                self.show_errors(self.draft.findings)
        return self.cleaned_data

    def show_errors(self, findings: list[Finding]) -> None:
        """Puts each error on the field that holds its setting, or that its fix would change."""
        # A scheduler may report a new queue's name in lower case.
        field_of = {(queue.lower(), setting): name for (queue, setting), name in self.field_of.items()} | self.field_of
        for finding in findings:
            if finding.level == "error":
                places = [*((edit.queue, edit.setting) for edit in finding.fix), (finding.queue, finding.setting)]
                field = next((field_of[place] for place in places if place in field_of), self.default_error_field)
                line = f"Line {finding.line}: " if finding.line and field == "config_text" else ""
                self.add_error(field, line + finding.message)


class WholeConfigForm(EditForm):
    config_file = forms.FileField(
        label="Upload a config",
        required=False,
        help_text="capacity-scheduler.xml, queues.yaml, or a file that holds one, such as a ConfigMap or a blueprint.",
    )
    config_text = text_area(20, label="Or paste it")
    default_error_field = "config_text"

    def given_text(self, running: str = "") -> str:
        """Returns the uploaded or pasted text. An upload is copied into the text box, to be mended there if refused."""
        if upload := self.cleaned_data["config_file"]:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            text = decode(upload.open().read())  # From its start, in case the view runs twice.
            self.data["config_text"] = text
            return text
        text = self.cleaned_data["config_text"]  # Browsers end every line with CRLF.
        return text if "\r\n" in running else text.replace("\r\n", "\n")


class EditAdmin(ClusterScopedAdmin):
    """An admin that saves each edit as a version: in force at once on a planned cluster, and a draft on a live one."""

    save_on_top = True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.is_operator(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.is_operator(request, obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.request = request  # type: ignore[attr-defined]  # The class is made anew for each request.
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if form.draft:
            self.save_version(request, form.draft)

    def save_version(self, request: HttpRequest, draft: ConfigVersion) -> None:
        workflow.create(draft, request.user)
        request.saved_version = draft  # type: ignore[attr-defined]
        if draft.cluster.is_live:
            return
        known = {finding.message for finding in draft.cluster.findings}
        workflow.apply(draft, request.user)
        effect = draft.summary or "no queue changes size"
        link = format_html('<a href="{}">Version {}</a> is in force: {}.', version_url(draft), draft.number, effect)
        messages.success(request, link)
        show_warnings(request, [finding for finding in draft.findings if finding.message not in known])

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return super().log_addition(request, obj, message) if obj.pk else None

    def redirect_after_edit(self, request: HttpRequest) -> HttpResponse | None:
        """Returns the redirect that follows a saved version, or None if this request saved none."""
        version = getattr(request, "saved_version", None)
        if version is None:
            return None
        if version.is_open:
            return HttpResponseRedirect(version_url(version))
        if "_continue" in request.POST:
            return HttpResponseRedirect(request.get_full_path())
        return HttpResponseRedirect(f"{reverse('admin:clusters_queue_changelist')}?cluster={version.cluster}")

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        return self.redirect_after_edit(request) or super().response_add(request, obj, post_url_continue)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return self.redirect_after_edit(request) or super().response_change(request, obj)


def show_warnings(request: HttpRequest, findings: list[Finding]) -> None:
    for finding in findings[:WARNINGS_SHOWN]:
        # The admin capitalises a message's first word, which must therefore not be a queue's path.
        messages.warning(request, f"Warning: {finding.message}")
    if more := findings[WARNINGS_SHOWN:]:
        messages.warning(request, f"The version's page lists {len(more):,} more.")


def version_url(version: ConfigVersion) -> str:
    return reverse("version", args=[version.cluster.name, version.number])
