import gc

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from hypothesis import HealthCheck, settings
from rest_framework.test import APIClient

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters import setup
from scheduler_ui.clusters.permissions import COMMAND_LINE, trusted_user
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.live import Credentials
from tests.support.factories import SIZE, TWO_TEAMS, work

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def client_for(db):
    """Makes an API client with a token of this user."""

    def make(user, write=False):
        client = APIClient()
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {Token.objects.issue(user, write=write)}")
        return client

    return make


@pytest.fixture
def api(admin_user, client_for):
    return client_for(admin_user, write=True)


@pytest.fixture
def member(db):
    """Makes a staff user among a cluster's `viewers` or `operators`."""

    def make(cluster, role):
        user = User.objects.create_user(f"{cluster}-{role}", is_staff=True)
        user.groups.add(group := Group.objects.create(name=user.username))
        getattr(cluster, role).add(group)
        return user

    return make


@pytest.fixture
def plan(db):
    """Makes a planned cluster, with its queues computed."""

    def make(config=TWO_TEAMS, size=SIZE, name="plan"):
        cluster = setup.add_planned(name, config, [size], {}, trusted_user("admin"))
        work()
        cluster.refresh_from_db()
        return cluster

    return make


@pytest.fixture
def planned(plan):
    return plan()


@pytest.fixture
def fresh_statistics(db):
    """Frees earlier tests' pages of applications and locks autovacuum out, so that a test's own ANALYZE repeats."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("TRUNCATE clusters_application")


@pytest.fixture
def mirror(db):
    """Makes a live cluster for a running scheduler, synced once."""

    def make(*urls, name="live", credentials=None, **fields):
        cluster = setup.add_live(name, urls, credentials or Credentials(), COMMAND_LINE, **fields)
        sync_now(cluster)
        return cluster

    return make


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--database-only", action="store_true", help="run only the tests that use Django's test database")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-only"):
        items[:] = filter(uses_database, items)


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks every module and test again.


def uses_database(item):
    return item.get_closest_marker("django_db") or {"db", "transactional_db", "live_server"} & set(item.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report
