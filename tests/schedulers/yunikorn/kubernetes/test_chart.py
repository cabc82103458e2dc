import subprocess

import pytest

from tests.support.kubernetes import CHART, CONFIGS, DEFAULTS, render_chart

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


@pytest.mark.parametrize("tag", ["20270103", "1.10"])
def test_a_tag_that_yaml_reads_as_a_number_is_refused(server, tmp_path, tag):
    (tmp_path / "values.yaml").write_text(f"image: {{tag: {tag}}}")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        render_chart("--values", tmp_path / "values.yaml")
    assert "Quote it" in failure.value.stderr


@pytest.mark.parametrize("tag", ["1", "1.10", "20270103"])
def test_a_tag_on_the_command_line_stays_as_typed(server, tag):
    assert f'image: "localhost/scheduler-ui:{tag}"' in render_chart("--set", f"image.tag={tag}")


@pytest.mark.parametrize("options", [[], ["--set", "workers=1,existingSecret=no"]])
def test_names_that_yaml_reads_as_booleans_work(server, options):
    server.http.post("/api/v1/namespaces", json={"metadata": {"name": "on"}})
    manifests = render_chart("--namespace", "on", "--set", "yunikorn.namespace=on", *options, release="y")
    assert "service/y " in server.kubectl("apply", "--dry-run=server", "--filename", "-", manifests=manifests)


def test_a_tag_from_the_command_line_outlasts_an_upgrade(server):
    release = ["site", CHART, "--kubeconfig", server.admin_kubeconfig, "--namespace", server.new_namespace()]
    subprocess.run(["helm", "install", *release, "--set", "image.tag=1,yunikorn.namespace="], check=True)
    subprocess.run(["helm", "upgrade", *release, "--reuse-values"], check=True)
