"""Admin forms that were left open, sent twice, or sent while their cluster was being deleted."""

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms import ModelForm
from django.utils import timezone

from scheduler_ui.clusters.changes import running_config
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import Credentials
from tests.support.changes import capacities, draft
from tests.support.factories import TWO_TEAMS
from tests.support.forms import PageForm

CLUSTERS = "/admin/clusters/cluster/"
USERS = "/admin/auth/user/"
GROUPS = "/admin/auth/group/"


@pytest.fixture
def open_form(admin_client):
    """Opens a form, and returns a function that types into it and saves it later. That returns the errors."""

    def open_form(address):
        form = PageForm(admin_client, address, "_form")

        def save(**typed):
            nonlocal form
            response = form.submit({name: value for name, value in typed.items() if name in form.names}, follow=False)
            if response.status_code == 302:
                return {}
            form = form.after(response)
            return response.context["adminform"].form.errors

        return save

    return open_form


@pytest.fixture
def live(planned):
    planned.update(urls=["http://127.0.0.1:1"], allow_apply=True, anonymous_read=True)
    return planned


def test_a_stale_cluster_form_gives_no_access_back_and_drops_no_standby(live, open_form, member):
    member(live, "viewers")
    member(live, "operators")
    save = open_form(f"{CLUSTERS}{live.pk}/change/")
    live.update(urls=[*live.urls, "http://127.0.0.1:2"], allow_apply=False, anonymous_read=False)
    live.viewers.clear()
    live.operators.clear()
    assert save(keep_days=7) == {}
    stored = Cluster.objects.get(keep_days=7, allow_apply=False, anonymous_read=False, viewers=None, operators=None)
    assert len(stored.urls) == 2


def test_a_stale_size_merges_by_resource_and_two_values_for_one_are_both_shown(planned, open_form):
    first, second, third = (open_form(f"{CLUSTERS}{planned.pk}/change/") for _ in range(3))
    assert first(memory=200) == second(cores=50) == {}
    assert Cluster.objects.get().resources == {"": {"memory-mb": 204800, "vcores": 50}}
    message = 'Someone changed this to "200" after you opened the form. Save again to make it "300".'
    assert third(memory=300) == {"memory": [message]}
    assert third() == {}
    assert Cluster.objects.get().resources == {"": {"memory-mb": 307200, "vcores": 50}}


def test_a_value_for_a_partition_that_someone_removed_is_a_conflict(planned, open_form):
    planned.update(resources=planned.resources | {"gpu": {"memory-mb": 1024, "vcores": 1}})
    first, second = (open_form(f"{CLUSTERS}{planned.pk}/change/") for _ in range(2))
    assert first(**{"gpu:memory": "", "gpu:cores": ""}) == {}
    assert list(second(**{"gpu:memory": "64"})) == ["gpu:memory"]
    assert second() == {}
    assert Cluster.objects.get().resources["gpu"] == {"memory-mb": 65536}


@pytest.mark.parametrize("is_live", [False, True])
def test_what_others_save_while_a_form_is_checked_is_kept(planned, open_form, monkeypatch, is_live):
    def save_meanwhile(form):
        Cluster.objects.update(**theirs)
        planned.viewers.add(Group.objects.create(name="late"))

    planned.update(urls=["http://127.0.0.1:1"] if is_live else [])
    theirs = {"resources": {"": {"memory-mb": 1024, "vcores": 7}}, "site": {"yarn.acl.enable": "true"}}
    theirs |= {"urls": ["http://127.0.0.1:2"] if is_live else [], "encrypted_credentials": Credentials(keytab="/k")}
    save = open_form(f"{CLUSTERS}{planned.pk}/change/")
    monkeypatch.setattr(ModelForm, "validate_unique", save_meanwhile)
    assert save(memory=2, user="ana") == {}
    stored = Cluster.objects.get(viewers__name="late")
    assert (stored.urls, stored.site) == (theirs["urls"], theirs["site"])
    assert stored.resources[""] == {"memory-mb": 1024 if is_live else 2048, "vcores": 7}
    assert stored.credentials == Credentials(user="ana" if is_live else "", keytab="/k")


def test_a_chosen_group_outlasts_an_error(planned, open_form):
    group = Group.objects.create(name="ops")
    save = open_form(f"{CLUSTERS}{planned.pk}/change/")
    assert list(save(operators=[group.pk], memory="lots")) == ["memory"]
    assert save(memory=1) == {}
    assert list(planned.operators.all()) == [group]


def test_a_sync_and_a_second_click_do_not_make_a_cluster_form_stale(live, open_form, admin_user):
    save = open_form(f"{CLUSTERS}{live.pk}/change/")
    found_by_sync = draft(live, capacities(etl=50, ml=50)).config
    version = running_config.record_config(live, found_by_sync, admin_user)
    live.record_change(synced_at=timezone.now(), resources={"": {"memory": 4096, "vcores": 4}})
    assert save(keep_days=7) == {}
    assert save(keep_days=7) == {}
    assert Cluster.objects.get(keep_days=7).version == version


def test_a_stale_user_form_enables_nobody_but_a_sign_in_does_not_make_it_stale(open_form, client):
    ana = User.objects.create_user("ana", date_joined="2026-01-01T12:00Z")
    save = open_form(f"{USERS}{ana.pk}/change/")
    client.force_login(ana)
    assert save(first_name="Ana") == {}
    User.objects.filter(pk=ana.pk).update(is_active=False)
    assert save(first_name="Ana", last_name="Li") == {}
    assert not User.objects.get(last_name="Li").is_active


def test_a_stale_group_form_gives_no_permission_back(open_form):
    group = Group.objects.create(name="helpdesk")
    group.permissions.add(Permission.objects.get(codename="change_user"))
    save = open_form(f"{GROUPS}{group.pk}/change/")
    group.permissions.clear()
    added = Permission.objects.get(codename="view_user")
    assert save(name="support", permissions=[Permission.objects.get(codename="change_user").pk, added.pk]) == {}
    assert list(Group.objects.get(name="support").permissions.all()) == [added]


def test_staff_who_may_only_view_users_and_groups_still_see_them(client, planned, member):
    viewer = member(planned, "viewers")
    viewer.user_permissions.set(Permission.objects.filter(codename__in=["view_user", "view_group"]))
    client.force_login(viewer)
    for address in (f"{USERS}{viewer.pk}/change/", f"{GROUPS}{viewer.groups.get().pk}/change/"):
        assert viewer.username in client.get(address).text


@pytest.mark.parametrize("address", [CLUSTERS, USERS, GROUPS])
def test_a_second_click_on_add_is_told_that_the_name_is_taken(address, open_form, monkeypatch):
    def click():
        upload = SimpleUploadedFile("capacity-scheduler.xml", TWO_TEAMS.encode())
        return save(name="new", username="new", usable_password="false", memory=100, file=upload)

    def check_too_early(form):
        """Passes once, as the checks do while the first click has not been committed."""
        monkeypatch.undo()

    save = open_form(f"{address}add/")
    assert click() == {}
    monkeypatch.setattr(ModelForm, "validate_unique", check_too_early)
    monkeypatch.setattr("django.contrib.auth.forms.UserCreationForm.clean_username", lambda form: "new")
    (errors,) = click().values()
    assert "already" in errors[0]


@pytest.fixture
def deleted_before_lock(monkeypatch):
    """Makes a cluster vanish between a view's lookup and its lock, as when another request deletes it."""
    lock = Cluster.lock

    def lock_too_late(cluster):
        cluster.update(is_deleted=True)
        lock(cluster)

    monkeypatch.setattr(Cluster, "lock", lock_too_late)


def test_a_write_that_races_a_deletion_is_no_server_error(planned, deleted_before_lock, admin_client, api):
    admin_client.raise_request_exception = api.raise_request_exception = False
    new_version = {"config": TWO_TEAMS.replace("60", "60.0"), "base": 1}
    responses = [
        admin_client.post(f"{CLUSTERS}{planned.pk}/delete/", {"post": "yes"}),
        PageForm(admin_client, f"{CLUSTERS}{planned.pk}/change/", "_form").submit({"name": "renamed"}, follow=False),
        api.post("/api/v1/clusters/plan/versions/", new_version, format="json"),
    ]
    assert {(each.status_code, each.text) for each in responses} == {(404, "This cluster has just been deleted.\n")}
    assert not Cluster.including_deleted.filter(name="renamed").exists()
