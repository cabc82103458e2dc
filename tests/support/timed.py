"""A clock that stands at Monday noon, and ways to make and follow timed changes."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine

from scheduler_ui.clusters.changes import timed
from scheduler_ui.clusters.timing import DAYS, Timetable, Timing
from tests.support.changes import begin, capacities, draft
from tests.support.factories import work
from tests.support.users import ANA

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2027, 3, 1, 12, tzinfo=BERLIN)
HOUR = timedelta(hours=1)
NIGHT_SHARES = capacities(etl=40, ml=60)
NIGHTS = Timing(repeat=Timetable(list(DAYS), time(20), time(6), "Europe/Berlin"))


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(MONDAY.astimezone(UTC), tick=False) as traveller:
        yield traveller


@pytest.fixture
def after(clock):
    """Moves the clock to some hours after Monday noon, and runs the work that is due then."""

    def move(hours):
        clock.move_to(MONDAY.astimezone(UTC) + hours * HOUR)
        work()

    return move


def value(cluster, queue="root.etl", name="capacity"):
    cluster.refresh_from_db()
    settings = cluster.scheduler.read_settings(cluster.version.config)
    return next(values.get(name) for section, values in settings.items() if section.queue == queue)


def schedule(cluster, timing, edits=NIGHT_SHARES):
    cluster.refresh_from_db()
    version = draft(cluster, edits)
    timed.apply(version, ANA, timing)
    return version


def change_by_hand(cluster, *edits):
    cluster.refresh_from_db()
    begin(cluster, list(edits))


def skips(cluster):
    return list(cluster.events.filter(action="skip").values_list("detail", flat=True))
