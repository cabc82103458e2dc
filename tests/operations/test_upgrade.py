"""Data that release 0.1.0 wrote opens whole. Every migration has to pass this."""

import json
import signal
import sys
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import psycopg
import pytest
from msgspec import msgpack

from tests.operations import release_0_1_0 as release
from tests.support.real import eventually, free_port
from tests.support.resource_manager import stand_in
from tests.support.site import Site, postgres, redis, running

pytestmark = pytest.mark.slow

# All that migrations may do to old rows. A migration that does more has to say so here.
RENAMED_COLUMNS = {
    ("clusters_cluster", "credentials"): "encrypted_credentials",
    ("clusters_cluster", "sync_memo"): "poll_state",
    ("clusters_cluster", "tidied_at"): "retention_due_at",
}
TABLES_THAT_GROW = {"auth_permission", "django_content_type"}


def check_changed_cluster(old, new):
    """Checks the columns of a cluster's row that migrations change, and removes them from both rows."""
    old_credentials = json.loads(old.pop("encrypted_credentials"))
    new_credentials = json.loads(new.pop("encrypted_credentials"))
    assert new_credentials.keys() == old_credentials.keys()
    for name, value in old_credentials.items():
        assert (new_credentials[name] == value) == (name not in ("password", "token"))
    del old["poll_state"]
    assert new.pop("poll_state") == "{}"
    if release.PLANTED_PASSWORD in old["site"]:
        assert json.loads(new["site"]) == {"yarn.acl.enable": "false"}
        assert new["inputs"] > new["computed_inputs"]  # So its findings are computed again.
        assert new["revision"] > old["revision"]
        for column in ("site", "findings", "inputs", "revision"):
            del old[column], new[column]


def check_kills_and_moves(actions, events):
    """Checks that each has become an event."""
    assert actions
    for old, new in zip(actions.values(), events.values(), strict=True):
        assert all(new[column] == old[column] for column in ("cluster_id", "application_id", "user", "at"))
        assert old["action"].startswith(new["action"])
        assert old["action"].partition(" to ")[2] in new["detail"]
        assert new["detail"].endswith(old["outcome"])


def rows_in(backup):
    """Returns a backup's rows by table and id, under today's column names."""
    with ZipFile(backup) as archive:
        columns = json.loads(archive.read("manifest.json"))["columns"]
        tables = {table: {} for table in columns}
        for member in archive.namelist()[1:]:
            table = member.partition("/")[0]
            names = [RENAMED_COLUMNS.get((table, name), name) for name in columns[table]]
            for values in msgpack.decode(archive.read(member)):
                row = dict(zip(names, values, strict=True))
                tables[table][row["id"]] = row
    return tables


def stored_rows(site):
    site.run("cluster", "list")  # Migrates, which `backup` does not.
    site.run("backup", site.folder / "upgraded.zip")
    return rows_in(site.folder / "upgraded.zip")


def check_every_row(site):
    new_tables = stored_rows(site)
    old_tables = rows_in(release.BACKUP)
    check_kills_and_moves(old_tables.pop("clusters_applicationaction"), new_tables["clusters_event"])
    for table, old_rows in old_tables.items():
        new_rows = new_tables[table]
        assert table in TABLES_THAT_GROW or new_rows.keys() == old_rows.keys(), table
        for row_id, old in old_rows.items():
            new = {column: new_rows[row_id][column] for column in old}
            if table == "clusters_cluster":
                check_changed_cluster(old, new)
            assert new == old, table
    check_no_secret_in(repr(new_tables).encode())


def check_no_secret_in(content):
    secrets = (release.CLUSTER_PASSWORD, release.CLUSTER_TOKEN, release.PLANTED_PASSWORD)
    assert [secret for secret in secrets if secret.encode() in content] == []


def check_site_works(site):
    """The old tokens read every cluster, and the stored credentials reach the schedulers."""
    tokens = release.token_secrets()
    site.token = tokens["admin"]
    with stand_in(lambda request: (500, b"{}")) as scheduler:
        site.run("shell", "-c", f"Cluster.objects.live().update(urls=['{scheduler.url}'])")
        with site.serve("--workers", 1):
            for file in (site.folder / "data").iterdir():  # While it runs, so that the WAL is there too.
                check_no_secret_in(file.read_bytes())
            for name in ("plan", "plan-pods", "live-yarn", "live-pods"):
                check_cluster_reads(site.api, name)
            check_search(site.api, "live-yarn")
            seen_by_ana = site.api.get("/api/v1/clusters/", headers={"Authorization": f"Bearer {tokens['ana']}"})
            assert {cluster["name"] for cluster in seen_by_ana.json()["results"]} == {"plan", "live-yarn"}
            (open_draft,) = [
                version["number"]
                for version in site.api.get("/api/v1/clusters/plan/versions/").json()["results"]
                if version["status"] == "draft" and version["valid"]
            ]
            assert site.api.post(f"/api/v1/clusters/plan/versions/{open_draft}/apply/").status_code == 202
            basic = b64encode(f"mirror:{release.CLUSTER_PASSWORD}".encode()).decode()
            expected = {f"Basic {basic}", f"Bearer {release.CLUSTER_TOKEN}"}
            eventually(lambda: {request.headers["Authorization"] for request in scheduler.requests} == expected)


def check_search(api, name):
    address = f"/api/v1/clusters/{name}/applications/"
    oldest = api.get(address).json()["results"][-1]
    assert oldest["id"] in [row["id"] for row in api.get(address, params={"search": oldest["id"]}).json()["results"]]


def check_cluster_reads(api, name):
    cluster = f"/api/v1/clusters/{name}"
    for path in ("", "queues/root/", "queues/root/history/", "nodes/", "templates/", "applications/"):
        api.get(f"{cluster}/{path}").raise_for_status()
    assert api.get(f"{cluster}/queues/").json()["results"]
    for version in api.get(f"{cluster}/versions/").json()["results"]:
        assert api.get(f"{cluster}/versions/{version['number']}/").json()["config"]


def install_release(site):
    """Gives the site the data folder of release 0.1.0 and, on PostgreSQL, its database."""
    release.unpack_data_folder(site)
    if url := site.environment.get("DATABASE_URL"):
        release.load_postgres_dump(url)
        for file in (site.folder / "data").glob("*.sqlite3*"):
            file.unlink()


KILL_BEFORE_STATEMENT = """
import os, signal, sys
from django.db.backends.utils import CursorWrapper
from scheduler_ui.cli.main import manage

def execute(cursor, sql, params=None, execute=CursorWrapper.execute):
    if sys.argv[1] in sql:
        os.kill(os.getpid(), signal.SIGKILL)
    return execute(cursor, sql, params)

CursorWrapper.execute = execute
manage(["scheduler-ui", "cluster", "list"])
"""
RECORD_MIGRATION = 'INSERT INTO "django_migrations"'


def kill_start_before(site, statement):
    killed = site.with_settings()
    killed.program = (sys.executable, "-c", KILL_BEFORE_STATEMENT)
    done = killed.run(statement, check=False)
    assert done.returncode == -signal.SIGKILL, done.stderr


def test_an_old_database_opens_whole_though_its_upgrade_is_killed(empty_site):
    install_release(empty_site)
    for statement in (RECORD_MIGRATION, 'UPDATE "clusters_cluster"', 'INSERT INTO "auth_permission"'):
        kill_start_before(empty_site, statement)
    if "DATABASE_URL" not in empty_site.environment:
        kill_start_before(empty_site, "VACUUM")
    check_every_row(empty_site)
    check_site_works(empty_site)


def test_an_old_backup_restores_whole_under_a_new_key(empty_site):
    assert empty_site.run("restore", release.BACKUP).stdout == "Restored 3 users and 4 clusters.\n"
    check_every_row(empty_site)
    check_site_works(empty_site)


# Release 0.1.0 did this every 10 seconds.
KEEP_BEATING = """
import time, django
from scheduler_ui.runtime.folders import prepare_process
prepare_process()
django.setup()
from django.utils import timezone
from scheduler_ui.operations.models import Heartbeat
while True:
    Heartbeat(pk=1, at=timezone.now()).save()
    open("beating", "w").close()
    time.sleep(1)
"""


def manifest_of(backup):
    with ZipFile(backup) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    return sorted(manifest["migrations"]), manifest["columns"]


def test_nothing_migrates_under_an_older_site_and_the_upgrade_goes_ahead_once_it_stops(empty_site):
    site = empty_site
    install_release(site)
    with running(sys.executable, "-c", KEEP_BEATING, env=site.environment, cwd=site.folder):
        eventually((site.folder / "beating").exists)
        assert "An older release is running" in site.run("cluster", "list", check=False).stderr
        assert "The site is running" in site.run("restore", release.BACKUP, "--replace", check=False).stderr
        assert "3 users and 4 clusters" in site.run("backup", "before.zip").stdout
    assert manifest_of(site.folder / "before.zip") == manifest_of(release.BACKUP)
    assert rows_in(site.folder / "before.zip")["clusters_cluster"] == rows_in(release.BACKUP)["clusters_cluster"]
    stopped_at = time.monotonic()
    with ThreadPoolExecutor() as pool:
        starts = [pool.submit(site.run, "cluster", "list") for _ in range(2)]
    assert all("live-yarn" in start.result().stdout for start in starts)
    assert time.monotonic() - stopped_at < 50


def test_a_failed_restore_does_not_upgrade_an_old_database(empty_site):
    install_release(empty_site)
    with ZipFile(release.BACKUP) as whole, ZipFile(empty_site.folder / "damaged.zip", "w") as damaged:
        damaged.writestr("manifest.json", whole.read("manifest.json"))
        damaged.writestr("auth_user/0.msgpack", b"")
    assert "Nothing was changed" in empty_site.run("restore", "damaged.zip", "--replace", check=False).stderr
    empty_site.run("backup", "after.zip")
    assert manifest_of(empty_site.folder / "after.zip") == manifest_of(release.BACKUP)


def test_a_killed_first_start_resumes(empty_site):
    for statement in (RECORD_MIGRATION, 'INSERT INTO "auth_permission"'):
        kill_start_before(empty_site, statement)
    empty_site.run("shell", "-c", "assert Permission.objects.filter(codename='view_cluster')")


# Release 0.1.0 committed a migration, and only then recorded it.
LEAVE_HALF_MADE = """
import django
from scheduler_ui.runtime.folders import prepare_process
prepare_process()
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
executor = MigrationExecutor(connection)
executor.migrate([("clusters", "0001_initial")])
executor.recorder.record_unapplied("clusters", "0001_initial")
"""


def test_a_first_start_that_the_old_release_left_half_made_resumes(empty_site):
    old_release = empty_site.with_settings()
    old_release.program = (sys.executable, "-c", LEAVE_HALF_MADE)
    old_release.run()
    assert empty_site.run("token", "create", "admin").stdout.startswith("sui_")


def test_a_new_machine_does_not_encrypt_with_a_key_of_its_own(tmp_path, postgres_url):
    release.load_postgres_dump(postgres_url)
    site = Site(tmp_path, DATABASE_URL=postgres_url)
    for _ in range(2):  # The second time, its key is no longer new.
        assert "SCHEDULER_UI_SECRET_KEY" in site.run("cluster", "list", check=False).stderr
    with psycopg.connect(postgres_url) as database:
        assert release.CLUSTER_PASSWORD in str(database.execute("SELECT credentials FROM clusters_cluster").fetchall())
    assert "live-yarn" in site.with_settings(SCHEDULER_UI_SECRET_KEY="k" * 50).run("cluster", "list").stdout


def has_trigram_index(url):
    with psycopg.connect(url) as database:
        return bool(database.execute("SELECT 1 FROM pg_indexes WHERE indexname = 'application_trigrams'").fetchone())


@pytest.mark.parametrize("owns_database", [True, False])
def test_trigrams_are_indexed_where_the_user_may_add_the_extension(tmp_path, postgres_url, owns_database):
    name = postgres_url.rpartition("/")[2]
    with psycopg.connect(postgres_url) as database:
        database.execute(f"CREATE USER {name}")
        database.execute(f"GRANT CREATE ON SCHEMA public TO {name}")
        if owns_database:
            database.execute(f"ALTER DATABASE {name} OWNER TO {name}")
    site = Site(tmp_path, DATABASE_URL=postgres_url.replace("postgres@", f"{name}@"))

    restore = site.run("restore", release.BACKUP)

    assert ("Searches will be slower" in restore.stderr) != owns_database
    assert "live-yarn" in site.run("cluster", "list").stdout
    assert has_trigram_index(postgres_url) == owns_database


def test_an_upgrade_on_postgresql_indexes_trigrams(tmp_path, postgres_url):
    release.load_postgres_dump(postgres_url)
    Site(tmp_path, DATABASE_URL=postgres_url, SCHEDULER_UI_SECRET_KEY="k" * 50).run("cluster", "list")

    assert has_trigram_index(postgres_url)


def test_queue_paths_that_postgresql_cannot_index_do_not_stop_a_restore(tmp_path, postgres_url):
    site = Site(tmp_path, DATABASE_URL=postgres_url)
    assert "Left out" in site.run("restore", release.DEEP_BACKUP).stdout
    old = rows_in(release.DEEP_BACKUP)
    new = stored_rows(site)
    short_enough = {pk for pk, queue in old["clusters_queue"].items() if len(queue["path"]) <= 2000}
    assert new["clusters_queue"].keys() == short_enough < old["clusters_queue"].keys()
    assert {sample["queue_id"] for sample in new["clusters_usagesample"].values()} == short_enough
    assert new["clusters_configversion"][1]["config"] == old["clusters_configversion"][1]["config"]


def test_a_worker_that_starts_before_its_database_waits_and_then_migrates(tmp_path):
    port = free_port()
    with redis() as redis_url:
        site = Site(tmp_path, DATABASE_URL=f"postgres://postgres@127.0.0.1:{port}/postgres", REDIS_URL=redis_url)
        with site.celery("worker"):
            eventually(lambda: "Waiting for the database" in (tmp_path / "worker.log").read_text())
            with postgres(port):
                eventually(lambda: site.run("migrate", "--check", check=False).returncode == 0)
