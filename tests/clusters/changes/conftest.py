from contextlib import closing

import pytest

from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from scheduler_ui.schedulers.yarn.live.client import YarnClient
from tests.support.changes import QUEUES, stored
from tests.support.factories import yarn_config
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, apps_in, ask, kill, resource_manager

ADMIN = Credentials(user="admin")


@pytest.fixture(scope="package")
def shared_rm():
    with resource_manager(QUEUES, MUTABLE, nodes=1, apps=0) as url:
        yield url


@pytest.fixture
def rm(shared_rm):
    """The address of a real ResourceManager with 256 GiB, the config QUEUES and no application."""
    for application in apps_in(ask(shared_rm, "apps", params={"states": "ACCEPTED,RUNNING"}).content):
        kill(shared_rm, application["id"])
    left_behind = write_xml({PREFIX + key: value for key, value in stored(shared_rm).items()})
    with closing(YarnClient([shared_rm], ADMIN)) as client:
        eventually(lambda: client.config_writer(left_behind, yarn_config(QUEUES)).advance(lambda edits: None).done)
    return shared_rm


@pytest.fixture
def connect(mirror):
    """Makes a live cluster on which changes are allowed."""
    return lambda url, **fields: mirror(url, credentials=ADMIN, **{"allow_apply": True, **fields})


@pytest.fixture
def live(rm, connect):
    return connect(rm)
