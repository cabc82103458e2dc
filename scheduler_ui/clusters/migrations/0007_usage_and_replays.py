"""Adds the record of use and waits, its totals, prices and replays.

The new columns of applications and samples are nullable, so that no row is rewritten.
"""

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('clusters', '0006_waits_by_partition'),
    ]

    operations = [
        migrations.CreateModel(
            name='DemandDay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('partition', models.TextField(blank=True)),
                ('resource', models.TextField()),
                ('start', models.DateTimeField()),
                ('recorded_until', models.DateTimeField()),
                ('packed', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='Replay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('compare', 'Replay'), ('spare_nodes', 'Spare nodes'), ('suggest', 'Suggested changes')])),
                ('author', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('digest', models.TextField()),
                ('what_if', models.TextField()),
                ('options', models.TextField(null=True)),
                ('status', models.TextField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='waiting')),
                ('percent_done', models.IntegerField(default=0)),
                ('attempts', models.IntegerField(default=0)),
                ('lease', models.UUIDField(blank=True, null=True)),
                ('leased_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('headline', models.TextField(blank=True)),
                ('notes', models.TextField()),
                ('application_links', models.TextField()),
                ('comparison', models.TextField(null=True)),
                ('tuning', models.TextField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='SeenPeriod',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.BigIntegerField()),
                ('end', models.BigIntegerField()),
                ('capacity', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='UsageCounters',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amounts', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='UsageHour',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.BigIntegerField()),
                ('packed', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='UsageSum',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('dimension', models.TextField()),
                ('start', models.BigIntegerField()),
                ('length', models.IntegerField()),
                ('packed', models.BinaryField()),
            ],
        ),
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
        migrations.AddField(
            model_name='cluster',
            name='counted_at',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='cluster',
            name='currency',
            field=models.CharField(blank=True, default='', help_text='Shown beside costs, such as USD.', max_length=10),
        ),
        migrations.AddField(
            model_name='cluster',
            name='keep_months',
            field=models.PositiveIntegerField(default=13, help_text='Usage reports reach back this many whole months, however long applications are kept.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(120)], verbose_name='months of usage totals'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='price_per_core_hour',
            field=models.DecimalField(blank=True, decimal_places=6, help_text='For holding one core for an hour.', max_digits=15, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='price per core-hour'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='price_per_gib_hour',
            field=models.DecimalField(blank=True, decimal_places=6, help_text='For holding 1 GiB of memory for an hour.', max_digits=15, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='price per GiB-hour'),
        ),
        migrations.AddField(
            model_name='cluster',
            name='price_per_gpu_hour',
            field=models.DecimalField(blank=True, decimal_places=6, help_text='For holding one GPU for an hour.', max_digits=15, null=True, validators=[django.core.validators.MinValueValidator(0)], verbose_name='price per GPU-hour'),
        ),
        migrations.AddField(
            model_name='usagesample',
            name='last_change',
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name='usagesample',
            name='mean',
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name='application',
            index=models.Index(condition=models.Q(('needs_counting', True), ('needs_counting__isnull', True), _connector='OR'), fields=['cluster', 'needs_counting', 'id'], name='application_uncounted'),
        ),
        migrations.AddIndex(
            model_name='application',
            index=models.Index(condition=models.Q(('waited_until__isnull', False)), fields=['cluster', 'waited_until', 'wait_reasons', 'submitted_at'], name='application_waited'),
        ),
        migrations.AddField(
            model_name='demandday',
            name='cluster',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='demand_days', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='replay',
            name='base',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.configversion'),
        ),
        migrations.AddField(
            model_name='replay',
            name='cluster',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='replays', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='replay',
            name='source',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='replay',
            name='version',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='replays', to='clusters.configversion'),
        ),
        migrations.AddField(
            model_name='seenperiod',
            name='cluster',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='seen_periods', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='usagecounters',
            name='cluster',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='usagehour',
            name='cluster',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='usage_hours', to='clusters.cluster'),
        ),
        migrations.AddField(
            model_name='usagesum',
            name='cluster',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='usage_sums', to='clusters.cluster'),
        ),
        migrations.AddConstraint(
            model_name='demandday',
            constraint=models.UniqueConstraint(fields=('cluster', 'partition', 'resource', 'start'), name='one_demand_per_day'),
        ),
        migrations.AddIndex(
            model_name='seenperiod',
            index=models.Index(fields=['cluster', 'end'], name='seen_period_by_end'),
        ),
        migrations.AddConstraint(
            model_name='usagehour',
            constraint=models.UniqueConstraint(fields=('cluster', 'start'), name='one_usage_per_hour'),
        ),
        migrations.AddConstraint(
            model_name='usagesum',
            constraint=models.UniqueConstraint(fields=('cluster', 'length', 'start', 'dimension'), name='one_usage_sum'),
        ),
    ]
