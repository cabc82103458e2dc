"""Drafts and their previews, on a planned cluster of 100 GiB."""

import pytest

from scheduler_ui.clusters.changes import drafts, running_config, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.changes.preview import preview
from scheduler_ui.schedulers import size_limits
from scheduler_ui.schedulers.changes.effects import gain, overuse
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from tests.support.changes import begin, capacities, draft, propose, setting
from tests.support.factories import TWO_TEAMS, work
from tests.support.users import ANA

VERSIONS = "/api/v1/clusters/plan/versions/"
EVEN = TWO_TEAMS.replace(">75<", ">50<").replace(">25<", ">50<")


def post(api, **body):
    return api.post(VERSIONS, {"base": 1} | body, format="json")


def gains(changes):
    return [(change.path, gain(change, "memory-mb") / 1024) for change in changes]


def test_the_preview_has_indirect_changes_and_the_biggest_loss_first(planned):
    assert gains(propose(planned, capacities(etl=50, ml=50)).changes) == [
        ("root.etl", -25),
        ("root.etl.backfill", -12.5),
        ("root.etl.daily", -12.5),
        ("root.ml", 25),
    ]


def test_a_change_of_no_size_is_listed_in_words(planned):
    (change,) = propose(planned, [setting("root.ml", "user-limit-factor", 2)]).changes
    assert change.also == ["user limit factor 1 → 2"]


def test_what_if_the_cluster_were_smaller(planned):
    assert gains(preview(planned, TWO_TEAMS, TWO_TEAMS, scale=0.8).changes)[0] == ("root", -20)


@pytest.mark.parametrize(("gib", "passed"), [(40, ""), (55, "guarantee"), (70, "maximum")])
def test_a_queue_left_above_its_new_size_is_flagged(planned, gib, passed):
    loser = propose(planned, [*capacities(etl=50, ml=50), setting("root.etl", "maximum-capacity", 60)]).changes[0]
    assert overuse(loser, {"memory-mb": gib * 1024}) == passed


def test_an_edit_does_not_overwrite_someone_elses(planned):
    mine = draft(planned, capacities(etl=50))
    workflow.edit(planned.versions.get(pk=mine.pk), EVEN, ANA)
    with pytest.raises(Conflict):
        workflow.edit(mine, TWO_TEAMS, ANA)
    assert planned.versions.get(pk=mine.pk).config == EVEN


def test_a_draft_that_changed_after_its_review_is_not_applied(planned):
    reviewed = draft(planned, capacities(etl=60, ml=40))
    workflow.edit(planned.versions.get(pk=reviewed.pk), EVEN, ANA)
    with pytest.raises(Conflict):
        workflow.apply(reviewed, ANA)


def test_the_api_makes_a_draft_with_its_predicted_queues_and_applies_it(planned, api):
    made = post(api, config=EVEN, note="Even")
    assert (made.status_code, made.json()["number"], made.json()["valid"]) == (201, 2, True)
    assert api.post(f"{VERSIONS}2/apply/").status_code == 202
    work()
    applied = api.get(f"{VERSIONS}2/").json()
    assert (applied["status"], applied["applied_by"], applied["queues"]) == ("applied", "admin", made.json()["queues"])
    assert applied["queues"][-1]["partitions"][""]["guaranteed"]["memory-mb"] == 51200


def test_a_map_of_properties_may_hold_numbers_and_booleans(planned, api):
    values = {"root.etl.capacity": 49.5, "root.ml.capacity": 50.5, "root.ml.disable_preemption": True}
    made = post(api, config={PREFIX + key: value for key, value in values.items()}).json()
    assert made["valid"]
    assert planned.scheduler.written_settings(made["config"], "root.ml") == {
        "capacity": "50.5",
        "disable_preemption": "true",
    }


def test_a_draft_that_does_not_parse_does_not_hide_a_change_made_elsewhere(planned):
    workflow.create(drafts.propose(planned, "<configuration>" + PREFIX), ANA)
    assert running_config.record_config(planned, EVEN) == planned.version
    assert planned.version.config == EVEN


def test_an_invalid_draft_is_kept_and_cannot_be_applied(planned, api):
    made = post(api, edits=[{"action": "set", "queue": "root.ml", "setting": "capacity", "value": "30"}])
    assert (made.status_code, made.json()["valid"]) == (201, False)
    refused = api.post(f"{VERSIONS}2/apply/")
    assert (refused.status_code, refused.json()["findings"][0]["queue"]) == (400, "root")


def test_a_base_that_has_moved_gives_409(planned, api):
    post(api, config=EVEN)
    begin(planned, capacities(etl=60, ml=40))
    assert post(api, config=EVEN).status_code == api.post(f"{VERSIONS}2/apply/").status_code == 409


@pytest.mark.parametrize("body", [{}, {"config": EVEN, "base": None}, {"config": EVEN, "note": "\0"}])
def test_a_malformed_proposal_gives_400(planned, api, body):
    assert post(api, **body).status_code == 400


def test_only_an_open_draft_can_be_discarded(planned, api):
    post(api, config=EVEN)
    assert [api.delete(f"{VERSIONS}{number}/").status_code for number in (1, 2, 2)] == [409, 204, 409]


def test_a_config_whose_explanations_are_too_large_still_gets_its_queues(plan, monkeypatch):
    monkeypatch.setattr(size_limits, "MAX_QUEUE_BYTES", 20_000)
    users = ",".join(f"user{number}" for number in range(200))
    acl = f"<property><name>{PREFIX}root.acl_submit_applications</name><value>{users}</value></property>"
    cluster = plan(TWO_TEAMS.replace("</configuration>", f"{acl}</configuration>"))
    cluster.record_change(recompute=True, site={"yarn.acl.enable": "true"})
    work()
    cluster.refresh_from_db()
    assert not [finding for finding in cluster.findings if finding.level == "error"]
    assert [queue.explanation for queue in cluster.queues.all()] == [None] * 5
