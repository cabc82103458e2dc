"""Editing, rebasing and reverting through the API, and all the effects that a version lists."""

import pytest
from django.utils import timezone
from msgspec import to_builtins

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Application
from scheduler_ui.schedulers.model import Edit
from tests.support.changes import begin, draft, propose, setting
from tests.support.factories import TWO_TEAMS, report, yarn_config
from tests.support.users import BO

VERSIONS = "/api/v1/clusters/plan/versions/"
ACL = "acl_submit_applications"
FACTOR = "user-limit-factor"


def patch(api, edits, **fields):
    return api.patch(f"{VERSIONS}2/", {"edits": to_builtins(edits), **fields}, format="json")


def values(reply):
    return {(each["queue"], each["setting"]): each["after"] for each in reply.json()["settings"]}


@pytest.fixture
def shared(planned):
    return draft(planned, [setting("root.ml", FACTOR, 2)])


def test_a_patch_adds_to_the_draft_and_names_its_editor(api, shared):
    reply = patch(api, [setting("root.etl.daily", FACTOR, 3)])
    assert values(reply) == {("root.etl.daily", FACTOR): "3", ("root.ml", FACTOR): "2"}
    assert reply.json()["editors"] == api.get(VERSIONS).json()["results"][0]["editors"] == ["ana", "admin"]


def test_a_fragment_is_laid_over_the_draft(api, shared):
    reply = api.patch(f"{VERSIONS}2/", {"config": yarn_config({"root.ml.priority": "1"})}, format="json")
    assert values(reply) == {("root.ml", "priority"): "1", ("root.ml", FACTOR): "2"}


def test_a_whole_file_cannot_undo_a_colleagues_edit(api, planned, shared):
    seen = shared.digest
    mine = planned.scheduler.edit(shared.config, [setting("root.ml", "priority", 1)])
    workflow.edit(shared, propose(planned, [setting("root.ml", FACTOR, 5)]).config, BO)
    assert api.patch(f"{VERSIONS}2/", {"config": mine}, format="json").status_code == 409
    assert api.delete(f"{VERSIONS}2/").status_code == 409
    reply = api.patch(f"{VERSIONS}2/", {"config": mine, "digest": seen}, format="json")
    assert values(reply) == {("root.ml", "priority"): "1", ("root.ml", FACTOR): "5"}
    assert api.delete(f"{VERSIONS}2/?digest={reply.json()['digest']}").status_code == 204
    assert patch(api, [setting("root.ml", FACTOR, 6)]).status_code == 409


def test_an_apply_with_an_unknown_field_does_nothing(api, shared):
    reply = api.post(f"{VERSIONS}2/apply/", {"when": "2030-01-01T00:00Z"}, format="json")
    assert (reply.status_code, list(reply.json())) == (400, ["when"])


def test_a_rebase_names_each_conflict_and_takes_choices(api, planned, shared):
    begin(planned, [setting("root.ml", FACTOR, 4), setting("root.ml", "priority", 1)])
    assert api.get(f"{VERSIONS}2/export/").status_code == 409
    refusal = api.post(f"{VERSIONS}2/rebase/")
    (conflict,) = refusal.json()["conflicts"]
    assert refusal.status_code == 409
    assert [conflict[name] for name in ("queue", "setting", "mine", "theirs")] == ["root.ml", FACTOR, "2", "4"]
    reply = api.post(f"{VERSIONS}2/rebase/", {"choices": {conflict["id"]: "mine"}}, format="json")
    assert (reply.json()["base"], values(reply)) == (3, {("root.ml", FACTOR): "2"})


def test_a_revert_undoes_one_version_alone(api, planned):
    begin(planned, [setting("root.ml", FACTOR, 2)])
    begin(planned, [setting("root.ml", "priority", 1)])
    reply = api.post(f"{VERSIONS}2/revert/")
    assert (reply.status_code, values(reply)) == (201, {("root.ml", FACTOR): ""})
    assert [api.post(f"{VERSIONS}{number}/revert/").status_code for number in (1, 4)] == [409, 409]


@pytest.fixture
def guarded(plan):
    """A live cluster that enforces ACLs, where only root.etl's own ACL admits anyone."""
    acls = {"root.acl_submit_applications": " ", "root.acl_administer_queue": " "}
    acls["root.etl.acl_submit_applications"] = "ana,bo data"
    cluster = plan(TWO_TEAMS.replace("</configuration>", yarn_config(acls).removeprefix("<configuration>")))
    cluster.update(site={"yarn.acl.enable": "true"}, urls=["http://127.0.0.1:1"])
    return cluster


def ran(cluster, **queues_by_user):
    reports = [
        report(number, user=user, queue=queue, submitted_at=timezone.now())
        for number, (user, queue) in enumerate(list(queues_by_user.items()) * 2)
    ]
    Application.objects.bulk_create(Application.from_report(cluster, each, None) for each in reports)


def test_access_is_listed_once_for_a_queue_and_all_below_it(guarded):
    version = draft(guarded, [setting("root.etl", "acl_submit_applications", "ana,cy data")])
    assert [str(change) for change in version.access] == [
        "User cy may now submit to root.etl. User bo may no longer submit to root.etl."
    ]


def test_access_that_changes_through_a_variable_is_listed(guarded):
    guarded.update(urls=[])
    begin(guarded, [setting("", "${team}", "ana"), setting("root.ml", ACL, "${team}")])
    assert [change.lost for change in draft(guarded, [setting("", "${team}", "bo")]).access] == [["user ana"]]


def test_an_administrator_gains_both_rights(guarded):
    version = draft(guarded, [setting("root.etl.daily", "acl_administer_queue", "bo,cy")])
    assert [(change.right, change.gained) for change in version.access] == [
        ("submit to", ["user cy"]),
        ("administer", ["user bo", "user cy"]),
    ]


def test_last_weeks_jobs_that_would_be_rejected_or_moved_are_listed(guarded):
    ran(guarded, ana="root.etl.daily", bo="root.etl.daily", member="root.etl.backfill", intruder="root.ml")
    edits = [
        setting("root.etl", "acl_submit_applications", "ana data"),
        setting("", "queue-mappings", "u:ana:backfill"),
        setting("", "queue-mappings-override.enable", "true"),
    ]
    check = draft(guarded, edits).placements
    assert (check.tried, check.moved, check.unexplained) == (6, 4, 2)
    moves = [(move.submission.user, move.applications, move.after) for move in check.moves]
    assert moves == [("bo", 2, None), ("ana", 2, "root.etl.backfill")]


def test_a_job_that_may_have_come_through_a_group_rule_is_listed_with_that_condition(plan):
    cluster = plan(TWO_TEAMS.replace("<configuration>", yarn_config({"queue-mappings": "g:ml:ml"}).split("</conf")[0]))
    cluster.update(urls=["http://127.0.0.1:1"])
    ran(cluster, ana="root.ml")
    (move,) = draft(cluster, [setting("", "queue-mappings", "g:ml:daily")]).placements.moves
    assert (move.after, move.condition) == ("root.etl.daily", "if they name no queue and the user is in ml")


def test_a_job_that_came_after_the_last_edit_is_tried_too(api, guarded):
    draft(guarded, [setting("root.etl", ACL, "ana data")])
    ran(guarded, bo="root.etl.daily")
    assert api.get(f"{VERSIONS}2/").json()["placements"]["moved"] == 2


def test_with_no_site_settings_acls_are_taken_to_be_on(guarded):
    guarded.update(site={})
    assert [change.gained for change in draft(guarded, [setting("root.etl", ACL, "*")]).access] == [["anyone"]]


def test_past_jobs_do_not_fill_each_others_queue(guarded):
    ran(guarded, ana="root.etl.daily", bo="root.etl.daily")
    edits = [setting("root.etl.daily", "maximum-applications", 1), setting("root.ml", "state", "STOPPED")]
    check = draft(guarded, edits).placements
    assert (check.tried, check.moved) == (4, 0)


def test_a_capacity_of_zero_rejects_last_weeks_jobs(guarded):
    ran(guarded, ana="root.etl.daily")
    edits = [setting("root.etl.daily", "capacity", 0), setting("root.etl.backfill", "capacity", 100)]
    assert [move.after for move in draft(guarded, edits).placements.moves] == [None]


def test_removing_a_parent_removes_its_auto_created_children(plan):
    config = """partitions:
      - name: default
        placementrules: [{name: provided, create: true}]
        queues:
          - name: root
            queues: [{name: a}, {name: web, parent: true, resources: {max: {memory: 1Gi}}}]
    """
    cluster = plan(config, "memory=100Gi,cores=100")
    cluster.queues.create(path="root.web.shop", type="leaf", creation_method="dynamic", position=9)
    cluster.update(urls=["http://127.0.0.1:1"])
    version = draft(cluster, [Edit("remove", "root.web")])
    assert {change.path: change.after for change in version.changes} == {"root.web": None, "root.web.shop": None}
