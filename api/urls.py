from django.urls import include, path

PROTOCOLS = [path("", include("api.yarn.urls")), path("", include("api.yunikorn.urls"))]

urlpatterns = [
    path("ws/v1/", include(PROTOCOLS)),
    path("clusters/<cluster>/ws/v1/", include(PROTOCOLS)),
    path("api/v1/", include("api.v1.urls")),
]
