"""The pages of replays and suggested changes, with the real simulator behind them."""

import pytest
from msgspec.structs import replace

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Replay
from scheduler_ui.clusters.permissions import COMMAND_LINE
from tests.support.factories import work
from tests.support.page_checks import text_of
from tests.support.recorded_cluster import ONE_AT_A_TIME, ask_for_replay, draft_with_limit, make_recorded_cluster

REPLAYS = "/clusters/plan/replays/"
REVIEW = "/clusters/plan/versions/2/review/"
RELOAD = '<meta http-equiv="refresh"'
GAIN = "aiting falls from 3 hours to 0 seconds"


@pytest.fixture
def cluster(plan, monkeypatch):
    return make_recorded_cluster(plan, monkeypatch)


def result_of(client, address, form):
    """Posts a form that starts a replay, runs that, and returns its page."""
    page = client.post(address, form).url
    assert "Waiting for a background worker" in text_of(client.get(page))
    assert RELOAD in client.get(page).text
    work()
    assert RELOAD not in client.get(page).text
    assert client.get(page, HTTP_X_PART="progress")["HX-Refresh"]
    return client.get(page)


def test_a_drafts_replay_shows_on_its_review_until_something_changes(admin_client, cluster):
    draft = draft_with_limit(cluster)
    assert "has not been replayed" in text_of(admin_client.get(REVIEW))
    page = f"{REPLAYS}{ask_for_replay(draft).pk}/"
    assert f'hx-get="{page}"' in admin_client.get(REVIEW).text
    work()
    notice = admin_client.get(page, HTTP_X_PART="latest").text
    assert GAIN in notice and "hx-get" not in notice
    result = admin_client.get(page)
    assert GAIN in text_of(result) and "off by 0%" in text_of(result)
    assert '<a href="/clusters/plan/applications/app-2/">&lt;b&gt;job 2</a>' in result.text
    review = text_of(admin_client.get(REVIEW))
    assert GAIN in review and "since this replay" not in review

    workflow.edit(draft, draft.config + "\n", COMMAND_LINE)
    assert "The draft has been edited since this replay." in text_of(admin_client.get(REVIEW))
    workflow.record_running(draft_with_limit(cluster, "2"), COMMAND_LINE, "")
    assert "The config in force has changed since this replay." in text_of(admin_client.get(REVIEW))


@pytest.mark.slow
def test_a_suggestion_opens_as_one_draft_that_has_its_replay(admin_client, cluster):
    result = result_of(admin_client, REPLAYS, {"suggest": ""})
    assert "ml : Running applications max-parallel-apps 1 →" in text_of(result)
    for _ in range(2):
        draft = admin_client.post(f"{result.request['PATH_INFO']}act/", {"action": "draft"}, follow=True)
    assert GAIN in text_of(draft)
    assert (cluster.versions.open().count(), Replay.objects.count()) == (1, 1)
    search = text_of(admin_client.get(result.request["PATH_INFO"]))
    assert "Review the draft" in search and "Who pays" in search

    pinned = result_of(admin_client, REPLAYS, {"suggest": "", "pinned_queues": "ml"})
    assert "Nothing worth changing" in text_of(pinned) and "Open as a draft" not in text_of(pinned)
    assert "It leaves alone: root.ml" in text_of(pinned)


@pytest.mark.slow
def test_what_ifs_need_no_draft(admin_client, cluster):
    fewer = result_of(admin_client, REPLAYS, {"version": 1, "nodes": -50, "load": 20})
    assert "With 2 nodes in place of 4 and 20% more load" in text_of(fewer)
    spare = result_of(admin_client, REPLAYS, {"version": 1, "spare_nodes": ""})
    assert "give back 3 of 4 nodes" in text_of(spare)


@pytest.mark.slow
def test_a_planned_cluster_replays_a_live_ones_record_on_its_own_size(admin_client, plan, cluster):
    cluster.update(site={"yarn.scheduler.maximum-allocation-mb": "16384"})
    plan(ONE_AT_A_TIME.replace(">1<", ">3<"), "memory-mb=204800,vcores=200", "next-year")
    result = text_of(result_of(admin_client, "/clusters/next-year/replays/", {"version": 1, "source": "plan"}))
    assert "With 8 nodes in place of 4" in result and GAIN in result
    assert "next-year has no site settings, so the replay gives it those of plan." in result
    spare = result_of(admin_client, "/clusters/next-year/replays/", {"version": 1, "source": "plan", "spare_nodes": ""})
    assert "This counts the nodes of plan, and not the planned size." in text_of(spare)


@pytest.mark.slow
@pytest.mark.parametrize("form", [{"version": 2}, {"version": 2, "spare_nodes": ""}])
def test_a_poor_fit_comes_first_on_the_result_and_in_the_list(admin_client, cluster, form):
    cluster.versions.update(config=ONE_AT_A_TIME.replace(">1<", ">9<"))  # Under this, nothing would have waited.
    cluster.refresh_from_db()
    draft_with_limit(cluster)
    result = result_of(admin_client, REPLAYS, form).text
    assert "<h1>Take this as a rough guide" in result and result.count("rough guide") == 1
    assert "Take this as a rough guide" in text_of(admin_client.get(REPLAYS))


@pytest.mark.slow
def test_a_record_that_was_mostly_not_watched_is_a_rough_guide(admin_client, cluster):
    for row in cluster.applications.all():
        row.set_record(replace(row.record, stretches=[replace(each, demand=None) for each in row.record.stretches]))
        row.save()
    result = result_of(admin_client, REPLAYS, {"version": 1, "nodes": -1})
    assert "<h1>Take this as a rough guide: we did not watch" in result.text
    assert "The change in nodes rounds to none, so it kept 4." in text_of(result)


@pytest.mark.slow
def test_a_discarded_drafts_replay_says_so_and_counts_all_that_it_loses(admin_client, cluster):
    draft = draft_with_limit(cluster, "0")
    page = f"{REPLAYS}{ask_for_replay(draft).pk}/"
    work()
    workflow.discard(draft, COMMAND_LINE)
    result = text_of(admin_client.get(page))
    assert "Discarded draft 2" in result and "And 8 more." in result and "18 → 0" in result


def test_a_plan_that_is_far_off_in_size_is_refused_in_its_own_terms(admin_client, plan, cluster):
    plan(ONE_AT_A_TIME, "memory-mb=2048000,vcores=2000", "next-year")
    page = admin_client.post("/clusters/next-year/replays/", {"version": 1, "source": "plan"})
    assert "next-year would have 2,000.0% of the memory of plan" in text_of(page)


def test_a_replay_of_another_cluster_is_hidden_from_those_who_cannot_see_that(client, member, plan, cluster):
    planned = plan(ONE_AT_A_TIME, name="next-year")
    replay = ask_for_replay(draft_with_limit(planned), source=cluster)
    Replay.objects.update(status="failed", headline="secret-queue")
    client.force_login(member(planned, "operators"))
    for page in ("replays/", "versions/2/", "versions/2/review/"):
        assert "secret-queue" not in client.get(f"/clusters/next-year/{page}").text
    assert client.get(f"/clusters/next-year/replays/{replay.pk}/").status_code == 404
    assert client.post(f"/clusters/next-year/replays/{replay.pk}/act/", {"action": "cancel"}).status_code == 404
    client.post("/clusters/next-year/replays/", {"version": 2, "source": "plan"})
    assert Replay.objects.count() == 1


def test_a_viewer_reads_replays_and_starts_or_cancels_none(client, member, cluster):
    page = f"{REPLAYS}{ask_for_replay(draft_with_limit(cluster)).pk}/"
    client.force_login(member(cluster, "viewers"))
    assert "Replay of draft 2" in text_of(client.get(REPLAYS))
    assert "Cancel" not in text_of(client.get(page))
    assert client.post(REPLAYS, {"suggest": ""}).status_code == 403
    assert client.post(f"{page}act/", {"action": "cancel"}).status_code == 403


def test_a_bad_request_names_its_fault_and_keeps_what_was_typed(admin_client, cluster):
    faults = {
        "There is no queue root.nowhere.": {"suggest": "", "pinned_queues": "ml, nowhere"},
        "Nothing would differ.": {"version": "1"},
        "That is no longer a draft": {"version": "9"},
        "must end after it starts": {"suggest": "", "start": "2026-01-02T00:00", "end": "2026-01-01T00:00"},
        "Enter a time in 2000 or later.": {"version": "1", "nodes": "-10", "end": "0001-01-02T00:00"},
    }
    for message, form in faults.items():
        page = admin_client.post(REPLAYS, form)
        assert message in text_of(page)
        assert all(f'value="{form[name]}"' in page.text for name in form.keys() - {"suggest", "version"})
    assert not Replay.objects.exists()
