"""Drafting, reviewing and restoring through the pages."""

import pytest

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.dashboard.forms.drafts import WhatIfForm
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.live import Limit
from tests.support.factories import TWO_TEAMS
from tests.support.page_checks import text_of
from tests.support.users import ANA, BO

PLAN = "/clusters/plan/"
OTHER = TWO_TEAMS.replace(">75<", ">60<").replace(">25<", ">40<")


@pytest.fixture
def send(admin_client, planned):
    """Returns a function that opens a page and submits its form."""

    def send(path, fields):
        digest = admin_client.get(PLAN + path).context["digest"]
        return admin_client.post(PLAN + path, {"digest": digest, **fields}, follow=True)

    return send


@pytest.fixture
def draft(planned):
    return workflow.create(drafts.propose(planned, OTHER), ANA)


def test_opening_the_editor_saves_nothing(admin_client, planned):
    assert admin_client.get(f"{PLAN}draft/?queue=root.ml").status_code == 200
    assert planned.versions.count() == 1


def test_giving_a_queue_more_shows_the_biggest_loss_first(send):
    shown = text_of(send("draft/?queue=root.ml", {"points": 10}))
    assert shown.index("etl 75 → 65 GiB -10 GiB") < shown.index("etl.daily") < shown.index("ml 25 → 35 GiB +10 GiB")


@pytest.mark.parametrize(("used", "is_flagged"), [({"memory-mb": 70 << 10}, True), ({"vcores": 1000}, False)])
def test_a_queue_is_left_above_its_guarantee_only_in_what_the_scheduler_enforces(
    admin_client, planned, draft, used, is_flagged
):
    etl = planned.queues.get(path="root.etl")
    etl.partitions[""].used = used
    etl.save()
    planned.queues.filter(path="root").update(limits=[Limit("Maximum", 0, 1, resource="memory-mb")])
    assert ("Left above its new guarantee" in admin_client.get(f"{PLAN}versions/2/").text) == is_flagged


@pytest.mark.parametrize(
    ("enabled", "phrase"), [("true", "Preemption is on"), ("false", "is off"), (None, "not known")]
)
def test_a_draft_that_leaves_a_queue_above_its_guarantee_says_if_preemption_is_on(
    admin_client, planned, draft, enabled, phrase
):
    etl = planned.queues.get(path="root.etl")
    etl.partitions[""].used = {"memory-mb": 70 << 10}
    etl.save()
    planned.update(site={"yarn.resourcemanager.scheduler.monitor.enable": enabled} if enabled else {})
    assert phrase in admin_client.get(f"{PLAN}versions/2/").text


@pytest.mark.parametrize(("setting", "is_on"), [("", True), ("preemption: {enabled: false}, ", False)])
def test_yunikorn_preempts_unless_its_partition_says_no(setting, is_on):
    config = f"partitions: [{{name: default, {setting}queues: [{{name: root}}]}}]"
    assert get_scheduler("yunikorn").is_preemption_enabled(config, {}, "default") is is_on


def test_what_if_changes_nothing(admin_client, planned, draft):
    assert "ml 25 → 20 GiB" in text_of(admin_client.get(f"{PLAN}versions/2/?nodes=-50"))
    assert planned.versions.get(number=2).changes == draft.changes


def test_a_what_if_says_what_it_imagines(admin_client, draft):
    assert "on a cluster with 12.5% fewer nodes" in text_of(admin_client.get(f"{PLAN}versions/2/?nodes=-12.5"))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"new": "1"}, "1 more queue under root"),
        ({"nodes": "5", "new": "1000", "under": "root.ml"}, "5% more nodes and 1,000 more queues under root.ml"),
    ],
)
def test_a_what_if_counts_its_new_queues(query, words):
    form = WhatIfForm(query)
    assert form.is_filled_in()
    assert form.describe() == words


def test_a_refused_what_if_says_why_above_the_effects(admin_client, draft):
    text = text_of(admin_client.get(f"{PLAN}versions/2/?new=3&under=root.nope"))
    assert text.index("The what-if was not calculated. There is no queue root.nope.") < text.index("Effects")


def test_a_what_if_from_an_editor_that_is_up_to_date_leaves_the_editor_out(admin_client, planned, draft):
    page = admin_client.get(f"{PLAN}versions/2/?nodes=-50", headers={"X-Editor": draft.digest})
    assert "ml 25 → 20 GiB" in text_of(page)
    assert 'id="editor"' not in page.text


@pytest.mark.parametrize("is_discarded", [False, True])
def test_a_what_if_from_an_outdated_editor_loads_the_whole_page(admin_client, planned, draft, is_discarded):
    on_screen = draft.digest
    if is_discarded:
        workflow.discard(draft, ANA)
    else:
        workflow.edit(draft, OTHER + "\n", BO)
    address = f"{PLAN}versions/2/?nodes=-50"
    assert admin_client.get(address, headers={"X-Editor": on_screen})["HX-Redirect"] == address


def test_a_review_of_text_that_has_since_changed_does_nothing(admin_client, planned, draft):
    old_digest = draft.digest
    workflow.edit(draft, OTHER + "\n", ANA)
    assert "changed after you opened" in admin_client.post(f"{PLAN}versions/2/review/", {"digest": old_digest}).text
    assert planned.versions.filter(status="draft", config=OTHER + "\n").exists()


def test_a_reviewed_draft_is_applied_with_its_note(send, planned, draft):
    shown = text_of(send("versions/2/review/", {"note": "More for training"}))
    assert "Version 2 In force" in shown
    assert "More for training" in shown


def test_a_moved_base_shows_what_changed_meanwhile(admin_client, planned, draft):
    workflow.apply(
        workflow.create(drafts.propose(planned, OTHER.replace(">60<", ">10<").replace(">40<", ">90<")), BO), BO
    )
    response = admin_client.get(f"{PLAN}versions/2/review/")
    assert "ml +65 GiB" in text_of(response)
    assert "Apply to plan" not in response.text


def test_any_two_versions_are_compared(admin_client, draft):
    assert "ml 40 → 25 GiB" in text_of(admin_client.get(f"{PLAN}versions/compare/?from=2&to=1"))


def test_a_viewer_reads_a_draft_and_changes_nothing(client, planned, draft, member):
    client.force_login(member(planned, "viewers"))
    assert "ml 25 → 40 GiB" in text_of(client.get(f"{PLAN}versions/2/"))
    for path in ["draft/", "versions/2/", "versions/2/review/", "versions/2/act/", "versions/running/", "queues/root/"]:
        assert client.post(PLAN + path, {"digest": draft.digest, "action": "discard"}).status_code == 403


def test_a_planned_clusters_config_cannot_be_replaced_without_a_draft(admin_client, planned):
    admin_client.post(f"{PLAN}versions/running/", {"text": OTHER})
    assert planned.versions.count() == 1
