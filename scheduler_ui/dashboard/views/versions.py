"""The pages that list, compare, export and restore the versions of a config."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models.functions import Coalesce
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes import drafts, editing, running_config, stopped_queues, timed, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.preview import preview
from scheduler_ui.clusters.filters import VersionFilter
from scheduler_ui.clusters.forms.config_file import ConfigFileForm
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Event
from scheduler_ui.clusters.models.cluster import Visitor
from scheduler_ui.clusters.permissions import require_operator, require_proposer
from scheduler_ui.dashboard.presenters.diff import build_diff
from scheduler_ui.dashboard.presenters.effects import build_effects_table
from scheduler_ui.dashboard.presenters.settings import SettingsTable
from scheduler_ui.dashboard.presenters.version import version_context
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.dashboard.views.drafts import edit_draft
from scheduler_ui.schedulers.changes.settings import changed_settings

Status = ConfigVersion.Status

VERSIONS_PER_PAGE = 50
MAX_NUMBER_DIGITS = 9  # More would overflow the database's integers.


@cluster_view
def version_list(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    versions = cluster.versions.defer(*ConfigVersion.LARGE_FIELDS)
    # A draft that was carried over comes into force after versions with higher numbers.
    versions = versions.order_by(Coalesce("applied_at", "created_at").desc(), "-number")
    matches = VersionFilter(request.GET, versions).qs
    page = Paginator(matches, VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "statuses": Status.values,
        "comparable": [version for version in page if not version.is_erased],
    }
    return render_cluster_page(request, cluster, "versions/list.html", context)


@cluster_view
def version_detail(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Shows one version. An open draft gets the editor."""
    version = get_object_or_404(cluster.versions, number=number)
    on_screen = request.headers.get("X-Editor")
    if on_screen and not (version.is_open and on_screen == version.digest):  # The editor on screen is out of date.
        return HttpResponse(status=204, headers={"HX-Redirect": request.get_full_path()})
    if version.is_open or request.method == "POST":  # An edit to a closed draft goes into another.
        return edit_draft(request, version)
    context = version_context(version, request.GET.get("page"), request.user)
    return render_cluster_page(request, cluster, "versions/detail.html", context)


@require_POST
@cluster_view
def run_version_action(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    """Discards a draft, cancels an apply or a schedule, erases a version's text, or restores it as a new draft."""
    require_proposer(cluster, request.user)
    version = get_object_or_404(cluster.versions, number=number)
    with errors_as_messages(request):
        match request.POST.get("action"):
            case "discard":
                digest = request.POST.get("digest", "")
                with unless_done_already(version, request.user, digest, Event.Action.DISCARD):
                    workflow.discard(version, request.user, digest)
            case "cancel":
                workflow.cancel(version, request.user)
            case "unschedule":
                timed.unschedule(version, request.user)
            case "keep":
                timed.keep(version, request.user)
            case "erase":
                workflow.erase(version, request.user)
            case "restore":
                draft = drafts.propose(cluster, drafts.config_of(version), f"Restore version {number}")
                return redirect("version", cluster, editing.create_once(draft, request.user).number)
    return redirect("version", cluster, number)


@contextmanager
def unless_done_already(version: ConfigVersion, user: Visitor, digest: str, *actions: Event.Action) -> Iterator[None]:
    """Lets a refusal pass in silence if this user has done one of these to this text already, as in a double click."""
    try:
        yield
    except Conflict:
        version.refresh_from_db()
        last_by = version.events.filter(action__in=actions).values_list("user", flat=True).last()
        if version.is_open or version.digest != digest or last_by != user.get_username():
            raise


@require_POST
@cluster_view
def resolve_stopped_queues(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Restarts the queues that an unfinished apply left stopped, or accepts that they stay stopped."""
    with errors_as_messages(request):
        match request.POST.get("action"):
            case "restart":
                version = stopped_queues.restart(cluster, request.user)
                return redirect("version", cluster, version.number)
            case "keep":
                stopped_queues.keep_stopped(cluster, request.user)
                messages.success(request, "The queues stay stopped. To start one later, edit its state in a draft.")
    return redirect("overview", cluster)


@cluster_view
def export_version(request: HttpRequest, cluster: Cluster, number: int, file_format: str) -> HttpResponse:
    version = get_object_or_404(cluster.versions, number=number)
    with errors_as_messages(request):
        file = drafts.export(version, file_format)
        workflow.record_export(version, request.user)
        headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=file.filename)}
        return HttpResponse(file.text, content_type="text/plain; charset=utf-8", headers=headers)
    return redirect("version", cluster, number)


@cluster_view
def compare_versions(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    old = get_version_or_404(cluster, request.GET.get("from", ""))
    new = get_version_or_404(cluster, request.GET.get("to", ""))
    for version in (old, new):
        if version.is_erased:
            messages.error(request, f"The text of {version} was erased, so it cannot be compared.")
            return redirect("versions", cluster)
    comparison = preview(cluster, new.config, old.config, is_for_now=True)
    context = {
        "old": old,
        "new": new,
        "errors": [finding for finding in comparison.evaluation.findings if finding.level == "error"],
        "effects": build_effects_table(cluster, new.config, comparison.changes, request.GET.get("page")),
        "settings": SettingsTable(cluster.scheduler, changed_settings(cluster.scheduler, old.config, new.config)),
        "get_diff": lambda: build_diff(old, new),
    }
    return render_cluster_page(request, cluster, "versions/compare.html", context)


def get_version_or_404(cluster: Cluster, number: str) -> ConfigVersion:
    if not number.isdecimal() or len(number) > MAX_NUMBER_DIGITS:
        raise Http404
    return get_object_or_404(cluster.versions, number=number)


@cluster_view
def upload_running_config(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Takes an operator's file for the running config, which the scheduler hides, or shows without its comments."""
    require_operator(cluster, request.user)
    form = ConfigFileForm(request.POST, request.FILES) if request.method == "POST" else ConfigFileForm()
    if form.is_valid():
        with errors_as_messages(request):
            config = drafts.read_config(cluster, form.cleaned_data["config"], partial(messages.warning, request))
            version = running_config.record_config(cluster, config, request.user)
            return redirect("version", cluster, version.number)
    return render_cluster_page(request, cluster, "versions/upload_running.html", {"form": form})
