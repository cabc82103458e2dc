"""The addresses below `/api/v1/`."""

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from api.v1 import (
    activity,
    applications,
    applying,
    clusters,
    demand,
    evaluate,
    plan,
    queues,
    replay,
    schema,
    usage,
    versions,
    workload,
)

app_name = "api"

CLUSTER = [
    path("", clusters.ClusterDetail.as_view(), name="cluster"),
    path("nodes/", clusters.NodeList.as_view(), name="nodes"),
    path("demand/", demand.DemandList.as_view(), name="demand"),
    path("templates/", queues.TemplateList.as_view(), name="templates"),
    path("queues/", queues.QueueList.as_view(), name="queues"),
    path("queues/<path:path>/applications/", applications.QueueApplicationList.as_view(), name="queue-applications"),
    path("queues/<path:path>/history/", queues.QueueHistory.as_view(), name="queue-history"),
    path("queues/<path:path>/demand/", demand.QueueHours.as_view(), name="queue-demand"),
    path("queues/<path:path>/", queues.QueueDetail.as_view(), name="queue"),
    path("applications/", applications.ApplicationList.as_view(), name="applications"),
    path("applications/<path:id>/kill/", applications.Kill.as_view(), name="kill"),
    path("applications/<path:id>/move/", applications.Move.as_view(), name="move"),
    path("applications/<path:id>/", applications.ApplicationDetail.as_view(), name="application"),
    path("usage/", usage.UsageReport.as_view(), name="usage"),
    path("workload/", workload.ClusterWorkload.as_view(), name="workload"),
    path("activity/", activity.ActivityList.as_view(), name="activity"),
    path("timed-changes/", applying.TimedChangeList.as_view(), name="timed-changes"),
    path("plan/", plan.PlanView.as_view(), name="plan"),
    path("versions/", versions.VersionList.as_view(), name="versions"),
    path("versions/<int:number>/", versions.VersionDetail.as_view(), name="version"),
    path("versions/<int:number>/progress/", plan.ProgressView.as_view(), name="progress"),
    path("versions/<int:number>/rebase/", versions.Rebase.as_view(), name="rebase"),
    path("versions/<int:number>/revert/", versions.Revert.as_view(), name="revert"),
    path("versions/<int:number>/ask-approval/", applying.AskForApproval.as_view(), name="ask-approval"),
    path("versions/<int:number>/approve/", applying.Approve.as_view(), name="approve"),
    path("versions/<int:number>/apply/", applying.Apply.as_view(), name="apply"),
    path("versions/<int:number>/cancel/", applying.Cancel.as_view(), name="cancel"),
    path("versions/<int:number>/keep/", applying.Keep.as_view(), name="keep"),
    path("versions/<int:number>/erase/", versions.Erase.as_view(), name="erase"),
    path("versions/<int:number>/export/", versions.Export.as_view(), name="export"),
]

urlpatterns = [
    path("", schema.Reference.as_view(url_name="api:schema"), name="docs"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("evaluate/", evaluate.Evaluate.as_view(), name="evaluate"),
    path("replay/", replay.Replay.as_view(), name="replay"),
    path("clusters/", clusters.ClusterList.as_view(), name="clusters"),
    path("clusters/<str:cluster>/", include(CLUSTER)),
]
