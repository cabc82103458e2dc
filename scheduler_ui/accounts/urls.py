"""The addresses for signing in and for a user's own account."""

from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from scheduler_ui.accounts import views

urlpatterns = [
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password_change"),
    path("tokens/", views.tokens, name="tokens"),
]
