"""Encrypts each cluster's password and token, and says which schedulers reveal their config."""

import json
from typing import Any

from django.db import migrations
from django.db.models import Q

from scheduler_ui.clusters.models.encryption import SECRETS, encrypt_secret


def encrypt_credentials(apps: Any, schema_editor: Any) -> None:
    for cluster in apps.get_model("clusters", "Cluster").objects.all():
        credentials = json.loads(cluster.encrypted_credentials)
        for name in SECRETS:
            if credentials.get(name):
                credentials[name] = encrypt_secret(credentials[name])
        cluster.encrypted_credentials = json.dumps(credentials)
        cluster.save(update_fields=["encrypted_credentials"])


def fill_in_reveals_config(apps: Any, schema_editor: Any) -> None:
    clusters = apps.get_model("clusters", "Cluster").objects
    clusters.filter(Q(writable=True) | Q(kind="yunikorn")).exclude(urls="[]").update(reveals_config=True)
    clusters.update(poll_state="{}")  # So that the next sync asks each scheduler about itself again.


class Migration(migrations.Migration):
    dependencies = [("clusters", "0002_workflow_and_deletion")]

    operations = [migrations.RunPython(encrypt_credentials), migrations.RunPython(fill_in_reveals_config)]
