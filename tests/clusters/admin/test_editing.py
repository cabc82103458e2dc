from pathlib import Path

import pytest

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.clusters.models.encryption import encrypt
from scheduler_ui.schedulers.live import Credentials
from tests.judges.compare import judge
from tests.support.factories import TWO_TEAMS, core_cases, every_row, work, yarn_config
from tests.support.forms import PageForm, upload
from tests.support.page_checks import text_of

EXAMPLES = Path(__file__).parents[3] / "examples"
SIZE = {"memory": "100", "cores": "100"}
FLEXIBLE = "auto-queue-creation-v2."
LEAF_CAPACITY = f"root {FLEXIBLE}leaf-template.capacity"
ADMIN = "/admin/clusters"
YUNIKORN = "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n    - name: a  # ours\n"


def form_of(row):
    return f"{ADMIN}/{row._meta.model_name}/{row.pk}/change/"


def queue_form(cluster, path):
    return form_of(cluster.queues.get(path=path))


def errors(response):
    form = response.context["adminform"].form
    return form.settings.errors if hasattr(form, "settings") else form.errors


def guaranteed(cluster, path):
    return cluster.queues.present().get(path=path).partitions[cluster.scheduler.default_partition].guaranteed


def memory(cluster, path):
    return guaranteed(cluster, path)["memory-mb"]


@pytest.mark.parametrize("case", core_cases().values(), ids=lambda case: case["id"])
def test_admin_task_and_api_give_the_schedulers_answer(save, api, case):
    config = "".join(f"{key}={value}\r\n" for key, value in case["config"].items())
    amounts = case["resources"][""]
    size = {"memory": f"{amounts['memory-mb']} MiB", "cores": amounts["vcores"]}
    save(f"{ADMIN}/cluster/add/", {"name": "core", "text": config, **size})
    address = "/api/v1/clusters/core"
    placements = [api.post(f"{address}/applications/", each).json().get("queue") for each in case.get("submit", [])]
    reply = {"valid": True, "placements": placements, "queues": every_row(api, f"{address}/queues/")}
    assert judge(case["answer"], reply) == []


def test_a_refused_upload_is_kept_in_the_form(save):
    file = upload(TWO_TEAMS.replace(">75<", ">85<"), encoding="utf-16")
    response = save(f"{ADMIN}/cluster/add/", {"name": "new", "file": file, **SIZE})
    assert "110%" in errors(response)["text"][0]
    assert "root.etl.backfill.capacity" in response.text
    assert not Cluster.objects.exists()


def test_siblings_change_together(save, planned):
    save(queue_form(planned, "root"), {"root.etl capacity": "50", "root.ml capacity": "50", "note": "even"})
    assert (memory(planned, "root.ml"), memory(planned, "root.etl.daily")) == (51200, 25600)
    assert planned.versions.get(number=2).note == "even"


def test_a_value_on_a_line_of_its_own_is_left_alone(save):
    config = TWO_TEAMS.replace(">75<", ">\n 75\n <")
    save(f"{ADMIN}/cluster/add/", {"name": "new", "text": config, **SIZE})
    cluster = Cluster.objects.get()
    save(queue_form(cluster, "root"), {"root.etl capacity": " 75 ", "root state": "RUNNING"})
    assert ">\n 75\n <" in cluster.versions.get(number=2).config


def test_a_warning_is_shown_when_it_is_new(save, admin_client, planned):
    def shown_after(typed):
        return admin_client.get(save(queue_form(planned, "root.ml"), typed).url).text

    assert "Warning: Nothing reads priorty of root.ml" in shown_after({"key": "priorty", "value": "1"})
    assert "Warning:" not in shown_after({"root.ml state": "STOPPED"})


def test_a_wrong_sum_is_on_the_changed_field_and_the_input_is_kept(save, planned):
    response = save(queue_form(planned, "root.etl"), {"root.etl.daily capacity": "60"})
    assert "110%" in errors(response)["root.etl.daily capacity"][0]
    assert 'value="60"' in response.text
    assert planned.versions.count() == 1


def test_a_child_is_added_and_another_removed(save, planned):
    save(queue_form(planned, "root"), {"remove": "root.ml", "new-1": "bi", "new-1 capacity": "25"})
    assert memory(planned, "root.bi") == 25600
    assert planned.queues.get(path="root.ml").removed_at


def test_a_stale_form_saves_only_its_own_change(save, admin_client, planned):
    stale = PageForm(admin_client, queue_form(planned, "root"), "_form")
    save(queue_form(planned, "root"), {"root.etl capacity": "50", "root.ml capacity": "50"})
    for _click in range(2):
        stale.submit({"root.ml maximum-capacity": "60"})
    written = planned.scheduler.written_settings(Cluster.objects.get().version.config, "root.ml")
    assert (written, planned.versions.count()) == ({"capacity": "50", "maximum-capacity": "60"}, 3)


def test_a_stale_form_with_another_value_shows_both_and_asks(save, admin_client, planned):
    stale = PageForm(admin_client, queue_form(planned, "root.ml"), "_form")
    save(queue_form(planned, "root.ml"), {"root.ml maximum-capacity": "50"})
    shown = text_of(stale.submit({"root.ml maximum-capacity": "60"}))
    assert "50%" in shown
    assert "60%" in shown
    assert planned.versions.count() == 2


def test_every_changed_setting_is_shown_after_saving_and_on_the_version(admin_client, planned):
    form = PageForm(admin_client, queue_form(planned, "root.ml"), "_form")
    saved = form.submit(
        {"root.ml acl_submit_applications who": "listed", "root.ml acl_submit_applications groups": "ml"}
    )
    for page in (saved, admin_client.get(form_of(planned.versions.get(number=2)))):
        assert "Who may submit not set group ml" in text_of(page)


def test_a_size_has_a_field_for_each_resource_and_partition(save):
    gpus = {"more_partition": "gpu", "more_memory": "1 TiB", "more_resource": "nvidia.com/gpu", "more_amount": "8"}
    save(f"{ADMIN}/cluster/add/", {"name": "new", "text": YUNIKORN, "memory": "8", "cores": "800"} | gpus)
    cluster = Cluster.objects.get()
    assert cluster.resources == {
        "default": {"memory": 8 << 30, "vcore": 800_000},
        "gpu": {"memory": 1 << 40, "nvidia.com/gpu": 8},
    }
    assert "GiB" in errors(save(form_of(cluster), {"gpu:memory": "lots"}))["gpu:memory"][0]
    save(form_of(cluster), {"gpu:memory": "", "gpu:resource-nvidia.com/gpu": "", "cores": "0.5"})
    assert Cluster.objects.get().resources == {"default": {"memory": 8 << 30, "vcore": 500}}


def test_an_upload_outlasts_an_error_in_another_field(admin_client):
    form = PageForm(admin_client, f"{ADMIN}/cluster/add/", "_form")
    refused = form.submit({"name": "a b", "file": upload(TWO_TEAMS), **SIZE})
    form.after(refused).submit({"name": "ab"})
    assert Cluster.objects.get().version.config == TWO_TEAMS


def test_the_release_and_the_ignored_warnings_are_saved(save, planned):
    assert "no release" in errors(save(form_of(planned), {"release": "new"}))["release"][0]
    save(form_of(planned), {"release": "3.3.6", "ignored_codes": ["acls-off"]})
    planned.refresh_from_db()
    assert (planned.release, planned.ignored_codes) == ("3.3.6", ["acls-off"])


def test_a_planned_application_has_tags_and_can_be_removed(save, plan, admin_client):
    cluster = plan((EXAMPLES / "queues.yaml").read_text(), "memory=2Ti,cores=512")
    for namespace in ("web", "shop"):
        save(f"{ADMIN}/application/add/", {"cluster": cluster.pk, "user": "ana", "tags": f"namespace={namespace}"})
    first = cluster.applications.get(queue="root.namespaces.web")
    assert f"?run={first.pk}" in admin_client.get(form_of(first)).text
    admin_client.post(f"{ADMIN}/application/{first.pk}/delete/", {"post": "yes"})
    assert not cluster.queues.present().filter(path="root.namespaces.web").exists()
    save(f"{ADMIN}/application/add/", {"cluster": cluster.pk, "user": "ana", "tags": "namespace=web"})
    assert sorted(cluster.applications.values_list("application_id", flat=True)) == ["planned-0002", "planned-0003"]


def test_resizing_recomputes_without_a_new_version(save, planned):
    save(form_of(planned), {"memory": "200"})
    assert (memory(planned, "root.ml"), planned.versions.count()) == (51200, 1)


def test_a_pasted_config_becomes_a_version(save, planned):
    config = yarn_config({"root.queues": "all", "root.all.capacity": "100"})
    save(f"{ADMIN}/configversion/add/", {"cluster": planned.pk, "text": config})
    assert memory(planned, "root.all") == 102400


@pytest.fixture
def creating(plan, save):
    """Gives a planned cluster whose root has auto-created the queue root.new."""
    cluster = plan(yarn_config({"root.queues": "a", "root.a.capacity": "1w", f"root.{FLEXIBLE}enabled": "true"}))
    save(f"{ADMIN}/application/add/", {"cluster": cluster.pk, "user": "ana", "asks": "root.new"})
    return cluster


def new_template(save, cluster, path="root"):
    return save(f"{ADMIN}/queuetemplate/add/", {"cluster": cluster.pk, "path": path})


def test_a_template_is_added_changed_and_removed(save, creating, admin_client):
    save(new_template(save, creating).url, {LEAF_CAPACITY: "3"})
    assert memory(creating, "root.new") == 76800
    template = creating.templates.get()
    save(form_of(template), {LEAF_CAPACITY: "7"})
    assert memory(creating, "root.new") == 89600
    admin_client.post(f"{ADMIN}/queuetemplate/{template.pk}/delete/", {"post": "yes"})
    assert "template" not in Cluster.objects.get().version.config


@pytest.mark.parametrize("typed", [{LEAF_CAPACITY: "abc"}, {LEAF_CAPACITY: "50", f"{LEAF_CAPACITY} kind": "percent"}])
def test_a_template_that_would_remove_its_queue_is_refused(save, creating, typed):
    assert list(errors(save(new_template(save, creating).url, typed))) == [LEAF_CAPACITY]
    assert creating.versions.count() == 1


@pytest.mark.parametrize("path", ["a", "root.b.c", "root.*.a"])
def test_a_template_under_an_unknown_path_is_refused(save, creating, path):
    assert "lists no queue" in errors(new_template(save, creating, path))["path"][0]


def test_a_template_in_a_second_partition_is_edited_and_removed(save, plan, admin_client):
    gpu = "- name: gpu\n  queues:\n  - name: b\n    parent: true\n    childtemplate: {maxapplications: 2}\n"
    cluster = plan(YUNIKORN + gpu, "memory=8Gi,cores=8")
    save(form_of(cluster.templates.get()), {"root.b childtemplate.maxapplications": "3"})
    assert Cluster.objects.get().version.config == YUNIKORN + gpu.replace("2", "3")
    admin_client.post(f"{ADMIN}/queuetemplate/{cluster.templates.get().pk}/delete/", {"post": "yes"})
    assert "childtemplate" not in Cluster.objects.get().version.config


def test_a_yunikorn_queue_is_edited_alike(save, plan):
    cluster = plan(YUNIKORN, "memory=100Gi,cores=10")
    save(queue_form(cluster, "root"), {"root.a resources.guaranteed memory": "1"})
    assert guaranteed(cluster, "root.a") == {"memory": 1 << 30}
    assert "# ours" in Cluster.objects.get().version.config


def test_an_edit_of_a_live_cluster_is_only_a_draft(save, planned):
    planned.update(urls=["http://127.0.0.1:1"], sync_due_at="2999-01-01T00:00Z")
    response = save(queue_form(planned, "root"), {"root.etl capacity": "50", "root.ml capacity": "50"})
    assert response.url == "/clusters/plan/versions/2/"
    assert (planned.versions.get(number=2).status, memory(planned, "root.ml")) == ("draft", 25600)
    assert save(queue_form(planned, "root.ml"), {"root.ml state": "STOPPED"}).url == response.url
    assert planned.scheduler.written_settings(planned.versions.get(number=2).config, "root.ml")["capacity"] == "50"


def test_a_password_is_never_shown_and_is_kept(save, planned, admin_client):
    planned.update(urls=["http://127.0.0.1:1"], encrypted_credentials=encrypt(Credentials("ana", "hunter2")))
    assert "hunter2" not in admin_client.get(form_of(planned)).text
    save(form_of(planned), {"sync_seconds": 30})
    assert Cluster.objects.get().credentials == Credentials("ana", "hunter2")


def test_a_viewer_sees_a_queue_and_cannot_change_it(client, planned, member):
    client.force_login(member(planned, "viewers"))
    assert "percentage" in client.get(queue_form(planned, "root.ml")).text
    assert client.get(form_of(planned)).status_code == 200
    assert client.post(queue_form(planned, "root"), {"root.ml capacity": "50"}).status_code == 403


def test_an_operator_cannot_point_a_cluster_elsewhere_or_open_it(client, planned, member):
    client.force_login(member(planned, "operators"))
    typed = {"memory": "200", "addresses": "http://127.0.0.1:1", "anonymous_read": "on", "name": "x"}
    client.post(form_of(planned), PageForm(client, form_of(planned), "_form").values | typed)
    work()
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


def test_a_finding_reaches_a_new_child_that_was_typed_in_capitals(save, plan):
    sizes = {"new-1 resources.guaranteed memory": "2", "new-1 resources.max memory": "1"}
    response = save(queue_form(plan(YUNIKORN, "memory=8Gi,cores=8"), "root"), {"new-1": "Big"} | sizes)
    assert [name.split()[0] for name in errors(response)] == ["new-1"]


def test_an_open_draft_that_does_not_parse_is_named_in_place_of_the_form(planned, admin_client, admin_user):
    planned.update(urls=["http://127.0.0.1:1"], sync_due_at="2999-01-01T00:00Z")
    workflow.create(drafts.propose(planned, "<configuration><property>"), admin_user)
    page = admin_client.get(queue_form(planned, "root"), follow=True)
    assert (page.redirect_chain, len(page.context["messages"])) == ([("/admin/", 302)], 1)


def test_a_nul_in_a_filter_is_no_server_error(planned, admin_client):
    admin_client.raise_request_exception = False
    assert admin_client.get("/admin/clusters/queue/?cluster=%00").status_code in (200, 400)
