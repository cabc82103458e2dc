"""Lets the search for a queue's fixes go on where the last sync stopped."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clusters", "0006_waits_by_partition")]

    operations = [
        migrations.RemoveField("queue", "fix_inputs"),
        migrations.AddField("queue", "fix_progress", models.TextField(null=True)),
    ]
