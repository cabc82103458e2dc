"""Conflicts, outdated drafts, reverting, and rolling out by hand, through the pages."""

import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from scheduler_ui.clusters.changes import editing, workflow
from scheduler_ui.clusters.sync.recompute import recompute
from tests.support.changes import begin, capacities, draft, propose, setting
from tests.support.factories import TWO_TEAMS, work
from tests.support.page_checks import text_of
from tests.support.users import ANA, BO

PLAN = "/clusters/plan/"


def acl(users):
    return [setting("root.ml", "acl_submit_applications", users)]


def factor(value):
    return [setting("root.ml", "user-limit-factor", value)]


def ml_settings(version):
    version.refresh_from_db()
    return version.cluster.scheduler.written_settings(version.config, "root.ml")


def choose(page, side):
    return dict.fromkeys(re.findall(r'type="radio"\s+name="(\w+)"', page.text), side)


def test_a_conflict_shows_both_values_and_saves_the_chosen_one_with_all_else(admin_client, planned):
    mine = propose(planned, acl("mine") + factor(3)).config
    begin(planned, acl("theirs"))
    address = editing.conflict_url(planned, TWO_TEAMS, mine)
    page = admin_client.get(address)
    assert re.search(r"Your change: .*mine.* Version 2: .*theirs", text_of(page))
    assert admin_client.post(address).status_code == 200, "With no choice, it asks again."
    for _ in range(2):
        admin_client.post(address, choose(page, "theirs"))
    (saved,) = planned.versions.open()
    assert ml_settings(saved) == {"capacity": "25", "acl_submit_applications": "theirs", "user-limit-factor": "3"}


def test_settling_an_admins_conflict_applies_it_with_its_note(admin_client, planned):
    mine = propose(planned, factor(9)).config
    begin(planned, factor(8))
    address = editing.conflict_url(planned, TWO_TEAMS, mine, note="Why", applies=True)
    choices = choose(admin_client.get(address), "mine")
    for _ in range(2):
        admin_client.post(address, choices)
    planned.refresh_from_db()
    assert (planned.version.number, planned.version.note) == (3, "Why")
    assert ml_settings(planned.version)["user-limit-factor"] == "9"


def test_a_choice_does_not_hold_for_a_value_that_the_user_has_not_seen(admin_client, planned):
    mine = propose(planned, acl("mine")).config
    begin(planned, acl("theirs"))
    address = editing.conflict_url(planned, TWO_TEAMS, mine)
    page = admin_client.get(address)
    begin(planned, acl("newer"))
    assert "newer" in text_of(admin_client.post(address, choose(page, "mine")))
    assert not planned.versions.open()


def test_an_outdated_draft_is_exported_only_after_it_is_carried_over(admin_client, planned):
    outdated = draft(planned, acl("ana") + factor(2))
    begin(planned, factor(3) + capacities(etl=60, ml=40))
    assert "export/" not in admin_client.get(f"{PLAN}versions/2/review/").text
    assert "would undo newer changes" in text_of(admin_client.get(f"{PLAN}versions/2/export/xml/", follow=True))
    question = admin_client.post(f"{PLAN}versions/2/rebase/")
    admin_client.post(f"{PLAN}versions/2/rebase/", choose(question, "mine"))
    assert ml_settings(outdated) == {"capacity": "40", "acl_submit_applications": "ana", "user-limit-factor": "2"}
    assert (outdated.base_number, outdated.editors) == (3, ["ana", "admin"])
    assert admin_client.get(f"{PLAN}versions/2/export/xml/").text == outdated.config


def test_reverting_keeps_later_changes_and_a_double_click_makes_one_draft(admin_client, planned):
    begin(planned, acl("ana"))
    begin(planned, factor(3))
    for _ in range(2):
        assert admin_client.post(f"{PLAN}versions/2/revert/").url == f"{PLAN}versions/4/"
    assert ml_settings(planned.versions.open().get()) == {"capacity": "25", "user-limit-factor": "3"}


def test_discarding_stops_at_an_edit_that_the_user_has_not_seen(admin_client, planned):
    shared = draft(planned, acl("ana"))
    seen = shared.digest
    workflow.edit(shared, propose(planned, acl("ana,bo")).config, BO)
    page = admin_client.post(f"{PLAN}versions/2/act/", {"action": "discard", "digest": seen}, follow=True)
    assert "changed after you opened it" in text_of(page)
    assert planned.versions.open().get() == shared


@pytest.mark.parametrize(("path", "fields"), [("review/", {}), ("act/", {"action": "discard"})])
def test_a_second_click_is_no_error(admin_client, planned, path, fields):
    digest = draft(planned, acl("ana")).digest
    for _ in range(2):
        page = admin_client.post(f"{PLAN}versions/2/{path}", {"digest": digest, **fields}, follow=True)
        assert list(page.context["messages"]) == []
    assert not planned.versions.open()


@pytest.fixture
def hidden(admin_client, planned):
    """A live cluster that hides its config. Its queues stay as the uploaded file gives them."""
    planned.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now(), version=None)
    planned.versions.all().delete()
    admin_client.post(f"{PLAN}versions/running/", {"file": SimpleUploadedFile("a.xml", TWO_TEAMS.encode("utf-16"))})
    planned.refresh_from_db()
    return planned


def confirm(client, version):
    address = f"{PLAN}versions/{version.number}/review/"
    return text_of(client.post(address, {"digest": version.digest, "rolled_out": ""}, follow=True))


def test_a_rollout_is_not_believed_while_the_scheduler_reports_the_old_sizes(admin_client, hidden):
    assert "root.etl is 75 GiB" in confirm(admin_client, draft(hidden, capacities(etl=50, ml=50)))
    assert hidden.versions.open().count() == 1


def test_confirming_a_rollout_marks_that_draft_and_not_an_equal_one(admin_client, hidden):
    chosen, equal = draft(hidden, acl("ana")), draft(hidden, acl("ana"))
    assert "rmadmin -refreshQueues" in admin_client.get(f"{PLAN}versions/2/review/").text
    assert "Version 2 In force" in confirm(admin_client, chosen)
    assert "In force" not in confirm(admin_client, equal)


def test_of_two_equal_drafts_the_exported_one_is_seen_to_run(admin_client, hidden):
    exported, _ = draft(hidden, factor(2)), draft(hidden, factor(2))
    admin_client.get(f"{PLAN}versions/2/export/xml/")
    hidden.queues.filter(path="root.ml").update(user_limit_factor=2)
    recompute(hidden)
    assert hidden.version == exported


def test_erasing_a_version_leaves_its_values_nowhere(planned):
    planned.update(site={"yarn.acl.enable": "true"})
    begin(planned, [setting("root", name, " ") for name in ("acl_submit_applications", "acl_administer_queue")])
    version = draft(planned, acl("first-secret"))
    workflow.edit(version, propose(planned, acl("second-secret")).config, ANA)
    workflow.apply(version, ANA)
    begin(planned, acl(""))
    work()
    workflow.erase(version, ANA)
    assert "secret" not in repr([list(planned.versions.values()), list(planned.earlier_texts.values())])


def test_a_drafts_earlier_texts_expire_on_a_quiet_cluster(planned):
    workflow.edit(draft(planned, acl("ana")), TWO_TEAMS, ANA)
    work()
    assert planned.earlier_texts.update(kept_at=timezone.now() - timedelta(days=8)) == 1
    work()
    assert not planned.earlier_texts.exists()


@pytest.mark.parametrize(("own_edit", "open_drafts"), [(acl("ana"), 1), (factor(7), 2)])
def test_restoring_a_value_of_an_outdated_drafts_base_is_not_lost(planned, own_edit, open_drafts):
    begin(planned, factor(2))
    draft(planned, own_edit)
    in_force = begin(planned, factor(3)).config
    saved = editing.save(planned, ANA, in_force, planned.scheduler.edit(in_force, factor(2)))
    assert (saved.base_number, ml_settings(saved)["user-limit-factor"]) == (4, "2")
    assert planned.versions.open().count() == open_drafts
