"""Runs a real Kubernetes API server on loopback, with a real YuniKorn that follows its ConfigMaps."""

import base64
import gzip
import hashlib
import itertools
import json
import secrets
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import trustme

from tests.support.real import eventually, free_port, require
from tests.support.site import running
from tests.support.yunikorn import yunikorn

CHART = Path(__file__).parents[2] / "deploy" / "chart"
CONFIGS = "yunikorn-configs"
DEFAULTS = "yunikorn-defaults"
BY_HELM = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "yunikorn"}}
# As yunikorn-core spells it.
BUILT_IN = """
partitions:
  - name: default
    placementrules:
      - name: tag
        value: namespace
        create: true
    queues:
      - name: root
        submitacl: '*'
"""

serials = itertools.count()


@contextmanager
def kubernetes():
    """Runs etcd and kube-apiserver with RBAC, and yields a `Kubernetes`."""
    require("etcd", "kube-apiserver", "kubectl", "helm")
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(folder / "server.crt")
        certificate.private_key_pem.write_to_path(folder / "server.key")
        authority.cert_pem.write_to_path(folder / "ca.crt")
        token = secrets.token_hex()
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        store = f"http://127.0.0.1:{free_port()}"
        etcd = [
            "etcd",
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        ]
        stack.enter_context(running(*etcd, stderr=subprocess.DEVNULL))
        port = free_port()
        api_server = [
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--tls-cert-file={folder}/server.crt",
            f"--tls-private-key-file={folder}/server.key",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=tests",
            f"--service-account-key-file={folder}/server.key",
            f"--service-account-signing-key-file={folder}/server.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        stack.enter_context(running(*api_server, stderr=subprocess.DEVNULL))
        url = f"https://127.0.0.1:{port}"
        trust = ssl.create_default_context(cafile=folder / "ca.crt")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, verify=trust, headers=headers, trust_env=False, timeout=60) as http:
            server = Kubernetes(folder, url, http, token)
            eventually(server.is_ready, 120)
            yield server


def render_chart(*options, release="scheduler-ui"):
    """Returns the manifests that `helm template` gives for our chart."""
    command = ["helm", "template", release, CHART, *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Kubernetes:
    """A running API server, as its administrator uses it."""

    def __init__(self, folder, url, http, token):
        self.folder = folder
        self.url = url
        self.http = http
        self.admin_kubeconfig = self.write_kubeconfig(folder / "admin.json", token)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def write_kubeconfig(self, path, token, url=None):
        cluster = {"server": url or self.url, "certificate-authority": str(self.folder / "ca.crt")}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments, manifests=None):
        command = ["kubectl", "--kubeconfig", self.admin_kubeconfig, "--cache-dir", self.folder / "cache", *arguments]
        done = subprocess.run(command, input=manifests, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def new_namespace(self, **labels):
        name = f"team-{next(serials)}"
        self.http.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}}).raise_for_status()
        return name


class Install:
    """A namespace as YuniKorn's own chart leaves it, with our chart installed beside it."""

    def __init__(self, server):
        self.server = server
        self.namespace = server.new_namespace()
        self.maps = f"/api/v1/namespaces/{self.namespace}/configmaps"
        self.put(DEFAULTS, {"log.level": "INFO"}, metadata=BY_HELM)
        manifests = render_chart("--namespace", self.namespace, "--set", f"yunikorn.namespace={self.namespace}")
        server.kubectl("create", "--validate=false", "--filename", "-", manifests=manifests)
        self.kubeconfig = server.write_kubeconfig(server.folder / f"{self.namespace}.json", self.new_token())

    def new_token(self):
        """Returns a token of the chart's service account."""
        address = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/scheduler-ui/token"
        return self.server.http.post(address, json={"spec": {}}).raise_for_status().json()["status"]["token"]

    def get(self, name=CONFIGS):
        """Returns a ConfigMap, or {} if it is absent."""
        reply = self.server.http.get(f"{self.maps}/{name}")
        return {} if reply.status_code == 404 else reply.raise_for_status().json()

    def put(self, name, data=None, **fields):
        """Sets some keys of a ConfigMap, as another writer would."""
        body = {"data": data or {}, **fields}
        if self.get(name):
            headers = {"Content-Type": "application/merge-patch+json"}
            self.server.http.patch(f"{self.maps}/{name}", json=body, headers=headers).raise_for_status()
        else:
            body["metadata"] = body.get("metadata", {}) | {"name": name}
            self.server.http.post(self.maps, json=body).raise_for_status()

    def clear(self):
        """Leaves the ConfigMaps of a stock install."""
        self.server.http.delete(self.maps).raise_for_status()
        self.put(DEFAULTS, {"log.level": "INFO"}, metadata=BY_HELM)

    def config(self):
        """Returns the text that YuniKorn's shim would hand to the scheduler. "" stands for the built-in config."""
        settings = {}
        for found in (self.get(DEFAULTS), self.get(CONFIGS)):
            settings |= found.get("data", {})
            for key, value in found.get("binaryData", {}).items():
                settings[key.removesuffix(".gz")] = gzip.decompress(base64.b64decode(value)).decode()
        return settings.get(settings.get("service.policyGroup", "queues") + ".yaml", "")


@contextmanager
def yunikorn_in(install):
    """Runs a real YuniKorn, relays the ConfigMaps to the file that it watches, and yields its `Driver`.

    The relay stands in for the Kubernetes shim, which is no Go module. It pauses while `driver.is_deaf` is true.
    """
    file = install.server.folder / f"{install.namespace}.yaml"
    file.write_text(install.config())
    stopped = threading.Event()

    def relay():
        while not stopped.wait(0.1):
            config = install.config()
            if not driver.is_deaf:
                file.with_suffix(".new").write_text(config)
                file.with_suffix(".new").replace(file)

    with yunikorn(config=file) as driver:
        driver.is_deaf = False
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield driver
        finally:
            stopped.set()
            thread.join()


def wait_until_loaded(install, real):
    """Waits until the scheduler runs the text that the ConfigMaps hold now."""
    checksum = hashlib.sha256((install.config() or BUILT_IN).encode()).hexdigest().upper()
    eventually(lambda: checksum in real.http.get("/ws/v1/config").text)
