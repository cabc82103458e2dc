"""What the record makes of a real ResourceManager's totals."""

import pytest

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync_now
from tests.support.real import eventually
from tests.support.resource_manager import ask, kill, resource_manager, start

pytestmark = pytest.mark.slow


def test_an_applications_use_is_the_resource_managers_own(db):
    with resource_manager(nodes=1, apps=0) as url:
        cluster = Cluster.objects.create(name="live", kind="yarn", urls=[url])
        app = start(url, "default")
        for least in (2048, 4096):
            eventually(lambda least=least: ask(url, f"apps/{app}").json()["app"]["memorySeconds"] > least)
            sync_now(cluster)
        kill(url, app)
        sync_now(cluster)
        reported = ask(url, f"apps/{app}").json()["app"]
    assert cluster.applications.get().resource_seconds["memory-mb"] == reported["memorySeconds"]
