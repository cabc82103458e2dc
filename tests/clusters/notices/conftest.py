import pytest

from scheduler_ui.clusters.models import Receiver
from scheduler_ui.clusters.notices import receivers
from scheduler_ui.clusters.notices.sending import service_of
from tests.support.receivers import webhook
from tests.support.users import ANA


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


@pytest.fixture
def add_receiver(planned):
    def add(address, name="ops"):
        receiver = Receiver(cluster=planned, name=name, service=service_of(address), site_url="http://localhost:8000")
        receiver.address = address
        receivers.add(receiver, ANA)
        return receiver

    return add
