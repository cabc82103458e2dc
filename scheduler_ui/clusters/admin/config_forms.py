"""The base of the admin pages that change a config. They write a new version, and never a computed row."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scheduler_ui.clusters.admin.base import ClusterScopedAdmin
from scheduler_ui.clusters.admin.saving import ConfigChange, warn
from scheduler_ui.clusters.changes import drafts, editing
from scheduler_ui.clusters.forms.config import QueueForm
from scheduler_ui.clusters.forms.findings import refuse_findings
from scheduler_ui.clusters.forms.helpers import errors_on
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import Finding


class EditForm(forms.ModelForm):
    """A form that may change a config. Once it is valid, `change` says how."""

    note = forms.CharField(required=False, max_length=500, help_text="Why. It is kept with the version.")

    request: HttpRequest
    change: ConfigChange | None = None

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if "cluster" in self.fields:
            self.fields["cluster"].queryset = Cluster.objects.operated_by(self.request.user)  # type: ignore[attr-defined]

    def propose(self, cluster: Cluster, shown: str, edited: str) -> list[Finding]:
        """Sets `change`, and returns the findings that keep it from being saved."""
        self.change = ConfigChange(self.request, cluster, shown, edited, self.cleaned_data["note"])
        return self.change.refusals()

    def propose_file(self, cluster: Cluster, shown: str) -> list[Finding]:
        """Proposes the config in the uploaded or pasted file, and tells the user what was left out."""
        return self.propose(cluster, shown, drafts.read_config(cluster, self.cleaned_data["config"], self.warn))

    def warn(self, text: str) -> None:
        warn(self.request, text)


class RowForm(EditForm):
    """The form of a queue or a template. Its `settings` are the same form as a draft's page has."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster = self.instance.cluster
        self.target = ConfigChange.find_target(self.request, cluster)
        shown = editing.text_with_digest(cluster, self.data.get("digest", self.target.digest))
        data = self.request.POST if self.is_bound else None
        # The admin saves only a valid config, so all the children must be on one page.
        self.settings = QueueForm(cluster, shown, self.instance.path, self.request.GET, data, children_per_page=1000)

    def clean(self) -> dict[str, Any]:
        settings = self.settings
        if settings.is_valid() and not self.errors:
            with errors_on(self, None):
                refuse_findings(settings, self.propose(settings.cluster, settings.scope.config, settings.edited))
        if settings.errors:
            raise forms.ValidationError("Nothing was saved. Correct the marked fields.")
        return self.cleaned_data


class EditAdmin(ClusterScopedAdmin):
    """An admin whose form is an `EditForm`."""

    change_form_template = "admin/config_form.html"
    save_on_top = True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.is_operator(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.is_operator(request, obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.request = request  # type: ignore[attr-defined]  # The class is made anew for each request.
        return form

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        kwargs["form_url"] = request.get_full_path()  # Its query names the partition that is edited.
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if form.change:
            request.next_url = form.change.save()  # type: ignore[attr-defined]

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return super().log_addition(request, obj, message) if obj.pk else None

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        if hasattr(request, "next_url"):
            return self.response_change(request, obj)
        return super().response_add(request, obj, post_url_continue)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        next_url = getattr(request, "next_url", None)
        return HttpResponseRedirect(next_url) if next_url else super().response_change(request, obj)
