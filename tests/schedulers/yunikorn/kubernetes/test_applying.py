import base64
import gzip
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import time_machine
import trustme
from django.utils import timezone

from scheduler_ui.clusters.changes import applying, drafts, editing, timed, workflow
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.schedulers.live import SchedulerUnreachable
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.yunikorn.kubernetes import api
from tests.support import random_yunikorn_edits
from tests.support.changes import draft, synced
from tests.support.factories import work
from tests.support.kubernetes import CONFIGS, DEFAULTS, wait_until_loaded
from tests.support.random_yunikorn_edits import run_to_end
from tests.support.real import eventually, free_port
from tests.support.users import ANA

pytestmark = [pytest.mark.slow, pytest.mark.django_db]

TEAMS = """\
# Ask the platform team first.
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: etl  # Nightly loads.
          - name: ml
"""
ADD_BI = [Edit("add", "root.bi")]


def load(install, real, name=CONFIGS, data=None, **fields):
    install.put(name, {"queues.yaml": TEAMS} if data is None else data, **fields)
    wait_until_loaded(install, real)


def start(cluster, edits=ADD_BI):
    version = draft(cluster, edits)
    workflow.apply(version, ANA)
    return version


def before_first_write(monkeypatch, action):
    """Runs the action between our read of the ConfigMaps and our first write."""
    write = api.write

    def write_late(*arguments):
        monkeypatch.setattr(api, "write", write)
        action()
        write(*arguments)

    monkeypatch.setattr(api, "write", write_late)


def test_random_edits_end_as_predicted(install, real):
    tally, wrong = random_yunikorn_edits.run(install, real, seed=1, count=6)
    assert (wrong, tally["applied"], tally["conflicts"]) == ([], 6, 1)


def test_only_the_key_of_the_policy_group_is_written_and_its_comments_stay(install, real, connect):
    others = {"service.policyGroup": "teams", "queues.yaml": "unused"}
    load(install, real, data=others | {"teams.yaml": TEAMS})
    cluster = connect()
    assert cluster.version.config == TEAMS
    version = run_to_end(start(cluster))
    assert version.outcome.startswith("Verified")
    assert install.get()["data"] == others | {"teams.yaml": f"{TEAMS}          - name: bi\n"}


def test_a_gzipped_config_wins_over_the_plain_one_and_stays_gzipped(install, real, connect):
    gzipped = base64.b64encode(gzip.compress(TEAMS.encode())).decode()
    load(install, real, data={"queues.yaml": "unused"}, binaryData={"queues.yaml.gz": gzipped})
    version = run_to_end(start(connect()))
    assert (version.status, install.config()) == ("applied", version.config)
    assert list(install.get()["binaryData"]) == ["queues.yaml.gz"]


def test_a_config_too_large_for_a_configmap_is_written_gzipped(install, connect):
    cluster = connect()
    config = TEAMS + f"# {'padding ' * 1000}\n" * 140
    version = workflow.create(drafts.propose(cluster, config), ANA)
    workflow.apply(version, ANA)
    assert (run_to_end(version).status, install.config()) == ("applied", config)


def test_a_removed_queue_drains(install, real, connect):
    load(install, real)
    real.run(queue="root.ml")
    cluster = connect()
    assert run_to_end(start(cluster, [Edit("remove", "root.ml")])).outcome.startswith("Verified")
    assert cluster.queues.get(path="root.ml").state == "draining"


@pytest.mark.parametrize("source", [CONFIGS, DEFAULTS])
def test_a_change_for_an_hour_is_reverted(install, real, connect, source):
    load(install, real, source)
    before = install.get().get("data")
    cluster = connect()
    version = draft(cluster, ADD_BI)
    timed.apply(version, ANA, Timing(until=timezone.now() + timedelta(hours=1)), version.digest)
    eventually(lambda: work() or synced(version).status == "applied")
    assert "name: bi" in install.config()
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        work()
    revert = run_to_end(cluster.versions.latest("number"))
    assert (revert.status, install.get().get("data")) == ("applied", before)


@pytest.mark.parametrize("exists", [True, False])
def test_a_writer_between_our_read_and_our_write_is_a_conflict(install, real, connect, monkeypatch, exists):
    if exists:
        install.put(CONFIGS, {"log.level": "WARN"})
    cluster = connect()
    before_first_write(monkeypatch, lambda: install.put(CONFIGS, {"queues.yaml": TEAMS}))
    version = run_to_end(start(cluster))
    assert (version.status, version.outcome[:8], install.config()) == ("failed", "Conflict", TEAMS)
    eventually(lambda: sync_now(cluster) or cluster.version.config == TEAMS)


def test_a_writer_of_another_key_only_delays_us(install, real, connect, monkeypatch):
    load(install, real)
    before_first_write(monkeypatch, lambda: install.put(CONFIGS, {"log.level": "WARN"}))
    version = run_to_end(start(connect()))
    assert (version.status, install.get()["data"]) == ("applied", {"queues.yaml": version.config, "log.level": "WARN"})


def test_a_helm_upgrade_since_the_last_sync_is_a_conflict(install, real, connect):
    load(install, real, DEFAULTS)
    version = start(connect())
    install.put(DEFAULTS, {"queues.yaml": TEAMS.replace("ml", "ai")})
    assert (run_to_end(version).outcome[:8], install.get()) == ("Conflict", {})


def test_we_do_not_fight_a_tool_that_puts_its_own_text_back(install, real, connect):
    load(install, real)
    real.is_deaf = True
    version = synced(start(connect()))
    install.put(CONFIGS, {"queues.yaml": TEAMS})
    assert "replaced the config" in synced(version).outcome
    assert (version.status, install.config()) == ("failed", TEAMS)


def test_we_do_not_fight_a_tool_that_puts_its_text_back_while_we_verify(install, real, connect, monkeypatch):
    load(install, real)
    version = synced(start(connect()))
    wait_until_loaded(install, real)
    take_step = applying.take_step

    def take_step_and_lose_it(*arguments):
        loaded = take_step(*arguments)
        load(install, real, data={"queues.yaml": TEAMS})
        return loaded

    with monkeypatch.context() as patch:
        patch.setattr(applying, "take_step", take_step_and_lose_it)
        assert synced(version).outcome.endswith("once more.")
    assert (synced(version).status, install.config()) == ("failed", TEAMS)


@pytest.mark.parametrize("holds_target", [True, False])
def test_the_configmaps_of_another_yunikorn_are_not_written(install, real, connect, holds_target):
    real.is_deaf = True
    install.put(CONFIGS, {"queues.yaml": TEAMS})
    cluster = connect()
    assert "another YuniKorn" in cluster.access_warning
    version = start(cluster)
    if holds_target:
        install.put(CONFIGS, {"queues.yaml": version.config})
    before = install.get()
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        assert "Nothing was written" in synced(version).outcome
    assert install.get() == before


@pytest.mark.parametrize("source", [CONFIGS, DEFAULTS])
def test_a_config_that_is_never_loaded_is_taken_back(install, real, connect, source):
    load(install, real, source)
    before = install.get().get("data")
    real.is_deaf = True
    version = synced(start(connect()))
    assert (synced(version).status, install.config()) == ("applying", version.config)
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        assert "did not load" in synced(version).outcome
    assert (version.status, install.get().get("data")) == ("failed", before)


def test_cancelling_puts_the_old_text_back(install, real, connect):
    load(install, real)
    real.is_deaf = True
    version = synced(start(connect()))
    workflow.cancel(version, ANA)
    assert (synced(version).status, install.config()) == ("draft", TEAMS)


def test_cancelling_is_too_late_once_the_config_is_loaded(install, real, connect):
    version = synced(start(connect()))
    wait_until_loaded(install, real)
    workflow.cancel(version, ANA)
    assert "too late" in run_to_end(version).outcome


def test_a_write_whose_answer_was_lost_is_not_repeated(install, connect, monkeypatch):
    write = api.write

    def lose_answer(*arguments):
        write(*arguments)
        raise SchedulerUnreachable("No answer.")

    monkeypatch.setattr(api, "write", lose_answer)
    version = start(connect())
    with pytest.raises(SchedulerUnreachable):
        sync_now(version.cluster)
    assert run_to_end(version).outcome.startswith("Verified")


@pytest.mark.parametrize("fault", ["outage", "expired token"])
def test_the_mirror_and_the_apply_outlast_a_fault_of_kubernetes(server, install, real, connect, fault):
    cluster = connect()
    version = start(cluster)
    url = f"https://127.0.0.1:{free_port()}" if fault == "outage" else None
    server.write_kubeconfig(install.kubeconfig, "expired", url)
    real.submit(id="meanwhile")
    with pytest.raises(SchedulerUnreachable, match="Kubernetes"):
        sync_now(cluster)
    assert cluster.applications.filter(key__contains="meanwhile").exists()
    assert cluster.writable
    assert "Kubernetes" in cluster.access_warning

    server.write_kubeconfig(install.kubeconfig, install.new_token())
    assert (run_to_end(version).status, cluster.access_warning) == ("applied", "")


@contextmanager
def refusing_webhook(server, namespace, message):
    """Has an admission webhook on loopback refuse every change to the namespace's ConfigMaps."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = {"uid": review.pop("request")["uid"], "allowed": False, "status": {"message": message}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        bundle = base64.b64encode(authority.cert_pem.bytes()).decode()
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
        webhook = {
            "name": "validate-conf.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{listener.server_port}/", "caBundle": bundle},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [rule],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        address = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
        probe = f"/api/v1/namespaces/{namespace}/configmaps?dryRun=All"
        server.http.post(address, json={"metadata": {"name": "refuse"}, "webhooks": [webhook]}).raise_for_status()
        try:
            eventually(lambda: server.http.post(probe, json={"metadata": {"name": "probe"}}).is_error)
            yield
        finally:
            server.http.delete(address).raise_for_status()
            eventually(lambda: server.http.post(probe, json={"metadata": {"name": "probe"}}).is_success)
            listener.shutdown()


def test_an_admission_webhooks_refusal_is_passed_on(server, install, connect):
    version = start(connect())
    with refusing_webhook(server, install.namespace, "No new queues on Fridays"):
        assert "denied the request: No new queues on Fridays" in synced(version).outcome
    assert (version.status, install.get()) == ("failed", {})


def test_a_policys_refusal_is_not_blamed_on_the_role(server, install, connect):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
    validation = {"expression": "false", "message": "Queues cannot change today", "reason": "Forbidden"}
    specs = {
        "validatingadmissionpolicies": {"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]},
        "validatingadmissionpolicybindings": {"policyName": "freeze", "validationActions": ["Deny"]},
    }
    group = "/apis/admissionregistration.k8s.io/v1"
    probe = f"{install.maps}?dryRun=All"
    version = start(connect())
    try:
        for kind, spec in specs.items():
            server.http.post(f"{group}/{kind}", json={"metadata": {"name": "freeze"}, "spec": spec}).raise_for_status()
        eventually(lambda: server.http.post(probe, json={"metadata": {"name": "probe"}}).is_error)
        assert synced(version).outcome.endswith("Queues cannot change today")
    finally:
        server.http.delete(f"{group}/validatingadmissionpolicybindings")
        eventually(lambda: server.http.post(probe, json={"metadata": {"name": "probe"}}).is_success)


def start_revert(version):
    revert = workflow.create(editing.revert(version), ANA)
    workflow.apply(revert, ANA)
    return revert


@pytest.mark.parametrize("text", [TEAMS, f"# secret: none, key = 42\n{TEAMS}".rstrip()], ids=["plain", "redacted"])
def test_a_revert_hands_the_queues_back_to_helm(install, real, connect, text):
    load(install, real, DEFAULTS, {"queues.yaml": text})
    version = run_to_end(start(connect()))
    assert "yunikorn-configs overrides them" in version.cluster.config_owner
    real.is_deaf = True
    revert = synced(start_revert(version))
    assert (synced(revert).status, install.get().get("data")) == ("applying", None)
    real.is_deaf = False
    assert run_to_end(revert).outcome.startswith("Verified")
    assert "which then overrides" in revert.cluster.config_owner
    load(install, real, DEFAULTS, {"queues.yaml": TEAMS.replace("ml", "ai")})
    sync_now(revert.cluster)
    assert "name: ai" in revert.cluster.version.config


def test_a_revert_that_is_never_loaded_brings_our_key_back(install, real, connect):
    load(install, real, DEFAULTS)
    version = run_to_end(start(connect()))
    real.is_deaf = True
    revert = synced(start_revert(version))
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        assert "did not load" in synced(revert).outcome
    assert install.config() == version.config


def test_a_draft_that_adds_only_a_comment_to_the_defaults_is_written(install, real, connect):
    load(install, real, DEFAULTS)
    version = workflow.create(drafts.propose(connect(), f"# New.\n{TEAMS}"), ANA)
    workflow.apply(version, ANA)
    assert (run_to_end(version).status, install.config()) == ("applied", version.config)


def test_comments_that_look_like_secrets_outlast_a_cancellation_and_an_apply(install, real, connect):
    text = "# secret: none, key = 42\n" + TEAMS.replace("Nightly loads.", "token: one").replace(
        "ml", "ml  # token: two"
    )
    load(install, real, data={"queues.yaml": text})
    cluster = connect()
    assert cluster.version.config.count("REDACTED") == 3
    real.is_deaf = True
    version = synced(start(cluster))
    workflow.cancel(version, ANA)
    assert (synced(version).status, install.config()) == ("draft", text)
    real.is_deaf = False
    version = run_to_end(start(cluster, [Edit("remove", "root.etl")]))
    assert (version.status, install.config()) == ("applied", text.replace("          - name: etl  # token: one\n", ""))
    assert cluster.versions.latest("number") == version


def test_helm_takes_its_configmap_back_with_force_conflicts(server, install, real, connect, tmp_path):
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: queues, version: 1.0.0}")
    (tmp_path / "templates").mkdir()
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": CONFIGS}, "data": {"queues.yaml": TEAMS}}
    (tmp_path / "templates" / "queues.yaml").write_text(json.dumps(manifest))
    access = ["--kubeconfig", server.admin_kubeconfig, "--namespace", install.namespace]
    upgrade = ["helm", "upgrade", "--install", "queues", tmp_path, *access]
    subprocess.run(upgrade, check=True)
    wait_until_loaded(install, real)
    version = run_to_end(start(connect()))
    assert "--force-conflicts" in version.cluster.config_owner
    assert "conflict" in subprocess.run(upgrade, capture_output=True, text=True).stderr
    subprocess.run([*upgrade, "--force-conflicts"], check=True)
    assert install.config() == TEAMS
    subprocess.run(upgrade, check=True)
