"""The page that edits a draft and shows its effects."""

from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.changes.preview import new_queue_paths, preview
from scheduler_ui.clusters.changes.scenarios import scenario_for
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.clusters.permissions import require_operator
from scheduler_ui.dashboard.forms.config_file import ConfigFileForm
from scheduler_ui.dashboard.forms.drafts import TransferForm, WhatIfForm
from scheduler_ui.dashboard.forms.queue_editor import QueueEditor
from scheduler_ui.dashboard.presenters.selection import Selection
from scheduler_ui.dashboard.presenters.version import version_context
from scheduler_ui.dashboard.views.base import cluster_view, errors_as_messages, render_cluster_page
from scheduler_ui.schedulers.model import Edit, UnusableInput


@cluster_view
def new_draft(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    """Opens the editor on the config in force. No draft is saved until the first edit."""
    require_operator(cluster, request.user)
    base = cluster.version
    if base is None:
        return redirect("upload_running", cluster)
    unsaved = ConfigVersion(cluster=cluster, base_number=base.number, config=base.config, valid=base.valid)
    return edit_draft(request, unsaved)


def edit_draft(request: HttpRequest, draft: ConfigVersion) -> HttpResponse:
    """Shows a draft's editor, and saves the edit that a POST brings."""
    cluster = draft.cluster
    file_form = ConfigFileForm(initial={"text": draft.config})
    if request.method == "POST":
        require_operator(cluster, request.user)
        if request.POST.get("action") == "file":
            file_form = ConfigFileForm(request.POST, request.FILES)
        with errors_as_messages(request):
            config = _apply_submitted_edit(request, draft, file_form)
            saved = _save(request, draft, config)
            return redirect(reverse("version", args=[cluster, saved.number], query=request.GET))
        if draft.pk:
            draft.refresh_from_db()

    editor = None
    if "file" not in request.GET:
        with suppress(UnusableInput):  # A config that does not parse can only be edited as a whole file.
            editor = QueueEditor(cluster, draft.config, draft.findings, request.GET, request.POST)
    what_if_form = WhatIfForm(request.GET)
    is_what_if = what_if_form.is_filled_in()
    if is_what_if:
        _preview_what_if(draft, what_if_form)
    context = version_context(draft, request.GET.get("page"))
    context.update(editor=editor, file_form=file_form, what_if_form=what_if_form, is_what_if=is_what_if)
    return render_cluster_page(request, cluster, "drafts/edit.html", context)


def _apply_submitted_edit(request: HttpRequest, draft: ConfigVersion, file_form: ConfigFileForm) -> str:
    """Returns the draft's text as changed by whichever of the page's forms was submitted."""
    scheduler = draft.cluster.scheduler
    action = request.POST.get("action")
    if action == "give":  # A transfer is relative, so it holds even if the text has changed meanwhile.
        return scheduler.edit(draft.config, _transfer_edits(request, draft))
    workflow.require_reviewed(draft, request.user, request.POST.get("digest", ""))
    if action == "file":
        return _read_whole_file(request, draft, file_form)
    if "fix" in request.POST:
        return scheduler.edit(draft.config, _fix_edits(draft, request.POST["fix"]))
    editor = QueueEditor(draft.cluster, draft.config, [], request.GET, request.POST)
    return scheduler.edit(draft.config, editor.edits())


def _transfer_edits(request: HttpRequest, draft: ConfigVersion) -> list[Edit]:
    """Returns the edits that give a queue more of its parent, at the cost of its siblings."""
    form = TransferForm(request.POST)
    if not form.is_valid():
        raise UnusableInput("Enter a percentage that is above 0 and at most 100.")
    cluster = draft.cluster
    donor = form.cleaned_data["donor"]
    return cluster.scheduler.transfer(
        scenario_for(cluster, draft.config),
        request.GET.get("queue", ""),
        form.cleaned_data["points"],
        [donor] if donor else [],
        Selection.from_query(cluster, request.GET).partition,
    )


def _read_whole_file(request: HttpRequest, draft: ConfigVersion, form: ConfigFileForm) -> str:
    """Returns the config that was uploaded or pasted. Pasted text gets the line endings that the draft has."""
    if not form.is_valid():
        problems = [str(error) for errors in form.errors.values() for error in errors]
        raise UnusableInput(" ".join(problems))
    text = form.cleaned_data["config"]
    if "\r\n" in draft.config and not form.cleaned_data["file"]:
        text = text.replace("\n", "\r\n")
    return drafts.read_config(draft.cluster, text, notify=lambda note: messages.warning(request, note))


def _fix_edits(draft: ConfigVersion, message: str) -> list[Edit]:
    """Returns the edits that fix the finding with this message, or none if the draft no longer has it."""
    for finding in draft.findings:
        if finding.message == message:
            return finding.fix
    return []


def _save(request: HttpRequest, draft: ConfigVersion, config: str) -> ConfigVersion:
    """Stores `config` as the draft's text, and returns the draft. The first edit creates it."""
    if draft.pk:
        workflow.edit(draft, config, request.user)
        return draft
    if config == draft.config:
        raise UnusableInput("Nothing was changed.")
    proposal = drafts.propose(draft.cluster, config)
    proposal.base_number = draft.base_number  # So that saving fails if another version came into force meanwhile.
    return workflow.create(proposal, request.user)


def _preview_what_if(draft: ConfigVersion, form: WhatIfForm) -> None:
    """Replaces the draft's effects and findings with those on an imagined cluster. They are not saved."""
    data = form.cleaned_data
    percent_more_nodes = data["nodes"] or 0
    new_queues = new_queue_paths(data["under"] or "root", data["new"] or 0)
    imagined = preview(draft.cluster, draft.config, draft.base_config, 1 + percent_more_nodes / 100, new_queues)
    draft.changes = imagined.changes
    draft.findings = imagined.evaluation.findings
