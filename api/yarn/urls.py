"""Every address that we answer or forward. Add none lightly: `scheduler-conf/format` is a GET that wipes the config."""

import re

from django.urls import re_path

from api.yarn import views
from api.yarn.base import YarnView

RESOURCES: dict[str, type[YarnView]] = {
    "cluster/info": views.Whole,
    "cluster/metrics": views.Whole,
    "cluster/scheduler": views.Whole,
    "cluster/nodes": views.Nodes,
    "cluster/nodes/{node}": views.OneNode,
    "cluster/apps": views.Apps,
    "cluster/apps/{app}": views.OneApp,
    "cluster/apps/{app}/state": views.AppState,
    "cluster/apps/{app}/queue": views.AppQueue,
    "cluster/apps/{app}/priority": views.AppField,
    "cluster/appstatistics": views.Statistics,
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
# A part starts with a letter or digit and has no `/`, `%` or `;`, so no gateway can read it as another path.
PART = r"(?P<\1>[0-9A-Za-z][-0-9A-Za-z_.:]*)"

# Also belongs at `/cluster`, where clients look for an active ResourceManager.
cluster_info = views.Whole.as_view(resource="cluster/info")

urlpatterns = [
    re_path(r"^cluster/?$", cluster_info),
    *(
        re_path("^" + re.sub(r"\{(\w+)\}", PART, resource) + "/?$", view.as_view(resource=resource))
        for resource, view in RESOURCES.items()
    ),
]
