import os
import subprocess

import pytest

from scheduler_ui.clusters.changes import drafts
from scheduler_ui.schedulers.base import CONFIG_KEY, NAMESPACE
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.schedulers.yunikorn.kubernetes.test_applying import ADD_BI, TEAMS
from tests.support.changes import draft, synced
from tests.support.kubernetes import CONFIGS, DEFAULTS
from tests.support.real import eventually

pytestmark = pytest.mark.slow


def roll_out(server, export, folder):
    (folder / export.filename).write_text(export.text)
    environment = os.environ | {"KUBECONFIG": str(server.admin_kubeconfig), "KUBECACHEDIR": f"{server.folder}/cache"}
    subprocess.run(["sh", "-c", export.rollout], cwd=folder, env=environment, check=True)


@pytest.mark.parametrize("form", scheduler.export_formats)
def test_they_create_the_configmap_under_the_policy_groups_key(server, install, connect, tmp_path, form):
    install.put(DEFAULTS, {"service.policyGroup": "teams"})
    version = draft(connect(), ADD_BI)
    roll_out(server, drafts.export(version, form), tmp_path)
    assert install.get()["data"] == {"teams.yaml": version.config}
    eventually(lambda: synced(version).status == "applied")


def test_with_no_access_they_take_the_policy_group_that_the_scheduler_reports(real, connect, monkeypatch):
    monkeypatch.setattr("scheduler_ui.schedulers.yunikorn.live.client.has_credentials", lambda access: False)
    real.send(settings={"log.level": "WARN", "service.policyGroup": "teams"})
    cluster = connect(namespace="scheduling")
    real.send(settings={})
    rollout = drafts.export(cluster.version, "yaml").rollout
    assert "teams.yaml=queues.yaml" in rollout
    assert "--namespace scheduling" in rollout


@pytest.mark.parametrize("form", scheduler.export_formats)
def test_they_keep_other_keys_and_switch_between_plain_and_gzipped(server, install, tmp_path, form):
    install.put(CONFIGS, {"log.level": "WARN", "queues.yaml": "old"})
    site = {NAMESPACE: install.namespace, CONFIG_KEY: "queues.yaml"}
    large = TEAMS + f"# {'padding ' * 1000}\n" * 140
    roll_out(server, scheduler.export(large, form, site), tmp_path)
    assert (install.config(), install.get()["data"]) == (large, {"log.level": "WARN"})
    roll_out(server, scheduler.export(TEAMS, form, site), tmp_path)
    assert (install.config(), install.get()["data"]) == (TEAMS, {"log.level": "WARN", "queues.yaml": TEAMS})
