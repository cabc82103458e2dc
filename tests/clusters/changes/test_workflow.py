"""Who may move a version from one status to another, what is recorded, and erasing a version's text."""

import pytest
from django.core.exceptions import PermissionDenied

from scheduler_ui.clusters.changes import drafts, running_config, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.schedulers.model import Edit, UnusableInput
from tests.support.changes import begin, capacities, draft, propose, setting
from tests.support.factories import work
from tests.support.users import ANA, BO

VERSIONS = "/api/v1/clusters/plan/versions/"
EVEN = capacities(etl=50, ml=50)


def events(version):
    return [(event.action, event.user) for event in version.events.all()]


def with_capacities(version, **percents):
    return version.cluster.scheduler.edit(version.config, capacities(**percents))


@pytest.mark.parametrize(
    "act",
    [
        lambda version, user: workflow.create(propose(version.cluster, EVEN), user),
        lambda version, user: workflow.edit(version, version.config + "\n", user),
        workflow.discard,
        workflow.apply,
        workflow.erase,
        lambda version, user: running_config.record_config(version.cluster, version.config, user),
    ],
    ids=["create", "edit", "discard", "apply", "erase", "record"],
)
def test_the_workflow_itself_refuses_a_viewer(planned, member, act):
    version = draft(planned, EVEN)
    with pytest.raises(PermissionDenied):
        act(version, member(planned, "viewers"))
    assert list(planned.versions.order_by("number").values_list("status", flat=True)) == ["applied", "draft"]
    assert events(version) == [("create", "ana")]


def test_every_step_is_recorded_with_its_user(planned):
    version = draft(planned, EVEN)
    workflow.edit(version, with_capacities(version, etl=60, ml=40), BO)
    workflow.apply(version, BO)
    assert events(version) == [("create", "ana"), ("edit", "bo"), ("apply", "bo"), ("finish", "")]


def test_a_second_click_on_apply_does_nothing(planned):
    version = draft(planned, EVEN)
    stale = planned.versions.get(pk=version.pk)
    workflow.apply(version, ANA)
    with pytest.raises(Conflict, match="now applied"):
        workflow.apply(stale, ANA)


def test_the_api_applies_a_draft_that_someone_else_edited_only_with_its_digest(planned, api):
    version = draft(planned, EVEN)
    reviewed = api.get(f"{VERSIONS}2/").json()["digest"]
    workflow.edit(version, with_capacities(version, etl=60, ml=40), BO)
    assert api.post(f"{VERSIONS}2/apply/").status_code == 409
    assert api.post(f"{VERSIONS}2/apply/", {"digest": reviewed}).status_code == 409
    assert api.post(f"{VERSIONS}2/apply/", {"digest": api.get(f"{VERSIONS}2/").json()["digest"]}).status_code == 202


def test_a_scheduler_that_reveals_its_config_takes_no_upload_though_its_first_version_was_one(planned):
    planned.update(urls=["http://127.0.0.1:1"], reveals_config=True)
    with pytest.raises(UnusableInput, match=r"differs in capacity of root\.etl, capacity of root\.ml"):
        running_config.record_config(planned, propose(planned, EVEN).config, ANA)


def test_an_erased_text_is_gone_from_every_reply_and_page(planned, api, admin_client):
    leaky = draft(planned, [setting("root.ml", "capacity", "hunter2")])
    assert "hunter2" in leaky.findings[0].message
    assert api.post(f"{VERSIONS}2/erase/").status_code == 204
    version = api.get(f"{VERSIONS}2/").json()
    assert (version["status"], version["erased"]) == ("discarded", True)
    assert version["events"][-1] | {"at": ""} == {"at": "", "user": "admin", "action": "erase"}
    assert "hunter2" not in str(list(planned.versions.values()))
    assert "erased" in api.get(f"{VERSIONS}2/export/").json()["detail"]
    for page in ("2/", "2/?tab=diff", "2/export/xml/", "compare/?from=1&to=2"):
        reply = admin_client.get(f"/clusters/plan/versions/{page}", follow=True)
        assert (reply.status_code, "hunter2" in reply.text) == (200, False)


def test_an_erased_text_is_gone_from_the_queues_that_were_removed_with_it(planned, admin_client):
    leaky = begin(planned, [setting("root.ml", "acl_submit_applications", "hunter2")])
    work()
    begin(planned, [Edit("remove", "root.ml"), *capacities(etl=100)])
    work()
    assert "hunter2" in admin_client.get("/clusters/plan/queues/root.ml/").text
    workflow.erase(leaky, ANA)
    assert "hunter2" not in admin_client.get("/clusters/plan/queues/root.ml/").text
    assert "hunter2" not in str(list(planned.queues.values()))


def test_an_apply_can_fail_with_a_refusal_that_postgres_could_not_store(planned):
    planned.update(urls=["http://127.0.0.1:1"], writable=True, allow_apply=True)
    version = begin(planned, EVEN)
    workflow.fail(version, "No.\0")
    assert planned.versions.get(status="failed").outcome == "No."


def test_only_an_admin_erases_and_never_the_version_in_force(planned, member, client_for, api):
    assert api.post(f"{VERSIONS}1/erase/").status_code == 409
    begin(planned, EVEN)
    assert client_for(member(planned, "operators"), write=True).post(f"{VERSIONS}1/erase/").status_code == 403
    assert api.post(f"{VERSIONS}1/erase/").status_code == 204
    work()
    assert api.get(f"{VERSIONS}2/").json()["summary"] == "etl -25 GiB, ml +25 GiB, backfill -12.5 GiB, 1 more"


def deep_yunikorn_config(levels):
    queue = ""
    for level in range(levels):
        queue = f"{{name: {f'{level * 7919**9:x}':q<60}, queues: [{queue}]}}"
    return f"partitions: [{{name: default, queues: [{{name: root, queues: [{queue}]}}]}}]"


def test_a_planned_config_with_a_path_too_long_to_store_is_refused_by_name(plan):
    with pytest.raises(UnusableInput, match="2,000 bytes"):
        plan(deep_yunikorn_config(60), "memory=1Gi")
    cluster = plan(deep_yunikorn_config(30), "memory=1Gi")
    assert (cluster.queues.count(), cluster.is_recomputing) == (31, False)
    with pytest.raises(UnusableInput, match="2,000 bytes"):
        drafts.propose(cluster, deep_yunikorn_config(60))


def test_such_a_config_from_an_earlier_release_no_longer_stays_applying(plan):
    cluster = plan(deep_yunikorn_config(1), "memory=1Gi")
    cluster.versions.update(config=deep_yunikorn_config(60))
    cluster.record_change(recompute=True)
    work()
    cluster.refresh_from_db()
    assert not cluster.is_recomputing
