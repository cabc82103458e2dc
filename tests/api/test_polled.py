"""Lists that are built again in the background while clients poll them."""

import threading
import time
from functools import partial
from types import SimpleNamespace

import pytest
from cachetools import TTLCache

from api import polled, protocol
from scheduler_ui.accounts.models import Token
from tests.support.factories import body_of
from tests.support.real import eventually

pytestmark = pytest.mark.django_db(transaction=True)

APPS = "/ws/v1/cluster/apps"


@pytest.fixture
def builds(settings, monkeypatch):
    """Grows by one whenever a list is read from the database."""
    settings.GZIP_MIN_BYTES = settings.GZIP_REFRESH_FROM_BYTES = 0
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(polled, "TTLCache", partial(TTLCache, timer=lambda: clock.seconds))
    built = []
    document_batches = protocol.document_batches

    def counting(applications):
        yield from document_batches(applications)
        built.append(applications)

    monkeypatch.setattr(protocol, "document_batches", counting)
    yield built
    clock.seconds = 2 * polled.POLLED_FOR_SECONDS
    eventually(lambda: not any(thread.name == "polled-lists" for thread in threading.enumerate()))


@pytest.fixture
def cluster(planned):
    planned.update(urls=["http://127.0.0.1:9"], synced_at="2027-01-01T00:00Z")  # Nothing asks that address.
    return planned


def add_application(cluster, number):
    fields = {"state": "RUNNING", "phase": "running", "submitted_at": "2027-01-01T00:00Z"}
    cluster.applications.create(key=number, document=b'{"id":"%d"}' % number, **fields)
    cluster.record_change()


def poll(client):
    return client.get(APPS, headers={"Accept-Encoding": "gzip"})


def settle():
    time.sleep(5 * polled.LOOK_EVERY_SECONDS)


def test_a_polled_list_is_built_before_it_is_asked_for(cluster, api, builds):
    poll(api)
    for number in (1, 2, 3):
        add_application(cluster, number)
        eventually(lambda: len(builds) == number + 1)  # noqa: B023
        settle()
        assert body_of(poll(api)).count(b'"id"') == number
    assert len(builds) == 4


def test_an_address_that_never_comes_again_is_built_only_once_more(cluster, api, builds):
    poll(api)
    add_application(cluster, 1)
    eventually(lambda: len(builds) == 2)
    add_application(cluster, 2)
    settle()
    assert len(builds) == 2


def test_nothing_is_built_for_a_revoked_token(cluster, api, builds):
    poll(api)
    Token.objects.all().delete()
    add_application(cluster, 1)
    settle()
    assert (len(builds), poll(api).status_code) == (1, 401)
