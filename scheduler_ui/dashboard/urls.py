"""The addresses of the pages."""

from django.urls import include, path

from scheduler_ui.dashboard.views import (
    activity,
    add_cluster,
    advice,
    applications,
    clusters,
    drafts,
    history,
    merging,
    queues,
    replays,
    review,
    upgrade,
    usage,
    versions,
)

CLUSTER_PAGES = [
    path("", clusters.overview, name="overview"),
    path("activity/", activity.activity_list, name="activity"),
    path("nodes/", clusters.node_list, name="nodes"),
    path("retry/", clusters.retry_sync, name="retry"),
    path("queues/", queues.queue_tree, name="queues"),
    path("queues/<path:path>/", queues.queue_detail, name="queue"),
    path("history/<path:path>/", history.queue_history, name="history"),
    path("applications/", applications.application_list, name="applications"),
    path("applications/<path:application_id>/", applications.application_detail, name="application"),
    path("usage/", usage.who_used, name="usage"),
    path("usage/waits/", usage.who_waited, name="waits"),
    path("usage/guarantees/", usage.whose_guarantee, name="guarantees"),
    path("left-stopped/", versions.resolve_stopped_queues, name="left_stopped"),
    path("fix/", advice.draft_fix, name="draft_fix"),
    path("draft/", drafts.new_draft, name="draft"),
    path("draft/conflicts/", merging.settle_conflicts, name="conflicts"),
    path("replays/", replays.replay_list, name="replays"),
    path("replays/<int:replay_id>/", replays.replay_detail, name="replay"),
    path("replays/<int:replay_id>/act/", replays.run_replay_action, name="replay_action"),
    path("versions/", versions.version_list, name="versions"),
    path("versions/compare/", versions.compare_versions, name="compare"),
    path("versions/upgrade/", upgrade.preview_upgrade, name="upgrade"),
    path("versions/running/", versions.upload_running_config, name="upload_running"),
    path("versions/<int:number>/", versions.version_detail, name="version"),
    path("versions/<int:number>/review/", review.review_draft, name="review"),
    path("versions/<int:number>/approve/", review.approve_draft, name="approve"),
    path("versions/<int:number>/export/<file_format>/", versions.export_version, name="export"),
    path("versions/<int:number>/rebase/", merging.rebase_draft, name="rebase"),
    path("versions/<int:number>/revert/", merging.revert_version, name="revert"),
    path("versions/<int:number>/act/", versions.run_version_action, name="version_action"),
]

urlpatterns = [
    path("", clusters.home, name="home"),
    path("add/", add_cluster.add_cluster, name="add"),
    path("clusters/", clusters.cluster_list, name="clusters"),
    path("clusters/<cluster>/", include(CLUSTER_PAGES)),
]
