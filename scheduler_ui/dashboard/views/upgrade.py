"""The page that says what an upgrade of the scheduler would do with the config in force."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from msgspec.structs import replace

from scheduler_ui.clusters.changes.submissions import recent_submissions
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.scenarios import scenario_for
from scheduler_ui.dashboard.forms.upgrade import UpgradeForm
from scheduler_ui.dashboard.presenters.effects import build_effects_table
from scheduler_ui.dashboard.views.base import cluster_view, render_cluster_page
from scheduler_ui.schedulers.changes.upgrade import compare_releases, describe_submission, describe_verdict


@cluster_view
def preview_upgrade(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    releases = {"release": cluster.release, "upgrade_to": cluster.scheduler.latest_release}
    can_compare = bool(cluster.release or "release" in request.GET)
    form = UpgradeForm(releases | request.GET.dict() if can_compare else None, initial=releases)
    context: dict[str, Any] = {"form": form}
    if cluster.version and form.is_valid():
        context |= _compare(cluster, cluster.version.config, request.GET.get("page"), **form.cleaned_data)
    return render_cluster_page(request, cluster, "versions/upgrade.html", context)


def _compare(cluster: Cluster, config: str, page: str | None, release: str, upgrade_to: str) -> dict[str, Any]:
    scenario = replace(scenario_for(cluster, config), release=release)
    upgrade = compare_releases(cluster.scheduler, scenario, upgrade_to, recent_submissions(cluster, config))
    return {
        "verdict": describe_verdict(upgrade, release, upgrade_to),
        "loads": upgrade.after.valid,
        "findings": upgrade.new_findings(),
        "effects": build_effects_table(cluster, config, upgrade.changes, page),
        "moves": [(describe_submission(move.submission), move) for move in upgrade.moves],
    }
