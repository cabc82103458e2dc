"""The rule that gives a queue its status."""

from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters.usage.status import StatusRule
from scheduler_ui.schedulers.live import Limit
from scheduler_ui.schedulers.model import Share


@pytest.fixture
def cluster(planned):
    planned.is_example = True
    return planned


def seconds_ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("used", "waited", "status"),
    [(5, None, "ok"), (11, None, "borrowing"), (5, 10, "waiting"), (5, 90, "starved"), (10, 90, "limited")],
)
def test_a_queue_is_starved_after_a_minute_below_its_guarantee(cluster, used, waited, status):
    share = Share(guaranteed={"memory-mb": 10}, used={"memory-mb": used})
    assert StatusRule(cluster).status(share, waited and seconds_ago(waited)) == status


def test_a_queue_above_its_guarantee_in_one_resource_is_not_starved(cluster):
    share = Share(guaranteed={"memory-mb": 8, "vcores": 8}, used={"memory-mb": 150, "vcores": 1})
    assert StatusRule(cluster).status(share, seconds_ago(90)) == "limited"


def test_a_resource_that_the_scheduler_ignores_does_not_count(cluster):
    cluster.queues.update(limits=[Limit("Maximum", 0, 1, resource="memory-mb")])
    share = Share(guaranteed={"memory-mb": 8, "vcores": 8}, used={"memory-mb": 1, "vcores": 150})
    assert StatusRule(cluster).status(share, seconds_ago(90)) == "starved"


def test_a_wait_does_not_grow_long_while_the_scheduler_cannot_be_reached(cluster):
    cluster.synced_at = seconds_ago(80)
    assert StatusRule(cluster).status(Share(guaranteed={"memory-mb": 8}), seconds_ago(90)) == "waiting"
