"""How a cluster gets access to Kubernetes, and what it reads with that."""

import json
import os
import select
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.forms import modelform_factory

from scheduler_ui.clusters.changes import editing, running_config, workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.sync.poll import sync, sync_now
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yunikorn import kubernetes
from scheduler_ui.schedulers.yunikorn.kubernetes import credentials
from tests.schedulers.yunikorn.kubernetes.test_applying import ADD_BI, TEAMS, load, start
from tests.support.changes import draft
from tests.support.kubernetes import CONFIGS, DEFAULTS
from tests.support.random_yunikorn_edits import run_to_end
from tests.support.users import ANA

pytestmark = [pytest.mark.slow, pytest.mark.django_db]


def cluster_command(*arguments):
    """Runs `cluster`, and returns the cluster and the warnings."""
    warnings = StringIO()
    call_command("cluster", *map(str, arguments), stdout=StringIO(), stderr=warnings)
    return Cluster.objects.get(), warnings.getvalue()


def test_a_cluster_is_added_with_a_kubeconfig(install, real):
    access = ["--kubeconfig", install.kubeconfig, "--namespace", install.namespace]
    cluster, warnings = cluster_command("add", "k8s", "--url", real.url, "--allow-apply", *access)
    assert (cluster.writable, cluster.config_owner, warnings) == (True, "", "")


def test_the_environments_kubeconfig_is_used_only_once_a_namespace_is_given(install, real, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(install.kubeconfig))
    cluster, warnings = cluster_command("add", "k8s", "--url", real.url, "--allow-apply")
    assert not cluster.writable
    assert "cluster kubernetes k8s" in warnings
    cluster, _ = cluster_command("kubernetes", "k8s", "--namespace", install.namespace)
    assert cluster.writable


def test_a_pod_uses_its_service_account(server, install, connect, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(install.new_token())
    (tmp_path / "namespace").write_text("elsewhere")
    (tmp_path / "ca.crt").write_text((server.folder / "ca.crt").read_text())
    monkeypatch.setattr(kubernetes, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server.url.rpartition(":")[2])
    assert run_to_end(start(connect(kubeconfig=""))).status == "applied"


def test_no_form_can_have_the_kubeconfig():
    assert "kubeconfig" not in modelform_factory(Cluster, fields="__all__").base_fields


@pytest.mark.parametrize(
    ("options", "error"), [(["--kubeconfig", "missing"], "no file missing"), (["--namespace", "a/b"], "a-z, 0-9")]
)
def test_bad_options_add_no_cluster(real, options, error):
    with pytest.raises(CommandError, match=error):
        cluster_command("add", "k8s", "--url", real.url, *options)
    assert not Cluster.objects.exists()


@pytest.mark.parametrize("text", ["", "token: hunter2: x", "clusters: [hunter2]", "{clusters: [], contexts: []}"])
def test_a_broken_kubeconfig_is_a_warning_that_quotes_none_of_it(install, connect, text):
    install.kubeconfig.write_text(text)
    cluster = connect()
    assert (cluster.writable, cluster.version_number) == (False, 1)
    assert cluster.access_warning.startswith("Cannot sign in to Kubernetes")
    assert "hunter2" not in cluster.access_warning


def test_a_missing_role_is_named(server, connect):
    cluster = connect(namespace=server.new_namespace())
    assert not cluster.writable
    assert 'cannot get resource "configmaps"' in cluster.access_warning
    assert "We need a Role" in cluster.access_warning


def test_a_yunikorn_that_does_not_reload_takes_no_drafts(install, connect):
    install.put(DEFAULTS, {"service.enableConfigHotRefresh": "false"})
    cluster = connect()
    assert not cluster.writable
    assert "enableConfigHotRefresh" in cluster.access_warning


def test_a_change_of_comments_is_a_version_without_their_secrets(install, real, connect):
    load(install, real)
    cluster = connect()
    load(install, real, data={"queues.yaml": f"# password: hunter2\n{TEAMS}"})
    sync_now(cluster)
    sync_now(cluster)
    assert cluster.version_number == 2
    assert cluster.version.config.startswith("# password:")
    assert "hunter2" not in cluster.version.config
    assert run_to_end(start(cluster)).status == "applied"


def test_a_draft_is_carried_over_a_new_comment_and_keeps_it(install, real, connect):
    load(install, real)
    version = start(connect())
    load(install, real, data={"queues.yaml": f"# New.\n{TEAMS}"})
    assert run_to_end(version).outcome.startswith("Conflict")
    editing.rebase(version, ANA)
    workflow.apply(version, ANA)
    assert (run_to_end(version).status, install.config()) == ("applied", f"# New.\n{TEAMS}          - name: bi\n")


def test_an_uploaded_file_does_not_replace_the_configmaps_text(install, real, connect):
    load(install, real)
    with pytest.raises(UnusableInput, match="make a draft"):
        running_config.record_config(connect(), f"# Mine.\n{TEAMS}", ANA)


def test_a_quiet_sync_does_not_ask_kubernetes(install, connect):
    cluster = connect()
    install.kubeconfig.write_text("")
    sync(cluster)
    assert (cluster.sync_error, cluster.access_warning, cluster.writable) == ("", "", True)


@pytest.mark.parametrize(
    ("name", "metadata", "warning"),
    [
        (DEFAULTS, {}, "Helm sets the queues in yunikorn-defaults"),
        (CONFIGS, {"annotations": {"argocd.argoproj.io/tracking-id": "yunikorn"}}, "Argo CD manages"),
        (CONFIGS, {"labels": {"kustomize.toolkit.fluxcd.io/name": "yunikorn"}}, "Flux manages"),
    ],
)
def test_a_tool_that_owns_the_config_is_named_and_the_export_leads(
    install, real, connect, admin_client, name, metadata, warning
):
    load(install, real, name, metadata=metadata)
    version = draft(connect(), ADD_BI)
    assert version.findings[-1].message.startswith(warning)
    page = admin_client.get(f"/clusters/live/versions/{version.number}/review/").text
    places = [page.index(text) for text in (warning, "bypass that tool", "Download queues.yaml", "Apply to live")]
    assert places == sorted(places)


def use_plugin(install, script):
    config = json.loads(install.kubeconfig.read_text())
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}
    plugin["env"] = [{"name": "REPLY", "value": json.dumps({"status": {"token": install.new_token()}})}]
    config["users"][0]["user"] = {"exec": plugin}
    install.kubeconfig.write_text(json.dumps(config))


def test_a_plugin_that_hangs_is_ended_and_named_and_the_sync_goes_on(install, connect, monkeypatch, tmp_path):
    monkeypatch.setattr(credentials, "PLUGIN_SECONDS", 1)
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    use_plugin(install, f"sleep 60 > {tmp_path}/pipe & wait")
    cluster = connect()
    assert "plugin sh did not finish within 1 seconds" in cluster.access_warning
    assert (cluster.sync_error, cluster.version_number) == ("", 1)
    assert select.select([pipe], [], [], 5)[0], "The plugin's child still holds the pipe."
    os.close(pipe)
    use_plugin(install, 'echo "$REPLY"')
    sync_now(cluster)
    assert (cluster.access_warning, cluster.writable) == ("", True)


@pytest.mark.parametrize(
    ("script", "warning"), [("echo hunter2", "sh returned no token."), ("printf Expired >&2; exit 3", "3: Expired")]
)
def test_a_plugin_that_fails_is_named(install, connect, script, warning):
    use_plugin(install, script)
    assert connect().access_warning.endswith(warning)


def test_a_list_of_kubeconfigs_is_explained(install, connect, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", f"{install.kubeconfig}:{install.kubeconfig}")
    assert "we take one" in connect(kubeconfig="").access_warning


@pytest.mark.parametrize("data", [{}, {"queues.yaml": TEAMS}])
def test_a_namespace_without_the_configmaps_is_named(server, install, real, connect, data):
    load(install, real, data=data)
    cluster = connect(namespace=server.new_namespace(), kubeconfig=str(server.admin_kubeconfig))
    assert "has neither yunikorn-defaults nor yunikorn-configs" in cluster.access_warning
