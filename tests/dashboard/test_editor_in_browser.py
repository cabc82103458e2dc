"""An operator sets up a team in Chromium with no raw key, and each real scheduler then does as the draft said."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.factories import TWO_TEAMS
from tests.support.page_checks import find_page_problems
from tests.support.real import eventually
from tests.support.resource_manager import MUTABLE, ask, resource_manager
from tests.support.site import Site
from tests.support.yunikorn import GIB, yunikorn

pytestmark = pytest.mark.slow

CLOSED_ROOT = {
    "root.queues": "default",
    "root.default.capacity": "100",
    "root.acl_submit_applications": " ",
    "root.acl_administer_queue": "admin",
}
ACLS_ON = {
    "yarn.acl.enable": "true",
    "yarn.admin.acl": "admin",
    "hadoop.user.group.static.mapping.overrides": "ana=vision;bo=vision;cy=staff;eve=staff",
}
TWO_PARTITIONS = """\
partitions:
  - name: default
    queues: [{name: root, queues: [{name: default}]}]
  - name: gpu
    queues: [{name: root, queues: [{name: default}]}]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")).serve("--workers", 1) as served:
        yield served


class Operator:
    """Uses the editor by the labels that a person sees."""

    def __init__(self, page, site, cluster):
        self.page = page
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/{cluster}/draft/")

    def enter(self, values):
        for label, value in values.items():
            control = self.page.get_by_label(label, exact=True).first
            if control.evaluate("control => control.localName") == "select":
                control.select_option(label=value)
            else:
                control.fill(value)

    def unfold(self, title):
        summary = self.page.locator("#editor summary", has_text=title).first
        if not summary.evaluate("summary => summary.parentElement.open"):
            summary.click()

    def click(self, role, name):
        """Presses a button or follows a link. Either saves what was typed."""
        with self.page.expect_navigation():
            self.page.locator("main").get_by_role(role, name=name, exact=True).first.click()
        expect(self.page.get_by_text("Nothing was saved")).to_have_count(0)

    def placement_of(self, user, groups, queue=""):
        self.enter({"User": user, "Groups": groups, "Requested queue": queue})
        self.click("button", "Check")
        return self.page.locator("#placement ~ [role=status] b").first.inner_text()


def queue_on_resource_manager(url, user, queue):
    """Submits an application, and returns the queue that accepted it, or None."""
    app = ask(url, "apps/new-application", "POST", user).json()["application-id"]
    body = {"application-id": app, "am-container-spec": {}, "resource": {"memory": 1024, "vCores": 1}}
    if not ask(url, "apps", "POST", user, json=body | {"queue": queue or "default"}).is_success:
        return None

    def decided():
        found = ask(url, f"apps/{app}").json()["app"]
        return found["state"] in ("ACCEPTED", "FAILED") and found

    found = eventually(decided)
    return found["queue"] if found["state"] == "ACCEPTED" else None


def verdict(queue):
    return f"Allowed: it lands in {queue}." if queue else "Refused."


def test_a_what_if_leaves_the_editor_in_place_and_loses_nothing_typed(page, site, tmp_path):
    config = tmp_path / "capacity-scheduler.xml"
    config.write_text(TWO_TEAMS)
    site.run("cluster", "add", "plan", "--config", config, "--resources", "memory=100Gi,cores=100")
    operator = Operator(page, site, "plan")
    operator.enter({"Capacity of root.etl": "60", "Capacity of root.ml": "40"})
    operator.click("button", "Save and preview")
    effects = page.locator(".effects")
    editor = page.locator("#editor").element_handle()

    for change, size in [("-75", "25 → 10 GiB"), ("-50", "25 → 20 GiB")]:
        operator.enter({"Change in nodes, %": change})
        page.keyboard.press("Enter")
        expect(effects).to_contain_text(size)
    expect(page.get_by_text("What if:")).to_be_in_viewport()
    expect(page.locator("#preview.htmx-settling, #preview.htmx-added")).to_have_count(0)
    expect(page.get_by_label("Change in nodes, %")).to_be_focused()
    assert editor.evaluate("form => form.isConnected")
    assert "nodes=-50" in page.get_by_role("button", name="Copy link").get_attribute("data-copy-address")
    assert find_page_problems(page) == []

    operator.click("link", "Queues")
    assert "nodes=-50" in page.url

    operator.enter({"Capacity of root.etl": "70", "Capacity of root.ml": "30", "Change in nodes, %": "100"})
    operator.click("button", "Calculate")
    expect(effects).to_contain_text("25 → 60 GiB")


def test_a_team_is_set_up_on_yarn(page, site):
    with resource_manager(CLOSED_ROOT, MUTABLE | ACLS_ON, nodes=3, apps=0) as url:
        ask(url, "add-node-labels", "POST", json={"nodeLabelInfo": [{"name": "gpu"}]}).raise_for_status()
        ask(url, "nodes/node-2:8041/replace-labels?labels=gpu", "POST").raise_for_status()
        site.run("cluster", "add", "yarn", "--url", url, "--user", "admin", "--allow-apply")
        operator = Operator(page, site, "yarn")

        operator.enter({"Name of new child 1": "vision", "Capacity of new child 1": "25"})
        expect(page.get_by_text("Total: 125%")).to_be_visible()
        operator.click("button", "Save and preview")
        operator.click("button", "Fix it")
        operator.click("link", "gpu")
        operator.enter({"Capacity of root.default": "10", "Capacity of root.vision": "90"})
        operator.click("link", "vision")
        operator.unfold("Add child queues")
        operator.enter({"Name of new child 1": "train", "Capacity of new child 1": "100"})
        operator.click("link", "default")
        operator.enter({"Capacity of root.vision.train": "100"})
        operator.unfold("Access")
        operator.enter({"Who may submit": "These users and groups"})
        operator.enter({"Who may submit: Users": "cy", "Who may submit: Groups": "vision"})
        operator.click("link", "train")
        operator.unfold("Limits")
        operator.enter({"Running applications": "7", "User limit factor": "2"})
        operator.click("link", "Placement rules")
        operator.enter({"New rule: For": "The group", "New rule: Name": "vision"})
        operator.enter({"New rule: Queue": "root.vision.train", "New rule: If that fails": "Reject the job"})
        jobs = [("ana", "vision", ""), ("cy", "staff", "root.vision.train"), ("eve", "staff", "root.vision.train")]
        jobs += [("cy", "staff", ""), ("bo", "vision", "root.default")]
        predicted = [operator.placement_of(*job) for job in jobs]
        assert find_page_problems(page) == []
        operator.click("button", "Review and apply")
        operator.click("button", "Apply to yarn")
        eventually(lambda: site.api.get("/api/v1/clusters/yarn/versions/2/").json()["status"] == "applied")

        placed = [queue_on_resource_manager(url, user, queue) for user, _, queue in jobs]
        assert placed == ["root.vision.train", "root.vision.train", None, None, None]
        assert predicted == [verdict(queue) for queue in placed]
        teams = ask(url, "scheduler").json()["scheduler"]["schedulerInfo"]["queues"]["queue"]
        (train,) = next(team for team in teams if team["queueName"] == "vision")["queues"]["queue"]
        shares = {
            each["partitionName"]: each["absoluteCapacity"]
            for each in train["capacities"]["queueCapacitiesByPartition"]
        }
        assert (shares, train["maxParallelApps"], train["userLimitFactor"]) == ({"": 25, "gpu": 90}, 7, 2)


def test_a_team_is_set_up_on_yunikorn(page, site, tmp_path):
    config = tmp_path / "queues.yaml"
    config.write_text(TWO_PARTITIONS)
    with yunikorn(config=config) as real:
        site.run("cluster", "add", "yunikorn", "--url", real.url)
        operator = Operator(page, site, "yunikorn")

        operator.enter({"Name of new child 1": "vision", "Guaranteed of new child 1: Memory": "64"})
        operator.enter({"Guaranteed of new child 1: CPU": "16", "Maximum of new child 1: Memory": "128"})
        operator.click("link", "gpu")
        operator.enter({"Name of new child 1": "vision", "Guaranteed of new child 1: CPU": "0.5"})
        operator.click("link", "default")
        operator.click("link", "vision")
        operator.unfold("Access")
        operator.enter({"Who may submit": "These users and groups", "Who may submit: Groups": "vision"})
        operator.unfold("Limits")
        operator.enter({"New limit: Users": "*", "New limit: Applications": "3", "New limit: Memory": "32"})
        operator.click("button", "Save and preview")
        assert find_page_problems(page) == []
        operator.click("link", "Placement rules")
        operator.enter({"New rule: Place in": "The queue that the job asks for"})
        operator.click("button", "Save and preview")
        operator.unfold("Add a rule")
        operator.enter({"New rule: For": "Only these", "New rule: Groups": "vision", "New rule: Queue": "root.vision"})
        operator.click("button", "Save and preview")
        operator.click("button", "Move rule 1 down")
        jobs = [("ana", "vision", ""), ("bo", "vision", "root.default"), ("eve", "staff", "root.vision")]
        predicted = [operator.placement_of(*job) for job in jobs]
        operator.click("button", "Review and roll out")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download queues.yaml").click()
        config.write_text(download.value.path().read_text())
        eventually(lambda: site.api.get("/api/v1/clusters/yunikorn/versions/2/").json()["status"] == "applied")

        submitted = [real.submit(queue, user, group) for user, group, queue in jobs]
        placed = [real.get(f"partition/default/application/{each}").get("queueName") for each in submitted]
        assert placed == ["root.vision", "root.vision", None]
        assert predicted == [verdict(queue) for queue in placed]
        assert real.get("partition/default/queue/root.vision")["guaranteedResource"] == {
            "memory": 64 * GIB,
            "vcore": 16000,
        }
        assert real.get("partition/gpu/queue/root.vision")["guaranteedResource"] == {"vcore": 500}
        assert "maxresources: {memory: 32Gi}" in config.read_text()
