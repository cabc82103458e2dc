"""The addresses of our own API and of the schedulers' protocols."""

from django.urls import include, path

from api.yarn.urls import cluster_info

PROTOCOLS = [path("", include("api.yarn.urls")), path("", include("api.yunikorn.urls"))]

urlpatterns = [
    path("cluster", cluster_info),  # Not under a cluster's name: yarn-api-client would drop that prefix afterwards.
    path("ws/v1/", include(PROTOCOLS)),
    path("clusters/<cluster>/ws/v1/", include(PROTOCOLS)),
    path("api/v1/", include("api.v1.urls")),
]
