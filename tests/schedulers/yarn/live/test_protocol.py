"""Our copy of the protocol, side by side with a quiet real ResourceManager."""

import json
from contextlib import suppress

import pytest
from yarn_api_client import ResourceManager

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import Credentials
from scheduler_ui.schedulers.model import Scenario
from tests.support.factories import body_of
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, RELEASES, apps_in, ask, poll, resource_manager, start, submit

pytestmark = pytest.mark.slow

QUEUES = {
    "root.queues": "default,data,more",
    "root.default.capacity": 5,
    "root.default.maximum-am-resource-percent": 1,
    "root.data.capacity": 60,
    "root.data.queues": "etl,ml,twin",
    "root.data.etl.capacity": 40,
    "root.data.etl.maximum-am-resource-percent": 0.01,
    "root.data.ml.capacity": 40,
    "root.data.ml.max-parallel-apps": 2,
    "root.data.twin.capacity": 20,
    "root.more.capacity": 35,
    "root.more.queues": "twin,spare",
    "root.more.twin.capacity": 50,
    "root.more.spare.capacity": 50,
    "root.more.spare.maximum-am-resource-percent": 1,
    "root.default.user-limit-factor": 0.2,
}
CLOCKS = {"elapsedTime", "memorySeconds", "vcoreSeconds", "resourceSecondsMap", "health", "containerAssignedPerSecond"}
CLOCKS |= {"rmEventQueueSize", "schedulerEventQueueSize", "rmSchedulerBusyPercent", "lastHealthUpdate"}
READS = """
    . info info/ metrics scheduler nodes nodes?states=running,LOST nodes?states=lost nodes?states= nodes/node-0:8041
    apps apps?states=accepted,+RUNNING apps?states=NEW apps?state=FINISHED&states=ACCEPTED&states=KILLED
    apps?finalStatus=SUCCEEDED apps?finalStatus=UNDEFINED&user=etl apps?user=ml apps?user=ML apps?user= apps?name=
    apps?name=job+of+ana apps?queue=root.data.etl apps?applicationTypes=spark,Apache+Flink
    apps?applicationTags=NIGHTLY,x apps?applicationTags=night apps?startedTimeBegin={started}
    apps?startedTimeEnd={started} apps?finishedTimeBegin={finished} apps?finishedTimeEnd={finished}
    apps?finishedTimeBegin=1&finishedTimeEnd={finished}
    apps?startedTimeEnd=9223372036854775807 apps?limit=1000 apps?limit=9223372036854775807
    apps?deSelects=resourceRequests,TIMEOUTS apps?deSelects=appNodeLabelExpression,amNodeLabelExpression,resourceInfo
    apps/{app} apps/{short} apps/{app}?deSelects=timeouts apps/{app}/state apps/{app}/queue apps/{app}/priority
    apps/{app}/appattempts apps/{app}/timeouts get-node-labels get-node-to-labels
    appstatistics appstatistics?states=running,finished&applicationTypes=Spark appstatistics?applicationTypes=*
"""
ERRORS = """
    apps?states=x apps?finalStatus=succeeded apps?finalStatus=x&user=nobody apps?queue=x apps?queue=twin apps?queue=ETL
    apps?queue=data.etl apps?limit=0 apps?limit=x apps?limit=9223372036854775808 apps?deSelects=x
    apps?deSelects=x&user=nobody apps?startedTimeBegin=-1 apps?startedTimeEnd=-1 apps?finishedTimeBegin=-1
    apps?finishedTimeEnd=x apps?startedTimeBegin=2&startedTimeEnd=1 apps?finishedTimeBegin=2&finishedTimeEnd=1
    apps/x apps/application_1 apps/application_1_x apps/application_1_1 apps/application_1_0001/state apps/x/queue
    apps/{app}?deSelects=x apps/application_1_0001/appattempts nodes/x nodes/x:1 nodes/x:y nodes?states=x
    appstatistics?states=x appstatistics?applicationTypes=a,b
"""


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def url(release):
    with resource_manager(QUEUES, MUTABLE, release, nodes=2, finished=8, apps=30) as url:
        start(url, "root.more.spare", tags=["nightly", "b"])
        yield url


@pytest.fixture
def cluster(url, mirror):
    return mirror(url, credentials=Credentials(user="admin"), allow_apply=True)


@pytest.fixture
def ours(cluster, api):
    return lambda path, **headers: api.get(f"/clusters/live/ws/v1/cluster/{path}", headers=headers)


def comparable(value):
    """Without order and clocks."""
    if isinstance(value, dict):
        return {key: comparable(part) for key, part in value.items() if key not in CLOCKS}
    if isinstance(value, list):
        return sorted(map(comparable, value), key=json.dumps)
    return value.partition("] ")[2] if isinstance(value, str) and value.endswith("; ") else value


def differing(paths, url, cluster, ours):
    finished = sorted(apps_in(ask(url, "apps?states=FINISHED").content), key=lambda app: app["finishedTime"])[3]
    app = finished["id"]
    names = {"app": app, "short": app.replace("_000", "_"), "started": finished["startedTime"]}

    def same(path):
        theirs, mine = ask(url, path), ours(path)
        expected = (theirs.status_code, theirs.headers["Content-Type"], comparable(theirs.json()))
        return (mine.status_code, mine["Content-Type"], comparable(json.loads(body_of(mine)))) == expected

    paths = [path.strip(".").format(**names, finished=finished["finishedTime"]) for path in paths.split()]

    def all_agree():
        sync_now(cluster)
        paths[:] = [path for path in paths if not same(path)]
        return not paths

    with suppress(AssertionError):
        eventually(all_agree)  # The scheduler may still be handing out the last containers.
    return paths


def test_each_reply_equals_the_resource_managers(url, cluster, ours):
    assert differing(READS, url, cluster, ours) == []


def test_each_error_equals_the_resource_managers(url, cluster, ours):
    assert differing(ERRORS, url, cluster, ours) == []


def test_a_parent_queue_matches_what_it_does_on_a_current_release(url, release, cluster, ours):
    if release == "3.5.0":
        assert differing("apps?queue=root apps?queue=data apps?queue=etl", url, cluster, ours) == []
    assert {app["queue"] for app in apps_in(body_of(ours("apps?queue=data")))} >= {"root.data.etl", "root.data.ml"}


def test_a_short_queue_name_and_its_path_match_the_same_applications(url, cluster, ours):
    app = start(url, "spare")
    sync_now(cluster)
    short, full = (apps_in(body_of(ours(f"apps?queue={name}"))) for name in ("spare", "root.more.spare"))
    assert short == full
    assert app in [each["id"] for each in short]


def test_xml_is_forwarded(ours):
    assert b"<clusterInfo>" in body_of(ours("info", Accept="application/xml"))


def test_an_id_that_no_sync_has_brought_is_looked_up(url, cluster, ours):
    app = start(url, "spare")
    assert json.loads(body_of(ours(f"apps/{app}/state"))) == {"state": "ACCEPTED"}
    assert cluster.applications.get(application_id=app).queue == "root.more.spare"


def test_a_running_application_with_unmet_requests_says_why(cluster):
    held = cluster.applications.filter(phase="running", queue="root.default").exclude(reason="")
    expected = {("user_limit", "user-limit-factor")}
    eventually(lambda: sync_now(cluster) or {(each.reason, each.waiting.setting) for each in held.all()} == expected)


def test_live_queues_are_described_as_the_engine_describes_them(url):
    live = poll(url)
    scenario = Scenario(live.config, live.resources, live.identity.site)

    def facts(queue):
        share = queue.partitions[""]
        sizes = (share.guaranteed, share.maximum, share.ceiling, share.configured, round(share.absolute_capacity, 5))
        return queue.type, queue.mode, queue.creation_method, queue.state, queue.max_applications, sizes

    expected = {queue.path: facts(queue) for queue in get_scheduler("yarn").evaluate(scenario).queues}
    assert {queue.path: facts(queue) for queue in live.queues} == expected


def test_only_scheduling_settings_are_taken_from_the_site(cluster):
    assert cluster.writable
    assert cluster.site["yarn.scheduler.minimum-allocation-mb"] == "1024"
    assert not [key for key in cluster.site if not key.startswith("yarn.") or "password" in key or "keytab" in key]


def test_a_move_is_forwarded_and_recorded(url, cluster, api):
    app = submit(url, "spare")
    reply = api.put(f"/ws/v1/cluster/apps/{app}/queue", {"queue": "root.more.twin"}, format="json")
    assert reply.status_code == 200
    assert ask(url, f"apps/{app}/queue").json() == {"queue": "root.more.twin"}
    assert cluster.events.get(action="move").detail.startswith("To root.more.twin. ")


@pytest.mark.django_db(transaction=True)
def test_yarn_api_client_reads_the_same_and_kills_through_us(url, cluster, live_server, admin_user):
    token = Token.objects.issue(admin_user, write=True)

    def bearer(request):
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    def reads(client):
        replies = [
            client.cluster_information(),
            client.cluster_metrics(),
            client.cluster_scheduler(),
            client.cluster_nodes(),
            client.cluster_applications(),
            client.cluster_applications(states=["RUNNING"], user="etl", de_selects=["resourceRequests"]),
            client.cluster_application_statistics(),
            client.cluster_application(app),
            client.cluster_application_attempts(app),
            client.cluster_get_application_queue(app),
        ]
        return [comparable(reply.data) for reply in replies]

    app = start(url, "root.more.spare")
    through_us, direct = ResourceManager([live_server.url], auth=bearer), ResourceManager([url])
    eventually(lambda: sync_now(cluster) or reads(through_us) == reads(direct))

    through_us.cluster_application_kill(app)
    eventually(lambda: direct.cluster_application_state(app).data == {"state": "KILLED"})
    sync_now(cluster)
    assert through_us.cluster_application_state(app).data == {"state": "KILLED"}
