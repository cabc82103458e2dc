from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from scheduler_ui.accounts.models import Token
from scheduler_ui.dashboard.forms import TokenForm
from scheduler_ui.dashboard.views.base import site_view, telling_failures


@site_view
def tokens(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if (revoked := request.POST.get("revoke", "")).isdecimal():
        user.tokens.filter(pk=revoked[:18]).delete()
        messages.success(request, "The token is revoked.")
        return redirect("tokens")
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        with telling_failures(request):
            secret, form = Token.objects.issue(user, **form.cleaned_data), TokenForm()
    return render(
        request, "accounts/tokens.html", {"form": form, "secret": secret, "tokens": user.tokens.order_by("-pk")}
    )
