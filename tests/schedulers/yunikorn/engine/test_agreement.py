"""Our answers against the real scheduler's.

generated.jsonl.gz is `cases.py --seed 1201 --count 250 | run answer`. odd.jsonl.gz holds small configs with rare
spellings, names, rules and tags, and the scheduler's answers to them.
"""

from pathlib import Path

import httpx
import msgspec
import pytest

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.judges.compare import judge, read_cases
from tests.support import real
from tests.support.yunikorn_configs import CONFIG, evaluate, queues_of, under_root

HERE = Path(__file__).parent
LAYOUTS = {
    "no bytes": ("", True),
    "only a comment": ("# nothing\n", True),
    "a list": ("- a\n", False),
    "a second document": (f"{CONFIG}---\nunknown: 1\n", True),
    "CRLF": (CONFIG.replace("\n", "\r\n"), True),
    "a tab": (CONFIG.replace("    queues:", "\tqueues:", 1), False),
    "a tab between comments": (f"# a\n\t\n\t# b\n{CONFIG}", True),
    "YAML 1.2": (f"%YAML 1.2\n---\n{CONFIG}", False),
    "a byte-order mark inside": (CONFIG.replace("\npartitions", "\n\ufeffpartitions"), False),
    "an anchor used twice": (under_root("{name: &n a}, {name: &n b, queues: [{name: *n}]}"), True),
    "an anchor inside itself": (under_root("&q {name: a, queues: [*q]}"), False),
    "a question mark in brackets": (under_root("{name: a, properties: {x: why?}}"), False),
    "a quoted question mark": (under_root("{name: a, properties: {x: 'why?'}}"), True),
    "a merge that is overridden": (under_root("{<<: {name: [x], parent: true}, name: a}"), True),
}


def disagreements(cases):
    replies = (msgspec.to_builtins(scheduler.evaluate(msgspec.convert(case, Scenario))) for case in cases)
    found = {case["id"]: judge(case["answer"], reply) for case, reply in zip(cases, replies, strict=True)}
    assert found
    return {name: differences for name, differences in found.items() if differences}


@pytest.mark.parametrize("name", ["generated", "odd"])
def test_recorded_answers_match(name):
    assert disagreements(read_cases(HERE / f"{name}.jsonl.gz")) == {}


@pytest.mark.parametrize(("config", "valid"), LAYOUTS.values(), ids=LAYOUTS)
def test_yaml_is_read_as_the_scheduler_reads_it(config, valid):
    assert evaluate(config).valid is valid


@pytest.mark.slow
def test_the_real_scheduler_agrees():
    layouts = [{"id": name, "config": config} for name, (config, _) in LAYOUTS.items()]
    cases = [*real.generated_cases("yunikorn", seed=77, count=400), *read_cases(HERE / "odd.jsonl.gz"), *layouts]
    assert disagreements(real.answers("yunikorn", cases)) == {}


def serving(path):
    return real.scheduler("yunikorn", "--config", path, "--nodes", 1, "--apps", 0)


@pytest.mark.slow
def test_a_file_is_the_same_config_as_the_schedulers_copy_of_it(tmp_path):
    config = """
partitions:
  - name: DEFAULT
    limits: [{users: [ana], maxapplications: 010}]
    placementrules: [{name: user, create: yes, filter: {users: [ana]}, parent: {name: fixed, value: a}}]
    queues:
      - &a {name: a, parent: true, submitacl: " ops", resources: {max: {memory: 1Gi}, guaranteed: {}}}
      - {<<: *a, name: no, properties: {}, childtemplate: {properties: {x: ""}}}
"""
    (tmp_path / "queues.yaml").write_text(config)
    with serving(tmp_path / "queues.yaml") as url:
        copy = httpx.get(f"{url}/ws/v1/config").text
    assert scheduler.same_config(config, copy)
    assert not scheduler.same_config(config.replace("1Gi", "2Gi"), copy)


@pytest.mark.slow
def test_a_reload_gives_what_the_real_one_does(tmp_path):
    root = "childtemplate: {maxapplications: 2}, maxapplications: "
    before = under_root("{name: old, parent: true, maxapplications: 5}", root=root + "9")
    after = before.replace("9", "8").replace("{name: old", "{name: new, parent: true, maxapplications: 5}, {name: old")
    path = tmp_path / "queues.yaml"
    path.write_text(before)
    with serving(path) as url:
        (tmp_path / "next").write_text(after)
        (tmp_path / "next").replace(path)
        real.eventually(lambda: "name: new" in httpx.get(f"{url}/ws/v1/config").text)
        reported = httpx.get(f"{url}/ws/v1/partition/default/queues").json()
    predicted = queues_of(evaluate(after, current=before))
    assert predicted["root"].max_applications == reported["maxRunningApps"] == 9
    has_template = {child["queuename"]: bool(child.get("template")) for child in reported["children"]}
    assert {path: bool(predicted[path].templates) for path in has_template} == has_template
    assert has_template == {"root.old": False, "root.new": True}
