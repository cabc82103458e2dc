import pytest

from tests.support.yunikorn import Poller, yunikorn


@pytest.fixture(scope="module")
def shared_yunikorn():
    with yunikorn() as driver:
        yield driver


@pytest.fixture
def real(shared_yunikorn):
    """A real YuniKorn with no active application."""
    shared_yunikorn.clear()
    return shared_yunikorn


@pytest.fixture
def poller(real):
    return Poller(real.url)
