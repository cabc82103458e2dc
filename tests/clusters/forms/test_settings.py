"""The forms that edit a config. Each test runs in the admin and on a draft's page, which must behave alike."""

from pathlib import Path

import pytest

from scheduler_ui.schedulers import get_scheduler
from tests.support.factories import yarn_config
from tests.support.forms import PageForm
from tests.support.page_checks import text_of

EXAMPLES = Path(__file__).parents[3] / "examples"
YARN = (EXAMPLES / "capacity-scheduler.xml").read_text()
YUNIKORN = (EXAMPLES / "queues.yaml").read_text()
SIZE = "memory=2Ti,cores=512"
ML = "root.data.ml"
CI = "root.batch.ci"


@pytest.fixture(params=["admin", "dashboard"])
def open_queue(request, admin_client):
    def open_queue(cluster, path, query=""):
        if request.param == "dashboard":
            return PageForm(admin_client, f"/clusters/{cluster}/draft/?queue={path}&{query}")
        return PageForm(
            admin_client, f"/admin/clusters/queue/{cluster.queues.get(path=path).pk}/change/?{query}", "_form"
        )

    return open_queue


def errors_of(response):
    if "adminform" in response.context:
        return response.context["adminform"].form.settings.errors
    return response.context["editor"].form.errors


def changes_of(cluster):
    return {(each.queue, each.setting): each.after for each in cluster.versions.get(number=2).settings}


def named(queue, typed):
    """Returns typed values by their full names. Those of a new child and of a raw key have no queue in them."""
    return {
        name if name.startswith(("new-", "key", "value")) else f"{queue} {name}": value for name, value in typed.items()
    }


ACL = "acl_submit_applications"
WRITTEN = [
    (YARN, ML, {"state": "STOPPED"}, {"state": "STOPPED"}),
    (YARN, ML, {"user-limit-factor": " 03 "}, {"user-limit-factor": "3"}),
    (YARN, ML, {"user-limit-factor": ""}, {"user-limit-factor": ""}),
    (YARN, ML, {"maximum-allocation-mb": "4"}, {"maximum-allocation-mb": "4096"}),
    (YARN, ML, {"maximum-allocation-mb": "512 MiB"}, {"maximum-allocation-mb": "512"}),
    (YARN, ML, {"key": "maximum-allocation-mb", "value": "2048"}, {"maximum-allocation-mb": "2048"}),
    (YARN, ML, {"maximum-capacity": "80%"}, {"maximum-capacity": "80"}),
    (YARN, ML, {f"{ACL} who": "listed", f"{ACL} groups": "ml, Domain Users"}, {ACL: " ml,Domain Users"}),
    (YARN, ML, {f"{ACL} who": "listed", f"{ACL} users": "ana , bo"}, {ACL: "ana,bo"}),
    (YARN, "root.data", {f"{ACL} who": "nobody"}, {ACL: " "}),
    (YARN, "root.data", {f"{ACL} who": "everyone"}, {ACL: "*"}),
    (YARN, "root.data", {f"{ACL} users": "airflow"}, {ACL: "airflow data,ml"}),
    (YARN, ML, {"key": "state", "value": "STOPPED "}, {"state": "STOPPED"}),
    (YARN, ML, {"key": ACL, "value": " ml"}, {ACL: " ml"}),
    (YARN, ML, {"key": f"yarn.scheduler.capacity.{ML}.priority", "value": "3"}, {"priority": "3"}),
    (YARN, ML, {"key": f"{ML}.user-settings.ana.weight", "value": "0.5"}, {"user-settings.ana.weight": "0.5"}),
    (YUNIKORN, CI, {"resources.max memory": "384Gi"}, {"resources.max": "{memory: 384Gi, vcore: 64}"}),
    (YUNIKORN, CI, {"resources.max vcore": "80.5"}, {"resources.max": "{memory: 256Gi, vcore: 80500m}"}),
    (YUNIKORN, CI, {"resources.guaranteed memory": "0.5", "resources.guaranteed vcore": ""},
     {"resources.guaranteed": "{memory: 512Mi}"}),
    (YUNIKORN, CI, {"properties.preemption.policy": "fence"}, {"properties.preemption.policy": "fence"}),
    (YUNIKORN, CI, {"submitacl who": "listed", "submitacl groups": "ci"}, {"submitacl": " ci"}),
    (YUNIKORN, CI, {"limits new users": "*", "limits new memory": "8"},
     {"limits": '[{users: ["*"], maxresources: {memory: 8Gi}}]'}),
]  # fmt: skip
REFUSED = [
    (YARN, ML, {"capacity": "abc"}, "capacity", "from 0 to 100"),
    (YARN, ML, {"capacity": "101"}, "capacity", "from 0 to 100"),
    (YARN, ML, {"maximum-capacity": "2w"}, "maximum-capacity", "from 0 to 100"),
    (YARN, ML, {"capacity memory-mb": "8"}, "capacity", "does not count"),
    (YARN, ML, {"capacity kind": "amounts"}, "capacity", "Enter the amounts"),
    (YARN, ML, {"capacity kind": "amounts", "capacity": "61"}, "capacity", "does not count"),
    (YARN, ML, {f"{ACL} who": "everyone", f"{ACL} users": "zoe"}, ACL, "does not count"),
    (YARN, ML, {"capacity kind": "amounts", "capacity vcores": "4"}, "capacity", "memory too"),
    (YARN, ML, {"capacity kind": "amounts", "capacity memory-mb": "8", "capacity vcores": "0.5"}, "capacity", "whole"),
    (YARN, ML, {"maximum-am-resource-percent": "20"}, "maximum-am-resource-percent", "from 0 to 1"),
    (YARN, ML, {"maximum-applications": "1.5"}, "maximum-applications", "whole number"),
    (YARN, ML, {"max-parallel-apps": "9" * 12}, "max-parallel-apps", "whole number"),
    (YARN, ML, {"accessible-node-labels": "a b"}, "accessible-node-labels", "commas"),
    (YARN, ML, {f"{ACL} who": "listed"}, ACL, "Name a user"),
    (YARN, ML, {f"{ACL} who": "listed", f"{ACL} users": "ana bo"}, ACL, "commas"),
    (YARN, ML, {f"{ACL} who": "listed", f"{ACL} users": "a\x01"}, ACL, "invisible"),
    (YARN, "root", {"new-1": "a b"}, "new-1", "cannot name a queue"),
    (YARN, "root", {"new-1": "root.web"}, "new-1", "no dot"),
    (YARN, "root", {"new-1": "data"}, "new-1", "exists already"),
    (YARN, "root", {"new-1": "web", "new-2": "web"}, "new-2", "exists already"),
    (YARN, "root", {"new-1 capacity": "5"}, "new-1", "a name"),
    (YARN, ML, {"key": "priority", "value": "high"}, "value", "whole number"),
    (YARN, ML, {"priority": "2", "key": "priority", "value": "3"}, "value", "own field"),
    (YARN, ML, {"key": "priority"}, "value", "Enter a value"),
    (YARN, ML, {"value": "3"}, "key", "Enter the key"),
    (YARN, ML, {"key": "queues", "value": "a"}, "key", "Children"),
    (YUNIKORN, CI, {"resources.max memory": "lots"}, "resources.max", "GiB"),
    (YUNIKORN, CI, {"resources.max memory": "-1"}, "resources.max", "GiB"),
    (YUNIKORN, CI, {"resources.max memory": "9" * 18}, "resources.max", "too large"),
    (YUNIKORN, CI, {"resources.max vcore": "4Gi"}, "resources.max", "cores"),
    (YUNIKORN, CI, {"properties.preemption.delay": "30"}, "properties.preemption.delay", "duration"),
    (YUNIKORN, CI, {"submitacl who": "listed", "submitacl users": "1st"}, "submitacl", "not a name"),
    (YUNIKORN, CI, {"limits new users": "ana"}, "limits new", "Limit their"),
    (YUNIKORN, CI, {"limits new maxapplications": "2"}, "limits new", "Name a user"),
    (YUNIKORN, "root", {"new-1": "a b"}, "new-1", "cannot name a queue"),
    (YUNIKORN, "root", {"new-1": "Batch"}, "new-1", "exists already"),
    (YUNIKORN, CI, {"key": "resources.max", "value": "384Gi"}, "value", "cannot be"),
]


def short_id(value):
    return {YARN: "yarn", YUNIKORN: "yunikorn"}.get(value, value) if isinstance(value, str) else None


@pytest.mark.parametrize(("config", "queue", "typed", "written"), WRITTEN, ids=short_id)
def test_what_is_typed_becomes_exactly_this_setting(plan, open_queue, config, queue, typed, written):
    cluster = plan(config, SIZE)
    open_queue(cluster, queue).submit(named(queue, typed), follow=False)
    assert changes_of(cluster) == {(queue, setting): value for setting, value in written.items()}


@pytest.mark.slow
@pytest.mark.parametrize("config", [YARN, YUNIKORN], ids=short_id)
def test_bad_input_is_refused_on_its_field_and_kept(plan, open_queue, config):
    cluster = plan(config, SIZE)
    for _, queue, typed, field, words in (case for case in REFUSED if case[0] == config):
        form = open_queue(cluster, queue)
        response = form.submit(named(queue, typed))
        (name,) = named(queue, {field: ""})
        assert list(errors_of(response)) == [name], typed
        assert words in errors_of(response)[name][0]
        assert words in text_of(response)
        kept = form.after(response).values
        assert all(kept[name] == [value] for name, value in named(queue, typed).items())
    assert cluster.versions.count() == 1


@pytest.mark.parametrize("config", [YARN, YUNIKORN], ids=short_id)
def test_an_untouched_form_changes_nothing(plan, open_queue, config):
    cluster = plan(config, SIZE)
    for queue in cluster.queues.all():
        open_queue(cluster, queue.path).submit(follow=False)
    assert cluster.versions.count() == 1


def test_a_remove_tick_outlasts_an_error(planned, open_queue):
    form = open_queue(planned, "root")
    refused = form.submit({"remove": "root.ml", "root.etl capacity": "all"})
    form.after(refused).submit({"root.etl capacity": "100"})
    assert changes_of(planned)["root", "queues"] == "etl"


def test_an_unset_setting_shows_what_it_inherits(plan, open_queue):
    settings = {"root.queues": "a", "root.a.capacity": "100", "root.disable_preemption": "true"}
    page = open_queue(plan(yarn_config(settings | {"user-limit-factor": "3"})), "root.a").response
    assert '<option value="" selected>Yes (from root)</option>' in page.text
    assert '<option value="" selected>Running (default)</option>' in page.text
    assert 'placeholder="3 (global)"' in page.text


def test_a_value_with_a_variable_is_shown_as_written_and_left_alone(plan, open_queue):
    cluster = plan(yarn_config({"root.queues": "a", "root.a.capacity": "${env.ALL:-100}"}))
    form = open_queue(cluster, "root.a")
    assert form.values["root.a capacity"] == ["${env.ALL:-100}"]
    form.submit({"root.a state": "STOPPED"})
    assert changes_of(cluster) == {("root.a", "state"): "STOPPED"}


def test_a_resource_that_was_not_typed_keeps_its_exact_amount(plan, open_queue):
    cluster = plan(yarn_config({"root.queues": "a", "root.a.capacity": "[memory=1000,vcores=1]"}))
    open_queue(cluster, "root.a").submit({"root.a capacity vcores": "2"})
    assert changes_of(cluster) == {("root.a", "capacity"): "[memory=1000,vcores=2]"}


def test_siblings_shares_are_edited_on_a_label_that_their_parent_sets_too(plan, open_queue):
    gpu = "accessible-node-labels.gpu.capacity"
    settings = {"root.queues": "a,b", "root.a.capacity": "50", "root.b.capacity": "50"}
    cluster = plan(yarn_config(settings | {f"root.{gpu}": "100", f"root.a.{gpu}": "100"}))
    open_queue(cluster, "root", "partition=gpu").submit({f"root.a {gpu}": "70", f"root.b {gpu}": "30"})
    assert changes_of(cluster) == {("root.a", gpu): "70", ("root.b", gpu): "30"}


def test_siblings_shares_are_edited_in_a_second_partition(plan, open_queue):
    cluster = plan((Path(__file__).parents[2] / "support" / "yunikorn-partitions.yaml").read_text(), SIZE)
    open_queue(cluster, "root", "partition=gpu").submit({"root.default resources.max memory": "2"})
    (change,) = cluster.versions.get(number=2).settings
    assert (change.partition, change.after) == ("gpu", "{memory: 2Gi}")


def test_limits_are_added_before_the_wildcard_changed_and_removed(plan, open_queue):
    limits = '[{users: [ana], maxapplications: 1}, {users: ["*"], maxresources: {memory: 1G, pods: 3}}]'
    cluster = plan(f"partitions: [{{name: default, queues: [{{name: root, limits: {limits}}}]}}]", SIZE)
    typed = {"limits 1 remove": "on", "limits 2 pods": "4", "limits new users": "bo", "limits new vcore": "2"}
    open_queue(cluster, "root").submit(named("root", typed))
    assert changes_of(cluster)["root", "limits"] == (
        '[{users: [bo], maxresources: {vcore: 2}}, {users: ["*"], maxresources: {memory: 1G, pods: 4}}]'
    )


def test_amounts_are_not_lost_by_choosing_only_another_unit(plan, open_queue):
    cluster = plan(yarn_config({"root.queues": "a", "root.a.capacity": "[memory=1024,vcores=1]"}))
    response = open_queue(cluster, "root.a").submit({"root.a capacity kind": "percent"})
    assert "Enter a number" in errors_of(response)["root.a capacity"][0]


@pytest.mark.parametrize(
    ("setting", "name", "old", "new"),
    [
        ("user-limit-factor", "user-limit-factor", "${env.X:-1}", "${env.Y:-2}"),
        ("state", "state", "${env.X:-RUNNING}", "${env.Y:-RUNNING}"),
        (ACL, f"{ACL} groups", " ${env.X:-etl}", " ${env.Y:-ml}"),
    ],
)
def test_a_variable_can_be_changed_to_another(plan, open_queue, setting, name, old, new):
    cluster = plan(yarn_config({"root.queues": "a", "root.a.capacity": "100", f"root.a.{setting}": old}))
    open_queue(cluster, "root.a").submit({f"root.a {name}": new.strip()})
    assert changes_of(cluster) == {("root.a", setting): new}


def test_a_list_with_a_stray_dash_is_edited_as_text(plan, admin_client):
    config = (
        "partitions:\n- name: default\n  queues:\n  - name: root\n    limits:\n    - {users: [a], maxapplications: 1}\n"
    )
    cluster = plan(config, SIZE)
    PageForm(admin_client, f"/clusters/{cluster}/draft/?file=").submit({"text": f"{config}    -\n"})
    form = PageForm(admin_client, f"/clusters/{cluster}/versions/2/?queue=root")
    form.submit({"root limits": "[{users: [b], maxapplications: 2}]"})
    assert changes_of(cluster) == {("root", "limits"): "[{users: [b], maxapplications: 2}]"}


@pytest.mark.parametrize(
    ("rule_filter", "people"),
    [
        ("{type: deny}", "nobody"),
        ("{type: allow}", "anyone"),
        ("{type: deny, users: ['a{1,3}']}", "all but user a{1,3}"),
    ],
)
def test_a_rule_says_whom_its_filter_lets_through(rule_filter, people):
    rules = get_scheduler("yunikorn").definitions.find("", "placementrules")
    assert rules.describe(f"[{{name: fixed, value: root.a, filter: {rule_filter}}}]") == f"{people} → root.a"


def test_a_share_on_another_label_is_shown_under_node_labels(plan, open_queue):
    settings = {"root.queues": "a", "root.a.capacity": "100", "root.a.accessible-node-labels.gpu.capacity": "100"}
    shown = text_of(open_queue(plan(yarn_config(settings)), "root.a").response)
    assert "Capacity on label gpu" in shown.partition("Node labels")[2]
    assert "Other settings" not in shown
