"""A password in an uploaded file is never stored, shown or logged, and a clean config comes back unchanged."""

import json
import textwrap
import time

import pytest
from django.core import serializers
from django.core.management import CommandError, call_command
from django.urls import reverse

from scheduler_ui.cli import check
from scheduler_ui.clusters.models import Cluster, ConfigVersion
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.files import find_config, read_site
from scheduler_ui.schedulers.files.secrets import redact, redact_comments
from scheduler_ui.schedulers.model import Scenario, UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import read_properties, write_lines, write_xml
from tests.support.yunikorn_configs import CONFIG

PASSWORD = "hunter2"
ROOT = "yarn.scheduler.capacity.root."
JDBC = "yarn.timeline-service.jdbc.password"
WHOLE = {f"{ROOT}queues": "a", f"{ROOT}a.capacity": "100"}
FRAGMENT = {f"{ROOT}a.user-limit-factor": "2"}
USES_PASSWORD = WHOLE | {f"{ROOT}a.capacity": "${" + JDBC + "}"}
SITE = {"yarn.acl.enable": "true", JDBC: PASSWORD, "fs.s3a.endpoint": f"ana:{PASSWORD}@example.com"}
EDITED = CONFIG.replace("90s", "80s")
HELM = f"yunikornDefaults:\n  queues.yaml: |\n{textwrap.indent(EDITED, '    ')}"
SECRET = f"kind: Secret\nstringData:\n  password: {PASSWORD}\n"


def with_comment(xml, comment=f"It was {PASSWORD}."):
    return xml.replace("<configuration>", f"<configuration><!-- {comment} -->")


def with_markup(markup, properties=WHOLE | FRAGMENT):
    return write_xml(properties).replace("</configuration>", f"{markup}</configuration>")


PAIR = f"<name>fs.s3a.secret.key</name><value>{PASSWORD}</value>"
USES_URL = WHOLE | {f"{ROOT}a.capacity": "${db.url}", "db.url": f"jdbc:x?password={PASSWORD}"}

# Each upload, with whether a draft is made from it.
YARN_UPLOADS = {
    "a commented-out property": (with_markup(f"<!-- <property>{PAIR}</property> -->"), True),
    "a commented-out line": (f"#AWS_SECRET_ACCESS_KEY={PASSWORD}\n{write_lines(WHOLE | FRAGMENT)}", True),
    "a name and value with no property": (with_markup(PAIR), True),
    "two names in a property": (
        with_markup(f"<property>{PAIR}<name>{ROOT}a.state</name><value>RUNNING</value></property>"),
        True,
    ),
    "a variable that holds a password": (write_lines(USES_URL), True),
    "yarn-site.xml with one scheduler key": (with_comment(write_xml(SITE | FRAGMENT)), True),
    "XML with a whole config": (with_comment(write_xml(SITE | WHOLE | FRAGMENT)), True),
    "XML that prints the password": (write_xml(SITE | USES_PASSWORD), True),
    "XML with an emptied password": (with_comment(write_xml(WHOLE | FRAGMENT | {JDBC: ""})), True),
    "XML with another root": (
        write_xml(WHOLE | FRAGMENT).replace("configuration>", "job>", 2) + "<!--hunter2-->",
        True,
    ),
    "broken XML": (write_xml(SITE | WHOLE)[:-9], False),
    "XML with text after it": (write_xml(WHOLE) + f"S3_KEY={PASSWORD}\n", False),
    "yarn-site.xml alone": (write_xml(SITE), False),
    "environment file": (f"# {PASSWORD}\nS3_KEY={PASSWORD}\n{write_lines(WHOLE | FRAGMENT)}", True),
    "environment file with a fragment": (f"{write_lines(FRAGMENT)}S3_KEY={PASSWORD}\n", True),
    "environment file with prefixes": (f"{JDBC}={PASSWORD}\nexport X_{write_lines(FRAGMENT)}", True),
    "shell script": (f"{write_lines(WHOLE)}mysql -p {PASSWORD}\n", False),
    "Ambari blueprint": (json.dumps({"configurations": [{"yarn-site": SITE}, {"cs": USES_PASSWORD}]}), True),
    "mixed XML in a wrapper": (json.dumps({"xml": write_xml(SITE | WHOLE | FRAGMENT)}), True),
    "Helm values": (f"password: {PASSWORD}\n{HELM}", False),
}
YUNIKORN_UPLOADS = {
    "a commented-out password": (f"# dbPassword: {PASSWORD}\n{EDITED}", True),
    "Helm values one space too deep": (f"{HELM}     dbPassword: {PASSWORD}\n", True),
    "Helm values as deep as a partition's keys": (f"{HELM}        dbPassword: {PASSWORD}\n", True),
    "Helm values": (f"password: {PASSWORD}\n{HELM}", True),
    "Helm values with Kafka's partitions": (f"password: {PASSWORD}\npartitions: 3\n{HELM}", True),
    "Helm values with no queues.yaml": (f"image: x\npassword: {PASSWORD}\n", False),
    "Helm values with a typo": (f"password: {PASSWORD}\nimage: [x\n{HELM}", False),
    "Helm values that the block swallows": (f"{HELM}    password: {PASSWORD}\n", False),
    "Helm values in comments": (f"# password: {PASSWORD}\n", False),
    "a password that starts with a star": (f"password: *{PASSWORD}\n{HELM}", False),
    "partitions before other keys": (f"{EDITED}database:\n  password: {PASSWORD}\n", False),
    "partitions after other keys": (f"database:\n  password: {PASSWORD}\n{EDITED}", False),
    "partitions, other keys and a typo": (f"{EDITED}database: [{PASSWORD}\n", False),
    "partitions after a list": (f"- name: KEY\n  value: {PASSWORD}\n{EDITED}", False),
    "partitions in JSON": (json.dumps({"partitions": [], "password": PASSWORD}), False),
    "partitions in an inner block": (f"values: |\n  partitions: []\n  password: {PASSWORD}\n", False),
    "a Secret after a queues.yaml": (f"{EDITED}---\n{SECRET}", True),
    "a Secret before a queues.yaml": (f"{SECRET}---\n{EDITED}", False),
    "a Secret beside a ConfigMap": (f"{SECRET}---\n{HELM.replace('yunikornDefaults', 'data')}", True),
    "yarn-site.xml": (write_xml(SITE | WHOLE), False),
}
UPLOADS = [
    *(pytest.param("yarn", *upload, id=f"yarn: {name}") for name, upload in YARN_UPLOADS.items()),
    *(pytest.param("yunikorn", *upload, id=f"yunikorn: {name}") for name, upload in YUNIKORN_UPLOADS.items()),
]
RUNNING = {"yarn": write_xml(WHOLE), "yunikorn": CONFIG}


@pytest.fixture
def add_cluster(db, tmp_path):
    def add(text, site=""):
        (tmp_path / "config").write_text(text)
        (tmp_path / "site").write_text(site)
        files = ["--config", tmp_path / "config", "--site", tmp_path / "site"]
        call_command("cluster", "add", "prod", "--resources", "memory=200Gi,cores=100", *files)

    return add


def stored():
    return serializers.serialize("json", [*Cluster.objects.all(), *ConfigVersion.objects.all()])


@pytest.mark.parametrize(("kind", "text", "is_accepted"), UPLOADS)
def test_a_draft_never_shows_the_password(add_cluster, api, admin_client, caplog, kind, text, is_accepted):
    add_cluster(RUNNING[kind])
    reply = api.post("/api/v1/clusters/prod/versions/", {"config": text, "base": 1})
    assert reply.status_code == (201 if is_accepted else 400)
    assert ConfigVersion.objects.count() == (2 if is_accepted else 1)
    shown = [reply.text, stored(), caplog.text]
    if is_accepted:
        draft = ConfigVersion.objects.get(number=2)
        pages = [api.get("/api/v1/clusters/prod/versions/2/"), admin_client.get(reverse("version", args=["prod", 2]))]
        assert [page.status_code for page in pages] == [200, 200]
        scheduler = get_scheduler(kind)
        shown += [page.text for page in pages]
        shown += [scheduler.export(draft.config, form).text for form in scheduler.export_formats]
    assert PASSWORD not in "".join(shown)


@pytest.mark.parametrize(("kind", "text", "is_accepted"), UPLOADS)
def test_a_new_cluster_never_stores_the_password(add_cluster, capsys, caplog, kind, text, is_accepted):
    refusal = ""
    try:
        add_cluster(text)
    except CommandError as error:
        refusal = str(error)
    assert bool(refusal) != Cluster.objects.exists()
    assert PASSWORD not in "".join([refusal, stored(), caplog.text, *capsys.readouterr()])


@pytest.mark.parametrize(("kind", "text", "is_accepted"), UPLOADS)
def test_evaluate_and_check_never_repeat_the_password(api, tmp_path, capsys, kind, text, is_accepted):
    question = {"scheduler": kind, "config": text, "current": RUNNING[kind], "explain": True}
    reply = api.post("/api/v1/evaluate/", question)
    assert reply.status_code == 200
    (tmp_path / "config").write_text(text)
    check.main([str(tmp_path / "config")])
    assert PASSWORD not in "".join([reply.text, *capsys.readouterr()])


def test_only_the_site_settings_that_we_read_are_stored(add_cluster):
    add_cluster(RUNNING["yarn"], site=write_xml(SITE | {"yarn.scheduler.capacity.db.password": PASSWORD}))
    assert Cluster.objects.get().site == {"yarn.acl.enable": "true"}


@pytest.mark.parametrize("name", ["yarn.nodemanager.resource.memory-mb", "node.memory"])
def test_a_maximum_allocation_may_follow_the_node_size(name):
    site = {"yarn.scheduler.maximum-allocation-mb": "${" + name + "}", name: "4096"}
    assert read_site(write_xml(site)) == site
    assert get_scheduler("yarn").evaluate(Scenario(WHOLE, site=site)).valid


@pytest.mark.parametrize(("name", "value"), [(JDBC, "1234"), ("db.url", f"ana:{PASSWORD}@example.com")])
def test_a_site_setting_cannot_keep_a_password_as_its_variable(name, value):
    site = {"yarn.scheduler.maximum-allocation-mb": "${" + name + "}"}
    assert read_site(write_xml(site | {name: value})) == site


@pytest.mark.parametrize("question", [{"config": USES_PASSWORD | SITE}, {"config": USES_PASSWORD, "site": SITE}])
def test_a_map_of_properties_does_not_print_the_password(api, question):
    reply = api.post("/api/v1/evaluate/", question)
    assert f"No key gives ${{{JDBC}}} a value" in reply.text
    assert PASSWORD not in reply.text


def test_a_draft_from_a_map_of_properties_drops_the_password(add_cluster, api):
    add_cluster(RUNNING["yarn"])
    assert api.post("/api/v1/clusters/prod/versions/", {"config": SITE | FRAGMENT, "base": 1}).status_code == 201
    assert read_properties(ConfigVersion.objects.get(number=2).config) == WHOLE | FRAGMENT


def test_a_mixed_file_gives_its_config_and_its_site_settings():
    found = find_config(write_xml(SITE | FRAGMENT), current=RUNNING["yarn"])
    assert (read_properties(found.text), found.site) == (WHOLE | FRAGMENT, {"yarn.acl.enable": "true"})


VARIABLES = WHOLE | {f"{ROOT}a.capacity": "${share.${profile}}", "profile": "day", "share.day": "${all}", "all": "100"}
CLEAN_FILES = {
    "XML with a commented-out queue called token": with_markup(
        f"<!-- <property><name>{ROOT}token.state</name><value>STOPPED</value></property> -->"
    ),
    "lines with a commented-out queue called secrets": (
        f"#{ROOT}secrets.acl_submit_applications=ana\n#{ROOT}a.capacity=[memory=1,tokens=5000]\n{write_lines(WHOLE)}"
    ),
    "queues.yaml with ordinary comments": (
        f"# token: the queue of the token service\n# Write key=value.\n# First pass: done\n{CONFIG}"
        "# - name: secrets\n#   submitacl: token\n#   resources: {max: {tokens: 5000}}\n"
    ),
    "queues.yaml with a property named like a secret": CONFIG.replace("priority.offset: 5", "team.token: blue"),
    "XML": with_comment(write_xml(WHOLE), "Agreed in May.").replace("\n", "\r\n"),
    "XML with variables": with_comment(write_xml(VARIABLES), "Agreed in May."),
    "XML with a maximum allocation": write_xml(WHOLE | {"yarn.scheduler.maximum-allocation-mb": "4096"}),
    "XML with a misspelt prefix": write_xml(WHOLE | {"yarn.schedular.capacity.root.a.state": "STOPPED"}),
    "XML with a typo": write_xml(WHOLE).replace("</value>", "</valeu>", 1),
    "lines": f"# Agreed in May.\n{write_lines(WHOLE)}",
    "lines with a typo": f"{write_lines(WHOLE)}{ROOT}a.state STOPPED\n",
    "queues.yaml": f"---\n# This is queues.yaml.\n{CONFIG}...\n",
    "indented queues.yaml": textwrap.indent(CONFIG, "  "),
    "queues.yaml with a misspelt top key": CONFIG.replace("partitions", "partitons"),
    "queues.yaml with a lost colon": CONFIG.replace("partitions:", "partitions"),
    "queues.yaml with a lost indent": CONFIG.replace("    queues:", "queues:", 1),
    "queues.yaml with an open bracket": CONFIG.replace("vcore: 40}", "vcore: 40"),
    "queues.yaml in brackets": "partitions: [{\nname: default,\nqueues: [{name: root}]\n}]\n",
    "queues.yaml as JSON": json.dumps({"checksum": "", "partitions": [{"name": "default"}]}, indent=1),
}


@pytest.mark.parametrize("text", CLEAN_FILES.values(), ids=CLEAN_FILES)
def test_a_file_with_only_a_config_comes_back_unchanged(text):
    assert find_config(text).text == text


def test_variables_survive_when_other_properties_are_dropped():
    found = find_config(write_xml(SITE | VARIABLES))
    assert read_properties(found.text) == VARIABLES
    assert get_scheduler("yarn").evaluate(Scenario(found.text)).valid


def test_a_property_that_the_cluster_already_has_is_not_dropped():
    running = WHOLE | {"owner": "platform"}
    text = write_xml(running | FRAGMENT)
    assert find_config(text, current=write_xml(running)).text == text


PREEMPTION = "yarn.resourcemanager.monitor.capacity.preemption."


def test_preemption_settings_stay_in_the_config():
    config = WHOLE | {
        f"{PREEMPTION}max_wait_before_kill": "5000",
        f"{PREEMPTION}intra-queue-preemption.enabled": "true",
    }
    text = with_comment(write_xml(config), "Agreed in May.")
    assert find_config(text).text == text
    assert read_properties(find_config(write_xml(config | SITE)).text) == config


def test_dropping_a_password_keeps_a_site_setting_that_the_current_config_has():
    running = WHOLE | {"yarn.acl.enable": "true"}
    found = find_config(write_xml(running | {JDBC: PASSWORD}), current=write_xml(running))
    assert read_properties(found.text) == running


def test_dropping_a_password_keeps_a_site_setting_that_is_used_as_a_variable():
    config = WHOLE | {"yarn.scheduler.maximum-allocation-mb": "${yarn.nodemanager.resource.memory-mb}"}
    config["yarn.nodemanager.resource.memory-mb"] = "4096"
    assert read_properties(find_config(write_xml(config | {JDBC: PASSWORD})).text) == config


def test_a_blueprint_may_hold_other_files_with_yarn_lines():
    executor = {"content": f"yarn.nodemanager.log-dirs=/logs\n[docker]\n  password={PASSWORD}\n"}
    blueprint = json.dumps({"configurations": [{"container-executor": executor}, {"capacity-scheduler": WHOLE}]})
    found = find_config(blueprint)
    assert (read_properties(found.text), found.site) == (WHOLE, {})


@pytest.mark.parametrize(
    "text",
    [
        with_markup("<!--\n<name>db.password</name>\n<description>Old.</description>\n<value>hunter2\n</value>\n-->"),
        with_markup("<!-- <name>db.password</name> -->\n<!-- <value>hunter2</value> -->"),
        with_markup("<!-- <name>db.url</name><value>jdbc:x?password=hunter2</value> -->"),
        with_markup("<!-- DB_PASSWORD=hunter2-->"),
        f"# export DB_PASS = hunter2\r\n! db.url=https://ana:hunter2@example.com\n{write_lines(WHOLE)}",
        f"# - name: DB_PASSWORD\n#   value: hunter2\n{CONFIG}",
        write_xml(USES_URL).replace("</value>", "</valeu>", 1),
        f"# db: {{user: ana, password: hunter2}}\n{CONFIG}",
        CONFIG.replace("Sized in spring.", "apiKey: hunter2  # Old."),
    ],
)
def test_a_secret_in_a_comment_or_a_broken_file_loses_only_its_value(text):
    assert find_config(text).text == text.replace(PASSWORD, "REDACTED")


@pytest.mark.parametrize(
    "piece",
    ["key", "a.key ", "<name>a.key</name>", "<!--key", "#a.key: ", ",a.key: x", ',a.key: "', " ", "#\n", "://a:"],
)
def test_redacting_takes_linear_time(piece):
    text = piece * 50_000 + " token=x @"
    start = time.process_time()
    redact(text)
    redact_comments(text)
    assert time.process_time() - start < 3


MIXED = with_comment(write_xml(WHOLE | FRAGMENT | {"owner": "platform"}))
MIXED_NOTE = "Left out: 1 other property, all comments."


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (MIXED, MIXED_NOTE),
        (f"A=1\nB=2\nexport {ROOT}queues=a\nexport {ROOT}a.capacity=100\n", "Left out: 2 other properties."),
        (f"# dbPassword: {PASSWORD}\n{CONFIG}", "Left out: 1 likely secret (now REDACTED)."),
        (f"{CONFIG}---\n{SECRET}", "Left out: the YAML documents after the first."),
        (HELM, ""),
    ],
)
def test_check_says_what_was_left_out(tmp_path, capsys, text, note):
    (tmp_path / "config").write_text(text)
    assert check.main([str(tmp_path / "config")]) == 0
    assert capsys.readouterr().err.partition("is kept. ")[2].strip() == note


def test_plan_and_the_draft_page_say_what_was_left_out(add_cluster, admin_client, tmp_path, capsys):
    add_cluster(RUNNING["yarn"])
    (tmp_path / "mixed").write_text(MIXED)
    call_command("plan", "prod", tmp_path / "mixed")
    assert MIXED_NOTE in capsys.readouterr().out
    address = reverse("draft", args=["prod"])
    digest = admin_client.get(address).context["version"].digest
    page = admin_client.post(address, {"action": "file", "text": MIXED, "digest": digest}, follow=True)
    assert MIXED_NOTE in page.text


INCLUDE = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="more.xml"><xi:fallback/></xi:include>'


@pytest.mark.parametrize(
    ("text", "current"),
    [
        (with_markup(INCLUDE, WHOLE | SITE), None),
        (with_markup(INCLUDE, FRAGMENT), RUNNING["yarn"]),
        (json.dumps({"xml": with_markup(INCLUDE, FRAGMENT)}), RUNNING["yarn"]),
        (write_xml(FRAGMENT), with_markup(INCLUDE)),
    ],
)
def test_rewriting_a_file_never_loses_an_include(text, current):
    with pytest.raises(UnusableInput, match="xi:include"):
        find_config(text, current)
