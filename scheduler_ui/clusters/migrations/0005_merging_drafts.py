"""Adds the earlier texts of drafts, more of each version's effects, ignored warnings and the start of a poll."""

from hashlib import sha256
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

ACTIONS = [
    ("create", "Drafted"),
    ("edit", "Edited"),
    ("rebase", "Carried onto a newer version"),
    ("export", "Exported"),
    ("discard", "Discarded"),
    ("apply", "Asked to apply"),
    ("cancel", "Asked to cancel"),
    ("roll_back", "Rolled back"),
    ("fail", "Failed"),
    ("finish", "Came into force"),
    ("record", "Recorded as running"),
    ("erase", "Text erased"),
]


def fill_in_digests(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("clusters", "ConfigVersion").objects.using(schema_editor.connection.alias)
    for pk in list(versions.values_list("pk", flat=True)):
        version = versions.filter(pk=pk)
        config = version.values_list("config", flat=True).get()
        version.update(digest=sha256(config.encode()).hexdigest())


class Migration(migrations.Migration):
    dependencies = [("clusters", "0004_drop_unused_site_settings")]

    operations = [
        migrations.AddField("cluster", "ignored_codes", models.TextField(default="[]"), preserve_default=False),
        migrations.AddField("cluster", "asking_since", models.DateTimeField(null=True, blank=True)),
        migrations.AddField("configversion", "access", models.TextField(default="[]"), preserve_default=False),
        migrations.AddField("configversion", "draining", models.TextField(default="[]"), preserve_default=False),
        migrations.AddField("configversion", "placements", models.TextField(default="{}"), preserve_default=False),
        migrations.AddField("configversion", "changed_queues", models.TextField(default="[]"), preserve_default=False),
        migrations.AddField(
            "configversion", "digest", models.TextField(default="", editable=False), preserve_default=False
        ),
        migrations.AddIndex("configversion", models.Index(fields=["cluster", "digest"], name="version_digest")),
        migrations.AlterField("versionevent", "action", models.TextField(choices=ACTIONS)),
        migrations.CreateModel(
            name="EarlierText",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.TextField()),
                ("kept_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("config", models.TextField()),
                (
                    "cluster",
                    models.ForeignKey("clusters.cluster", django.db.models.deletion.CASCADE, related_name="earlier_texts"),
                ),
            ],
            options={"constraints": [models.UniqueConstraint(fields=["cluster", "digest"], name="one_text_per_digest")]},
        ),
        migrations.RunPython(fill_in_digests, migrations.RunPython.noop),
    ]
