"""A cluster that requires approval: who may give one, what takes it away, and that no route goes round it."""

from datetime import time, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.utils import timezone

from scheduler_ui.clusters.changes import approval, by_hand, editing, running_config, stopped_queues, timed, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.permissions import BACKGROUND, trusted_user
from scheduler_ui.clusters.timing import DAYS, Timetable, Timing
from tests.support.changes import begin, capacities, draft, setting
from tests.support.factories import work
from tests.support.forms import PageForm, upload
from tests.support.page_checks import text_of
from tests.support.users import ANA, BO

API = "/api/v1/clusters/plan/versions/"
PAGES = "/clusters/plan/versions/"
EVEN = capacities(etl=50, ml=50)
ALWAYS = {"days": list(DAYS), "start": "00:00", "end": "00:00", "time_zone": "UTC"}


@pytest.fixture
def guarded(planned):
    """A cluster that requires approval, whose version 2 is in force."""
    begin(planned, [setting("root.ml", "user-limit-factor", 2)])
    work()
    planned.update(require_approval=True)
    return planned


@pytest.fixture
def version(guarded):
    """Draft 3, by Ana."""
    return draft(guarded, EVEN)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def assert_unchanged(cluster):
    work()
    cluster.refresh_from_db()
    assert (cluster.version_number, cluster.timed_changes.count()) == (2, 0)


@pytest.mark.parametrize(
    "body",
    [{}, {"at": "2020-01-01T00:00Z"}, {"at": "2999-01-01T00:00Z"}, {"until": "2999-01-01T00:00Z"}, {"repeat": ALWAYS}],
)
def test_the_api_applies_nothing_without_an_approval(guarded, version, api, body):
    reply = api.post(f"{API}3/apply/", body, format="json")
    assert (reply.status_code, "approval" in reply.json()["detail"]) == (409, True)
    assert_unchanged(guarded)
    assert api.post(f"{API}3/approve/", {"digest": version.digest}, format="json").json()["approved_by"] == "admin"
    assert api.post(f"{API}3/apply/", body, format="json").status_code == 202


@pytest.mark.parametrize(("query", "typed"), [("", {}), ("once", {"hours": 1, "time_zone": "UTC"}), ("repeat", ALWAYS)])
def test_the_page_applies_nothing_without_an_approval(guarded, version, admin_client, query, typed):
    page = admin_client.post(f"{PAGES}3/review/?when={query}", typed | {"digest": version.digest})
    assert "need a second operator" in text_of(page)
    assert_unchanged(guarded)


def test_a_revert_and_a_restore_need_their_own_approval(guarded, api, admin_client):
    assert api.post(f"{API}2/revert/").json()["needs_approval"]
    admin_client.post(f"{PAGES}1/act/", {"action": "restore"})
    for each in guarded.versions.open():
        assert api.post(f"{API}{each.number}/apply/").status_code == 409
    assert_unchanged(guarded)


def test_the_admin_saves_into_a_draft(guarded, admin_client):
    queue = guarded.queues.get(path="root.ml")
    edited = guarded.scheduler.edit(guarded.version.config, EVEN)
    PageForm(admin_client, f"/admin/clusters/cluster/{guarded.pk}/change/", "_form").submit({"text": edited})
    admin_client.post(
        "/admin/clusters/configversion/add/", {"cluster": guarded.pk, "file": upload(edited + "<!-- -->")}
    )
    PageForm(admin_client, f"/admin/clusters/queue/{queue.pk}/change/", "_form").submit(
        {"root.ml user-limit-factor": "5"}
    )
    assert_unchanged(guarded)
    assert len(guarded.versions.open().get().settings) == 3


def test_the_page_that_settles_conflicts_saves_into_a_draft(guarded, admin_client):
    shown = guarded.version.config
    admin_client.post(editing.conflict_url(guarded, shown, guarded.scheduler.edit(shown, EVEN), applies=True))
    assert_unchanged(guarded)
    assert guarded.versions.open().count() == 1


def test_restarting_stopped_queues_asks_for_an_approval(planned):
    begin(planned, [setting("root.ml", "state", "STOPPED")])
    work()
    planned.update(require_approval=True)
    planned.versions.filter(number=2).update(restart_edits=[setting("root.ml", "state", "RUNNING")])
    first, second = (stopped_queues.restart(planned, ANA) for _ in range(2))
    assert (first, first.awaits_approval) == (second, True)
    assert_unchanged(planned)


def test_an_operators_word_that_a_config_runs_needs_an_approval(guarded, version):
    guarded.update(urls=["http://127.0.0.1:9"])  # As a scheduler that hides its config. Nothing asks it.
    unseen = draft(guarded, [setting("root.ml", "acl_submit_applications", "bo")])
    with pytest.raises(Conflict, match="approval"):
        by_hand.confirm_rollout(unseen, ANA, unseen.digest)
    for config in (version.config, guarded.scheduler.edit(version.config, capacities(etl=1, ml=99))):
        with pytest.raises(Conflict, match="approval"):
            running_config.record_config(guarded, config, ANA)
    assert (guarded.version_number, guarded.versions.count()) == (2, 4)


def test_a_draft_that_was_rolled_out_without_its_approval_counts_as_an_outside_change(guarded, version):
    running_config.record_config(guarded, version.config, BACKGROUND)
    assert version.events.last().action == "found"


def test_a_scheduler_that_hides_its_config_is_not_taken_to_run_an_unapproved_draft(guarded, version, monkeypatch):
    approval.approve(version, BO, version.digest)
    draft(guarded, [*EVEN, setting("root.ml", "acl_administer_queue", "vic")])
    guarded.update(urls=["http://127.0.0.1:9"])
    monkeypatch.setattr(by_hand.drift, "is_running", lambda *queues: True)  # Both drafts give the same queues.
    by_hand.notice_rollout(guarded)
    guarded.refresh_from_db()
    assert guarded.version == version


def test_a_rollout_with_other_comments_is_no_outside_change(guarded, version):
    approval.approve(version, BO, version.digest)
    for config in (f"{version.config}\n", f"{version.config}\n", f"{version.config}\n\n"):
        assert running_config.record_config(guarded, config, BACKGROUND, is_verbatim=True).config == config
    assert (guarded.versions.count(), guarded.events.filter(action="found").count()) == (4, 0)


@pytest.mark.parametrize("name", ["ana", "ana (command line)", "bo"])
def test_no_editor_can_approve(version, name):
    workflow.edit(version, version.config + "\n", trusted_user("bo (command line)"))
    with pytest.raises(PermissionDenied, match="another operator"):
        approval.approve(version, trusted_user(name), version.digest)


def test_an_approval_is_for_the_text_that_was_seen(version):
    stale = version.cluster.versions.get(pk=version.pk)
    workflow.edit(version, version.config + "\n", ANA)
    for loaded in (stale, version):
        with pytest.raises(Conflict):
            approval.approve(loaded, BO, stale.digest)


def test_an_edit_takes_the_approval_away_even_if_it_is_undone(version):
    original = version.config
    approval.approve(version.cluster.versions.get(pk=version.pk), BO, version.digest)
    workflow.edit(version, original + "\n", ANA)
    workflow.edit(version, original, ANA)
    with pytest.raises(Conflict, match="approval"):
        workflow.apply(version, ANA)


def test_carrying_a_draft_over_takes_the_approval_away(guarded, version):
    other = draft(guarded, [setting("root.ml", "user-limit-factor", 3)])
    for each in (version, other):
        approval.approve(each, BO, each.digest)
    workflow.apply(other, ANA)
    editing.rebase(version, ANA)
    assert version.needs_approval


def test_an_approved_timetable_runs_under_that_approval(guarded, version):
    approval.approve(version, BO, version.digest)
    timed.apply(version, ANA, Timing(repeat=Timetable(list(DAYS), time(0), time(0), "UTC")))
    work()
    guarded.refresh_from_db()
    assert (guarded.version_number, guarded.version.approved_by) == (4, "bo")


def test_a_viewer_proposes_and_an_operator_approves_and_applies(guarded, member):
    viewer = signed_in(member(guarded, "viewers"))
    operator = signed_in(member(guarded, "operators"))
    PageForm(viewer, "/clusters/plan/draft/?queue=root.ml", "editor").submit({"root.ml user-limit-factor": "4"})
    asking = PageForm(viewer, f"{PAGES}3/review/", "approval")
    for _ in range(2):
        asking.submit({"note": "For the backfill", "ask": ""})
    assert "Draft 3, by plan-viewers, waits for an approval." in text_of(operator.get("/clusters/plan/"))
    approving = PageForm(operator, f"{PAGES}3/review/", "approval")
    for _ in range(2):
        approving.submit({})
    digest = guarded.versions.get(number=3).digest
    assert viewer.post(f"{PAGES}3/review/", {"digest": digest}).status_code == 403
    PageForm(operator, f"{PAGES}3/review/", "apply").submit({})
    actions = guarded.versions.get(number=3).events.values_list("action", flat=True)
    assert list(actions) == ["create", "ask", "approve", "apply", "finish"]


def test_a_viewer_can_do_nothing_to_the_drafts_of_others(guarded, version, member, client_for):
    viewer = client_for(member(guarded, "viewers"), write=True)
    reviewed = {"digest": version.digest}
    edits = {"edits": [{"action": "set", "queue": "root.ml", "setting": "user-limit-factor", "value": "9"}]}
    replies = [viewer.patch(f"{API}3/", edits, format="json"), viewer.delete(f"{API}3/?digest={version.digest}")]
    for action in ("ask-approval", "approve", "apply", "cancel", "erase"):
        replies.append(viewer.post(f"{API}3/{action}/", reviewed, format="json"))
    assert {reply.status_code for reply in replies} == {403}
    assert viewer.post(API, edits | {"base": 2}, format="json").status_code == 201
    guarded.update(require_approval=False)
    assert viewer.patch(f"{API}4/", edits, format="json").status_code == 403


def test_a_viewer_cannot_stop_a_timed_change(guarded, version, member):
    approval.approve(version, BO, version.digest)
    timed.apply(version, ANA, Timing(at=timezone.now() + timedelta(hours=1)))
    assert signed_in(member(guarded, "viewers")).post(f"{PAGES}3/act/", {"action": "unschedule"}).status_code == 403
