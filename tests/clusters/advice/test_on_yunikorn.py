"""Advice for the cases in which the plain limit is the wrong answer, on a real YuniKorn, and its page in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from scheduler_ui.clusters.sync.poll import sync_now
from tests.support.browser import browser, page, sign_in  # noqa: F401
from tests.support.changes import draft, setting, synced
from tests.support.page_checks import find_page_problems
from tests.support.real import eventually
from tests.support.site import Site
from tests.support.yunikorn import CORDON, GIB, NODE_GIB, NODES, UNCORDON, resources, yunikorn

pytestmark = pytest.mark.slow

POD_NAME = "kubernetes.io/meta/podName"
MAY_PREEMPT = {"preemptionPolicy": {"allowPreemptSelf": True, "allowPreemptOther": True}}
CONFIG = """\
partitions:
  - name: default
    placementrules:
      - {name: provided, create: false}
      - {name: tag, value: namespace, create: true, parent: {name: fixed, value: root.teams}}
    queues:
      - name: root
        queues:
          - {name: guest, submitacl: '*'}
          - name: fenced
            submitacl: '*'
            resources: {guaranteed: {memory: 64Gi}}
            properties: {preemption.policy: fence, preemption.delay: 1s}
          - {name: small, submitacl: '*', maxapplications: 1, resources: {max: {memory: 4Gi}}}
          - {name: finance, submitacl: fay}
          - {name: teams, submitacl: '*', parent: true, childtemplate: {resources: {max: {memory: 2Gi}}}}
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    file = tmp_path_factory.mktemp("yunikorn") / "queues.yaml"
    file.write_text(CONFIG)
    with yunikorn(config=file) as driver:
        driver.file = file
        yield driver


@pytest.fixture
def real(shared):
    shared.clear()
    return shared


@pytest.fixture
def cluster(real, mirror):
    return mirror(real.url)


def row_of(cluster, application):
    sync_now(cluster)
    return cluster.applications.newest_run(application)


def why(cluster, application, saying):
    """Syncs until the application's message has these words, and returns its `waiting`."""

    def probe():
        waiting = row_of(cluster, application).waiting
        return waiting if waiting and saying in waiting.message else print(waiting)

    return eventually(probe)


def fill_nodes(real, free_gib, **submission):
    """Fills every node from the queue `guest`, with pods of 2 GiB and one larger, and returns the application."""
    application = real.submit("root.guest", **submission)
    for number in range(NODES):
        for gib in (NODE_GIB - free_gib - 2, 2):
            tags = {"kubernetes.io/label/app": "crawler"}
            real.ask(application, gib, tags=tags, nodeID=f"node-{number:04}", **MAY_PREEMPT)
    return application


def test_the_page_names_the_borrowers_and_drafts_a_fix_with_one_click(real, page, tmp_path):  # noqa: F811
    real.run(3, queue="root.small")
    stuck = real.ask(real.submit("root.small"), 2, priority=7)
    with Site(tmp_path).serve("--workers", 1) as site:
        site.run("cluster", "add", "k8s", "--url", real.url)
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/k8s/applications/{stuck}/")
        expect(page.locator("#live")).to_contain_text(re.compile(r"root.small:.*resources.max.*4 GiB.*→.*5 GiB", re.S))
        expect(page.locator("#live")).to_contain_text("Place in line 1st in its queue")
        expect(page.locator("#live")).to_contain_text("Priority 7")
        assert find_page_problems(page) == []
        page.get_by_role("button", name="Draft this fix").click()
        expect(page.get_by_text("This would unblock 1 waiting application")).to_be_visible()

        real.clear()
        borrower = fill_nodes(real, free_gib=0, user="gus")
        starved = real.ask(real.submit("root.fenced"), 2)
        rejected = real.submit("root.finance", "ana")
        site.run("cluster", "sync", "k8s")
        page.goto(f"{site.url}/clusters/k8s/applications/{rejected}/")
        expect(page.locator(".explanation")).to_contain_text("no ACL lets ana submit to root.finance")
        expect(page.locator(".explanation")).to_contain_text("such as a mistyped one, or a parent queue, or")
        page.goto(f"{site.url}/clusters/k8s/applications/{starved}/")
        expect(page.locator(".explanation")).to_contain_text("root.guest uses 512 GiB")
        expect(page.get_by_role("link", name="gus")).to_be_visible()
        assert find_page_problems(page) == []
        page.get_by_role("link", name="crawler").click()
        page.wait_for_url(f"**/applications/{borrower}/")


def test_a_maximum_from_a_namespaces_annotation_has_no_fix_in_the_config(real, cluster):
    quota = json.dumps(resources({"memory": 3 * GIB}))
    application = real.submit("", tags={"namespace": "web", "namespace.resourcequota": quota})
    waiting = why(cluster, real.ask(application, 4), "can never fit")
    assert (waiting.setting, waiting.fix) == ("yunikorn.apache.org/namespace.quota", [])
    assert "Raise the annotation" in waiting.operator_advice


def test_a_reserved_node_is_named_with_the_application_that_it_is_kept_for(real, cluster):
    filler = real.submit("root.guest")
    for number in range(NODES):
        real.ask(filler, NODE_GIB - 1 if number else NODE_GIB - 8, nodeID=f"node-{number:04}")
    for number in range(1, NODES):
        real.node(f"node-{number:04}", CORDON)
    huge = real.ask(real.submit("root.guest"), 10)
    try:
        why(cluster, huge, "A node is reserved for it")
        waiting = why(cluster, real.ask(real.submit("root.small"), 2), "node-0000 is kept for a pod of")
        assert (waiting.reason, waiting.blocked_by, waiting.fix) == ("node_constraints", huge, [])
    finally:
        real.clear()
        for number in range(1, NODES):
            real.node(f"node-{number:04}", UNCORDON)


def test_a_gang_is_not_named_after_a_placeholder_and_its_larger_pods_are_the_cause(real, cluster):
    gang = real.submit("root.guest", placeholderAsk=resources({"memory": 2 * GIB}))
    for number in range(2):
        real.ask(gang, 1, tags={POD_NAME: f"tg-workers-{number}"}, placeholder=True, taskGroupName="workers")
    eventually(lambda: real.state(gang) == "Running")
    assert row_of(cluster, gang).name == ""
    real.ask(gang, 3, tags={POD_NAME: "train-0"}, taskGroupName="workers")
    waiting = why(cluster, gang, "larger than the placeholders")
    assert (waiting.reason, waiting.arithmetic, waiting.fix) == ("gang", "3 GiB asked > 1 GiB", [])
    assert row_of(cluster, gang).name == "train-0"


def test_a_finished_spark_application_keeps_its_type_and_is_found_by_a_pods_name(real, cluster, api):
    tags = {
        "kubernetes.io/label/spark-role": "driver",
        "kubernetes.io/label/spark-app-name": "etl",
        POD_NAME: "a-driver",
    }
    application = real.ask(real.run(queue="root.guest", tags=tags), tags={POD_NAME: "a-exec-1"})
    eventually(lambda: not row_of(cluster, application).waiting)
    real.finish(application)
    row = row_of(cluster, application)
    assert (row.phase, row.name, row.type) == ("finished", "etl", "spark")
    found = api.get("/api/v1/clusters/live/applications/?search=a-exec-1").json()["results"]
    assert [each["id"] for each in found] == [application]


def test_a_fence_is_what_keeps_a_starved_queue_from_its_guarantee(real, cluster):
    borrower = fill_nodes(real, free_gib=1)
    starved = real.ask(real.submit("root.fenced"), 2, **MAY_PREEMPT)
    waiting = why(cluster, starved, "which is held by root.guest")
    assert (waiting.queue, waiting.setting) == ("root.fenced", "properties.preemption.policy")
    assert waiting.fix == [setting("root.fenced", "properties.preemption.policy", "default")]

    version = draft(cluster, waiting.fix)
    real.file.write_text(version.config)
    eventually(lambda: synced(version).status == "applied")
    pods = f"partition/default/application/{borrower}"
    victims = eventually(lambda: [pod for pod in real.get(pods)["allocations"] if pod.get("preempted")])
    release = {"applicationID": borrower, "partitionName": "default", "terminationType": 3}
    real.send(releases=[release | {"allocationKey": pod["allocationKey"]} for pod in victims])
    eventually(lambda: real.state(starved) == "Running")
