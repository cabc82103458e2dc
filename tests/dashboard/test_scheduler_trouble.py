"""What the pages say when a scheduler fails or hides data, or when the clock jumps."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import UNKNOWN_TIME
from scheduler_ui.schedulers.model import Edit
from tests.support.large_cluster import LEAF
from tests.support.page_checks import text_of
from tests.support.resource_manager import recording, replay, stand_in
from tests.support.users import BO

LARGE = "/clusters/large/"


@pytest.fixture
def applying(large):
    """Gives version 3, whose apply has begun."""
    large.update(writable=True)
    draft = large.versions.get(number=3)
    workflow.apply(draft, BO)
    return draft


@pytest.fixture
def left_stopped(large, applying):
    """Fails the apply after it has stopped a queue."""
    large.versions.filter(number=3).update(restart_edits=[Edit("set", LEAF, "state", "RUNNING")])
    large.queues.filter(path=LEAF).update(state="stopped")
    workflow.fail(applying, "The scheduler refused it.")


@pytest.mark.parametrize("path", ["", "versions/3/"])
def test_a_queue_left_stopped_is_named_with_a_button_to_restart_it(admin_client, left_stopped, path):
    shown = text_of(admin_client.get(LARGE + path))
    assert f"left a queue stopped. It rejects new applications. {LEAF}" in shown
    assert "Restart the queue" in shown


@pytest.mark.parametrize(("field", "advice"), [("allow_apply", "Allow changes"), ("writable", "the scheduler itself")])
def test_a_restart_that_would_be_refused_is_replaced_by_advice(admin_client, large, left_stopped, field, advice):
    large.update(**{field: False})
    page = admin_client.get(LARGE).text
    assert advice in page
    assert 'value="restart"' not in page


def test_a_viewer_sees_the_stopped_queue_but_no_buttons(client, large, left_stopped, member):
    client.force_login(member(large, "viewers"))
    page = client.get(LARGE).text
    assert "Ask an operator" in page
    assert "left-stopped" not in page


def test_keeping_a_queue_stopped_removes_the_notice(admin_client, left_stopped):
    response = admin_client.post(f"{LARGE}left-stopped/", {"action": "keep"}, follow=True)
    assert "did not finish" not in response.text


def test_an_apply_that_is_retrying_says_why_once(admin_client, large, applying):
    large.update(sync_error="The gateway answered 429.")
    shown = text_of(admin_client.get(f"{LARGE}versions/3/"))
    assert "The last attempt failed, and will be tried again. The gateway answered 429." in shown
    assert shown.count("429") == 1


@pytest.mark.parametrize("path", ["", "queues/", "versions/2/"])
def test_a_sync_error_shows_before_the_data_is_stale(admin_client, large, path):
    large.update(sync_error="Enter the credentials again.")
    assert "Enter the credentials again." in admin_client.get(LARGE + path).text


def test_a_poll_brings_a_changed_sync_error(admin_client, large):
    large.update(sync_error="Refused.")
    seen = {"X-Seen": admin_client.get(LARGE).context["page_revision"]}
    large.update(sync_error="Timed out.")
    assert "Timed out." in admin_client.get(LARGE, headers=seen).text


def test_the_overview_says_what_the_scheduler_hides(admin_client, large):
    large.update(access_warning="Add our user to yarn.admin.acl.")
    assert "Add our user to yarn.admin.acl." in admin_client.get(LARGE).text


@pytest.mark.parametrize("address", [LARGE, "/clusters/"])
def test_a_sync_from_before_the_clock_was_set_back_does_not_look_fresh(admin_client, large, address):
    large.update(sync_seconds=10, synced_at=timezone.now() + timedelta(minutes=30, seconds=30))
    shown = text_of(admin_client.get(address))
    assert re.search(r"(out of date: last synced|Stale:) 30 min ago", shown)
    assert "Synced 0 s ago" not in shown


def test_a_hidden_submission_time_is_shown_nowhere(admin_client, large):
    application = large.applications.get(document=b"")
    large.applications.update(submitted_at=UNKNOWN_TIME)
    for path in ("", "?search=no-such-name", f"{application}/"):
        response = admin_client.get(f"{LARGE}applications/{path}")
        assert not re.search(r"1970|\d{5} d\b|1 Jan, 00:00:00", response.text)
    assert "Time unknown Submitted" in text_of(response)


def test_a_poll_moves_no_row_when_submission_times_are_hidden(admin_client, large):
    large.applications.update(submitted_at=UNKNOWN_TIME)
    marker = admin_client.get(f"{LARGE}applications/").context["listing"].newest_marker
    large.applications.create(key="late", application_id="late-arrival", submitted_at=UNKNOWN_TIME)
    shown = text_of(admin_client.get(f"{LARGE}applications/", headers={"X-Newest": marker}))
    assert "Show 1 new" in shown
    assert "late-arrival" not in shown


@pytest.fixture
def dead_url():
    """Gives the address of a server that hangs up on every request."""
    with stand_in(lambda request: None) as server:
        yield server.url


@pytest.fixture
def active_url():
    with replay(recording("3.5.0")) as server:
        yield server.url


def messages_after(client, address, fields):
    """Submits a form, and returns the level and text of each message on the next page."""
    response = client.post(address, fields, follow=True)
    return [(message.level_tag, message.message) for message in response.context["messages"]]


def test_check_now_says_that_the_scheduler_is_down(admin_client, large, dead_url):
    large.update(urls=[dead_url])
    ((level, text),) = messages_after(admin_client, f"{LARGE}applications/application_1767225600000_999999/", {})
    assert level == "error"
    assert dead_url.removeprefix("http://") in text


def test_the_connection_test_passes_only_if_every_address_works(admin_client, active_url, dead_url):
    ((level, _),) = messages_after(admin_client, "/add/", {"action": "test", "addresses": active_url})
    assert level == "success"
    ((level, text),) = messages_after(
        admin_client, "/add/", {"action": "test", "addresses": f"{active_url},{dead_url}"}
    )
    assert level == "error"
    assert dead_url in text


def test_connecting_with_a_dead_standby_adds_the_cluster_and_warns(admin_client, active_url, dead_url):
    fields = {"action": "connect", "name": "prod", "addresses": f"{active_url},{dead_url}"}
    ((level, text),) = messages_after(admin_client, "/add/", fields)
    assert level == "warning"
    assert dead_url in text
    assert Cluster.objects.get().urls == [active_url, dead_url]


def test_a_malformed_address_is_an_error_on_its_field(admin_client):
    response = admin_client.post("/add/", {"action": "test", "addresses": "http://127.0.0.1..:8088"})
    assert "not a valid address" in response.context["connect_form"].errors["addresses"][0]
