"""Warnings reach users by every route, unless the cluster ignores them."""

import pytest
from django.core.management import call_command
from django.urls import reverse

from scheduler_ui.schedulers.yunikorn import scheduler
from tests.support.factories import work
from tests.support.yarn_configs import PAIR, lines
from tests.support.yunikorn_configs import CONFIG

SIZE = "memory=200Gi,cores=100"
MISNAMED = scheduler.export(CONFIG.replace("90s", "80s"), "configmap").text.replace("yunikorn-configs", "queues")
WARNING = "YuniKorn reads only the ConfigMaps"
ELASTIC = lines(PAIR | {"root.a.maximum-capacity": "100", "root.b.maximum-capacity": "100"})


@pytest.fixture
def upload(api, admin_client, tmp_path, capsys):
    """Gives a file to the cluster `plan` by one of the routes, and returns what the user then sees."""

    def upload(route, text):
        file = tmp_path / "config"
        file.write_text(text)
        match route:
            case "plan":
                call_command("plan", "plan", file)
            case "apply":
                call_command("apply", "plan", file, "--yes")
            case "cluster add":
                call_command("cluster", "add", "other", "--config", file, "--resources", SIZE)
            case "evaluate":
                return api.post("/api/v1/evaluate/", {"config": text}).text
            case "versions API":
                return api.post("/api/v1/clusters/plan/versions/", {"config": text, "base": 1}).text
            case "draft page":
                address = reverse("draft", args=["plan"])
                form = {"action": "file", "text": text, "digest": admin_client.get(address).context["version"].digest}
                return admin_client.post(address, form, follow=True).text
        return "".join(capsys.readouterr())

    return upload


CLUSTER_ROUTES = ["plan", "apply", "versions API", "draft page"]


@pytest.mark.parametrize("route", [*CLUSTER_ROUTES, "cluster add", "evaluate"])
def test_a_warning_about_the_file_around_a_config_is_shown(plan, upload, route):
    plan(CONFIG, SIZE)
    assert WARNING in upload(route, MISNAMED)


@pytest.mark.parametrize("route", CLUSTER_ROUTES)
def test_a_cluster_can_ignore_it(plan, upload, route):
    plan(CONFIG, SIZE).record_change(ignored_codes=["unread-config"])
    shown = upload(route, MISNAMED)
    assert ("80s" in shown, WARNING in shown) == (True, False)


@pytest.mark.parametrize("route", ["versions API", "draft page"])
@pytest.mark.parametrize(
    ("running", "text", "words"),
    [(CONFIG, ELASTIC, "This is a YARN config"), (ELASTIC, MISNAMED, "This is a YuniKorn config")],
    ids=["to YuniKorn", "to YARN"],
)
def test_the_other_schedulers_file_is_called_that(plan, upload, route, running, text, words):
    plan(running, SIZE)
    assert words in upload(route, text)


def test_a_cluster_leaves_out_the_warnings_that_it_ignores(plan, admin_client):
    cluster = plan(ELASTIC)
    assert "lone-user-limit" in admin_client.get(reverse("overview", args=["plan"])).text
    cluster.record_change(recompute=True, ignored_codes=["lone-user-limit"])
    work()
    assert "lone user" not in admin_client.get(reverse("overview", args=["plan"])).text
