"""Writes this folder's fixtures with a checkout of release 0.1.0. See README.md."""

import gzip
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from random import Random
from string import ascii_lowercase

from tests.operations import release_0_1_0 as release
from tests.support.factories import SIZE, TWO_TEAMS, yarn_config
from tests.support.real import eventually, scheduler
from tests.support.resource_manager import resource_manager
from tests.support.site import Site, postgres

SITE_SETTINGS = {"yarn.acl.enable": "false", "yarn.timeline-service.jdbc.password": release.PLANTED_PASSWORD}
QUEUES = "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [%s]}]}]"
PODS_SIZE = "memory=100Gi,cores=100"
ADD_USERS = f"""
ana = User.objects.create_user("ana", password="{release.USER_PASSWORD}")
User.objects.create_user("gone", is_active=False)
ana.groups.add(Group.objects.create(name="données"))
Cluster.objects.get(name="plan").operators.add(ana.groups.get())
Cluster.objects.get(name="live-yarn").viewers.add(ana.groups.get())
Cluster.objects.update(sync_seconds=1)
"""


def add_planned(site, name, config, *options):
    (site.folder / name).write_text(config)
    site.run("cluster", "add", name, "--config", name, *options)


def add_clusters(site, yarn_url, yunikorn_url):
    properties = [f"<property><name>{k}</name><value>{v}</value></property>" for k, v in SITE_SETTINGS.items()]
    (site.folder / "yarn-site.xml").write_text(f"<configuration>{''.join(properties)}</configuration>")
    template = yarn_config({"root.auto-queue-creation-v2.template.maximum-applications": "7"})
    config = TWO_TEAMS.replace("</configuration>\n", template.removeprefix("<configuration>\n"))
    add_planned(site, "plan", config, "--resources", SIZE, "--site", "yarn-site.xml")
    add_planned(site, "plan-pods", QUEUES % "{name: batch}", "--resources", PODS_SIZE)
    with_password = site.with_settings(SCHEDULER_UI_CLUSTER_PASSWORD=release.CLUSTER_PASSWORD)
    with_password.run("cluster", "add", "live-yarn", "--url", yarn_url, "--user", "mirror", "--allow-apply")
    with_token = site.with_settings(SCHEDULER_UI_CLUSTER_TOKEN=release.CLUSTER_TOKEN)
    with_token.run("cluster", "add", "live-pods", "--url", yunikorn_url)


def add_history(api):
    def draft(cluster, queue, setting, value):
        address = f"/api/v1/clusters/{cluster}/"
        edit = {"action": "set", "queue": queue, "setting": setting, "value": value}
        body = {"base": api.get(address).json()["version"], "edits": [edit], "note": "für 日本"}
        number = api.post(f"{address}versions/", json=body).raise_for_status().json()["number"]
        return f"{address}versions/{number}/"

    def apply(version):
        api.post(f"{version}apply/").raise_for_status()
        eventually(lambda: api.get(version).json()["status"] == "applied")

    apply(draft("plan", "root.ml", "maximum-capacity", "60"))
    apply(draft("live-yarn", "root.default", "maximum-applications", "500"))
    api.delete(draft("plan", "root.ml", "maximum-capacity", "70")).raise_for_status()
    draft("plan", "root.ml", "maximum-capacity", "80")
    draft("plan", "root.ml", "capacity", "99")
    draft("plan-pods", "root.batch", "maxapplications", "5")
    api.post("/api/v1/clusters/plan/applications/", json={"queue": "root.ml", "name": "nightly"}).raise_for_status()
    running = api.get("/api/v1/clusters/live-yarn/applications/").json()["results"][0]["id"]
    api.post(f"/api/v1/clusters/live-yarn/applications/{running}/kill/").raise_for_status()
    time.sleep(5)  # For a few syncs, and their samples.


def write_main_fixtures(site):
    store = {"yarn.scheduler.configuration.store.class": "memory"}
    with (
        resource_manager(site=store, nodes=2, apps=2, finished=2) as yarn_url,
        scheduler("yunikorn", "--nodes", 2, "--apps", 3, "--pods-per-app", 1, "--pending", 2) as yunikorn_url,
    ):
        add_clusters(site, yarn_url, yunikorn_url)
        site.run("shell", "-c", ADD_USERS)
        tokens = {
            "admin": site.run("token", "create", "admin", "--write", "--days", 3650).stdout.strip(),
            "ana": site.run("token", "create", "ana", "--name", "report", "--days", 3650).stdout.strip(),
        }
        site.token = tokens["admin"]
        with site.serve():
            add_history(site.api)
    (release.FOLDER / "tokens.json").write_text(json.dumps(tokens, indent=2) + "\n")
    with tarfile.open(release.FOLDER / "data.tar.gz", "w:gz") as archive:  # As the kill left it, with its WAL.
        archive.add(site.folder / "data", "data")
    site.run("backup", release.BACKUP)
    with postgres() as url:
        site.with_settings(DATABASE_URL=url).run("restore", release.BACKUP)
        dump = subprocess.check_output(["pg_dump", "--no-owner", url])
    (release.FOLDER / "postgres.sql.gz").write_bytes(gzip.compress(dump))


def write_deep_backup(site):
    """The names are random, because PostgreSQL compresses an index entry before it measures it."""
    random = Random(1)
    queue = ""
    for _ in range(60):
        queue = f"{{name: {''.join(random.choices(ascii_lowercase, k=60))}, queues: [{queue}]}}"
    add_planned(site, "deep", QUEUES % queue, "--resources", PODS_SIZE)
    site.run("shell", "-c", "for queue in Queue.objects.all(): queue.samples.create(start=queue.cluster.sync_due_at)")
    site.run("backup", release.DEEP_BACKUP)


if __name__ == "__main__":
    for old_backup in release.FOLDER.glob("*.zip"):
        old_backup.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        write_main_fixtures(Site(Path(scratch) / "main", PYTHONPATH=sys.argv[1]))
        write_deep_backup(Site(Path(scratch) / "deep", PYTHONPATH=sys.argv[1]))
