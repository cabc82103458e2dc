"""The page that edits a draft and shows its effects."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from scheduler_ui.clusters.changes import editing
from scheduler_ui.clusters.changes.preview import preview
from scheduler_ui.clusters.forms.submission import SubmissionForm
from scheduler_ui.clusters.models import Cluster, ConfigVersion, Replay
from scheduler_ui.clusters.permissions import require_proposer
from scheduler_ui.clusters.replays import actions
from scheduler_ui.clusters.scenarios import placement_of
from scheduler_ui.dashboard.forms.drafts import WhatIfForm
from scheduler_ui.dashboard.forms.editor import Editor
from scheduler_ui.dashboard.presenters.version import version_context
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.schedulers.changes.merge import MergeConflict


@cluster_view
def new_draft(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Leads to the user's open draft. With none, it edits the config in force, and the first edit makes the draft."""
    require_proposer(cluster, request.user)
    base = cluster.version
    if base is None:
        return redirect("upload_running", cluster)
    own_draft = cluster.versions.own_draft(request.user)
    if own_draft and request.method != "POST":
        return redirect(reverse("version", args=[cluster, own_draft.number], query=request.GET))
    unsaved = ConfigVersion(
        cluster=cluster, base_number=base.number, config=base.config, digest=base.digest, valid=base.valid
    )
    return edit_draft(request, unsaved)


def edit_draft(request: HttpRequest, draft: ConfigVersion) -> HttpResponse:
    """Shows a draft's editor, and saves what a POST brings. After an error, the page keeps all that was typed."""
    cluster = draft.cluster
    editor = None
    if request.method == "POST":
        require_proposer(cluster, request.user)
        with errors_as_messages(request):
            shown = editing.text_with_digest(cluster, request.POST.get("digest", draft.digest))
            editor = Editor(request, draft, shown)
            edited = editor.edited_config()
            if edited is not None:
                return _save(request, editor, edited)
            messages.error(request, "Nothing was saved. Correct the marked fields.")
        if editor is None:
            return redirect(request.get_full_path())

    editor = editor or Editor(request, draft, draft.config)  # Its fields get the findings of today's cluster.
    what_if = _what_if_context(request, draft)  # This replaces the draft's effects and findings.
    context = version_context(draft, request.GET.get("page"), request.user)
    context |= what_if | _placement_context(request, draft)
    context |= {"editor": editor, "keeps_editor": "X-Editor" in request.headers}
    return render_cluster_page(request, cluster, "drafts/edit.html", context)


def _save(request: HttpRequest, editor: Editor, edited: str) -> HttpResponse:
    """Saves the user's changes, and leads on to the draft, its replay or its review. A conflict asks first."""
    cluster = editor.cluster
    draft = editor.draft if editor.draft.pk else None
    query = QueryDict(request.POST["next"]) if request.POST.get("next") else request.GET
    if edited == editor.shown and draft is None:
        if not request.POST.get("next"):
            messages.warning(request, "Nothing was changed.")
        return redirect(reverse("draft", args=[cluster], query=query))
    if draft and edited == editor.shown:
        saved = draft
    else:
        try:
            saved = editing.save(cluster, request.user, editor.shown, edited, draft)
        except MergeConflict:
            return redirect(editing.conflict_url(cluster, editor.shown, edited, draft))
    if draft and saved.number != draft.number:
        messages.warning(request, f"Version {draft.number} is no longer a draft, so your changes are in {saved}.")
    if "replay" in request.POST:
        return _start_replay(request, saved)
    if "review" in request.POST:
        return redirect("review", cluster, saved.number)
    resized = [] if saved.valid else editor.just_resized()  # "Fix it" keeps these.
    return redirect(reverse("version", args=[cluster, saved.number], query=dict(query.lists()) | {"resized": resized}))


def _start_replay(request: HttpRequest, draft: ConfigVersion) -> HttpResponse:
    """Replays last week under a draft. If that needs other choices, leads to the form that asks for them."""
    cluster = draft.cluster
    if cluster.runs_applications:
        with errors_as_messages(request):
            replay = actions.submit(actions.propose(draft, Replay.Kind.COMPARE), request.user)
            return redirect("replay", cluster, replay.pk)
    if not draft.valid or draft.base_has_moved:
        return redirect("version", cluster, draft.number)
    return redirect(reverse("replays", args=[cluster], query={"version": draft.number}))


def _what_if_context(request: HttpRequest, draft: ConfigVersion) -> dict[str, Any]:
    """Returns the What if form. If it is filled in, the draft gets the effects on that imagined cluster, unsaved."""
    form = WhatIfForm(request.GET)
    if not form.is_filled_in():
        return {"what_if_form": form}
    scale = 1 + (form.cleaned_data["nodes"] or 0) / 100
    imagined = preview(draft.cluster, draft.config, draft.base_config, scale, form.new_queues(), is_for_now=True)
    if imagined.evaluation.valid:
        form.check_created(draft.cluster, imagined.evaluation.queues)
    if form.errors:
        return {"what_if_form": form}
    draft.changes = imagined.changes
    draft.findings = imagined.evaluation.findings
    return {"what_if_form": form, "is_what_if": True}


def _placement_context(request: HttpRequest, draft: ConfigVersion) -> dict[str, Any]:
    """Returns the "Where would a job land?" form. Once it is filled in, adds the answers of the draft and of today."""
    form = SubmissionForm(request.GET if "user" in request.GET else None)
    if not form.is_valid():
        return {"placement_form": form}
    queue, reason = placement_of(draft.cluster, form.submission(), draft.config)
    queue_today, _ = placement_of(draft.cluster, form.submission())
    return {"placement_form": form, "placement": {"queue": queue, "reason": reason, "queue_today": queue_today}}
