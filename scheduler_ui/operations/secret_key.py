"""Checks that this process has the secret key with which clusters' credentials are encrypted."""

import json

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.encryption import SECRETS, CredentialsUnreadable, decrypt
from scheduler_ui.runtime.folders import secret_key_file

FIRST_MIGRATION = ("clusters", "0001_initial")
ENCRYPTING_MIGRATION = ("clusters", "0003_encrypt_credentials")


def clusters_with_unreadable_credentials() -> list[str]:
    """Returns the names of the clusters whose password or token was encrypted with another secret key."""
    names = []
    for name, credentials in Cluster.objects.order_by("name").values_list("name", "encrypted_credentials"):
        try:
            decrypt(credentials)
        except CredentialsUnreadable:
            names.append(name)
    return names


def require_site_key_before_encrypting() -> None:
    """Stops an upgrade that would encrypt credentials in PostgreSQL with a key that the rest of the site lacks.

    A generated key is the site's own if its file is older than the tables. A newer file may be a copy of that key,
    or a key made for another machine or container, which may vanish with it.
    """
    if connection.vendor != "postgresql" or not settings.SECRET_KEY_IS_GENERATED:
        return
    applied = MigrationRecorder(connection).applied_migrations()
    if FIRST_MIGRATION not in applied or ENCRYPTING_MIGRATION in applied:
        return
    key_is_newer = secret_key_file().stat().st_mtime > applied[FIRST_MIGRATION].applied.timestamp()
    if key_is_newer and _has_plain_credentials():
        raise SystemExit(
            f"This upgrade encrypts clusters' credentials. The file {secret_key_file()} is newer than the database, "
            "so we cannot tell whether it is a copy of the site's key or a new one. Give every process the same "
            "SCHEDULER_UI_SECRET_KEY, such as the text of the secret-key file in the web server's data folder. "
            "Nothing was changed."
        )


def _has_plain_credentials() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT credentials FROM clusters_cluster")
        stored = [json.loads(text) for (text,) in cursor.fetchall()]
    return any(credentials.get(name) for credentials in stored for name in SECRETS)
