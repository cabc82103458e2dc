import subprocess

import pytest

from tests.support.kubernetes import CONFIGS, DEFAULTS, render_chart

pytestmark = pytest.mark.slow

SCALED_OUT = [
    *("--set", "workers=2,replicas=2,existingSecret=site,url=https://ops.example.com/scheduler"),
    *("--set-json", 'env=[{"name": "SCHEDULER_UI_PROXIES", "value": "10.0.0.0/8"}]'),
    *("--set-json", 'volumes=[{"name": "keytab", "secret": {"secretName": "keytab"}}]'),
    *("--set-json", 'volumeMounts=[{"name": "keytab", "mountPath": "/keytab"}]'),
]


@pytest.mark.parametrize(("options", "deployments", "claims"), [([], 1, 1), (SCALED_OUT, 3, 0)])
def test_it_passes_a_server_side_dry_run_as_a_restricted_pod(server, options, deployments, claims):
    namespace = server.new_namespace(**{"pod-security.kubernetes.io/warn": "restricted"})
    manifests = render_chart("--namespace", namespace, "--set", f"yunikorn.namespace={namespace}", *options)
    output = server.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "--filename", "-", manifests=manifests)
    assert (output.count("deployment.apps/"), output.count("persistentvolumeclaim/")) == (deployments, claims)


@pytest.mark.parametrize(
    ("values", "error"),
    [("image.repository=", "image.repository"), ("replicas=2", "needs workers"), ("workers=1", "need existingSecret")],
)
def test_values_that_cannot_work_are_refused(server, values, error):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        render_chart("--set", values)
    assert error in failure.value.stderr


def test_its_role_allows_nothing_but_yunikorns_configmaps(server, install):
    headers = {"Authorization": f"Bearer {install.new_token()}", "Content-Type": "application/apply-patch+yaml"}

    def status_of(method, name):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} if method == "PATCH" else None
        address = f"{install.maps}/{name}?fieldManager=test"
        return server.http.request(method, address, json=body, headers=headers).status_code

    assert (status_of("GET", DEFAULTS), status_of("PATCH", CONFIGS)) == (200, 201)
    refused = [
        ("PATCH", DEFAULTS),
        ("PATCH", "other"),
        ("GET", "other"),
        ("GET", ""),
        ("POST", ""),
        ("DELETE", CONFIGS),
    ]
    assert {status_of(*request) for request in refused} == {403}
