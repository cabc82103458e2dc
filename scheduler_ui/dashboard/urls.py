from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from scheduler_ui.dashboard.views import applications, clusters, drafts, history, queues, tokens, versions

CLUSTER = [
    path("", clusters.overview, name="overview"),
    path("nodes/", clusters.nodes, name="nodes"),
    path("retry/", clusters.retry, name="retry"),
    path("queues/", queues.queues, name="queues"),
    path("queues/<path:path>/", queues.queue, name="queue"),
    path("history/<path:path>/", history.history, name="history"),
    path("applications/", applications.applications, name="applications"),
    path("applications/<path:id>/", applications.application, name="application"),
    path("left-stopped/", versions.left_stopped, name="left_stopped"),
    path("draft/", drafts.draft, name="draft"),
    path("versions/", versions.versions, name="versions"),
    path("versions/compare/", versions.compare, name="compare"),
    path("versions/running/", versions.running, name="running"),
    path("versions/<int:number>/", versions.version, name="version"),
    path("versions/<int:number>/review/", versions.review, name="review"),
    path("versions/<int:number>/export/<form>/", versions.export, name="export"),
    path("versions/<int:number>/act/", versions.act, name="act"),
]

urlpatterns = [
    path("", clusters.home, name="home"),
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("add/", clusters.add, name="add"),
    path("clusters/", clusters.clusters, name="clusters"),
    path("clusters/<cluster>/", include(CLUSTER)),
]
