"""Admin forms that were left open, sent twice, or sent while their cluster was being deleted."""

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms import ModelForm
from django.utils import timezone

from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.runtime.concurrent_edits import CHANGED_MEANWHILE
from tests.support.changes import capacities, draft
from tests.support.factories import SIZE, TWO_TEAMS

CLUSTERS = "/admin/clusters/cluster/"
USERS = "/admin/auth/user/"
GROUPS = "/admin/auth/group/"


@pytest.fixture
def open_form(admin_client):
    """Opens a form, and returns a function that types into it and saves it later. That returns the errors."""

    def open_form(address):
        page = admin_client.get(address)
        form = page.context["adminform"].form
        on_page = [field for field in form if f'name="{field.name}"' in page.text]
        shown = {field.name: field.value() for field in on_page if field.value() not in (None, False)}
        shown |= {"date_joined_0": "2026-01-01", "date_joined_1": "12:00"}

        def save(**typed):
            response = admin_client.post(address, shown | typed)
            return {} if response.status_code == 302 else response.context["adminform"].form.errors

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
    stale = ["addresses", "allow_apply", "anonymous_read", "viewers", "operators"]
    assert save(keep_days=7) == {name: [CHANGED_MEANWHILE] for name in stale}
    stored = Cluster.objects.get(allow_apply=False, anonymous_read=False, viewers=None, operators=None)
    assert len(stored.urls) == 2


def test_a_sync_and_a_second_click_do_not_make_a_cluster_form_stale(live, open_form, admin_user):
    save = open_form(f"{CLUSTERS}{live.pk}/change/")
    found_by_sync = draft(live, capacities(etl=50, ml=50)).config
    version = workflow.record_config(live, found_by_sync, admin_user)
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
    assert save(first_name="Ana") == {"is_active": [CHANGED_MEANWHILE]}
    assert not User.objects.get(pk=ana.pk).is_active


def test_a_stale_group_form_gives_no_permission_back(open_form):
    group = Group.objects.create(name="helpdesk")
    group.permissions.add(Permission.objects.get(codename="change_user"))
    save = open_form(f"{GROUPS}{group.pk}/change/")
    group.permissions.clear()
    assert save() == {"permissions": [CHANGED_MEANWHILE]}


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
        return save(name="new", username="new", usable_password="false", size=SIZE, config_file=upload)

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


def test_a_write_that_races_a_deletion_is_no_server_error(planned, deleted_before_lock, admin_client, open_form, api):
    delete = f"{CLUSTERS}{planned.pk}/delete/"
    assert admin_client.post(delete, {"post": "yes"}).url == delete  # That page says that it is gone.
    open_form(f"{CLUSTERS}{planned.pk}/change/")(name="renamed")
    assert not Cluster.including_deleted.filter(name="renamed").exists()
    new_version = {"config": TWO_TEAMS.replace("60", "60.0"), "base": 1}
    api.raise_request_exception = False
    response = api.post("/api/v1/clusters/plan/versions/", new_version, format="json")
    assert (response.status_code, response.text) == (404, "This cluster has just been deleted.\n")
