import base64
import gzip
import json
import textwrap

import pytest

from scheduler_ui.schedulers.files import decode, find_config, parse_resources, read_site
from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import read_properties, write_xml

PREFIX = "yarn.scheduler.capacity."
PROPERTIES = {
    f"{PREFIX}root.queues": "a",
    f"{PREFIX}root.a.capacity": "100",
    f"{PREFIX}root.a.acl_submit_applications": " x",
}
SITE = {"yarn.acl.enable": "true"}
XML = write_xml(PROPERTIES)
LINES = "".join(f"{key}={value}\n" for key, value in PROPERTIES.items())
QUEUES = "partitions:\n  - name: default\n    queues:\n      - name: root\n"
GI = 1 << 30


def block(text, depth):
    return "|\n" + textwrap.indent(text, " " * depth)


def prefixed(prefix, properties):
    return {prefix + key: value for key, value in properties.items()}


def pairs(properties):
    return [{"name": key, "value": value} for key, value in properties.items()]


def packed(data):
    return f"kind: ConfigMap\nbinaryData:\n  queues.yaml.gz: {base64.b64encode(gzip.compress(data, 1)).decode()}\n"


YARN_WRAPPERS = {
    "Ambari": json.dumps({"configurations": [{"yarn-site": SITE}, {"capacity-scheduler": {"properties": PROPERTIES}}]}),
    "Cloudera Manager": json.dumps({"configs": pairs({"scheduler_configuration": XML, "valve": write_xml(SITE)})}),
    "EMR": f"Name: !Ref Name\nConfigs:\n- Properties: {json.dumps(SITE)}\n- Properties: {json.dumps(PROPERTIES)}\n",
    "Dataproc": json.dumps({"properties": prefixed("capacity-scheduler:", PROPERTIES) | prefixed("yarn:", SITE)}),
    "scheduler-conf": json.dumps({"property": pairs(PROPERTIES | SITE), "note": "😀"}, indent="\t"),
    "Docker": "YARN-SITE.XML_yarn.acl.enable='true' \n" + textwrap.indent(LINES, "CAPACITY-SCHEDULER.XML_"),
    "ConfigMap": f"data:\n  scheduler.properties: {block(LINES, 4)}  yarn-site.xml: {block(write_xml(SITE), 4)}",
}
YUNIKORN_WRAPPERS = {
    "ConfigMap": (f"kind: Namespace\n---\nkind: ConfigMap\ndata:\n  queues.yaml: {block(QUEUES, 4)}", 5),
    "Helm": (f"image: x\nconfiguration: {block(QUEUES, 2)}", 2),
    "Helm in Argo CD": ("helm:\n  values: " + block(f"yunikornDefaults:\n  queues.yaml: {block(QUEUES, 4)}", 4), 4),
    "JSON": (json.dumps({"data": {"queues.yaml": QUEUES}}), None),
    "gzip": (packed(QUEUES.encode()), None),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_utf_8_or_marked_utf_16(encoding):
    assert decode("队列".encode(encoding)) == "队列"


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(UnusableInput, match="Line 2 is not UTF-8"):
        decode("a\ncafé".encode("latin-1"))


@pytest.mark.parametrize(
    ("text", "scheduler"),
    [(XML, "yarn"), (XML[:-9], "yarn"), (LINES, "yarn"), (QUEUES, "yunikorn"), (QUEUES + "[", "yunikorn")],
)
def test_a_bare_config_passes_through_even_when_broken(text, scheduler):
    assert find_config(text)[:4] == (scheduler, text, 0, {})


@pytest.mark.parametrize("text", ["", "# queues.yaml\n", "queues.yaml: [", "{}", "queues.yaml: https://example.com"])
@pytest.mark.parametrize("scheduler", ["yarn", "yunikorn"])
def test_text_with_no_config_is_refused_whatever_it_is_said_to_be(text, scheduler):
    with pytest.raises(UnusableInput):
        find_config(text, scheduler=scheduler)


@pytest.mark.parametrize(
    ("text", "needed", "words"),
    [
        (XML, "yunikorn", "This is a YARN config"),
        (YARN_WRAPPERS["Ambari"], "yunikorn", "This is a YARN config"),
        (QUEUES, "yarn", "This is a YuniKorn config"),
        (YUNIKORN_WRAPPERS["Helm"][0], "yarn", "This is a YuniKorn config"),
    ],
)
def test_a_file_of_the_other_scheduler_is_called_that(text, needed, words):
    with pytest.raises(UnusableInput, match=words):
        find_config(text, scheduler=needed)


@pytest.mark.parametrize("text", YARN_WRAPPERS.values(), ids=YARN_WRAPPERS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_yarn_wrapper_gives_its_config_and_site(text, newline):
    found = find_config(text.replace("\n", newline))
    assert (found.scheduler, read_properties(found.text), found.site) == ("yarn", PROPERTIES, SITE)


@pytest.mark.parametrize(("text", "offset"), YUNIKORN_WRAPPERS.values(), ids=YUNIKORN_WRAPPERS)
@pytest.mark.parametrize("scheduler", [None, "yunikorn"])
def test_a_yunikorn_wrapper_gives_its_config_and_where_it_starts(text, offset, scheduler):
    assert find_config(text, scheduler=scheduler)[:4] == ("yunikorn", QUEUES, offset, {})


@pytest.mark.parametrize("form", [json.dumps, write_xml])
def test_a_fragment_is_refused_or_laid_over_the_current_config(form):
    fragment = {f"{PREFIX}root.a.state": "STOPPED"}
    with pytest.raises(UnusableInput, match=r"fragment.*root\.queues"):
        find_config(form(fragment))
    assert read_properties(find_config(form(fragment), current=XML).text) == PROPERTIES | fragment


def test_a_root_that_creates_its_queues_is_no_fragment():
    text = f"{PREFIX}root.auto-queue-creation-v2.enabled=true\n"
    assert find_config(text).text == text


def test_the_same_config_twice_is_one_config():
    assert find_config(json.dumps([{"queues.yaml": QUEUES}] * 2)).text == QUEUES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"one: {block(QUEUES, 2)}two: {block(QUEUES + '      - name: b', 2)}", r"one \(line 1\) and two \(line 6\)"),
        (f"a: {json.dumps(PROPERTIES)}\nb: {{{PREFIX}root.queues: b}}", r"a \(line 1\) and b \(line 2\)"),
        (json.dumps([PROPERTIES, PROPERTIES | {f"{PREFIX}root.queues": "b"}]), "two different configs"),
        (json.dumps({"a": PROPERTIES, "queues.yaml": QUEUES}), "two different configs"),
        (f"a:\n  {PREFIX}root.queues: !Ref Queues\n", "computed by a template"),
        ("kind: ConfigMap\n", "no scheduler config"),
        (write_xml(SITE), "no scheduler config"),
        ("kind: [\n", "line 2"),
        ("data:\n\tqueues.yaml: x\n", "indent with spaces"),
        ("kind:\xa0ConfigMap\ndata: x\n", "no-break space"),
        ("binaryData: {queues.yaml.gz: AAAA}", "not gzipped"),
        ("submitacl: *\n", "put it in quotes"),
        ("[" + "a," * 3_000_001, "more than 3,000,000 commas"),
        ("[" * 100_000, "nest"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "aliases repeat"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_file_names_its_cause(text, words):
    with pytest.raises(UnusableInput, match=words):
        find_config(text)


def test_a_gzip_bomb_is_refused():
    with pytest.raises(UnusableInput, match="unpacks to more than"):
        find_config(packed(bytes(MAX_CONFIG_BYTES + 1)))


@pytest.mark.parametrize("text", [write_xml(SITE), "yarn.acl.enable=true\n", json.dumps({"yarn-site": SITE})])
def test_site_settings_come_in_the_same_forms(text):
    assert read_site(text) == SITE


@pytest.mark.parametrize(
    ("scheduler", "size", "expected"),
    [
        ("yarn", "memory-mb=32000,vcores=32", {"": {"memory-mb": 32000, "vcores": 32}}),
        ("yarn", "memory=1.5Ti, vcore=64", {"": {"memory-mb": 1536 * 1024, "vcores": 64}}),
        ("yarn", "gpu:memory-mb=500Gi,yarn.io/gpu=8", {"gpu": {"memory-mb": 512_000, "yarn.io/gpu": 8}}),
        ("yunikorn", "memory=1000,vcore=500", {"default": {"memory": 1000, "vcore": 500}}),
        ("yunikorn", "memory=512Gi,vcore=64", {"default": {"memory": 512 * GI, "vcore": 64_000}}),
        ("yunikorn", "memory=512Gi,vcore=64000", {"default": {"memory": 512 * GI, "vcore": 64_000}}),
        ("yunikorn", "memory-mb=1024,cores=2000", {"default": {"memory": GI, "vcore": 2_000_000}}),
        ("yunikorn", "memory=1GB,cpu=500m", {"default": {"memory": 10**9, "vcore": 500}}),
    ],
)
def test_a_size_comes_out_in_the_schedulers_units(scheduler, size, expected):
    assert parse_resources([size], scheduler) == expected


@pytest.mark.parametrize(
    ("size", "words"),
    [
        ("memory", "not NAME=AMOUNT"),
        ("memory=32,000", "not NAME=AMOUNT"),
        ("vcores=-1", "not NAME=AMOUNT"),
        ("vcores=1.5", "not a whole number"),
        ("memory=1,memory-mb=2", "twice"),
        ("memory=512m", "write Mi"),
        ("gpu=9Ei", "too large"),
    ],
)
def test_a_bad_size_names_its_cause(size, words):
    with pytest.raises(UnusableInput, match=words):
        parse_resources([size], "yarn")


def test_wrappers_inside_a_wrapper_share_its_limits():
    aliases = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(16))
    inner = block(f"queues.yaml: x\n{aliases}", 2)
    with pytest.raises(UnusableInput, match="aliases repeat"):
        find_config(f"- {inner}" * 10, scheduler="yunikorn")


def test_a_bare_vcore_that_starves_a_real_cluster_is_refused():
    with pytest.raises(UnusableInput, match="Write cores=800, or cores=800m"):
        parse_resources(["memory-mb=32000,vcore=800"], "yunikorn")
    assert parse_resources(["memory-mb=32000,vcore=800m"], "yunikorn")["default"]["vcore"] == 800
