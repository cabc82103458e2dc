"""Adds each application's record. The columns are nullable, so that no row is rewritten."""

from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('clusters', '0006_waits_by_partition'),
    ]

    operations = [
        migrations.AddField(
            model_name='application',
            name='counted_until',
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='application',
            name='needs_counting',
            field=models.BooleanField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='application',
            name='record',
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name='application',
            name='wait_reasons',
            field=models.TextField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='application',
            name='waited_until',
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name='application',
            index=models.Index(condition=models.Q(('needs_counting', True), ('needs_counting__isnull', True), _connector='OR'), fields=['cluster', 'needs_counting', 'id'], name='application_uncounted'),
        ),
        migrations.AddIndex(
            model_name='application',
            index=models.Index(condition=models.Q(('waited_until__isnull', False)), fields=['cluster', 'waited_until', 'wait_reasons', 'submitted_at'], name='application_waited'),
        ),
    ]
