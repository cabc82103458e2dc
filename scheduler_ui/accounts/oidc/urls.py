"""The addresses for signing in through the provider."""

from django.urls import path

from scheduler_ui.accounts.oidc import views

urlpatterns = [
    path("", views.start, name="oidc_start"),
    path("callback/", views.callback, name="oidc_callback"),
]
