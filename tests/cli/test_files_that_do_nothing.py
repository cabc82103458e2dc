"""Files that would load and then do nothing, or that are no config at all, are named for what they are."""

import json
import re
import textwrap

import pytest

from scheduler_ui.schedulers.files import decode, find_config
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import read_properties, write_xml
from tests.support.yarn_configs import lines
from tests.support.yunikorn_configs import CONFIG

TEAMS = {"root.queues": "etl,web", "root.etl.capacity": "60", "root.web.capacity": "40"}
XML = write_xml({PREFIX + key: value for key, value in TEAMS.items()})
DOMINANT = {"resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"}
OTHER_CONFIG = CONFIG.replace("90s", "80s")


def block(key, text=CONFIG, indent=""):
    return textwrap.indent(f"{key}: |\n{textwrap.indent(text, '  ')}", indent)


def config_map(name="yunikorn-configs", key="queues.yaml", more=""):
    queues = block(key, indent="  ") if key else ""
    return f"kind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  log.level: WARN\n{more}{queues}"


def codes(output):
    return re.findall(r" \[([a-z-]+)\]$", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (config_map(name="yunikorn"), 3, "only the ConfigMaps yunikorn-configs and yunikorn-defaults"),
        (config_map(key="queues.yml"), 6, "only the key queues.yaml"),
        (config_map(more="  service.policyGroup: batch\n"), 7, "only the key batch.yaml"),
        (config_map(more=block("old.yaml", OTHER_CONFIG, "  ")), 6, "and not old.yaml"),
        (block("configuration"), 1, "has dropped the value configuration"),
        ("yunikorn:\n" + block("configuration", indent="  "), 2, "has dropped the value configuration"),
        ("yunikornDefaults:\n" + block("queue.yaml", indent="  "), 2, "only the key queues.yaml"),
        ("yunikornDefault:\n" + block("queues.yaml", indent="  "), 2, "reads yunikornDefaults, and not"),
    ],
)
def test_a_config_that_yunikorn_never_reads_gets_a_warning(check, text, line, words):
    status, output = check("f --strict", f=text)
    assert (status, codes(output)) == (1, ["unread-config"])
    assert re.search(f"^f:{line}: warning: .*{words}", output, re.MULTILINE)
    assert check("f --strict --ignore unread-config")[0] == 0


@pytest.mark.parametrize(
    "text",
    [
        config_map(),
        config_map(name="yunikorn-defaults"),
        config_map(name="${NAME}"),
        config_map(key="batch.yaml", more="  service.policyGroup: batch\n"),
        "yunikornDefaults:\n" + block("queues.yaml", indent="  "),
        block("queues.yaml"),
    ],
)
def test_a_config_in_its_right_place_gets_none(check, text):
    status, output = check("f --strict", f=text)
    assert (status, output.splitlines()[-1]) == (0, "f: valid, 6 queues")


@pytest.mark.parametrize(
    "text",
    [
        config_map(key=""),
        config_map(key="", more='  queues.yaml: ""\n'),
        "kind: ConfigMap\nmetadata: {name: yunikorn-configs}\n",
        "yunikornDefaults:\n  log.level: WARN\n",
    ],
)
def test_settings_with_no_queues_are_legal(check, text):
    status, output = check("f --strict", f=text)
    assert (status, "lists no queues" in output) == (0, True)


def test_settings_with_no_queues_never_replace_the_current_queues(check):
    assert find_config(config_map(key=""), current=CONFIG).text == CONFIG
    assert codes(check("f --current old", f=config_map(key=""), old=CONFIG)[1]) == ["no-queues"]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (config_map().replace("queues.yaml: |", "queues.yaml:"), 2),
        (config_map(key="", more="  queues.yaml: etl and web\n"), 1),
        (config_map(name="kafka", key=""), 2),
    ],
)
def test_misplaced_queues_do_not_pass_for_none(check, text, status):
    assert check("f", f=text)[0] == status


GUARANTEED_PARENT = """\
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: research
            resources: {guaranteed: {vcore: 40}}
            queues: [{name: vision}, {name: speech}]
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", ["children-without-guarantees"]),
        ("name: vision", "name: vision, resources: {guaranteed: {vcore: 20}}", []),
        (", {name: speech}", "", []),
        ("name: default", "name: default\n    preemption: {enabled: false}", []),
        ("name: research", "name: research\n            properties: {preemption.policy: disabled}", []),
    ],
)
def test_children_without_guarantees_get_a_warning_if_they_can_preempt_each_other(check, old, new, expected):
    assert codes(check("f", f=GUARANTEED_PARENT.replace(old, new))[1]) == expected


ACLS = TEAMS | {"root.acl_submit_applications": "ana", "root.acl_administer_queue": "ana"}
SCHEDULER_CLASS = "yarn.resourcemanager.scheduler.class"
SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler"


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ({"yarn.scheduler.maximum-allocation-mb": "4096"}, ["acls-off"]),
        ({"yarn.resourcemanager.hostname": "rm"}, ["acls-off"]),
        ({"yarn.acl.enable": "true"}, []),
        ({"yarn.acl.enable": "true", SCHEDULER_CLASS: f"{SCHEDULERS}.capacity.CapacityScheduler"}, []),
        ({"yarn.acl.enable": "true", SCHEDULER_CLASS: f"{SCHEDULERS}.fair.FairScheduler"}, ["other-scheduler"]),
        ({"yarn.acl.enable": "true", SCHEDULER_CLASS: f" {SCHEDULERS}.fifo.FifoScheduler\n"}, ["other-scheduler"]),
    ],
)
def test_a_site_that_switches_part_of_the_config_off_gets_a_warning(check, site, expected):
    assert codes(check("f --site site", f=lines(ACLS), site=write_xml(site))[1]) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"yarn_admin_acl": "yarn"}, []),
        ({"yarn_acl_enable": "false"}, ["acls-off"]),
        ({"yarn_resourcemanager_scheduler_class": f"{SCHEDULERS}.fair.FairScheduler"}, ["other-scheduler"]),
    ],
)
def test_cloudera_manager_has_its_own_names_and_defaults_for_the_site(check, settings, expected):
    settings = settings | {"resourcemanager_capacity_scheduler_configuration": write_xml(read_properties(lines(ACLS)))}
    template = json.dumps({"configs": [{"name": name, "value": value} for name, value in settings.items()]})
    assert codes(check("f", f=template)[1]) == expected


def test_with_no_site_acls_are_taken_to_be_on(check):
    assert check("f --strict", f=lines(ACLS))[0] == 0


ON_GPU = TEAMS | {"root.etl.accessible-node-labels": "gpu", "root.etl.default-node-label-expression": "gpu"}
GPU_SHARE = {f"{queue}.accessible-node-labels.gpu.capacity": "100" for queue in ("root", "root.etl")}
WITH_GPUS = "--resources memory=64Gi,cores=16 --resources gpu:memory=64Gi,cores=16"
CAPPED = {
    "root.queues": "etl",
    "root.etl.capacity": "[memory=20480,vcores=4]",
    "root.etl.maximum-capacity": "[memory=20480,vcores=4]",
}
SLIVER = TEAMS | {"root.etl.capacity": "98", "root.web.capacity": "2"}


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        (ON_GPU, WITH_GPUS, ["default-label-without-share"]),
        (ON_GPU, "", ["default-label-without-share"]),
        (ON_GPU | GPU_SHARE, WITH_GPUS, []),
        (ON_GPU | GPU_SHARE, "", []),
        (CAPPED, "--resources memory=64Gi,cores=16", ["vcores-not-enforced"]),
        (CAPPED, "", ["vcores-not-enforced"]),
        (CAPPED, "--resources memory=64Gi,cores=4", []),
        (CAPPED | DOMINANT, "--resources memory=64Gi,cores=16", []),
        (SLIVER | DOMINANT, "--resources memory=256Gi,cores=32", ["no-cores"]),
        (SLIVER | DOMINANT, "--resources memory=256Gi,cores=64", []),
        (SLIVER, "--resources memory=256Gi,cores=32", []),
    ],
)
def test_a_share_that_does_not_work_gets_a_warning(check, settings, options, expected):
    status, output = check(f"f {options}", f=lines(settings))
    assert (status, codes(output)) == (0, expected)


def test_a_partition_that_no_queue_uses_says_so(check):
    assert "Partition gpu\n- No queue has a share of it." in check(f"f {WITH_GPUS}", f=lines(ON_GPU))[1]


TEMPLATES = {
    "Jinja value": XML.replace(">60<", ">{{ etl_share }}<"),
    "Jinja value that would load": lines(TEAMS | {"root.acl_submit_applications": "{{ users }}"}),
    "Jinja statement at the top": "{% set share = 60 %}\n" + XML,
    "Jinja statement between properties": XML.replace("<property>", "{% if big %}<property>", 1),
    "Jinja in YAML": CONFIG.replace("30Gi", "{{ memory }}"),
    "Ansible task": f"- set_fact:\n    {PREFIX}root.queues: '{{{{ queues }}}}'\n",
    "Helm chart": "{{- if .Values.enabled }}\n" + config_map() + "{{- end }}\n",
    "ERB": XML.replace(">60<", "><%= @share %><"),
    "Terraform": f'resource "helm_release" "yunikorn" {{\n  values = [<<EOT\n{block("queues.yaml")}EOT\n  ]\n}}\n',
    "Terraform for EMR": f'resource "aws_emr_cluster" "a" {{\n  x = {{\n    "{PREFIX}root.queues" = "a"\n  }}\n}}\n',
    "Terraform value": CONFIG.replace("30Gi", '"${memory}"'),
}


@pytest.mark.parametrize("text", TEMPLATES.values(), ids=TEMPLATES)
def test_a_template_is_called_one(check, text):
    status, output = check("f", f=text)
    assert (status, "template, not a config. Render it" in output) == (2, True)


def test_hadoops_variables_make_a_template_only_in_a_file_named_as_one(check):
    text = XML.replace(">60<", ">${share}<")
    assert [check(name, **{name: text})[0] for name in ("f.xml", "f.xml.tftpl")] == [1, 2]


def test_a_site_template_is_called_one(check):
    status, output = check("f --site site", f=XML, site=write_xml({"yarn.acl.enable": "{{ secure }}"}))
    assert (status, "--site: This is a Jinja" in output) == (2, True)


@pytest.mark.parametrize(
    "text",
    [
        XML.replace("<property>", "<!-- {{ ansible_managed }} --><property><description>{% x %}</description>", 1),
        "# {{ ansible_managed }} ${HOME}\n" + CONFIG,
        "image: '{{ .Values.image }}'\ntoken: ${{ secrets.TOKEN }}\n" + block("queues.yaml"),
        lines(TEAMS | {"root.etl.capacity": "${share}"}) + "share=60\n",
    ],
)
def test_braces_outside_the_settings_make_no_template(check, text):
    assert check("f", f=text)[0] == 0


def test_braces_that_the_running_config_has_are_plain_text(check):
    text = lines(TEAMS | {"root.acl_submit_applications": "{{users}}"})
    assert find_config(text, current=text).text == text


def test_a_fair_scheduler_file_is_named(check):
    status, output = check(
        "f", f="<allocations><pool name='web'><minResources>1 mb</minResources></pool></allocations>"
    )
    assert (status, "Fair Scheduler" in output, "fs2cs" in output) == (2, True, True)


@pytest.mark.parametrize(
    ("encoding", "user"),
    [("ISO-8859-1", "rené"), ("windows-1251", "иван"), ("GBK", "张伟"), ("Shift_JIS", "さくら"), ("UTF-16", "rené")],
)
def test_xml_is_read_in_its_declared_encoding_and_kept_as_utf_8(check, encoding, user):
    text = write_xml(read_properties(XML) | {f"{PREFIX}root.acl_submit_applications": user})
    data = text.replace("UTF-8", encoding).encode(encoding)
    assert check("f", f=data)[0] == 0
    assert find_config(decode(data)).text == text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("US-ASCII", "Line 2 is not US-ASCII text"),
        ("UTF-8", "Line 2 is not UTF-8 text"),
        ("UTF-16", "declares UTF-16, but is not saved as that"),
        ("klingon", "unknown encoding klingon"),
        ("base64", "unknown encoding"),
        ("unicode_escape", "unknown encoding"),
    ],
)
def test_a_wrong_declaration_of_the_encoding_is_named(encoding, words):
    with pytest.raises(UnusableInput, match=words):
        decode(f'<?xml version="1.0" encoding="{encoding}"?>\n<!-- é! -->'.encode("latin-1"))


def emr(settings):
    properties = {PREFIX + key: value for key, value in settings.items()}
    return json.dumps([{"Classification": "capacity-scheduler", "Properties": properties}])


@pytest.mark.parametrize(
    "text",
    [
        emr({"maximum-am-resource-percent": "30"}),
        f"softwareConfig:\n  properties:\n    capacity-scheduler:{PREFIX}maximum-am-resource-percent: '30'\n",
        f"capacity-scheduler:{PREFIX}maximum-am-resource-percent=30\n",
    ],
)
def test_emr_and_dataproc_overrides_are_laid_over_the_stock_config(check, text):
    status, output = check("f", f=text)
    assert (status, codes(output)) == (0, ["am-share-in-percent"])
    assert "laid over the stock YARN config" in output
    assert "valid, 3 queues" in check("f --current old", old=XML)[1]


def test_overrides_that_add_a_queue_leave_the_default_queue_its_stock_capacity(check):
    status, output = check("f", f=emr({"root.queues": "default,etl", "root.etl.capacity": "40"}))
    assert (status, "140" in output) == (1, True)


@pytest.mark.parametrize(
    ("text", "other", "words"),
    [
        (CONFIG, XML, "This is a YuniKorn config, and a YARN one is needed"),
        (config_map(), XML, "This is a YuniKorn config"),
        (CONFIG + "[", XML, "This is a YuniKorn config"),
        (XML, CONFIG, "This is a YARN config, and a YuniKorn one is needed"),
        (lines(TEAMS), CONFIG, "This is a YARN config"),
        (emr(TEAMS), CONFIG, "This is a YARN config"),
    ],
)
def test_the_other_schedulers_file_is_called_that(check, text, other, words):
    status, output = check("f --current old", f=text, old=other)
    assert (status, words in output) == (2, True)
