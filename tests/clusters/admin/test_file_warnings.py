"""The admin shows the warnings about an uploaded file, and the editor a folded warning on each of its queues."""

from django.urls import reverse

from tests.clusters.test_warnings import ELASTIC, MISNAMED, SIZE, WARNING
from tests.support.yunikorn_configs import CONFIG


def test_a_new_version_shows_the_warning_about_its_file(plan, admin_client):
    form = {"cluster": plan(CONFIG, SIZE).pk, "text": MISNAMED}
    assert WARNING in admin_client.post(reverse("admin:clusters_configversion_add"), form, follow=True).text


def test_a_folded_warning_reaches_the_page_and_the_field_of_its_second_queue(plan, api, admin_client):
    plan(ELASTIC)
    assert "lone user" in admin_client.get(reverse("queue", args=["plan", "root.b"])).text
    api.post("/api/v1/clusters/plan/versions/", {"config": ELASTIC.replace("=100", "=95"), "base": 1})
    editor = admin_client.get(reverse("version", args=["plan", 2]), {"queue": "root.b"}).text
    assert "lone user" in editor.partition('id="editor"')[2].partition("</form>")[0]


def test_a_warning_whose_figures_change_is_not_new(plan, admin_client):
    cluster = plan(ELASTIC)
    before = [finding.message for finding in cluster.findings]
    form = {"cluster": cluster.pk, "text": ELASTIC.replace("=100", "=95")}
    page = admin_client.post(reverse("admin:clusters_configversion_add"), form, follow=True)
    assert [finding.message for finding in cluster.versions.get(number=2).findings] != before
    assert "Warning:" not in page.text
