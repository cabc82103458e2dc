"""The pages on which users manage their own tokens and password."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils import timezone
from django.views.decorators.cache import never_cache

from scheduler_ui.accounts.forms import NewPasswordForm, TokenForm
from scheduler_ui.accounts.models import Token

MAX_ID_DIGITS = 18


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    """Lists the user's tokens, and creates or revokes one."""
    user = cast(User, request.user)
    revoked_id = request.POST.get("revoke", "")
    if revoked_id.isdecimal():
        user.tokens.filter(pk=revoked_id[:MAX_ID_DIGITS]).delete()
        messages.success(request, "The token is revoked.")
        return redirect("tokens")
    form = TokenForm(user, request.POST or None)
    secret = ""
    if form.is_valid():
        # Django masks the CSRF token afresh for every page, so it tells one filled-in form from another.
        form_id = request.POST.get("csrfmiddlewaretoken", "")
        secret = Token.objects.issue_once(user, form_id, **form.cleaned_data)
        form = TokenForm(user)
    newest_first = user.tokens.order_by("-pk")
    context = {
        "form": form,
        "secret": secret,
        "tokens": newest_first.filter(expires_at__gt=timezone.now()),
        "expired_tokens": newest_first.filter(expires_at__lte=timezone.now()),
    }
    return render(request, "accounts/tokens.html", context)


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    form_class = NewPasswordForm
    template_name = "accounts/password_change.html"
    success_url = reverse_lazy("password_change")
    success_message = "Your password is changed, and your other browsers are signed out."
