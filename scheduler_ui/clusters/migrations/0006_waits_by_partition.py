"""Adds each queue's waits by partition and each application's priority, and indexes the columns of new filters."""

import json
from typing import Any

from django.db import migrations, models

FILTERED = ["phase", "state", "reason", "queue", "partition", "type", "finished_at", "tag_lines", "search_text"]
INDEXES = [
    models.Index(fields=["cluster", "submitted_at", "id", "user", *FILTERED], name="application_by_time"),
    models.Index(fields=["cluster", "user", "submitted_at", "id", *FILTERED], name="application_by_user"),
    models.Index(fields=["cluster", "memory", "id", "submitted_at", "user", *FILTERED], name="application_by_memory"),
    models.Index(
        fields=["cluster", "queue", "partition", "reason", "waiting_since"],
        condition=models.Q(waiting_since__isnull=False),
        name="application_waiting",
    ),
]
VANISHED_INDEX = models.Index(
    fields=["cluster", "dropped_at", "partition"], condition=models.Q(phase="vanished"), name="application_vanished"
)


def fill_in_waits(apps: Any, schema_editor: Any) -> None:
    """Counts each queue's waits for a partition in which it has demand, until the next sync counts them exactly."""
    queues = apps.get_model("clusters", "Queue").objects.using(schema_editor.connection.alias)
    for queue in list(queues.filter(waiting_since__isnull=False)):
        shares = json.loads(queue.partitions)
        with_demand = [name for name, share in shares.items() if any(share.get("pending", {}).values())]
        partition = min(with_demand or shares, default="")
        waits = {"count": queue.waiting_count, "since": queue.waiting_since.isoformat(), "reason": queue.waiting_reason}
        queues.filter(pk=queue.pk).update(waits=json.dumps({partition: waits}))


def give_unfinished_a_priority(apps: Any, schema_editor: Any) -> None:
    """Gives the applications that may stand in line the default priority, until a sync reads theirs."""
    applications = apps.get_model("clusters", "Application").objects.using(schema_editor.connection.alias)
    applications.filter(phase__in=("waiting", "running")).update(priority=0)


class Migration(migrations.Migration):
    dependencies = [("clusters", "0005_merging_drafts")]

    operations = [
        *(migrations.RemoveIndex("application", index.name) for index in INDEXES),
        migrations.AddField("application", "priority", models.IntegerField(null=True)),
        migrations.AlterField("application", "priority", models.IntegerField(default=0, null=True)),
        *(migrations.AddIndex("application", index) for index in [*INDEXES, VANISHED_INDEX]),
        migrations.AddField("queue", "fix_progress", models.TextField(null=True)),
        migrations.AddField("queue", "waits", models.TextField(default="{}"), preserve_default=False),
        migrations.RunPython(fill_in_waits, migrations.RunPython.noop),
        migrations.RunPython(give_unfinished_a_priority, migrations.RunPython.noop),
    ]
