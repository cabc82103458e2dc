"""Checks that users' main questions are answered within three clicks, in a browser and against real schedulers."""

import re
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import new_page, sign_in
from tests.support.factories import yarn_config
from tests.support.page_checks import find_page_problems
from tests.support.real import scheduler
from tests.support.site import Site

pytestmark = pytest.mark.slow

YARN = yarn_config(
    {
        "root.queues": "etl,ml,users",
        "root.acl_submit_applications": " ",
        "root.acl_administer_queue": " ",
        "root.etl.capacity": "50",
        "root.etl.acl_submit_applications": "ana staff",
        "root.ml.capacity": "30",
        "root.ml.acl_submit_applications": "*",
        "root.users.capacity": "20",
        "root.users.queues": "shared",
        "root.users.shared.capacity": "3w",
        "root.users.acl_submit_applications": "*",
        "root.users.auto-queue-creation-v2.enabled": "true",
        "root.users.auto-queue-creation-v2.leaf-template.capacity": "1w",
        "root.ml.max-parallel-apps": "1000",
        "root.ml.maximum-am-resource-percent": "0.01",
        "root.etl.maximum-am-resource-percent": "0.5",
        "root.users.shared.maximum-am-resource-percent": "0.5",
    }
)
YUNIKORN = """\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: '*'
        queues:
          - name: default
            resources: {guaranteed: {memory: 512Gi, vcore: 64}}
          - name: namespaces
            parent: true
            childtemplate: {resources: {guaranteed: {memory: 32Gi, vcore: 4}}}
          - name: waiting
            resources: {guaranteed: {memory: 256Gi, vcore: 32}}
            queues:
              - name: queue-quota
                resources: {max: {memory: 4Gi, vcore: 1}}
              - name: user-quota
                limits: [{limit: one pod each, users: ['*'], maxresources: {memory: 4Gi, vcore: 1}}]
              - name: max-applications
                maxapplications: 1
                resources: {guaranteed: {memory: 128Gi, vcore: 16}}
              - name: too-big
    placementrules:
      - {name: provided}
      - {name: tag, value: namespace, create: true, parent: {name: fixed, value: root.namespaces}}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    """Serves the site with two live clusters, added through the Connect form. Its home page is then their list."""
    folder = tmp_path_factory.mktemp("questions")
    (folder / "yarn.xml").write_text(YARN)
    (folder / "queues.yaml").write_text(YUNIKORN)
    settings = ["yarn.scheduler.configuration.store.class=memory", "yarn.acl.enable=true"]
    yarn = ["--config", folder / "yarn.xml", "--apps", 90]
    for setting in settings:
        yarn += ["--set", setting]
    yunikorn = ["--config", folder / "queues.yaml", "--nodes", 200]
    yunikorn += ["--apps", 10_000, "--pods-per-app", 1, "--pending", 12]
    with ExitStack() as stack:
        site = stack.enter_context(Site(folder).serve("--workers", 1))
        site.schedulers = {"hadoop": stack.enter_context(scheduler("yarn", *yarn))}
        site.schedulers["kube"] = stack.enter_context(scheduler("yunikorn", *yunikorn))
        with new_page(browser) as page:
            sign_in(page, site.url, site.password)
            for name, url in site.schedulers.items():
                connect(page, site, name, url)
            assert page.console_messages == []
        yield site


def connect(page, site, name, url):
    page.goto(f"{site.url}/add/")
    page.get_by_label("Address").fill(url)
    page.get_by_label("Allow changes").check()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"(YARN|YuniKorn) .*answers"))
    page.get_by_placeholder("production").fill(name)
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("applications wait", timeout=180_000)
    expect(page.locator(".plot canvas")).to_be_visible()


class Visit:
    """A user's way through the site from the home page. It fails the test at the fourth click."""

    def __init__(self, page):
        self.page = page
        self.main = page.get_by_role("main")
        self.clicks = 0

    def click(self, *links):
        for name in links:
            self.clicks += 1
            assert self.clicks <= 3
            self.page.get_by_role("link", name=name, exact=True).first.click()

    def type(self, label, text):
        self.page.get_by_label(label).first.fill(text)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def effect_row(self, text):
        return self.main.locator(".effects tr").filter(has_text=text).first


@pytest.fixture
def visit(site, page):
    sign_in(page, site.url, site.password)
    return Visit(page)


def api_results(site, path):
    return site.api.get(f"/api/v1/clusters/{path}").json()["results"]


def test_where_is_my_job_among_10000_why_does_it_wait_and_what_would_free_it(site, visit):
    job = api_results(site, "kube/applications/?reason=queue_app_limit")[0]
    visit.click("kube")
    visit.type("Find an application", job["id"][-8:])
    expect(visit.main.get_by_role("row")).to_have_count(2)
    visit.click(job["name"] or job["id"])
    expect(visit.main.locator(".explanation")).to_contain_text("maxapplications")
    visit.main.get_by_role("button", name="Draft this fix").click()
    expect(visit.main.locator(".setting-changes")).to_contain_text(re.compile(r"Running applications\s+1\s+\d"))


def test_a_whole_id_opens_a_yarn_application_and_says_why_it_waits(site, visit):
    job = api_results(site, "hadoop/applications/?waiting=true&queue=root.ml")[0]
    visit.click("hadoop")
    visit.type("Find an application", job["id"])
    expect(visit.main.locator(".explanation")).to_contain_text(job["waiting"]["message"])
    expect(visit.main.locator(".explanation")).to_contain_text(job["waiting"]["setting"])
    assert find_page_problems(visit.page) == []


@pytest.mark.parametrize(("cluster", "queue", "loser", "loss"), [
    ("hadoop", "ml", "etl", "-183 GiB"),
    ("kube", "waiting", "default", ""),
])  # fmt: skip
def test_who_loses_what_if_this_queue_gets_more(visit, cluster, queue, loser, loss):
    visit.click(cluster, "Queues", queue)
    visit.type("Give it", "10" if loss else "0.5")
    expect(visit.main.locator(".effects tbody tr").first).to_contain_text(
        re.compile(rf"{loser}.*→.*{loss or '-'}", re.S)
    )
    visit.main.get_by_role("button", name="Discard").click()  # Later tests would add to this draft.


@pytest.mark.parametrize(("cluster", "queue"), [("hadoop", "ml"), ("kube", "waiting.max-applications")])
def test_what_did_this_queue_look_like_last_night(site, browser, cluster, queue):
    """The history is only minutes long, so the browser gets a time zone in which it is 03:00 now."""
    hour = int(httpx.get(f"{site.url}/healthz").headers["Date"].split()[4][:2])
    hours_behind_utc = (hour - 3 + 12) % 24 - 12
    with new_page(browser, timezone_id=f"Etc/GMT{hours_behind_utc:+}") as page:
        sign_in(page, site.url, site.password)
        Visit(page).click(cluster, queue, "Last night")
        expect(page.locator("figcaption").first).to_contain_text(
            re.compile(r"18:00 to .* use peaked at \d.* Up to \d+ waited")
        )
        expect(page.locator(".plot canvas")).to_be_visible()
        assert page.console_messages == []


def test_who_may_submit_here_and_where_would_this_users_job_land(visit):
    visit.click("hadoop", "Queues", "etl")
    expect(visit.main.locator("#access")).to_contain_text(re.compile(r"Groups\s+staff.*Users\s+ana", re.S))
    visit.type(re.compile("^User$"), "ana")
    expect(visit.main.get_by_role("status")).to_contain_text("Allowed: it lands in root.etl")
    visit.type(re.compile("^User$"), "eve")
    expect(visit.main.get_by_role("status")).to_contain_text("Refused")


def test_where_would_a_pod_of_this_namespace_land(visit):
    visit.click("kube", "Queues", "namespaces")
    expect(visit.main.locator("#access")).to_contain_text("Anyone, through root")
    visit.page.get_by_label("Tags").fill("namespace=web")
    visit.type(re.compile("^User$"), "ana")
    expect(visit.main.get_by_role("status")).to_contain_text("Allowed: it lands in root.namespaces.web")


def test_how_big_is_the_next_auto_created_queue_and_what_do_its_siblings_lose(visit):
    visit.click("hadoop", "Queues", "users")
    visit.main.locator("#next").scroll_into_view_if_needed()
    expect(visit.main.locator("#next")).to_contain_text("The next queue gets 128 GiB")
    expect(visit.effect_row("users.shared")).to_contain_text(re.compile(r"512 →\s+384 GiB\s+-128 GiB"))


def test_the_next_yunikorn_queue_gets_its_template(visit):
    visit.click("kube", "Queues", "namespaces")
    visit.main.locator("#next").scroll_into_view_if_needed()
    expect(visit.main.locator("#next")).to_contain_text("The next queue gets 32 GiB")
    expect(visit.main.locator("#next")).to_contain_text("siblings lose nothing")


@pytest.mark.parametrize(("cluster", "queue", "why"), [
    ("hadoop", "ml", "AM limit"),
    ("kube", "waiting.max-applications", "queue application limit"),
])  # fmt: skip
def test_which_queue_is_starved_right_now_and_why(visit, cluster, queue, why):
    visit.click(cluster)
    worst = visit.main.locator("tbody tr").first
    # A queue counts as starved only after a minute.
    expect(worst).to_contain_text(re.compile(rf"{queue}\s+Starved.*{why}", re.S), timeout=150_000)


def test_live_pages_have_no_accessibility_or_layout_problem(site, visit):
    for path in ["hadoop/", "hadoop/queues/root.ml/", "kube/applications/"]:
        visit.page.goto(f"{site.url}/clusters/{path}")
        assert find_page_problems(visit.page) == []


def test_an_operator_kills_an_application(site, visit):
    job = api_results(site, "hadoop/applications/?phase=running&queue=root.etl")[0]
    visit.page.goto(f"{site.url}/clusters/hadoop/applications/{job['id']}/")
    visit.main.get_by_text("Kill", exact=True).click()
    visit.main.get_by_role("button", name="Kill it").click()
    expect(visit.main.locator(".status-line")).to_contain_text("Killed")


def test_an_operator_moves_an_application_or_reads_why_not(site, visit):
    def move(queue):
        visit.main.get_by_text("Move", exact=True).click()
        visit.type("To the queue", queue)

    job = api_results(site, "hadoop/applications/?phase=running&queue=root.etl")[-1]
    visit.page.goto(f"{site.url}/clusters/hadoop/applications/{job['id']}/")
    move("root.nowhere")
    expect(visit.main.get_by_role("alert")).to_contain_text("refused: Unauthorized attempt to move")
    move("root.users.shared")
    expect(visit.main.locator(".status-line")).to_contain_text("in root.users.shared")


def reported_capacity(url, path):
    root = httpx.get(f"{url}/ws/v1/cluster/scheduler").json()["scheduler"]["schedulerInfo"]
    return next(round(queue["capacity"]) for queue in root["queues"]["queue"] if queue["queuePath"] == path)


def test_a_change_is_previewed_applied_verified_and_taken_back(site, visit):
    main = visit.main
    url = site.schedulers["hadoop"]

    def review_and_apply():
        main.get_by_role("button", name="Review and apply").click()
        main.get_by_role("button", name="Apply to hadoop").click()
        expect(main.get_by_role("status")).to_contain_text("Verified")

    visit.click("hadoop", "Queues", "ml")
    visit.type("Give it", "10")
    expect(visit.effect_row("etl")).to_contain_text("-183 GiB")
    expect(visit.effect_row("ml")).to_contain_text("+256 GiB")
    review_and_apply()
    assert reported_capacity(url, "root.ml") == 40

    main.get_by_role("link", name="version 1").click()
    main.get_by_role("button", name="Restore as a draft").click()
    expect(visit.effect_row("ml")).to_contain_text("-256 GiB")
    review_and_apply()
    assert reported_capacity(url, "root.ml") == 30


def test_an_exported_draft_turns_to_applied_when_the_scheduler_runs_it(site, visit):
    visit.click("kube", "Queues", "waiting")
    visit.type("Give it", "0.25")
    visit.main.get_by_role("button", name="Review and roll out").click()
    with visit.page.expect_download() as download:
        visit.main.get_by_role("link", name="Download queues.yaml").click()
    (site.folder / "next.yaml").write_bytes(download.value.path().read_bytes())
    (site.folder / "next.yaml").replace(site.folder / "queues.yaml")
    expect(visit.main.get_by_text("In force", exact=True)).to_be_visible(timeout=150_000)
