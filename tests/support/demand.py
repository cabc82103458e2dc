"""Gives queues a history of demand."""

from datetime import timedelta

from scheduler_ui.clusters.models import UsageSample
from scheduler_ui.clusters.models.queue import Load

HOUR = timedelta(hours=1)


def add_demand(cluster, path, start, amounts, guaranteed, step=HOUR):
    """Stores a sample for each amount of memory, of which all above the guarantee is pending. None leaves a gap."""
    queue = cluster.queues.get(path=path)
    samples = []
    for number, amount in enumerate(amounts):
        if amount is None:
            continue
        used = {"memory-mb": min(amount, guaranteed)}
        pending = {"memory-mb": max(amount - guaranteed, 0)}
        sample = UsageSample(queue=queue, start=start + number * step, used=used, pending=pending)
        sample.end = sample.start + step
        sample.guaranteed = {"memory-mb": guaranteed}
        sample.mean = Load(used, pending)
        samples.append(sample)
    UsageSample.objects.bulk_create(samples)
    return queue
