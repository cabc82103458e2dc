"""Keeps a restore from giving back access that the replaced database had taken away."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from scheduler_ui.accounts.models import FirstStart, Token
from scheduler_ui.schedulers.findings import format_count


class DeletedIds:
    """The ids that a table has given out and no longer holds. Neither database gives out an id twice."""

    def __init__(self, model: type[Model], present: set[int]) -> None:
        self.last_id = _last_id(model._meta.db_table)
        self.present = present

    def __contains__(self, row_id: int) -> bool:
        return row_id <= self.last_id and row_id not in self.present


class Revocations:
    """Notes, before a restore, which tokens are revoked and which users are disabled or deleted."""

    def __init__(self) -> None:
        self.creation_times = _creation_times()
        self.disabled_names = set(User.objects.filter(is_active=False).values_list("username", flat=True))
        self.user_names = set(User.objects.values_list("username", flat=True))
        self.token_digests = set(Token.objects.values_list("digest", flat=True))
        self.deleted_users = DeletedIds(User, set(User.objects.values_list("pk", flat=True)))
        self.deleted_tokens = DeletedIds(Token, set(Token.objects.values_list("pk", flat=True)))

    def repeat(self) -> list[str]:
        """Revokes and disables the same in the restored database, and returns notes that say so."""
        # The ids of another site's rows mean nothing here.
        is_same_site = not self.creation_times.isdisjoint(_creation_times())
        notes = []
        revoked = [pk for pk in Token.objects.values_list("pk", flat=True) if pk in self.deleted_tokens]
        if revoked and is_same_site:
            Token.objects.filter(pk__in=revoked).delete()
            notes.append(f"Left out {format_count(len(revoked), 'token')} revoked since the backup.")
        disabled = []
        for user in User.objects.filter(is_active=True).order_by("username"):
            was_deleted = is_same_site and user.pk in self.deleted_users
            if was_deleted or user.username in self.disabled_names:
                user.is_active = False
                user.save()
                disabled.append(user.username)
        if disabled:
            notes.append(f"Disabled these users, who were disabled or deleted since the backup: {', '.join(disabled)}.")
        return notes

    def describe_added_access(self) -> list[str]:
        """Returns notes that name the active users and working tokens which the replaced database did not hold.

        An earlier restore may have removed them, and with them the record that they were revoked.
        """
        if not self.user_names:
            return []
        users = User.objects.filter(is_active=True).order_by("username")
        tokens = Token.objects.filter(user__is_active=True, expires_at__gt=timezone.now())
        added = [f"  user {user}" for user in users if user.username not in self.user_names]
        for digest, hint, owner in tokens.values_list("digest", "hint", "user__username"):
            if digest not in self.token_digests:
                added.append(f"  token {hint}… of {owner}")
        if not added:
            return []
        return ["These have access again. Disable or revoke in the admin any that should not:", *added]


def _creation_times() -> set[datetime]:
    """Returns when the site first started and when each user was added. Databases that share one are of one site.

    A backup of release 0.1.0 has only the users' times.
    """
    first_start = FirstStart.objects.values_list("at", flat=True)
    users_added = User.objects.values_list("date_joined", flat=True)
    return {*first_start, *users_added}


def _last_id(table: str) -> int:
    """Returns the highest id that a table has ever given out."""
    if connection.vendor == "postgresql":
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)"
    else:
        query = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
    with connection.cursor() as cursor:
        cursor.execute(query, [table])
        return cursor.fetchone()[0] or 0
