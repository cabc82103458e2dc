from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path
from django.views.generic import RedirectView

elsewhere = RedirectView.as_view(url="/admin/")

CLUSTER = [
    path("", elsewhere, name="overview"),
    path("queues/<path:path>/", elsewhere, name="queue"),
    path("applications/<path:id>/", elsewhere, name="application"),
    path("versions/<int:number>/", elsewhere, name="version"),
]

urlpatterns = [
    path("", elsewhere, name="home"),
    path("login/", LoginView.as_view(template_name="admin/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("clusters/<cluster>/", include(CLUSTER)),
]
