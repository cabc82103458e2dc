"""The forms for a new API token and a new password."""

from typing import Any

from django import forms
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User

from scheduler_ui.accounts.models import default_token_days, max_token_days


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "nightly report"}))
    write = forms.BooleanField(label="May change what I may change", required=False)

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["days"] = forms.IntegerField(
            label="Valid for, in days", initial=default_token_days(user), min_value=1, max_value=max_token_days(user)
        )
        self.order_fields(["name", "days", "write"])


class NewPasswordForm(PasswordChangeForm):
    """Django's form, with help of one line in place of its lists."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = "At least 8 characters, and not a common password."
        self.fields["new_password2"].label = "New password again"
        self.fields["new_password2"].help_text = ""
