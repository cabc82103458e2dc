"""How the pages look and behave in a real browser, on the examples."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import new_page, sign_in
from tests.support.factories import yarn_config
from tests.support.page_checks import find_page_problems
from tests.support.real import free_port
from tests.support.site import Site

pytestmark = pytest.mark.slow

YARN = "/clusters/example-yarn/"
ODD_NAMES = ["<script>alert(1)</script>", "w" * 300, "数据平台的夜间批处理"]
PAGES = [
    "/login/",
    "/",
    "/add/",
    "/tokens/",
    YARN,
    f"{YARN}queues/",
    f"{YARN}queues/root.users/?user=ana&new=2",
    f"{YARN}history/root/?range=1h",
    f"{YARN}nodes/",
    f"{YARN}applications/?waiting=true&user=lena",
    f"{YARN}draft/?file",
    f"{YARN}replays/",
    f"{YARN}versions/",
    f"{YARN}versions/2/?tab=diff",
    f"{YARN}versions/3/review/",
    f"{YARN}versions/compare/?from=1&to=3",
    f"{YARN}versions/running/",
    "/clusters/example-yunikorn/versions/3/?queue=root.batch",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("examples")).serve("--demo", "--workers", 1) as served:
        yield served


@pytest.fixture
def go(site, page):
    """Signs in, and returns a function that opens a path of the site."""
    sign_in(page, site.url, site.password)
    return lambda path: page.goto(site.url + path, wait_until="networkidle")


def test_no_page_has_an_accessibility_or_layout_problem(page, go):
    found = []
    for path in PAGES:
        assert go(path).ok
        found += find_page_problems(page)
    assert not found, "\n".join(map(str, found))


def test_a_missing_page_says_so_accessibly(page, go):
    for path in ["/nowhere/", f"{YARN}applications/nothing/"]:
        assert go(path).status == 404
        assert find_page_problems(page) == []
    page.console_messages = [message for message in page.console_messages if "404" not in message]


def test_odd_names_show_as_text_and_break_no_layout(site, page, go):
    names = [name.replace("<", "&lt;") for name in ODD_NAMES]
    config = yarn_config({"root.queues": ",".join(names)} | {f"root.{name}.capacity": "1w" for name in names})
    (site.folder / "odd.xml").write_text(config)
    go("/add/")
    page.get_by_placeholder("next-year").fill("o" * 63)
    page.get_by_label("Config file").set_input_files(site.folder / "odd.xml")
    page.get_by_label("Memory, GiB", exact=True).fill("2560")
    page.get_by_label("Cores", exact=True).fill("640")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/queues/")
    cluster = f"/clusters/{'o' * 63}/"
    for name in ODD_NAMES:
        site.api.post(
            f"/api/v1{cluster}applications/", json={"user": name[:250], "queue": f"root.{name}", "name": name}
        ).raise_for_status()
    for path in ["queues/", "applications/", "draft/"]:
        go(cluster + path)
        for name in ODD_NAMES:
            expect(page.get_by_role("link", name=name[:200]).first).to_be_visible()
        assert find_page_problems(page) == []
    for path in ["", "applications/planned-0002/", f"queues/root.{ODD_NAMES[1]}/", f"queues/root.{ODD_NAMES[0]}/"]:
        assert go(cluster + path).ok
        assert find_page_problems(page) == []
    expect(page.get_by_role("heading", level=1)).to_have_text(f"root.{ODD_NAMES[0]}")
    go(f"{cluster}queues/root.{ODD_NAMES[1]}/")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".effects")).to_contain_text(ODD_NAMES[0])
    assert find_page_problems(page) == []


def texts_in_new_session(site, browser, address, selector):
    """Returns the texts that match `selector` for a colleague who opens this address and has to sign in first."""
    with new_page(browser) as other:
        other.goto(address)
        other.get_by_label("Username").fill("admin")
        other.get_by_label("Password").fill(site.password)
        other.keyboard.press("Enter")
        other.wait_for_url(address, wait_until="networkidle")
        return other.locator(selector).all_inner_texts()


def test_a_copied_address_restores_a_filtered_list(site, browser, page, go):
    go(f"{YARN}applications/")
    page.get_by_role("link", name="Running").click()
    page.get_by_role("link", name="Memory").click()
    page.wait_for_url("**ordering=-memory")
    page.get_by_label("Find an application").press_sequentially("queue:users")
    page.wait_for_url("**users")
    expect(page.locator("tbody tr", has_not_text="users.")).to_have_count(0)
    expect(page.locator("tbody tr", has_text="users.chen").first).to_be_visible()
    assert texts_in_new_session(site, browser, page.url, "tbody code") == page.locator("tbody code").all_inner_texts()


def test_a_copied_address_restores_the_tree(site, browser, page, go):
    go(f"{YARN}queues/")
    for link in ["Children of data", "Cores", "Used"]:
        with page.expect_navigation():
            page.get_by_role("link", name=link).click()
    expect(page.get_by_role("link", name="backfill")).to_have_count(0)
    cells = "tbody :is(th, td:nth-child(4))"
    assert texts_in_new_session(site, browser, page.url, cells) == page.locator(cells).all_inner_texts()


def test_a_copied_address_restores_a_zoomed_chart(site, browser, page, go):
    go(f"{YARN}queues/root.data/")
    plot = page.locator(".u-over")
    plot.drag_to(plot, source_position={"x": 100, "y": 50}, target_position={"x": 400, "y": 50}, steps=5)
    page.wait_for_url(re.compile(r"range=\d+-\d+"), wait_until="networkidle")
    caption = "#history figcaption"
    assert texts_in_new_session(site, browser, page.url, caption) == [page.locator(caption).inner_text()]


def test_a_click_on_the_chart_lists_the_applications_alive_then(page, go):
    go(f"{YARN}queues/root.data/?range=1h")
    page.locator(".u-over").click()
    expect(page.get_by_role("link", name="alive at")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text("data.")


def test_a_poll_shows_a_change_and_keeps_the_focus(site, page, go):
    go(f"{YARN}queues/")
    page.get_by_role("link", name="streaming").focus()
    site.api.post(f"/api/v1{YARN}applications/", json={"user": "newcomer"}).raise_for_status()
    expect(page.get_by_role("link", name="newcomer")).to_be_visible()
    expect(page.get_by_role("link", name="streaming")).to_be_focused()


def test_a_failed_poll_keeps_the_page_and_says_so(page, go):
    go(YARN)
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("could not be updated")
    expect(page.get_by_role("heading", level=1)).to_contain_text("applications wait")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.console_messages.clear()


def test_slash_goes_to_the_search_box(page, go):
    go(YARN)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_chosen_theme_outlasts_the_page(page, go):
    page.locator(".account summary").click()
    page.get_by_role("button", name="Switch light and dark").click()
    go(YARN)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_searching_and_drafting_work_without_javascript(site, browser):
    with new_page(browser, java_script_enabled=False) as page:
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/example-yunikorn/")
        page.get_by_role("searchbox").fill("training")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="batch.training").click()
        page.get_by_role("button", name="Preview").click()
        expect(page.locator(".effects")).to_contain_text("batch.spark")


def test_an_admin_confirms_and_erases_a_versions_text_without_javascript(site, browser):
    with new_page(browser, java_script_enabled=False) as page:
        sign_in(page, site.url, site.password)
        page.goto(f"{site.url}/clusters/example-yunikorn/versions/1/")
        confirm = page.get_by_role("button", name="Erase the text of version 1")
        expect(confirm).to_be_hidden()
        page.get_by_text("Erase text").click()
        confirm.click()
        expect(page.get_by_role("main")).to_contain_text("was erased by admin")


def test_a_first_run_under_a_path_prefix_stays_under_it(tmp_path, page):
    port = free_port()
    requested = []
    url = f"http://127.0.0.1:{port}/ops/scheduler"
    page.on("request", lambda request: requested.append(request.url))
    with Site(tmp_path, SCHEDULER_UI_URL=url).serve("--workers", 1, port=port) as site:
        sign_in(page, url, site.password)
        page.get_by_role("button", name="Open the example").click()
        for link in ["example-yarn", "data.ml", "Last night"]:
            page.get_by_role("link", name=link).click()
        expect(page.locator("#history figcaption")).to_contain_text("18:00 to")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator(".effects")).to_contain_text("data.etl")
        page.close()  # Before the site ends, or a poll would fail.
    assert [address for address in requested if not address.startswith(url)] == []
