"""Makes up the usage history of an example cluster."""

import math
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import repeat

from django.utils import timezone

from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.clusters.models.queue import lineage
from scheduler_ui.dashboard.demo.descriptions import Workload, resources_for
from scheduler_ui.schedulers.resources import Resources, total

STEP = timedelta(minutes=15)
STEP_COUNT = 4 * 36  # Far enough back to hold all of last night, at any time of day.
RAMP_STEPS = 10  # Over the last steps, the demand rises to what the cluster has now.


def replace_history(cluster: Cluster, workloads: list[Workload]) -> None:
    """Replaces the samples of every queue with a day and a half of history that ends at the present figures."""
    partition = cluster.scheduler.default_partition
    queues = {queue.path: queue for queue in cluster.queues.present() if partition in queue.partitions}
    now = timezone.now()
    times = [now - STEP * steps_ago for steps_ago in range(STEP_COUNT, -1, -1)]

    samples: dict[tuple[str, datetime], UsageSample] = {}
    for path, queue in queues.items():
        share = queue.partitions[partition]
        for time in times:
            samples[path, time] = UsageSample(
                queue=queue,
                partition=partition,
                start=time,
                end=time + STEP if time < now else None,
                guaranteed=share.guaranteed,
                maximum=share.ceiling,
            )

    for workload in workloads:
        if workload.queue not in queues:
            continue
        job_size = resources_for(cluster, workload.size)
        max_running = workload.jobs - queues[workload.queue].waiting_count
        for time, job_count in zip(times, _job_counts(workload, times), strict=True):
            running_count = min(job_count, max_running) if workload.blocked else job_count
            for path in lineage(workload.queue):
                _add_jobs(samples[path, time], job_size, running_count, waiting_count=job_count - running_count)

    UsageSample.objects.filter(queue__in=cluster.queues.all()).delete()
    UsageSample.objects.bulk_create(samples.values())


def _add_jobs(sample: UsageSample, job_size: Resources, running_count: int, waiting_count: int) -> None:
    sample.used = total([sample.used, *repeat(job_size, running_count)])
    sample.pending = total([sample.pending, *repeat(job_size, waiting_count)])
    sample.waiting += waiting_count


def _job_counts(workload: Workload, times: list[datetime]) -> Iterator[int]:
    """Yields how many jobs a workload has at each time. A nightly one peaks at 02:00, and the others at 14:00."""
    rng = random.Random(workload.queue)
    peak_hour = 2 if workload.nightly else 14
    for index, time in enumerate(times):
        hours_from_peak = time.hour + time.minute / 60 - peak_hour
        daily_wave = (1 + math.cos(hours_from_peak * math.pi / 12)) / 2
        usual_load = 0.2 + 0.7 * daily_wave**2 + rng.uniform(-0.06, 0.06)
        ramp = max(1 - (STEP_COUNT - index) / RAMP_STEPS, 0)
        load = usual_load + (1 - usual_load) * ramp
        yield round(workload.jobs * load)
