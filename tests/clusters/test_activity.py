"""The record of who did what, on its page, in the API and as CSV."""

import getpass

import pytest
from django.contrib.auth.models import Group, User
from django.core.management import call_command

from scheduler_ui.clusters import activity
from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Event
from tests.support.changes import begin, capacities, draft
from tests.support.factories import SIZE, TWO_TEAMS, every_row
from tests.support.forms import PageForm
from tests.support.page_checks import text_of
from tests.support.users import ANA

ACTIVITY = "/api/v1/clusters/plan/activity/"


def details(cluster, action):
    return list(cluster.events.filter(action=action).values_list("user", "detail"))


def test_the_list_is_newest_first_and_can_be_filtered(api, planned):
    begin(planned, capacities(etl=50, ml=50))
    rows = every_row(api, f"{ACTIVITY}?page_size=2")
    assert [(row["user"], row["action"], row["subject"]) for row in rows] == [
        ("", "finish", "version 2"),
        ("ana", "apply", "version 2"),
        ("ana", "create", "version 2"),
        ("admin", "record", "version 1"),
        ("admin", "settings", "plan"),
    ]
    assert rows[2]["detail"] == "root.etl capacity, root.ml capacity"
    for query, count in [("user=ana", 2), ("version=1", 1), ("action=apply", 1), ("before=2020-01-01T00:00", 0)]:
        assert len(api.get(f"{ACTIVITY}?{query}").json()["results"]) == count


@pytest.mark.parametrize("query", ["action=dance", "version=two", "version=1e99", "after=yesterday"])
def test_a_bad_filter_is_named(api, planned, admin_client, query):
    name = query.partition("=")[0]
    assert list(api.get(f"{ACTIVITY}?{query}").json()) == [name]
    assert f"{name.capitalize()}: " in text_of(admin_client.get(f"/clusters/plan/activity/?{query}"))


def test_users_text_stays_text(api, planned, admin_client):
    activity.record(planned, Event.Action.KILL, ANA, "=1+1<script>", application_id="@job")
    assert ',"kill","\'@job","","\'@job","\'=1+1<script>"' in api.get(f"{ACTIVITY}?format=csv").content.decode()
    assert b"=1+1&lt;script&gt;" in admin_client.get("/clusters/plan/activity/").content


def test_a_change_of_settings_names_the_values(admin_client, planned):
    form = PageForm(admin_client, f"/admin/clusters/cluster/{planned.pk}/change/", "_form")
    for _ in range(2):
        form.submit({"require_approval": "on"})
    assert details(planned, "settings")[1:] == [("admin", "Require approval: on, was off.")]


def test_changes_of_access_are_recorded_whichever_form_makes_them(admin_client, planned):
    group = Group.objects.create(name="etl")
    user = User.objects.create_user("bo")
    PageForm(admin_client, f"/admin/clusters/cluster/{planned.pk}/change/", "_form").submit({"operators": group.pk})
    PageForm(admin_client, f"/admin/auth/user/{user.pk}/change/", "_form").submit({"groups": group.pk})
    admin_client.post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"})
    assert details(planned, "access") == [
        ("admin", "The group etl joined the operators."),
        ("admin", "bo joined the group etl, whose members are operators."),
        ("admin", "The group etl, whose members were operators, was deleted."),
    ]


def test_users_who_become_admins_or_are_disabled_or_deleted_are_recorded(planned):
    user = User.objects.create_user("bo")
    for flag, value in [("is_superuser", True), ("is_active", False)]:
        setattr(user, flag, value)
        user.save()
    user.delete()
    sentences = [sentence for _, sentence in details(planned, "access")]
    assert sentences == ["The user bo is now an admin.", "The user bo was disabled.", "The user bo was deleted."]


def test_a_user_who_is_created_as_an_admin_is_recorded(planned):
    User.objects.create_superuser("bo")
    assert [sentence for _, sentence in details(planned, "access")] == ["The user bo is now an admin."]


def test_a_local_command_names_the_system_user(db, api, tmp_path):
    (tmp_path / "config.xml").write_text(TWO_TEAMS)
    call_command(
        "cluster", "add", "plan", "--config", tmp_path / "config.xml", "--resources", SIZE, "--require-approval"
    )
    rows = api.get(ACTIVITY, {"user": getpass.getuser()}).json()["results"]
    assert {row["user"] for row in rows} == {f"{getpass.getuser()} (command line)"}
    assert api.get("/api/v1/clusters/plan/").json()["require_approval"]


def test_erasing_a_version_erases_what_its_events_quote(planned):
    version = draft(planned, capacities(etl=50, ml=50))
    activity.record(planned, Event.Action.FAIL, ANA, "The scheduler quotes a secret.", version=version)
    workflow.erase(version, ANA)
    assert details(planned, "fail") == [("ana", "")]
