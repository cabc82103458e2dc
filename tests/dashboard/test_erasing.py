"""Erasing a version's text through the pages, and the record of who did what to a version."""

import pytest

from scheduler_ui.clusters.changes import drafts, workflow
from tests.support.factories import TWO_TEAMS
from tests.support.page_checks import text_of
from tests.support.users import ANA, BO

VERSIONS = "/clusters/plan/versions/"
SECRET = "hunter2"
RESIZED = TWO_TEAMS.replace(">75<", ">60<").replace(">25<", ">40<")


@pytest.fixture
def draft(planned):
    return workflow.create(drafts.propose(planned, f"{RESIZED}<!-- {SECRET} -->\n"), ANA)


def erase(client, number):
    return client.post(f"{VERSIONS}{number}/act/", {"action": "erase"}, follow=True)


def test_only_an_admin_is_offered_to_erase(admin_client, client, planned, draft, member):
    assert "cannot be undone" in admin_client.get(f"{VERSIONS}2/").text
    client.force_login(member(planned, "operators"))
    assert "Erase" not in client.get(f"{VERSIONS}2/").text
    assert erase(client, 2).status_code == 403


def test_the_version_in_force_says_why_it_cannot_be_erased(admin_client, planned):
    page = admin_client.get(f"{VERSIONS}1/").text
    assert "in force, so its text cannot be erased" in page
    assert 'value="erase"' not in page


def test_an_erased_version_says_who_erased_it_and_offers_nothing_that_needs_its_text(admin_client, draft):
    assert SECRET in admin_client.get(f"{VERSIONS}2/?tab=diff").text
    erase(admin_client, 2)
    response = admin_client.get(f"{VERSIONS}2/?tab=diff")
    assert "was erased by admin on" in text_of(response)
    assert "ml 25 → 40 GiB" in text_of(response)
    for needs_text in (SECRET, "/export/", "Config diff", 'value="restore"', 'value="erase"'):
        assert needs_text not in response.text


def test_the_list_marks_an_erased_version_and_does_not_offer_to_compare_it(admin_client, draft):
    erase(admin_client, 2)
    response = admin_client.get(f"{VERSIONS}compare/?from=1&to=2", follow=True)
    assert "The text of version 2 was erased" in response.text
    assert "Version 2 Discarded text erased" in text_of(response)
    assert "/compare/" not in response.text


def test_no_diff_or_comparison_is_offered_against_an_erased_base(admin_client, planned, draft):
    workflow.apply(workflow.create(drafts.propose(planned, RESIZED), BO), BO)
    erase(admin_client, 1)
    for number in (2, 3):
        response = admin_client.get(f"{VERSIONS}{number}/?tab=diff")
        assert "There is no diff, because the text of version 1" in response.text
        assert "/compare/" not in response.text


def test_a_version_lists_who_did_what_with_repeats_merged(admin_client, draft):
    for line_breaks in ("\n", "\n\n"):
        workflow.edit(draft, RESIZED + line_breaks, BO)
    workflow.apply(draft, ANA, draft.digest)
    activity = text_of(admin_client.get(f"{VERSIONS}2/")).partition("Activity")[2]
    expected = ["Drafted · ana", "Edited 2 times · bo", "Asked to apply · ana", "Came into force"]
    positions = [activity.index(line) for line in expected]
    assert positions == sorted(positions)


def test_an_events_detail_is_set_apart_from_its_user(admin_client, draft):
    draft.events.update(detail="For the launch")
    assert "Drafted · ana · For the launch" in text_of(admin_client.get(f"{VERSIONS}2/"))
