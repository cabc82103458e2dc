"""A newcomer's way to a suggestion, and cancelling one, in a real browser and with real workers."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import new_page, sign_in
from tests.support.page_checks import find_page_problems
from tests.support.real import eventually
from tests.support.site import Site, family, is_alive, redis

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        redis() as broker,
        Site(tmp_path_factory.mktemp("replays"), REDIS_URL=broker).serve("--demo", "--workers", 1) as served,
        served.celery("worker") as served.worker,
        served.celery("beat"),
    ):
        yield served


def test_three_clicks_lead_to_a_suggested_draft_with_its_replay(site, page):
    sign_in(page, site.url, site.password)
    page.get_by_role("link", name="example-yarn").click()
    page.get_by_role("button", name="Suggest changes").click()
    expect(page.locator(".series-chart canvas")).to_be_visible()
    expect(page.locator(".suggestions")).to_contain_text(re.compile("data.ml|data.etl.backfill"))
    assert find_page_problems(page) == []
    page.get_by_role("button", name="Open as a draft").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Draft 4")
    expect(page.get_by_role("main")).to_contain_text("Waiting falls from")


def test_cancelling_ends_the_work_and_needs_no_javascript(site, browser):
    with new_page(browser, java_script_enabled=False) as page:
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/example-yarn/replays/?days=30")
        page.get_by_role("button", name="Suggest changes").click()
        eventually(lambda: len(family(site.worker)) > 2)  # The worker, the replay's process, and the simulator's.
        children = family(site.worker)[1:]
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("status")).to_contain_text("Cancelled by admin.")
        eventually(lambda: not any(map(is_alive, children)), 5)

        page.goto(f"{site.url}/clusters/example-yunikorn/versions/3/")
        page.get_by_role("button", name="Replay last week").click()
        eventually(lambda: page.locator(".replayed-queues").count())  # The page reloads itself.
        expect(page.locator(".replayed-queues").first).to_contain_text("batch.spark")
