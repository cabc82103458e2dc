"""Real ResourceManagers that let us see or do less than usual."""

import pytest

from scheduler_ui.schedulers.live import Credentials
from tests.support.factories import every_row
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, apps_in, ask, kill, resource_manager, submit
from tests.support.syncing import next_sync

pytestmark = pytest.mark.slow

NO_FILTER = {"hadoop.http.filter.initializers": "org.apache.hadoop.security.HttpCrossOriginFilterInitializer"}
ACLS = {"yarn.acl.enable": "true", "yarn.admin.acl": "admin", "yarn.resourcemanager.max-completed-applications": 3}
QUEUES = {"root.queues": "default", "root.default.capacity": 100, "root.acl_administer_queue": " "}


def test_without_an_authentication_filter_it_is_readable_and_not_writable(mirror, api):
    with resource_manager(site=MUTABLE | NO_FILTER, nodes=1, apps=2) as url:
        cluster = mirror(url, allow_apply=True)
        assert (cluster.writable, cluster.reveals_config, cluster.applications.count()) == (False, False, 2)
        app = cluster.applications.first().application_id
        reply = api.put(f"/ws/v1/cluster/apps/{app}/state", {"state": "KILLED"}, format="json")
    assert reply.status_code == 502
    assert "authentication filter" in reply.json()["detail"]


def test_a_user_who_is_no_administrator_gets_a_warning_and_no_invented_time(mirror, api):
    def mirrors_the_list():
        theirs = {(app["id"], app["state"]) for app in apps_in(ask(url, "apps").content)}
        return next_sync(cluster) and set(listed.values_list("key", "state")) == theirs

    with resource_manager(QUEUES, MUTABLE | ACLS, nodes=1, apps=2, finished=3) as url:
        cluster = mirror(url, credentials=Credentials(user="bob"))
        listed = cluster.applications.filter(listed=True)
        assert "yarn.admin.acl" in cluster.access_warning
        assert not cluster.writable
        rows = every_row(api, "/api/v1/clusters/live/applications/?page_size=2")
        assert [row["submitted_at"] for row in rows] == [None] * 5
        assert not [time for application in listed.all() for time in application.details.timeline]

        kill(url, submit(url, "default"))  # This evicts the oldest.
        eventually(lambda: mirrors_the_list() and cluster.applications.filter(listed=False).exists())

        cluster.credentials = Credentials(user="admin")
        cluster.update(encrypted_credentials=cluster.encrypted_credentials)
        assert mirrors_the_list()
    assert (cluster.access_warning, cluster.writable) == ("", True)
    assert all(application.known_submitted_at for application in listed.all())
    assert not listed.filter(state="FINISHED", finished_at=None).exists()
