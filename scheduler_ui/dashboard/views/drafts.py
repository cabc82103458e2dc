"""A draft: the form beside its effects."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.preview import new_queue_paths, preview
from scheduler_ui.clusters.changes.scenarios import scenario_for
from scheduler_ui.clusters.changes.stopped_queues import left_stopped
from scheduler_ui.clusters.changes.unblocked import unblocked_applications
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.forms import ConfigForm, GiveForm, WhatIfForm
from scheduler_ui.dashboard.forms.queue_editor import Editor
from scheduler_ui.dashboard.presenters.effects import diff_of, effects_of
from scheduler_ui.dashboard.presenters.queue_status import Lens
from scheduler_ui.dashboard.views.base import cluster_view, show, telling_failures
from scheduler_ui.schedulers.model import Edit, UnusableInput


@cluster_view
def draft(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """The first edit saves it."""
    require_operator(cluster, request.user)
    if cluster.version is None:
        return redirect("running", cluster)
    base = cluster.version
    return edit(request, ConfigVersion(cluster=cluster, base_number=base.number, config=base.config, valid=base.valid))


def edit(request: HttpRequest, draft: ConfigVersion) -> HttpResponse:
    cluster = draft.cluster
    file = ConfigForm(initial={"text": draft.config})
    if request.method == "POST":
        require_operator(cluster, request.user)
        file = ConfigForm(request.POST, request.FILES) if request.POST.get("action") == "file" else file
        with telling_failures(request):
            saved = save(request, draft, edited(request, draft, file))
            return redirect(f"{reverse('version', args=[cluster, saved.number])}?{request.GET.urlencode()}".rstrip("?"))
        if draft.pk:
            draft.refresh_from_db()
    editor = None
    if "file" not in request.GET:
        with suppress(UnusableInput):  # Text that does not parse can be edited only as text.
            editor = Editor(cluster, draft.config, draft.findings, request.GET, request.POST)
    return show(
        request,
        cluster,
        "drafts/edit.html",
        editor=editor,
        file=file,
        **what_if(request, draft),
        **evidence(request, draft),
    )


def edited(request: HttpRequest, draft: ConfigVersion, file: ConfigForm) -> str:
    cluster, action = draft.cluster, request.POST.get("action")
    if action == "give":  # Relative, so it holds for whatever the text is now.
        return cluster.scheduler.edit(draft.config, transfer(request, draft))
    workflow.require_reviewed(draft, request.user, request.POST.get("digest", ""))
    if action == "file":
        if not file.is_valid():
            raise UnusableInput(" ".join(str(error) for errors in file.errors.values() for error in errors))
        text = file.cleaned_data["config"]
        keeps_crlf = "\r\n" in draft.config and not file.cleaned_data["file"]
        return drafts.read_config(cluster, text.replace("\n", "\r\n") if keeps_crlf else text)
    if "fix" in request.POST:
        fixes = [finding.fix for finding in draft.findings if finding.message == request.POST["fix"]]
        return cluster.scheduler.edit(draft.config, fixes[0] if fixes else [])
    return cluster.scheduler.edit(draft.config, Editor(cluster, draft.config, [], request.GET, request.POST).edits())


def transfer(request: HttpRequest, draft: ConfigVersion) -> list[Edit]:
    cluster, form = draft.cluster, GiveForm(request.POST)
    if not form.is_valid():
        raise UnusableInput("Move more than 0 and at most 100 points.")
    points, donor = form.cleaned_data["points"], form.cleaned_data["donor"]
    scenario, partition = scenario_for(cluster, draft.config), Lens(cluster, request.GET).partition
    return cluster.scheduler.transfer(
        scenario, request.GET.get("queue", ""), points, [donor] if donor else [], partition
    )


def save(request: HttpRequest, draft: ConfigVersion, config: str) -> ConfigVersion:
    if draft.pk:
        workflow.edit(draft, config, request.user)
        return draft
    if config == draft.config:
        raise UnusableInput("Nothing was changed.")
    proposal = drafts.propose(draft.cluster, config)
    proposal.base_number = draft.base_number  # So that saving fails if another version came into force meanwhile.
    return workflow.create(proposal, request.user)


def what_if(request: HttpRequest, draft: ConfigVersion) -> dict[str, Any]:
    """Puts the imagined changes on `draft`, which is not saved after this."""
    form = WhatIfForm(request.GET)
    asked = form.cleaned_data if form.is_valid() else {}
    if is_imagined := bool(asked.get("nodes") or asked.get("new")):
        scale, new = 1 + (asked["nodes"] or 0) / 100, new_queue_paths(asked["under"] or "root", asked["new"] or 0)
        imagined = preview(draft.cluster, draft.config, draft.base_config, scale, new)
        draft.changes, draft.findings = imagined.changes, imagined.evaluation.findings
    return {"what_if": form, "is_imagined": is_imagined}


def evidence(request: HttpRequest, version: ConfigVersion) -> dict[str, Any]:
    """What every page about one version shows. Templates call the functions among these only where needed."""
    cluster = version.cluster
    return {
        "version": version,
        "digest": version.digest,
        "effects": effects_of(cluster, version.config, version.changes, request.GET),
        "errors": [finding for finding in version.findings if finding.level == "error"],
        "warnings": [finding for finding in version.findings if finding.level == "warning"],
        "diff": lambda: diff_of(version.base, version),
        "freed": lambda: unblocked_applications(cluster, version.changes),
        "meanwhile": cluster.versions.filter(applied_at__gt=version.created_at)
        .defer(*version.LARGE_FIELDS)
        .order_by("-applied_at")[:10],
        "left_stopped": lambda: left_stopped(cluster) if version.restart_edits else [],
        "is_direct": not cluster.is_live or (cluster.writable and cluster.allow_apply),
    }
