"""Adds the record of each version's life, and the columns for erasing, deleting and surviving a clock jump."""

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

ACTIONS = [
    ("create", "Drafted"),
    ("edit", "Edited"),
    ("discard", "Discarded"),
    ("apply", "Asked to apply"),
    ("cancel", "Asked to cancel"),
    ("roll_back", "Rolled back"),
    ("fail", "Failed"),
    ("finish", "Came into force"),
    ("record", "Recorded as running"),
    ("erase", "Text erased"),
]


class Migration(migrations.Migration):
    dependencies = [("clusters", "0001_initial")]

    operations = [
        migrations.RenameField("cluster", "credentials", "encrypted_credentials"),
        migrations.RenameField("cluster", "sync_memo", "poll_state"),
        migrations.RenameField("cluster", "tidied_at", "retention_due_at"),
        migrations.AddField("cluster", "is_deleted", models.BooleanField(default=False)),
        migrations.AddField("cluster", "reveals_config", models.BooleanField(default=False)),
        migrations.AddField("cluster", "access_warning", models.TextField(blank=True)),
        migrations.AddField("cluster", "sync_scheduled_at", models.DateTimeField(default=django.utils.timezone.now)),
        migrations.AddField("configversion", "is_erased", models.BooleanField(default=False)),
        migrations.AddField("configversion", "restart_edits", models.TextField(default="[]"), preserve_default=False),
        migrations.AddIndex(
            "configversion",
            models.Index(fields=["cluster"], condition=~models.Q(restart_edits="[]"), name="version_stopped_queues"),
        ),
        migrations.CreateModel(
            name="VersionEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.TextField(choices=ACTIONS)),
                ("user", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "version",
                    models.ForeignKey("clusters.configversion", django.db.models.deletion.CASCADE, related_name="events"),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
    ]
