"""What a restore does about a running site, withdrawn access and a missing secret key."""

from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.utils import timezone

from scheduler_ui.accounts.first_admin import ensure_admin
from scheduler_ui.accounts.models import FirstStart, Token
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import Credentials
from tests.support.real import eventually, free_port
from tests.support.site import Site

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


@pytest.fixture
def file(tmp_path):
    ensure_admin()
    return tmp_path / "backup.zip"


def restore(file):
    output = StringIO()
    call_command("restore", file, replace=True, stdout=output)
    return output.getvalue()


def test_revoked_tokens_and_disabled_or_deleted_users_stay_so(file):
    users = {name: User.objects.create_user(name) for name in ("kept", "disabled", "deleted", "revoked")}
    secrets = {name: Token.objects.issue(user) for name, user in users.items()}
    call_command("backup", file)
    users["revoked"].tokens.all().delete()
    users["deleted"].delete()
    users["disabled"].is_active = False
    users["disabled"].save()
    assert "deleted, disabled" in restore(file)
    restore(file)  # A second restore has to remember them too.
    assert set(User.objects.filter(is_active=False).values_list("username", flat=True)) == {"disabled", "deleted"}
    User.objects.update(is_active=True)
    assert [name for name, secret in secrets.items() if Token.objects.find(secret)] == ["kept"]


def test_a_token_stays_revoked_when_the_backup_is_from_before_the_upgrade(file):
    FirstStart.objects.all().delete()  # Release 0.1.0 did not record it.
    secret = Token.objects.issue(User.objects.get())
    call_command("backup", file)
    FirstStart.objects.create(pk=1)
    Token.objects.all().delete()
    restore(file)
    assert not Token.objects.find(secret)


def test_a_newer_backup_brings_its_new_users_and_tokens(file, tmp_path):
    call_command("backup", tmp_path / "older.zip")
    secret = Token.objects.issue(User.objects.create_user("ana"))
    call_command("backup", file)
    restore(tmp_path / "older.zip")
    restore(file)
    assert Token.objects.find(secret)


def test_a_restore_names_the_access_whose_revocation_an_earlier_restore_forgot(file, tmp_path):
    Token.objects.issue(User.objects.get())
    call_command("backup", tmp_path / "older.zip")
    secret = Token.objects.issue(User.objects.create_user("ana"))
    call_command("backup", file)
    User.objects.get(username="ana").delete()
    assert "access again" not in restore(tmp_path / "older.zip")
    assert restore(file).endswith(f"should not:\n  user ana\n  token {secret[:8]}… of ana\n")


def test_the_revocations_of_another_site_do_not_count(file):
    secret = Token.objects.issue(User.objects.get())
    call_command("backup", file)
    Token.objects.all().delete()
    FirstStart.objects.update(at=timezone.now())
    User.objects.update(date_joined=timezone.now())
    restore(file)
    assert Token.objects.find(secret)


def test_without_the_key_all_else_comes_back_and_the_clusters_are_named(file, plan, settings):
    plan(name="open")
    guarded = plan(name="guarded")
    guarded.credentials = Credentials(user="mirror", password="hunter2")
    guarded.save()
    call_command("backup", file)
    right_key = settings.SECRET_KEY
    settings.SECRET_KEY = "another"
    assert "again in the admin: guarded." in restore(file)
    assert all(cluster.queues.exists() for cluster in Cluster.objects.all())
    settings.SECRET_KEY = right_key
    assert Cluster.objects.get(name="guarded").credentials.password == "hunter2"


def test_a_restore_is_refused_while_serve_runs_and_works_once_it_has_stopped(tmp_path):
    site = Site(tmp_path, REDIS_URL=f"redis://127.0.0.1:{free_port()}/0")  # So that there is no heartbeat.
    with site.serve("--workers", 1):
        site.run("backup", "backup.zip")
        assert "The site is running" in site.run("restore", "backup.zip", "--replace", check=False).stderr
    site.run("restore", "backup.zip", "--replace")


def test_a_restore_is_refused_while_the_site_runs_on_another_machine(tmp_path, postgres_url):
    here, there = (Site(tmp_path / name, DATABASE_URL=postgres_url) for name in ("here", "there"))
    with there.serve("--workers", 1):
        eventually(lambda: there.api.get("/readyz").is_success)
        here.run("backup", "backup.zip")
        assert "The site is running" in here.run("restore", "backup.zip", "--replace", check=False).stderr
    here.run("restore", "backup.zip", "--replace")
