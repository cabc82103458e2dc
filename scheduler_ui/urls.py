"""The site's addresses: the APIs, monitoring, the admin, accounts and the dashboard."""

from django.conf import settings
from django.contrib import admin
from django.urls import include, path

from scheduler_ui.operations import health, metrics

handler400 = "scheduler_ui.runtime.middleware.bad_request"
handler500 = "scheduler_ui.runtime.outages.server_error"

urlpatterns = [
    path("", include("api.urls")),
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", metrics.MetricsView.as_view()),
    path("admin/", admin.site.urls),
    path("", include("scheduler_ui.accounts.urls")),
    path("", include("scheduler_ui.dashboard.urls")),
]
if settings.OIDC_ISSUER:
    urlpatterns.append(path("login/oidc/", include("scheduler_ui.accounts.oidc.urls")))
