"""What the pages tell colleagues about approvals and timed changes."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from scheduler_ui.clusters.changes import approval, timed, workflow
from scheduler_ui.clusters.changes.drafts import propose
from scheduler_ui.clusters.timing import Timing
from tests.support.changes import begin, capacities, draft, setting
from tests.support.page_checks import text_of
from tests.support.users import ANA, BO

PLAN = "/clusters/plan/"


@pytest.fixture
def boosted(planned):
    """Gives a cluster whose version 2 has changed the capacities from 75 and 25 for four hours."""
    timed.apply(draft(planned, capacities(etl=40, ml=60)), ANA, Timing(until=timezone.now() + timedelta(hours=4)))
    planned.refresh_from_db()
    return planned


@pytest.mark.parametrize(
    ("later_edits", "status", "button"),
    [
        ([setting("root.ml", "user-limit-factor", 3)], "In force until", "Keep it in force"),
        (capacities(etl=75, ml=25), "Undone by a later version", "Cancel the revert"),
        (capacities(etl=50, ml=50), "A later version has changed its settings", "Cancel the revert"),
    ],
)
def test_a_timed_change_is_called_in_force_only_while_its_settings_are(
    admin_client, boosted, later_edits, status, button
):
    begin(boosted, later_edits)
    assert status in text_of(admin_client.get(PLAN))
    shown = text_of(admin_client.get(f"{PLAN}versions/2/"))
    assert status in shown
    assert button in shown


def test_a_review_warns_of_a_timed_change_to_the_same_settings(admin_client, boosted):
    warning = "Version 2 changed some of the same settings"
    same = draft(boosted, capacities(etl=50, ml=50))
    other = draft(boosted, [setting("root.ml", "user-limit-factor", 3)])
    assert warning in text_of(admin_client.get(f"{PLAN}versions/{same.number}/review/"))
    assert warning not in text_of(admin_client.get(f"{PLAN}versions/{other.number}/review/"))


def test_polls_of_a_review_get_its_frame_until_the_draft_is_applied(admin_client, planned):
    version = draft(planned, capacities(etl=50, ml=50))
    review = f"{PLAN}versions/2/review/"
    frame = admin_client.get(review, headers={"X-Part": "review"})
    assert '"X-Part": "review"' in frame.text
    assert "Changed settings" not in frame.text
    workflow.apply(version, ANA)
    assert admin_client.get(review, headers={"X-Part": "review"}).url == f"{PLAN}versions/2/"


@pytest.mark.slow
def test_an_author_who_waits_on_the_review_page_sees_the_approval(go, page, admin_user, planned):
    planned.update(require_approval=True)
    config = planned.scheduler.edit(planned.version.config, capacities(etl=50, ml=50))
    version = workflow.create(propose(planned, config), admin_user)
    go(f"{PLAN}versions/2/review/")
    page.get_by_role("button", name="Ask for approval").click()
    expect(page.get_by_text("It waits for that now.")).to_be_visible()
    approval.approve(version, BO, version.digest)
    expect(page.get_by_role("button", name="Apply to plan")).to_be_visible()
