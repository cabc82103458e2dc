"""The example clusters, whose every figure comes from one run of the simulator."""

from collections import Counter
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from scheduler_ui.clusters.models import Application, Cluster, ConfigVersion
from scheduler_ui.dashboard.demo import jobs
from tests.support.factories import NOON, work


@pytest.fixture
def examples(db, monkeypatch):
    monkeypatch.setattr(jobs, "HISTORY_DAYS", 1)
    monkeypatch.setattr(timezone, "now", lambda: NOON)
    call_command("demo")
    return list(Cluster.objects.order_by("name"))


def test_the_examples_applications_queues_nodes_and_history_agree(examples):
    for cluster in examples:
        memory = cluster.scheduler.memory
        root = cluster.queues.get(path="root")
        applications = list(cluster.applications.all())
        in_use = sum(application.memory for application in applications)
        assert root.partitions[cluster.scheduler.default_partition].used[memory] == in_use
        assert sum(node.used.get(memory, 0) for node in cluster.nodes.all()) == in_use

        recorded = Counter()
        for application in applications:
            recorded.update(application.record.resource_seconds)
        samples = root.samples.exclude(end=None)
        sampled = sum(each.mean.used.get(memory, 0) * (each.end - each.start).total_seconds() for each in samples)
        assert sampled == pytest.approx(recorded[memory], rel=0.001)

        held = [application for application in applications if application.reason == "queue_maximum"]
        assert any(application.waiting.fix for application in held)
        for application in held:
            waiting = application.waiting
            share = cluster.queues.get(path=waiting.queue).partitions[application.partition]
            asked = waiting.request.resources[memory]
            assert share.used[memory] + asked - share.ceiling[memory] == waiting.shortfall[memory]


def test_applying_the_examples_draft_starts_applications_that_it_promised_to_unblock(admin_client, examples):
    review = "/clusters/example-yarn/versions/3/review/"
    context = admin_client.get(review).context
    promised = [application.key for application in context["get_unblocked_applications"]()]
    still_waiting = Application.objects.filter(key__in=promised, phase="waiting")
    count_before = still_waiting.count()
    admin_client.post(review, {"digest": context["digest"]})
    assert still_waiting.count() == count_before  # The request itself simulates nothing.
    work()
    assert still_waiting.count() < count_before


def test_an_example_that_is_days_old_catches_up_by_itself(examples, monkeypatch):
    later = NOON + timedelta(days=3)
    monkeypatch.setattr(timezone, "now", lambda: later)
    work()
    assert ConfigVersion.objects.count() == 6
    for cluster in Cluster.objects.all():
        assert cluster.synced_at == later
        assert cluster.applications.filter(phase="waiting", submitted_at__gt=later - timedelta(hours=1)).exists()
        assert not cluster.applications.filter(submitted_at__lt=later - timedelta(days=2)).exists()
