"""Who may apply, by every route. Nothing answers at these clusters' address, and no worker runs."""

import base64

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters.management import local_target
from tests.support.changes import QUEUES, RESHARE, draft
from tests.support.factories import yarn_config
from tests.support.real import free_port


@pytest.fixture
def cluster(plan):
    cluster = plan(yarn_config(QUEUES))
    cluster.update(urls=[f"http://127.0.0.1:{free_port()}"], writable=True, allow_apply=True, synced_at=timezone.now())
    return cluster


@pytest.fixture
def version(cluster):
    return draft(cluster, RESHARE)


def api_address(version, action="apply"):
    return reverse(f"api:{action}", args=[version.cluster.name, version.number])


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def with_token(user, version, write=True, action="apply"):
    header = f"Bearer {Token.objects.issue(user, write=write)}"
    return Client().post(api_address(version, action), headers={"Authorization": header})


def with_session(user, version):
    return signed_in(user).post(api_address(version))


def on_the_page(user, version):
    address = reverse("review", args=[version.cluster.name, version.number])
    return signed_in(user).post(address, {"digest": version.digest})


def status_of(version):
    version.refresh_from_db()
    return version.status


ROUTES = pytest.mark.parametrize("route", [with_token, with_session, on_the_page])


@ROUTES
def test_an_operator_can_apply(cluster, version, member, route):
    route(member(cluster, "operators"), version)
    assert (status_of(version), version.applied_by) == ("applying", "plan-operators")


@ROUTES
def test_a_viewer_cannot_apply(cluster, version, member, route):
    assert route(member(cluster, "viewers"), version).status_code == 403
    assert status_of(version) == "draft"


@ROUTES
def test_another_clusters_operator_cannot_apply(version, plan, member, route):
    assert route(member(plan(name="other"), "operators"), version).status_code == 404
    assert status_of(version) == "draft"


@ROUTES
def test_not_even_an_admin_can_apply_where_changes_are_not_allowed(cluster, version, admin_user, route):
    cluster.update(allow_apply=False)
    route(admin_user, version)
    assert status_of(version) == "draft"


def test_the_command_cannot_apply_where_changes_are_not_allowed(cluster, version, tmp_path, monkeypatch):
    monkeypatch.setattr(local_target, "sync_with_spinner", lambda cluster: None)
    cluster.update(allow_apply=False)
    (file := tmp_path / "new.xml").write_text(version.config)
    with pytest.raises(CommandError, match="Changes are not allowed"):
        call_command("apply", cluster.name, file, "--yes")
    assert not cluster.versions.filter(status="applying")


def test_a_read_only_token_cannot_apply(version, admin_user):
    assert with_token(admin_user, version, write=False).status_code == 403
    assert status_of(version) == "draft"


def test_a_token_sent_as_a_basic_password_cannot_apply(version, admin_user):
    secret = base64.b64encode(f"admin:{Token.objects.issue(admin_user, write=True)}".encode()).decode()
    assert Client().post(api_address(version), headers={"Authorization": f"Basic {secret}"}).status_code == 403
    assert status_of(version) == "draft"


def test_a_token_does_not_open_the_pages(cluster, version, admin_user):
    header = f"Bearer {Token.objects.issue(admin_user, write=False)}"
    address = reverse("review", args=[cluster.name, version.number])
    Client().post(address, {"digest": version.digest}, headers={"Authorization": header})
    assert status_of(version) == "draft"


def test_a_viewer_cannot_cancel(cluster, version, member, admin_user):
    with_token(admin_user, version)
    viewer = member(cluster, "viewers")
    assert with_token(viewer, version, action="cancel").status_code == 403
    address = reverse("version_action", args=[cluster.name, version.number])
    assert signed_in(viewer).post(address, {"action": "cancel"}).status_code == 403
    assert not cluster.versions.filter(cancelling=True)


@pytest.mark.parametrize(("role", "statuses"), [("viewers", []), ("operators", ["draft"])])
def test_the_admin_site_gives_at_most_a_draft(cluster, member, role, statuses):
    form = {"cluster": cluster.pk, "text": yarn_config(QUEUES | {"maximum-applications": "50"})}
    signed_in(member(cluster, role)).post(reverse("admin:clusters_configversion_add"), form)
    assert [version.status for version in cluster.versions.filter(number__gt=1)] == statuses


def test_the_schedulers_own_mutation_api_is_not_passed_on(cluster, api):
    for method, path in [("PUT", ""), ("POST", "/validate"), ("GET", "/format")]:
        reply = api.generic(method, f"/clusters/{cluster}/ws/v1/cluster/scheduler-conf{path}")
        assert reply.status_code in (403, 404, 405)
