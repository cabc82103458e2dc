"""The paths of the ResourceManager's API that we answer or forward.

Check what a path does before you add it. For example, `scheduler-conf/format` is a GET that wipes the config.
"""

import re

from django.urls import re_path

from api.yarn import views
from api.yarn.base import YarnView

RESOURCES: dict[str, type[YarnView]] = {
    "cluster/info": views.SnapshotView,
    "cluster/metrics": views.SnapshotView,
    "cluster/scheduler": views.SnapshotView,
    "cluster/nodes": views.NodeList,
    "cluster/nodes/{node}": views.NodeDetail,
    "cluster/apps": views.AppList,
    "cluster/apps/{app}": views.AppDetail,
    "cluster/apps/{app}/state": views.AppState,
    "cluster/apps/{app}/queue": views.AppQueue,
    "cluster/apps/{app}/priority": views.AppPriority,
    "cluster/appstatistics": views.AppStatistics,
    "cluster/apps/{app}/appattempts": views.Forwarded,
    "cluster/apps/{app}/appattempts/{attempt}": views.Forwarded,
    "cluster/apps/{app}/appattempts/{attempt}/containers": views.Forwarded,
    "cluster/apps/{app}/appattempts/{attempt}/containers/{container}": views.Forwarded,
    "cluster/apps/{app}/timeouts": views.Forwarded,
    "cluster/apps/{app}/timeouts/{type}": views.Forwarded,
    "cluster/get-node-labels": views.Forwarded,
    "cluster/get-rm-node-labels": views.Forwarded,
    "cluster/get-node-to-labels": views.Forwarded,
    "cluster/label-mappings": views.Forwarded,
    "cluster/nodes/{node}/get-labels": views.Forwarded,
}
# Replaces each `{name}`. A value starts with a letter or digit and has no `/`, `%` or `;`,
# so that no gateway can read it as another path.
PATH_PARAMETER = r"(?P<\1>[0-9A-Za-z][-0-9A-Za-z_.:]*)"

# The site also serves this at `/cluster`, where clients look for an active ResourceManager.
cluster_info = views.SnapshotView.as_view(resource="cluster/info")

urlpatterns = [re_path(r"^cluster/?$", cluster_info)]
for resource, view in RESOURCES.items():
    pattern = re.sub(r"\{(\w+)\}", PATH_PARAMETER, resource)
    urlpatterns.append(re_path(f"^{pattern}/?$", view.as_view(resource=resource)))
