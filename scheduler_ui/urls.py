from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [
    path("", include("api.urls")),
    path("healthz", healthz),
    path("admin/", admin.site.urls),
    path("", include("scheduler_ui.dashboard.urls")),
]
