"""What changed, who did it, and going forward or back."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from scheduler_ui.clusters.changes import drafts, stopped_queues, workflow
from scheduler_ui.clusters.changes.preview import preview
from scheduler_ui.clusters.filters import VersionFilter
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.forms import ConfigForm
from scheduler_ui.dashboard.presenters.effects import diff_of, effects_of
from scheduler_ui.dashboard.views.base import cluster_view, show, telling_failures
from scheduler_ui.dashboard.views.drafts import edit, evidence

VERSIONS_PER_PAGE = 50


@cluster_view
def versions(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    listed = cluster.versions.defer(*ConfigVersion.LARGE_FIELDS).order_by("-number")
    page = Paginator(VersionFilter(request.GET, listed).qs, VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    statuses = ConfigVersion.Status.values
    return show(request, cluster, "versions/list.html", page=page, statuses=statuses, hides_config=cluster.hides_config)


@cluster_view
def version(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    found = get_object_or_404(cluster.versions, number=number)
    if found.is_open:
        return edit(request, found)
    if request.method == "POST":
        messages.error(request, f"Version {number} is no longer a draft, so your edit was not saved.")
    return show(request, cluster, "versions/detail.html", **evidence(request, found))


@cluster_view
def review(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    draft = get_object_or_404(cluster.versions, number=number)
    if request.method == "POST":
        require_operator(cluster, request.user)
        with telling_failures(request):
            put_in_force(request, draft)
            return redirect("version", cluster, number)
        draft.refresh_from_db()
    if not draft.is_open:
        return redirect("version", cluster, number)
    forms = cluster.scheduler.export_formats if draft.valid else ()
    exported = {form: cluster.scheduler.export(draft.config, form) for form in forms}
    return show(
        request,
        cluster,
        "versions/review.html",
        exported=exported,
        hides_config=cluster.hides_config,
        **evidence(request, draft),
    )


def put_in_force(request: HttpRequest, draft: ConfigVersion) -> None:
    digest = request.POST.get("digest", "")
    if "rolled_out" in request.POST:
        workflow.confirm_rollout(draft, request.user, digest)
    else:
        workflow.apply(draft, request.user, digest, request.POST.get("note", "").strip())


@require_POST
@cluster_view
def act(request: HttpRequest, cluster: Cluster, number: int) -> HttpResponse:
    require_operator(cluster, request.user)
    found = get_object_or_404(cluster.versions, number=number)
    with telling_failures(request):
        match request.POST.get("action"):
            case "discard":
                workflow.discard(found, request.user)
            case "cancel":
                workflow.cancel(found, request.user)
            case "erase":
                workflow.erase(found, request.user)
            case "restore":
                draft = drafts.propose(cluster, drafts.config_of(found), f"Restore version {number}")
                found = workflow.create(draft, request.user)
    return redirect("version", cluster, found.number)


@require_POST
@cluster_view
def left_stopped(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Restarts the queues that an unfinished apply left stopped, or accepts that they stay so."""
    with telling_failures(request):
        if request.POST.get("action") == "restart":
            return redirect("version", cluster, stopped_queues.restart(cluster, request.user).number)
        stopped_queues.keep_stopped(cluster, request.user)
    return redirect("overview", cluster)


@cluster_view
def export(request: HttpRequest, cluster: Cluster, number: int, form: str) -> HttpResponse:
    found = get_object_or_404(cluster.versions, number=number)
    with telling_failures(request):
        file = drafts.export(found, form)
        headers = {"Content-Disposition": content_disposition_header(True, file.filename)}
        return HttpResponse(file.text, content_type="text/plain; charset=utf-8", headers=headers)
    return redirect("version", cluster, number)


@cluster_view
def compare(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    numbers = [request.GET.get(end, "") for end in ("from", "to")]
    if not all(number.isdecimal() and len(number) < 10 for number in numbers):
        raise Http404
    old, new = (get_object_or_404(cluster.versions, number=number) for number in numbers)
    if old.is_erased or new.is_erased:
        messages.error(request, "The text of one of these versions was erased, so they cannot be compared.")
        return redirect("versions", cluster)
    compared = preview(cluster, new.config, old.config)
    return show(
        request,
        cluster,
        "versions/compare.html",
        old=old,
        new=new,
        errors=[finding for finding in compared.evaluation.findings if finding.level == "error"],
        effects=effects_of(cluster, new.config, compared.changes, request.GET),
        diff=diff_of(old, new),
    )


@cluster_view
def running(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Takes the config of a scheduler that does not reveal it."""
    require_operator(cluster, request.user)
    form = ConfigForm(request.POST, request.FILES) if request.method == "POST" else ConfigForm()
    if form.is_valid():
        with telling_failures(request):
            config = drafts.read_config(cluster, form.cleaned_data["config"])
            recorded = workflow.record_config(cluster, config, request.user)
            return redirect("version", cluster, recorded.number)
    return show(request, cluster, "versions/upload_running.html", form=form)
