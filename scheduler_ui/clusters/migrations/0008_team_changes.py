"""Adds approvals, timed changes, receivers and Kubernetes access. Kills and moves join the events of versions."""

from typing import Any

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from django.db.models import OuterRef, Subquery

CASCADE = django.db.models.deletion.CASCADE
ACTIONS = [
    ("create", "Drafted"),
    ("edit", "Edited"),
    ("rebase", "Carried onto a newer version"),
    ("export", "Exported"),
    ("discard", "Discarded"),
    ("ask", "Asked for approval"),
    ("approve", "Approved"),
    ("schedule", "Scheduled"),
    ("unschedule", "Stopped the schedule"),
    ("skip", "Skipped a timed change"),
    ("apply", "Asked to apply"),
    ("cancel", "Asked to cancel"),
    ("roll_back", "Rolled back"),
    ("fail", "Failed"),
    ("finish", "Came into force"),
    ("record", "Recorded as running"),
    ("found", "Found on the scheduler"),
    ("erase", "Text erased"),
    ("kill", "Asked to kill"),
    ("move", "Asked to move"),
    ("settings", "Changed the settings"),
    ("access", "Changed access"),
]


def gather_events(apps: Any, schema_editor: Any) -> None:
    events = apps.get_model("clusters", "Event").objects
    versions = apps.get_model("clusters", "ConfigVersion").objects
    events.update(cluster=Subquery(versions.filter(pk=OuterRef("version")).values("cluster")))
    for old in apps.get_model("clusters", "ApplicationAction").objects.order_by("pk"):
        action, _, queue = old.action.partition(" to ")
        events.create(
            cluster_id=old.cluster_id,
            at=old.at,
            user=old.user,
            action=action,
            application_id=old.application_id,
            detail=f"To {queue}. {old.outcome}" if queue else old.outcome,
        )


class Migration(migrations.Migration):
    dependencies = [("clusters", "0007_usage_and_replays")]

    operations = [
        migrations.RenameModel("VersionEvent", "Event"),
        migrations.AddField("event", "application_id", models.TextField(blank=True, default="")),
        migrations.AddField("event", "detail", models.TextField(blank=True, default="")),
        migrations.AddField(
            "event", "cluster", models.ForeignKey("clusters.cluster", CASCADE, null=True, db_index=False)
        ),
        migrations.AlterField("event", "action", models.TextField(choices=ACTIONS)),
        migrations.AlterField(
            "event",
            "version",
            models.ForeignKey("clusters.configversion", CASCADE, null=True, blank=True, related_name="events"),
        ),
        migrations.RunPython(gather_events),
        migrations.AlterField(
            "event", "cluster", models.ForeignKey("clusters.cluster", CASCADE, related_name="events", db_index=False)
        ),
        migrations.DeleteModel("ApplicationAction"),
        migrations.CreateModel(
            name="TimedChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.TextField()),
                ("timing", models.TextField()),
                ("due_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="cluster",
            name="require_approval",
            field=models.BooleanField(
                default=False,
                help_text="An operator who has not edited a draft must approve it. Viewers may then make drafts.",
            ),
        ),
        migrations.AddField(
            model_name="configversion",
            name="approved_by",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="configversion",
            name="awaits_approval",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="configversion",
            name="status",
            field=models.TextField(
                choices=[
                    ("draft", "Draft"),
                    ("scheduled", "Scheduled"),
                    ("applying", "Applying"),
                    ("applied", "Applied"),
                    ("failed", "Failed"),
                    ("discarded", "Discarded"),
                ],
                default="draft",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["cluster", "at"], name="event_by_time"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["cluster", "action", "at"], name="event_by_action"),
        ),
        migrations.AddField(
            model_name="timedchange",
            name="cluster",
            field=models.ForeignKey(on_delete=CASCADE, related_name="timed_changes", to="clusters.cluster"),
        ),
        migrations.AddField(
            model_name="timedchange",
            name="in_force",
            field=models.OneToOneField(
                blank=True, null=True, on_delete=CASCADE, related_name="+", to="clusters.configversion"
            ),
        ),
        migrations.AddField(
            model_name="timedchange",
            name="reverting",
            field=models.OneToOneField(
                blank=True, null=True, on_delete=CASCADE, related_name="+", to="clusters.configversion"
            ),
        ),
        migrations.AddField(
            model_name="timedchange",
            name="version",
            field=models.OneToOneField(on_delete=CASCADE, related_name="timed_change", to="clusters.configversion"),
        ),
        migrations.CreateModel(
            name="Receiver",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        help_text="Stands for the address in lists and in the cluster's activity.", max_length=100
                    ),
                ),
                ("service", models.TextField()),
                ("encrypted_address", models.TextField()),
                ("site_url", models.TextField()),
                (
                    "starved_minutes",
                    models.PositiveIntegerField(
                        default=10,
                        help_text="It is told of a queue that has been starved for this long.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                        verbose_name="minutes starved",
                    ),
                ),
                ("last_event_id", models.BigIntegerField(default=0)),
                ("episodes", models.TextField()),
                ("episodes_told_at", models.DateTimeField(blank=True, null=True)),
                ("sent_at", models.DateTimeField(blank=True, null=True, verbose_name="last notice")),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "cluster",
                    models.ForeignKey(
                        db_index=False, on_delete=CASCADE, related_name="receivers", to="clusters.cluster"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("cluster", "name"), name="one_receiver_per_name")],
            },
        ),
        migrations.AddField(
            model_name="cluster",
            name="config_key",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="cluster",
            name="config_owner",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="cluster",
            name="kubeconfig",
            field=models.TextField(blank=True, default="", editable=False),
        ),
        migrations.AddField(
            model_name="cluster",
            name="namespace",
            field=models.CharField(
                blank=True,
                default="",
                help_text="For a YuniKorn in the Kubernetes that this site has access to. Its ConfigMaps there are then used.",
                max_length=63,
                validators=[
                    django.core.validators.RegexValidator(
                        "\\A[a-z0-9]([a-z0-9-]*[a-z0-9])?\\Z", "A namespace has a-z, 0-9 and - only."
                    )
                ],
                verbose_name="Kubernetes namespace",
            ),
        ),
    ]
