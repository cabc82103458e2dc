"""The paths of YuniKorn's API that we answer, below `ws/v1/`."""

from django.urls import re_path

from api.yunikorn import applications, snapshots

PARTITION = "partition/(?P<partition>[^/]+)"
QUEUE = f"{PARTITION}/queue/(?P<queue>[^/]+)"
ROUTES = {
    f"{QUEUE}/applications": applications.QueueApplications,
    f"{QUEUE}/applications/(?P<state>[^/]+)": applications.QueueApplicationsByState,
    f"{QUEUE}/application/(?P<application>[^/]+)": applications.ApplicationDetail,
    f"{PARTITION}/applications/(?P<state>[^/]+)": applications.PartitionApplications,
    f"{PARTITION}/application/(?P<application>[^/]+)": applications.ApplicationDetail,
    QUEUE: snapshots.QueueDetail,
    f"{PARTITION}/nodes": snapshots.NodeList,
    f"{PARTITION}/node/(?P<node>[^/]+)": snapshots.NodeDetail,
    f"{PARTITION}/usage/(?P<kind>user|group)/(?P<name>[^/]+)": snapshots.UsageDetail,
    f"{PARTITION}/(?P<path>queues|placementrules|usage/users|usage/groups)": snapshots.SnapshotView,
    "(?P<path>clusters|partitions|history/apps|history/containers)": snapshots.SnapshotView,
    "(?P<path>scheduler/healthcheck|scheduler/node-utilizations)": snapshots.SnapshotView,
    "(?!cluster(?:/|$)).*": snapshots.UnknownPath,  # YARN's addresses start with `cluster`.
}

urlpatterns = [re_path(f"^{route}/?$", view.as_view()) for route, view in ROUTES.items()]
