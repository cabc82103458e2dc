"""The admin's pages for tokens, identities, users and groups. They never let the site lose its last admin."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest

from scheduler_ui.accounts.disabling import delete_sessions
from scheduler_ui.accounts.last_admin import ADMIN_FLAGS, includes_every_admin, is_last_with_password, needs_no_password
from scheduler_ui.accounts.models import Identity, Token
from scheduler_ui.runtime.concurrent_edits import MergingForm, retry_on_duplicate

LAST_ADMIN = "This would leave the site without an admin. First make another user active, staff and a superuser."
LAST_PASSWORD = (
    "This is the last admin who can sign in while the provider is down, and an identity would end that. "
    "Link another account, or first give another admin a password."
)


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin):
    """Lists and revokes tokens. Users make their own, so that nobody else sees the secret."""

    list_display = ["hint", "name", "user", "write", "created_at", "expires_at"]
    list_filter = ["write"]
    search_fields = ["hint", "name", "user__username"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False


class IdentityForm(forms.ModelForm):
    def clean_user(self) -> User:
        user: User = self.cleaned_data["user"]
        if is_last_with_password(user):
            raise ValidationError(LAST_PASSWORD)
        return user


@admin.register(Identity)
class IdentityAdmin(admin.ModelAdmin):
    """Lets a user of the provider into an account that exists already. Its password then stops working."""

    form = IdentityForm
    list_display = ["subject", "issuer", "user"]
    search_fields = ["subject", "user__username"]
    autocomplete_fields = ["user"]
    changeform_view = retry_on_duplicate(admin.ModelAdmin.changeform_view)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"issuer": settings.OIDC_ISSUER}

    def save_model(self, request: HttpRequest, obj: Identity, form: IdentityForm, change: bool) -> None:
        super().save_model(request, obj, form, change)
        delete_sessions(obj.user)  # One that began with a password would last for weeks.


class UserForm(MergingForm, UserChangeForm):
    def clean(self) -> None:
        super().clean()
        stays_admin = all(self.cleaned_data.get(flag) for flag in ADMIN_FLAGS)
        if not (self.errors or stays_admin) and includes_every_admin([self.instance]):
            raise ValidationError(LAST_ADMIN)


class PasswordForm(AdminPasswordChangeForm):
    def clean(self) -> None:
        super().clean()
        can_sign_in = self.cleaned_data["set_usable_password"] or needs_no_password(self.user)
        if not can_sign_in and includes_every_admin([self.user]):
            self.add_error("usable_password", LAST_ADMIN)


admin.site.unregister([Group, User])
if settings.OIDC_ISSUER:
    admin.site.login_template = "accounts/admin_login.html"


@admin.register(Group)
class GroupAdmin(auth_admin.GroupAdmin):
    form = MergingForm
    fields = ["name", "permissions"]
    changeform_view = retry_on_duplicate(auth_admin.GroupAdmin.changeform_view)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin):
    """Django's pages for users. They refuse to demote, disable or delete the last admin."""

    form = UserForm
    change_password_form = PasswordForm
    readonly_fields = ["last_login", "date_joined"]
    changeform_view = retry_on_duplicate(auth_admin.UserAdmin.changeform_view)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists what deleting these users would delete. Marks the last admin as protected, which blocks it."""
        deleted, counts, missing_permissions, protected = super().get_deleted_objects(objs, request)
        if includes_every_admin(objs):
            protected = [*protected, LAST_ADMIN]
        return deleted, counts, missing_permissions, protected

    def response_action(self, *args: Any, **kwargs: Any) -> Any:
        with transaction.atomic():  # Keeps the admins locked from the check above to the deletion.
            return super().response_action(*args, **kwargs)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> Any:
        with transaction.atomic():
            return super().user_change_password(request, id, form_url)
