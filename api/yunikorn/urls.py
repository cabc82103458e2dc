"""YuniKorn's read protocol, below `ws/v1/`."""

from django.urls import re_path

from api.yunikorn import applications, snapshots

PARTITION = "partition/(?P<partition>[^/]+)"
QUEUE = f"{PARTITION}/queue/(?P<queue>[^/]+)"
ROUTES = {
    f"{QUEUE}/applications": applications.QueueApplications,
    f"{QUEUE}/applications/(?P<state>[^/]+)": applications.QueueApplicationsByState,
    f"{QUEUE}/application/(?P<application>[^/]+)": applications.OneApplication,
    f"{PARTITION}/applications/(?P<state>[^/]+)": applications.PartitionApplications,
    f"{PARTITION}/application/(?P<application>[^/]+)": applications.OneApplication,
    QUEUE: snapshots.OneQueue,
    f"{PARTITION}/nodes": snapshots.Nodes,
    f"{PARTITION}/node/(?P<node>[^/]+)": snapshots.OneNode,
    f"{PARTITION}/usage/(?P<kind>user|group)/(?P<name>[^/]+)": snapshots.OneUsage,
    f"{PARTITION}/(?P<path>queues|placementrules|usage/users|usage/groups)": snapshots.Whole,
    "(?P<path>clusters|partitions|history/apps|history/containers)": snapshots.Whole,
    "(?P<path>scheduler/healthcheck|scheduler/node-utilizations)": snapshots.Whole,
    "(?!cluster(?:/|$)).*": snapshots.Unknown,  # YARN's addresses start with `cluster`.
}

urlpatterns = [re_path(f"^{route}/?$", view.as_view()) for route, view in ROUTES.items()]
