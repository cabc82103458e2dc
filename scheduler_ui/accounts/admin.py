from django.contrib import admin
from django.http import HttpRequest

from scheduler_ui.accounts.models import Token


@admin.register(Token)
class TokenAdmin(admin.ModelAdmin):
    """Lists and revokes. Users make their own tokens, so that nobody else sees the secret."""

    list_display = ["hint", "name", "user", "write", "created_at", "expires_at"]
    list_filter = ["write"]
    search_fields = ["hint", "name", "user__username"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False
