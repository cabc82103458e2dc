import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.encryption import encrypt
from scheduler_ui.schedulers.live import Credentials
from tests.judges.compare import judge
from tests.support.factories import SIZE, TWO_TEAMS, core_cases, every_row, yarn_config

ADMIN = "/admin/clusters"
YUNIKORN = "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n    - name: a  # ours\n"


def form_of(row):
    return f"{ADMIN}/{row._meta.model_name}/{row.pk}/change/"


def queue_form(cluster, path):
    return form_of(cluster.queues.get(path=path))


def errors(response):
    return response.context["adminform"].form.errors


def guaranteed(cluster, path):
    return cluster.queues.present().get(path=path).partitions[cluster.scheduler.default_partition].guaranteed


def memory(cluster, path):
    return guaranteed(cluster, path)["memory-mb"]


@pytest.mark.parametrize("case", core_cases().values(), ids=lambda case: case["id"])
def test_admin_task_and_api_give_the_schedulers_answer(save, api, case):
    config = "".join(f"{key}={value}\r\n" for key, value in case["config"].items())
    size = ",".join(f"{name}={amount}" for name, amount in case["resources"][""].items())
    save(f"{ADMIN}/cluster/add/", {"name": "core", "config_text": config, "size": size})
    address = "/api/v1/clusters/core"
    placements = [api.post(f"{address}/applications/", each).json().get("queue") for each in case.get("submit", [])]
    reply = {"valid": True, "placements": placements, "queues": every_row(api, f"{address}/queues/")}
    assert judge(case["answer"], reply) == []


def test_a_refused_upload_is_kept_in_the_form(save):
    upload = SimpleUploadedFile("capacity-scheduler.xml", TWO_TEAMS.replace(">75<", ">85<").encode("utf-16"))
    response = save(f"{ADMIN}/cluster/add/", {"name": "new", "config_file": upload, "size": SIZE})
    assert "110%" in errors(response)["config_text"][0]
    assert "root.etl.backfill.capacity" in response.text
    assert not Cluster.objects.exists()


def test_siblings_change_together(save, planned):
    save(queue_form(planned, "root"), {"child-etl-capacity": "50", "child-ml-capacity": "50", "note": "even"})
    assert (memory(planned, "root.ml"), memory(planned, "root.etl.daily")) == (51200, 25600)
    assert planned.versions.get(number=2).note == "even"


def test_stray_spaces_are_dropped_except_in_an_acl(save, planned):
    save(queue_form(planned, "root.ml"), {"own-state": "STOPPED ", "own-acl_submit_applications": " etl"})
    written = planned.scheduler.written_settings(planned.versions.get(number=2).config, "root.ml")
    assert (written["state"], written["acl_submit_applications"]) == ("STOPPED", " etl")


def test_a_value_on_a_line_of_its_own_is_left_alone(save):
    config = TWO_TEAMS.replace(">75<", ">\n 75\n <")
    save(f"{ADMIN}/cluster/add/", {"name": "new", "config_text": config, "size": SIZE})
    cluster = Cluster.objects.get()
    save(queue_form(cluster, "root"), {"child-etl-capacity": " 75 ", "own-state": "RUNNING"})
    assert ">\n 75\n <" in cluster.versions.get(number=2).config


def test_a_warning_is_shown_when_it_is_new(save, admin_client, planned):
    def shown_after(typed):
        return admin_client.get(save(queue_form(planned, "root.ml"), typed).url).text

    assert "Warning: Nothing reads priorty of root.ml" in shown_after({"others": "priorty=1"})
    assert "Warning:" not in shown_after({"own-state": "STOPPED"})


def test_a_new_childs_name_has_no_dot(save, planned):
    assert "no dot" in errors(save(queue_form(planned, "root"), {"new-0": "root.web"}))["new-0"][0]


def test_every_finding_is_on_its_field_and_the_input_is_kept(save, planned):
    response = save(queue_form(planned, "root.etl"), {"child-daily-capacity": "60", "own-state": "PAUSED"})
    assert "PAUSED" in errors(response)["own-state"][0]
    assert any("110%" in found[0] for field, found in errors(response).items() if field.startswith("child-"))
    assert 'value="60"' in response.text
    assert planned.versions.count() == 1


def test_a_child_is_added_and_another_removed(save, planned):
    save(queue_form(planned, "root"), {"remove-ml": "on", "new-0": "bi", "new-0-capacity": "25"})
    assert memory(planned, "root.bi") == 25600
    assert planned.queues.get(path="root.ml").removed_at


def test_any_key_can_be_typed(save, planned):
    save(queue_form(planned, "root.ml"), {"others": "user-settings.ana.weight = 0.5\r\n"})
    planned.refresh_from_db()
    assert planned.scheduler.written_settings(planned.version.config, "root.ml")["user-settings.ana.weight"] == "0.5"


def test_an_edit_on_an_old_version_overwrites_nothing(save, planned):
    save(queue_form(planned, "root"), {"child-etl-capacity": "50", "child-ml-capacity": "50"})
    response = save(queue_form(planned, "root"), {"child-etl-capacity": "75", "child-ml-capacity": "25", "base": 1})
    assert "version 2" in errors(response)["__all__"][0]
    assert memory(planned, "root.ml") == 51200


def test_resizing_recomputes_without_a_new_version(save, planned):
    save(form_of(planned), {"size": "memory=200Gi,cores=100"})
    assert (memory(planned, "root.ml"), planned.versions.count()) == (51200, 1)


def test_a_pasted_config_becomes_a_version(save, planned):
    config = yarn_config({"root.queues": "all", "root.all.capacity": "100"})
    save(f"{ADMIN}/configversion/add/", {"cluster": planned.pk, "config_text": config})
    assert memory(planned, "root.all") == 102400


def test_a_template_is_added_changed_and_removed(save, plan, admin_client):
    cluster = plan(
        yarn_config({"root.queues": "a", "root.a.capacity": "1w", "root.auto-queue-creation-v2.enabled": "true"})
    )
    save(f"{ADMIN}/application/add/", {"cluster": cluster.pk, "queue": "root.new"})
    save(f"{ADMIN}/queuetemplate/add/", {"cluster": cluster.pk, "path": "root", "kind": "leaf", "lines": "capacity=3w"})
    assert memory(cluster, "root.new") == 76800
    template = cluster.templates.get()
    save(form_of(template), {"lines": "capacity=7w"})
    assert memory(cluster, "root.new") == 89600
    admin_client.post(f"{ADMIN}/queuetemplate/{template.pk}/delete/", {"post": "yes"})
    assert "template" not in Cluster.objects.get().version.config


def test_a_yunikorn_queue_is_edited_alike(save, plan):
    cluster = plan(YUNIKORN, "memory=100Gi,cores=10")
    save(queue_form(cluster, "root"), {"child-a-resources.guaranteed": "memory=1Gi"})
    assert guaranteed(cluster, "root.a") == {"memory": 1 << 30}
    assert "# ours" in Cluster.objects.get().version.config


def test_an_edit_of_a_live_cluster_is_only_a_draft(save, planned):
    planned.update(urls=["http://127.0.0.1:1"], sync_due_at="2999-01-01T00:00Z")
    response = save(queue_form(planned, "root"), {"child-etl-capacity": "50", "child-ml-capacity": "50"})
    assert response.url == "/clusters/plan/versions/2/"
    assert (planned.versions.get(number=2).status, memory(planned, "root.ml")) == ("draft", 25600)


def test_a_password_is_never_shown_and_is_kept(save, planned, admin_client):
    planned.update(urls=["http://127.0.0.1:1"], encrypted_credentials=encrypt(Credentials("ana", "hunter2")))
    assert "hunter2" not in admin_client.get(form_of(planned)).text
    save(form_of(planned), {"sync_seconds": 30})
    assert Cluster.objects.get().credentials == Credentials("ana", "hunter2")


def test_a_viewer_sees_a_queue_and_cannot_change_it(client, planned, member):
    client.force_login(member(planned, "viewers"))
    assert "percentage" in client.get(queue_form(planned, "root.ml")).text
    assert client.get(form_of(planned)).status_code == 200
    assert client.post(queue_form(planned, "root"), {"child-ml-capacity": "50"}).status_code == 403


def test_an_operator_cannot_point_a_cluster_elsewhere_or_open_it(save, client, planned, member):
    client.force_login(member(planned, "operators"))
    typed = {"size": "memory=200Gi,cores=1", "addresses": "http://127.0.0.1:1", "anonymous_read": "on", "name": "x"}
    save(form_of(planned), typed, client)
    planned.refresh_from_db()
    assert (planned.name, planned.urls, planned.anonymous_read, memory(planned, "root.ml")) == (
        "plan",
        [],
        False,
        51200,
    )


@pytest.mark.parametrize("model", ["cluster", "queue", "configversion", "queuetemplate", "application"])
def test_lists_leave_out_other_peoples_clusters(client, plan, member, model):
    plan(name="secret")
    client.force_login(member(plan(name="ours"), "operators"))
    page = client.get(f"{ADMIN}/{model}/")
    assert page.status_code == 200
    assert "secret" not in page.text


def test_deleting_a_cluster_takes_its_rows(admin_client, planned):
    assert "Queues: 5" in admin_client.get(f"{ADMIN}/cluster/{planned.pk}/delete/").text
    admin_client.post(f"{ADMIN}/cluster/{planned.pk}/delete/", {"post": "yes"})
    assert not Cluster.objects.exists()


def test_a_finding_reaches_a_new_child_that_was_typed_in_capitals(save):
    save(f"{ADMIN}/cluster/add/", {"name": "new", "config_text": YUNIKORN, "size": "memory=8Gi,cores=8"})
    response = save(queue_form(Cluster.objects.get(), "root"), {"new-0": "Big", "new-0-resources.max": "memory: 1GB"})
    assert "Write 1G" in errors(response)["new-0-resources.max"][0]
