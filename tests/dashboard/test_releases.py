"""Tests that a cluster is judged by its own release, and the page that previews an upgrade."""

import pytest
from django.core.management import CommandError, call_command

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.changes import drafts
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.permissions import COMMAND_LINE
from tests.support.factories import SIZE, yarn_config
from tests.support.resource_manager import recording, replay
from tests.support.yarn_configs import PAIR, WEIGHTS

UPGRADE = "/clusters/plan/versions/upgrade/"
HOMES = PAIR | {
    "user-limit-factor": "2",
    "root.a.auto-create-child-queue.enabled": "true",
    "root.a.leaf-queue-template.capacity": "10",
    "queue-mappings": "u:%user:root.a.%user",
}


@pytest.fixture
def add(db, tmp_path):
    def add(settings, release):
        file = tmp_path / "config.xml"
        file.write_text(yarn_config(settings))
        call_command("cluster", "add", "plan", "--config", str(file), "--resources", SIZE, "--release", release)
        return Cluster.objects.get()

    return add


def test_a_planned_cluster_and_its_drafts_are_judged_by_its_release(add):
    with pytest.raises(CommandError, match="has no weights"):
        add(WEIGHTS, "3.3.6")
    with pytest.raises(CommandError, match='"three" is no release'):
        add(PAIR, "three")
    cluster = add(PAIR, "3.3.6")
    assert not drafts.propose(cluster, yarn_config(WEIGHTS)).valid


def test_the_add_page_takes_a_release(admin_client):
    form = {"action": "import", "name": "plan", "text": yarn_config(PAIR), "memory": 64, "cores": 8}
    assert "is no release" in admin_client.post("/add/", form | {"release": "new"}).text
    admin_client.post("/add/", form | {"release": " 3.3.6 "})
    assert Cluster.objects.get().release == "3.3.6"


@pytest.mark.parametrize(("code", "release"), [("3.3.6", "3.1.1.7.2"), ("3.4.2", "3.1.1.7.2+weights")])
def test_a_vendors_build_takes_weights_if_it_reports_them(mirror, code, release):
    bodies = recording(code)
    bodies["info"] = bodies["info"].replace(code.encode(), b"3.1.1.7.2")
    with replay(bodies) as server:
        cluster = mirror(server.url)
    assert cluster.release == release
    findings = drafts.propose(cluster, yarn_config(WEIGHTS)).findings
    codes = {finding.code for finding in findings}
    assert "assumed-release" in codes
    assert ("unsupported-by-release" in codes) == (code == "3.3.6")


def test_the_upgrade_page_lists_the_limits_and_placements_that_change(add, admin_client):
    add(HOMES, "3.3.6")
    assert UPGRADE in admin_client.get("/clusters/plan/versions/").text
    page = admin_client.get(UPGRADE).text
    assert "3.5.0 loads this config. 1 queue and 1 placement differ from 3.3.6." in page
    assert "user limit factor 1 → 2" in page
    assert "root.a.some_dot_one" in page


def test_the_upgrade_page_says_why_a_config_would_not_load(add, admin_client):
    add(PAIR | {"mapping-rule-format": "JSON"}, "3.3.6")
    page = admin_client.get(UPGRADE, {"upgrade_to": "3.4.2"}).text
    assert "3.4.2 would not start on this config." in page
    assert "mapping-rule-format cannot be" in page


def test_the_upgrade_page_asks_for_a_release_that_is_unknown_or_mistyped(admin_client):
    setup.add_planned("plan", yarn_config(HOMES), [SIZE], {}, COMMAND_LINE)
    assert "loads this config" not in admin_client.get(UPGRADE).text
    assert "is no release" in admin_client.get(UPGRADE, {"release": "<old>"}).text
    assert "differ from 3.3.6" in admin_client.get(UPGRADE, {"release": "3.3.6"}).text
