"""The admin pages for the receivers of a cluster's notices."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, QueryDict
from django.urls import reverse

from scheduler_ui.clusters.admin.base import ClusterScopedAdmin
from scheduler_ui.clusters.models import Cluster, Receiver
from scheduler_ui.clusters.notices import receivers
from scheduler_ui.clusters.notices.sending import UNREADABLE, Undelivered, service_of
from scheduler_ui.clusters.timing import format_time
from scheduler_ui.runtime.concurrent_edits import MergingForm, retry_on_duplicate
from scheduler_ui.runtime.threads import request_threads


class ReceiverForm(MergingForm):
    address = forms.CharField(
        max_length=2000,
        widget=forms.PasswordInput({"class": "vTextField", "autocomplete": "new-password"}),
        help_text="The https address of a webhook of Slack, Teams or your own, or for mail "
        "mailtos://user:password@smtp.example.com?from=ui@example.com&amp;to=ops@example.com. It is never shown again.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.pk:
            self.fields["cluster"].disabled = True
            self.fields["address"].required = False
            self.fields["address"].help_text += " Leave it empty to keep it."

    def clean_address(self) -> str:
        if address := self.cleaned_data["address"]:
            try:
                self.instance.service = service_of(address)
            except Undelivered as error:
                raise forms.ValidationError(str(error)) from None
            self.instance.address = address
        return address


@admin.register(Receiver)
class ReceiverAdmin(ClusterScopedAdmin):
    """Lets superusers add, change, test and remove receivers. Nobody else sees them."""

    form = ReceiverForm
    list_display = ["name", "cluster", "service", "starved_minutes", "status"]
    ordering = ["cluster__name", "name"]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def has_view_permission(self, request: HttpRequest, obj: Receiver | None = None) -> bool:
        return request.user.is_superuser

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def get_readonly_fields(self, request: HttpRequest, obj: Receiver | None = None) -> list[str]:
        return ["service", "status"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Receiver | None = None) -> Any:
        return ["cluster", "name", "address", "starved_minutes", *self.get_readonly_fields(request, obj)]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "cluster":  # Without Django's buttons that add and edit clusters.
            return db_field.formfield(queryset=Cluster.objects.order_by("name"))
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """Chooses the cluster by which the list was filtered."""
        filters = QueryDict(request.GET.get("_changelist_filters"))
        return {"cluster": Cluster.objects.filter(name=filters.get("cluster", "")).first()}

    @retry_on_duplicate
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return super().changeform_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Receiver, form: Any, change: bool) -> None:
        obj.cluster.lock()  # It may have just been deleted.
        obj.site_url = request.build_absolute_uri(reverse("home")).removesuffix("/")
        if not change:
            receivers.add(obj, request.user)
        elif form.changed_data:
            receivers.change(obj, [form[name].label.lower() for name in form.changed_data], request.user)
        if "_continue" in request.POST:  # The button “Save and test”.
            transaction.on_commit(partial(self.send_test, request, obj))  # Not before, as the cluster is locked.

    def send_test(self, request: HttpRequest, receiver: Receiver) -> None:
        try:
            with request_threads.replacing_this_thread():
                receivers.send_test(receiver, request.user)
        except Undelivered as error:
            messages.error(request, f"The test failed. {error}")
        else:
            messages.success(request, "The receiver took the test notice.")

    def delete_model(self, request: HttpRequest, obj: Receiver) -> None:
        receivers.remove(obj, request.user)

    def status(self, receiver: Receiver) -> str:
        if receiver.address is None:
            return UNREADABLE
        if receiver.failures:
            return f"Failing. {receiver.error} The next try is at {receiver.due_at:%H:%M:%S} UTC."
        if receiver.error:
            return f"The last notice failed. {receiver.error}"
        return f"Last told at {format_time(receiver.sent_at)}" if receiver.sent_at else "Nothing to tell yet"
