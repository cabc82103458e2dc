"""The forms that add a cluster. Each test runs in the admin and on the dashboard, which must behave alike."""

import pytest

from scheduler_ui.clusters.models import Cluster
from tests.support.factories import TWO_TEAMS
from tests.support.forms import upload
from tests.support.resource_manager import recording, replay

PLANNED = {"action": "import", "name": "next", "text": TWO_TEAMS, "memory": "100", "cores": "10"}


@pytest.fixture(params=["admin", "dashboard"])
def add(request, admin_client):
    """Gives a function that submits the page, and returns its form if it comes back."""

    def add(typed):
        if request.param == "admin":
            response = admin_client.post("/admin/clusters/cluster/add/", typed | {"sync_seconds": 10, "keep_days": 9})
            return response.context["adminform"].form if response.status_code == 200 else None
        response = admin_client.post("/add/", typed)
        return response.context[f"{typed['action']}_form"] if response.status_code == 200 else None

    return add


def test_a_planned_cluster_gets_its_size_release_and_site(add):
    site = "yarn.scheduler.minimum-allocation-mb=512"
    add(PLANNED | {"more_partition": "gpu", "more_memory": "1 TiB", "release": "3.3.6", "site_text": site})
    cluster = Cluster.objects.get(release="3.3.6", version__config=TWO_TEAMS)
    assert cluster.resources == {"": {"memory-mb": 102400, "vcores": 10}, "gpu": {"memory-mb": 1 << 20}}
    assert cluster.site == {"yarn.scheduler.minimum-allocation-mb": "512"}


@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        ({"memory": "0", "cores": "0"}, ["memory", "cores"]),
        ({"memory": "", "cores": ""}, ["memory"]),
        ({"more_memory": "50"}, ["more_memory"]),
        ({"more_amount": "5"}, ["more_resource"]),
        ({"release": "new"}, ["release"]),
        ({"name": "a b"}, ["name"]),
    ],
)
def test_bad_input_is_refused_on_its_field(add, typed, fields):
    assert list(add(PLANNED | typed).errors) == fields
    assert not Cluster.objects.exists()


def test_a_file_does_not_replace_typed_text_but_does_replace_a_refused_file(add):
    wrong = TWO_TEAMS.replace(">75<", ">85<")
    assert list(add(PLANNED | {"file": upload(wrong)}).errors) == ["file"]
    refused = add(PLANNED | {"text": "", "file": upload(wrong)})
    add(PLANNED | {name: refused[name].value() for name in ("text", "upload_digest")} | {"file": upload(TWO_TEAMS)})
    assert Cluster.objects.get().version.config == TWO_TEAMS


def test_a_password_keeps_its_spaces(add):
    with replay(recording("3.5.0")) as server:
        add({"action": "connect", "name": "prod", "addresses": server.url, "user": "ana", "password": " p "})
    assert Cluster.objects.get(kind="yarn").credentials.password == " p "
