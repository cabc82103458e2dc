"""An admin edits in a real browser, and a real background process recomputes."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser, page, sign_in  # noqa: F401
from tests.support.factories import TWO_TEAMS, mixed_config
from tests.support.real import eventually
from tests.support.site import Site, redis

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["no broker", "redis"])
def site(request, tmp_path_factory):
    with ExitStack() as stack:
        broker = {"REDIS_URL": stack.enter_context(redis())} if request.param == "redis" else {}
        site = stack.enter_context(Site(tmp_path_factory.mktemp("site"), **broker).serve())
        for role in ("worker", "beat") if broker else ():
            stack.enter_context(site.celery(role))
        yield site


@pytest.fixture
def admin(page, site):  # noqa: F811
    sign_in(page, site.url, site.password)
    return page


def upload(admin, site, name, config, memory_size, cores):
    admin.goto(f"{site.url}/admin/clusters/cluster/add/")
    admin.get_by_label("Name:").fill(name)
    file = {"name": "capacity-scheduler.xml", "mimeType": "text/xml", "buffer": config.encode()}
    admin.get_by_label("Config file").set_input_files(file)
    admin.get_by_label("Memory, GiB:", exact=True).fill(memory_size)
    admin.get_by_label("Cores:", exact=True).fill(cores)
    save(admin)
    eventually(lambda: memory(site, name, "root"))


def save(admin):
    admin.get_by_role("button", name="Save", exact=True).first.click()
    expect(admin.locator(".messagelist .success")).to_be_visible()


def open_form(admin, site, model, cluster, path):
    admin.goto(f"{site.url}/admin/clusters/{model}/?cluster={cluster}")
    admin.locator("#result_list").get_by_role("link", name=path, exact=True).click()


def memory(site, cluster, path):
    queue = site.api.get(f"/api/v1/clusters/{cluster}/queues/{path}/")
    return queue.is_success and queue.json()["partitions"][""]["guaranteed"]["memory-mb"]


def test_ten_points_move_between_siblings(admin, site):
    upload(admin, site, "teams", TWO_TEAMS, "100", "100")
    open_form(admin, site, "queue", "teams", "root.etl")
    admin.get_by_label("Capacity of root.etl.daily", exact=True).fill("60")
    admin.get_by_label("Capacity of root.etl.backfill", exact=True).fill("40")
    save(admin)
    eventually(lambda: memory(site, "teams", "root.etl.daily") == 46080)
    admin.goto(f"{site.url}/clusters/teams/queues/root.etl.daily/")
    expect(admin.locator("main")).to_contain_text("45 GiB")


def test_a_wildcard_template_resizes_an_auto_created_leaf(admin, site):
    upload(admin, site, "mixed", mixed_config(), "32000 MiB", "32")
    site.api.post("/api/v1/clusters/mixed/applications/", json={"queue": "root.a.a2-auto"})
    assert memory(site, "mixed", "root.a.a2-auto") == 2000
    open_form(admin, site, "queuetemplate", "mixed", "root.*")
    template = admin.locator("details", has_text="Leaf template")
    template.get_by_label("Capacity: Unit", exact=True).select_option("amounts")
    template.get_by_label("Capacity: Memory", exact=True).fill("1")
    template.get_by_label("Capacity: CPU", exact=True).fill("1")
    save(admin)
    eventually(lambda: memory(site, "mixed", "root.a.a2-auto") == 1024)
    admin.goto(f"{site.url}/clusters/mixed/queues/root.a.a2-auto/")
    expect(admin.locator("main")).to_contain_text("1 GiB")
