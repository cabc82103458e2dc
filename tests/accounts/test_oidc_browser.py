"""Chromium signs in through a real provider, to a site under a path prefix."""
# ruff: noqa: F811

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

from scheduler_ui.runtime.threads import MAX_THREADS
from tests.support.browser import browser, page, sign_in  # noqa: F401
from tests.support.page_checks import find_page_problems
from tests.support.real import JUDGES, free_port, require
from tests.support.site import Site, running

pytestmark = pytest.mark.slow

SECRET = "hunter2+/%:"
BUTTON = "Sign in with your company account"
HOUR = 3600
ADD_CLUSTER = """
from django.contrib.auth.models import Group
from scheduler_ui.clusters import setup
from scheduler_ui.clusters.permissions import COMMAND_LINE
from tests.support.factories import SIZE, TWO_TEAMS
setup.add_planned("plan", TWO_TEAMS, [SIZE], {}, COMMAND_LINE).viewers.add(Group.objects.create(name="ops"))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    port, provider_port = free_port(), free_port()
    site = Site(
        tmp_path_factory.mktemp("site"),
        PYTHONPATH=str(JUDGES.parents[1]),
        SCHEDULER_UI_URL=f"http://127.0.0.1:{port}/scheduler",
        SCHEDULER_UI_OIDC_ISSUER=f"http://localhost:{provider_port}",
        SCHEDULER_UI_OIDC_CLIENT_ID="scheduler-ui",
        SCHEDULER_UI_OIDC_CLIENT_SECRET=SECRET,
        SCHEDULER_UI_OIDC_ADMIN_GROUP="admins",
    )
    with site.serve("--workers", 1, port=port):
        site.run("shell", "--command", ADD_CLUSTER)
        site.url += "/scheduler"
        site.provider_port = provider_port
        yield site
    assert "hunter2" not in site.log.read_text()
    assert "Traceback" not in site.log.read_text()


@pytest.fixture
def provider(site, request):
    """Runs the provider, each time with a new signing key."""
    require("node", "npm")
    secret = getattr(request, "param", SECRET)
    command = (JUDGES / "oidc" / "run", site.provider_port, f"{site.url}/login/oidc/callback/", secret)
    with running(*command, stdout=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("ready ") for line in process.stdout)
        yield process


def go_to_provider(page, address):
    page.goto(address)
    page.get_by_role("link", name=BUTTON).click()


def allow(page, name, where="ID token", **claims):
    page.get_by_label("Subject").fill(f"id of {name}")
    page.get_by_label(where).fill(json.dumps({"preferred_username": name, **claims}))
    page.get_by_role("button", name="Allow").click()


def hours_left(page):
    (session,) = [cookie for cookie in page.context.cookies() if cookie["name"] == "sessionid"]
    return round((session["expires"] - time.time()) / HOUR)


def test_a_user_gains_and_loses_a_cluster_with_a_group(site, provider, page):
    cluster = f"{site.url}/clusters/plan/?a=1&b=2"
    go_to_provider(page, cluster)
    allow(page, "ana", "Userinfo", groups=["ops"])
    expect(page).to_have_url(cluster)
    expect(page.locator(".account summary")).to_have_text("ana")
    assert page.request.get(cluster).status == 200
    assert hours_left(page) == 12

    page.context.clear_cookies()
    go_to_provider(page, f"{site.url}/tokens/")
    allow(page, "ana")
    expect(page.get_by_label("Valid for")).to_have_value("30")
    assert page.request.get(cluster).status == 404
    events = site.api.get("/api/v1/clusters/plan/activity/").json()["results"]
    assert [(event["user"], event["detail"]) for event in events[:2]] == [
        ("ana", "ana left the group ops, whose members are viewers."),
        ("ana", "ana joined the group ops, whose members are viewers."),
    ]


def test_two_tabs_each_reach_their_own_page(site, provider, page):
    other = page.context.new_page()
    go_to_provider(page, f"{site.url}/tokens/")
    go_to_provider(other, f"{site.url}/admin/auth/group/")
    expect(other.get_by_label("Subject")).to_be_visible()
    allow(page, "bo", groups="admins")
    expect(page).to_have_url(f"{site.url}/tokens/")
    allow(other, "bo", groups="admins")
    expect(other.get_by_role("heading", name="Select group to change")).to_be_visible()


def test_a_sign_in_stays_on_the_site_and_its_answer_works_once(site, provider, page):
    visited = []
    page.on("request", lambda request: visited.append(request.url))
    elsewhere = f"http://localhost:{site.provider_port}/jwks"
    page.goto(f"{site.url}/login/oidc/?next={quote(elsewhere)}")
    allow(page, "cy")
    expect(page).to_have_url(f"{site.url}/")
    (answer,) = [url for url in visited if "/callback/?" in url]
    page.goto(answer)
    expect(page).to_have_url(f"{site.url}/")
    page.context.clear_cookies()
    page.goto(answer)
    expect(page.get_by_role("alert")).to_contain_text("has expired")


def test_a_refusal_is_shown_as_text_and_the_password_still_works(site, provider, page):
    go_to_provider(page, f"{site.url}/tokens/")
    page.get_by_role("button", name="Refuse").click()
    expect(page.get_by_role("alert")).to_contain_text("The user <b>refused</b>.")
    assert page.url == f"{site.url}/login/?next=/scheduler/tokens/"
    assert find_page_problems(page) == []
    assert hours_left(page) == 1
    sign_in(page, site.url, site.password)
    assert hours_left(page) == 14 * 24


def test_the_providers_admin_is_not_ours(site, provider, page):
    go_to_provider(page, f"{site.url}/")
    allow(page, "admin")
    expect(page.get_by_role("alert")).to_contain_text("Another account here is named admin.")
    expect(page.locator(".account")).to_have_count(0)


@pytest.mark.parametrize("provider", ["another secret"], indirect=True)
def test_a_wrong_client_secret_is_named(site, provider, page):
    go_to_provider(page, f"{site.url}/")
    allow(page, "di")
    expect(page.get_by_role("alert")).to_contain_text("client authentication failed")
    assert "invalid_client" in site.log.read_text()


def test_an_outage_is_explained_and_holds_up_no_password(site, provider, page):
    go_to_provider(page, f"{site.url}/")
    expect(page.get_by_label("Subject")).to_be_visible()
    provider.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(2 * MAX_THREADS) as pool, httpx.Client(timeout=60) as client:
        waiting = [pool.submit(client.get, f"{site.url}/login/oidc/") for _ in range(2 * MAX_THREADS)]
        sign_in(page, site.url, site.password)
        expect(page.locator(".account summary")).to_have_text("admin")
        assert not any(each.done() for each in waiting)
        provider.kill()
        assert {each.result().headers["Location"] for each in waiting} == {"/scheduler/login/?next=/scheduler/"}
    go_to_provider(page, f"{site.url}/login/")
    expect(page.get_by_role("alert")).to_contain_text("The sign-in provider is unavailable.")


def test_a_linked_account_signs_in_only_through_the_provider(site, provider, page):
    identity = f"issuer='http://localhost:{site.provider_port}', subject='id of eve'"
    site.run("shell", "--command", f"User.objects.create_user('eve', password='old').identities.create({identity})")
    sign_in(page, site.url, "old", "eve")
    expect(page.get_by_role("alert")).to_contain_text("no password sign-in")
    page.get_by_role("link", name=BUTTON).click()
    allow(page, "eve")
    expect(page.locator(".account summary")).to_have_text("eve")
    assert hours_left(page) == 12
