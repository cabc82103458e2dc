"""Drops the yarn-site.xml settings that we do not read, and the findings that may quote one. They can be passwords."""

import json
from typing import Any

from django.db import migrations

from scheduler_ui.schedulers import get_scheduler


def drop_unused_site_settings(apps: Any, schema_editor: Any) -> None:
    for cluster in apps.get_model("clusters", "Cluster").objects.all():
        site = json.loads(cluster.site)
        used = get_scheduler(cluster.kind).used_site_settings(site)
        if used == site:
            continue
        cluster.site = json.dumps(used)
        cluster.findings = "[]"
        cluster.inputs += 1  # Its findings and explanations are computed again.
        cluster.revision += 1
        cluster.save()
        for key in site.keys() - used.keys():
            cluster.versions.filter(config__contains="${" + key + "}").update(findings="[]")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0003_encrypt_credentials")]

    operations = [migrations.RunPython(drop_unused_site_settings)]
