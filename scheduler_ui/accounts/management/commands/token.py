"""The `token create` command."""

from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError, CommandParser

from scheduler_ui.accounts.first_admin import ensure_admin
from scheduler_ui.accounts.models import DEFAULT_TOKEN_DAYS, Token
from scheduler_ui.cli.base import ProductCommand


class Command(ProductCommand):
    help = "Prints a new API token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["create"])
        parser.add_argument("user")
        parser.add_argument("--write", action="store_true", help="allow changes too, as far as the user may make them")
        parser.add_argument("--name", default="", help="what it is for")
        parser.add_argument("--days", type=int, help=f"days until it expires ({DEFAULT_TOKEN_DAYS}, if the user may)")

    def handle(self, *, user: str, write: bool, name: str, days: int | None, **options: Any) -> None:
        if user == "admin":
            ensure_admin()
        owner = User.objects.filter(username=user).first()
        if owner is None:
            raise CommandError(f"There is no user {user!r}. Add one in the admin, under Users.")
        if not owner.is_active:
            raise CommandError(f"The user {user!r} is disabled. Make them active in the admin first.")
        self.stdout.write(Token.objects.issue(owner, name=name, write=write, days=days))
