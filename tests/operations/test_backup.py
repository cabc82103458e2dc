import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from io import StringIO
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters import applications
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.operations.backups import manifest, write
from scheduler_ui.runtime.folders import PACKAGE
from scheduler_ui.schedulers.model import Submission
from tests.support.site import Site
from tests.support.usage import MIDNIGHT, count_at, finished_record, store_record
from tests.support.users import ANA
from tests.support.witness import PLAN, Witness, add_plan

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]

LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("accounts", "%s")]
    operations = [
        migrations.RenameField("token", "created_at", "made_at"),
        migrations.AddField("token", "uses", models.IntegerField(default=7)),
    ]
"""


def everything():
    dump = StringIO()
    call_command("dumpdata", stdout=dump)
    return dump.getvalue()


@pytest.fixture
def file(tmp_path, planned, member, client_for):
    client_for(member(planned, "viewers"))
    applications.submit_application(planned, Submission(queue="root.ml", name="données 日本"), ANA)
    planned.snapshots.create(path="clusters", packed=bytes(range(256)))
    planned.update(price_per_gib_hour=Decimal("0.005123"))
    store_record(planned, 1, finished_record(MIDNIGHT))
    count_at(planned, MIDNIGHT + 86_400)
    return tmp_path / "backup.zip"


def test_a_restore_brings_back_every_row(file, monkeypatch):
    monkeypatch.setattr(write, "BATCH_BYTES", 500)
    before = everything()
    call_command("backup", file)
    Cluster.objects.all().delete()
    User.objects.create_user("later")
    call_command("restore", file, replace=True)
    assert everything() == before


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(file, monkeypatch):
    def delete_clusters():
        Cluster.objects.all().delete()
        connection.close()

    def after_the_first_table(rows, batches=write._batches):
        yield from batches(rows)
        with ThreadPoolExecutor() as pool:
            pool.submit(delete_clusters).result()

    before = everything()
    monkeypatch.setattr(write, "_batches", after_the_first_table)
    call_command("backup", file)
    assert not Cluster.objects.exists()
    call_command("restore", file, replace=True)
    assert everything() == before


def test_a_backup_is_private_and_holds_no_session(file, admin_client):
    call_command("backup", file)
    call_command("restore", file, replace=True)
    assert not file.stat().st_mode & 0o077
    assert not Session.objects.exists()


def test_a_backup_overwrites_no_file(file):
    file.write_text("older")
    with pytest.raises(CommandError, match="new file"):
        call_command("backup", file)
    assert file.read_text() == "older"


def test_a_backup_of_the_wrong_empty_database_is_refused(tmp_path):
    with pytest.raises(CommandError, match="DATABASE_URL"):
        call_command("backup", tmp_path / "backup.zip")


def test_a_restore_overwrites_nothing_unasked(file):
    call_command("backup", file)
    with pytest.raises(CommandError, match=r"1 user and 1 cluster.*--replace"):
        call_command("restore", file)


@pytest.mark.parametrize("damage", ["cut short", "garbled"])
def test_a_damaged_backup_changes_nothing(file, damage):
    call_command("backup", file)
    with ZipFile(file) as zipped:
        at = max(zipped.infolist(), key=lambda member: member.compress_size).header_offset + 100
    whole = file.read_bytes()
    file.write_bytes(whole[:at] + (b"x" * 20 + whole[at + 20 :] if damage == "garbled" else b""))
    before = everything()
    with pytest.raises(CommandError, match="not a whole backup"):
        call_command("restore", file, replace=True)
    assert everything() == before


def test_a_backup_from_a_later_release_names_it(file):
    with ZipFile(file, "w") as zipped:
        zipped.writestr(manifest.MANIFEST, '{"release": "9.9", "migrations": [["clusters", "9999"]], "columns": {}}')
    with pytest.raises(CommandError, match=r"Release 9\.9"):
        call_command("restore", file, replace=True)


def test_a_later_release_with_other_tables_restores_and_migrates_a_backup(file, tmp_path, settings, monkeypatch):
    later = shutil.copytree(PACKAGE / "accounts" / "migrations", tmp_path / "later_migrations")
    (later / "9999_later.py").write_text(LATER_MIGRATION % max(later.glob("0*.py")).stem)
    monkeypatch.syspath_prepend(tmp_path)
    hint = Token.objects.get().hint
    call_command("backup", file)
    try:
        settings.MIGRATION_MODULES = {"accounts": later.name}
        call_command("restore", file, replace=True)
        with connection.cursor() as cursor:
            cursor.execute("SELECT hint, uses FROM accounts_token WHERE made_at IS NOT NULL")
            assert cursor.fetchall() == [(hint, 7)]
    finally:
        settings.MIGRATION_MODULES = {}
        call_command("restore", file, replace=True)  # Other tests need this release's tables.


def test_an_apply_that_was_under_way_does_not_resume(file):
    ConfigVersion.objects.update(status="applying")
    call_command("backup", file)
    call_command("restore", file, replace=True)
    assert ConfigVersion.objects.get().status == "failed"


def test_a_site_moves_from_sqlite_to_postgresql(tmp_path, postgres_url):
    def answers(site):
        return [site.api.get(f"{PLAN}/{path}").json() for path in ("", "queues/", "versions/", "applications/")]

    old = Site(tmp_path / "old")
    add_plan(old)
    with old.serve():
        old.api.post(f"{PLAN}/applications/", json={"queue": "root.ml"}).raise_for_status()
        before = answers(old)
        old.run("backup", tmp_path / "backup.zip")
    new = Site(tmp_path / "new", DATABASE_URL=postgres_url)
    new.run("restore", tmp_path / "backup.zip")
    new.token = old.token
    with new.serve(), Witness(new) as witness:
        assert answers(new) == before
        witness.edit()
        witness.check_edits()
