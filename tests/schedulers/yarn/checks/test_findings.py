"""Tests the errors for configs that the scheduler would refuse, or that cannot be read."""

import pytest

from scheduler_ui.schedulers.model import MAX_CONFIG_BYTES, MAX_DEPTH, MAX_QUEUES
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from tests.support.yarn_configs import AMOUNTS, NESTED, PAIR, VECTORS, errors, evaluate, lines, memory


def test_a_sum_that_is_off_names_the_numbers_as_typed():
    (error,) = errors(NESTED | {"root.a.x.capacity": "60.0"})
    assert error.message == "Children of root.a add up to 110%: x 60.0, y 50. Take 10 from one of them."
    assert (error.queue, error.key, error.line) == ("root.a", PREFIX + "root.a.queues", 4)


@pytest.mark.parametrize("capacities", [("60", "50", "7"), ("1", "1", "1"), ("0", "0", "0"), ("33", "", "33")])
def test_the_fix_for_a_sum_makes_the_config_valid(capacities):
    config = lines({"root.queues": "a,b,c"} | {f"root.{n}.capacity": c for n, c in zip("abc", capacities, strict=True)})
    (error,) = errors(config)
    assert evaluate(scheduler.edit(config, error.fix)).valid


def test_all_mistakes_are_reported_at_once():
    found = errors(NESTED | {"root.a.x.capacity": "55", "root.b.state": "PAUSED", "queue-mappings": "u:ana:nowhere"})
    assert {(error.queue, error.setting) for error in found} == {
        ("root.a", "queues"),
        ("root.b", "state"),
        ("", "queue-mappings"),
    }


@pytest.mark.parametrize(
    ("settings", "queue", "setting", "words"),
    [
        (NESTED | {"root.a.capacity": "70%"}, "root.a", "capacity", "without its sign"),
        (NESTED | {"root.a.x.capacity": "2w"}, "root.a.y", "capacity", "weights (x 2w)"),
        (NESTED | {"root.maximum-allocation-mb": "9000"}, "root", "maximum-allocation-mb", "assumed"),
        (NESTED | {"root.user-settings.ana.weight": "5"}, "root", "user-settings.ana.weight", "from 0 to 1"),
        (PAIR | {"root.a.user-settings.ana.weighty": "x"}, "root.a", "user-settings.ana.weighty", '"x"'),
        (PAIR | {"root.queues": "a b"}, "root", "queues", "with commas between"),
        (PAIR | {"root.queues": "root.a,root.b"}, "root", "queues", "the children's own names"),
        (PAIR | {"root.b.capacity": ""}, "root", "queues", "Set root.b.capacity to 30."),
        (NESTED | {"user-limit-factor": "two"}, "", "user-limit-factor", '"two"'),
        (NESTED | {"root.a.state": "STOPPED", "root.a.x.state": "RUNNING"}, "root.a.x", "state", "under root.a"),
        (NESTED | {"root.a.ordering-policy": "fair"}, "root.a", "ordering-policy", "utilization"),
        (AMOUNTS | {"root.a.maximum-capacity": "[memory=1Gi]"}, "root.a", "capacity", "[memory=60Gi,vcores=60]"),
        (PAIR | VECTORS | {"root.a.maximum-capacity": "[memory=2w]"}, "root.a", "maximum-capacity", "weight"),
        ({"maximum-applications": "5", "root.a.capacity": "1"}, "root", "queues", "fragment"),
    ],
)
def test_one_mistake_gives_one_finding(settings, queue, setting, words):
    (finding,) = evaluate(settings).findings
    assert (finding.level, finding.queue, finding.setting) == ("error", queue, setting)
    assert words in finding.message


def test_removing_a_running_branch_is_one_finding():
    (error,) = errors({"root.queues": "b", "root.b.capacity": "100"}, current=NESTED)
    assert error.queue == "root.a"


def test_a_queue_that_is_stopped_now_may_be_removed():
    assert evaluate({"root.queues": "b", "root.b.capacity": "100"}, current=PAIR, stopped=["root.a"]).valid


def test_a_live_cluster_is_not_refused_for_what_it_already_runs():
    custom = PAIR | {"root.a.ordering-policy": "com.example.Policy"}
    assert not evaluate(custom, current=custom, release="3.5.0").valid
    assert evaluate(custom, current=custom, is_live=True).valid
    assert not evaluate(custom, current=PAIR, is_live=True).valid


def test_an_xml_finding_has_the_line_of_its_property():
    config = write_xml({PREFIX + key: value for key, value in (PAIR | {"root.b.capacity": "x"}).items()})
    config = config.replace("<configuration>", "<configuration><!--\n<property>-->")
    assert "root.b.capacity" in config.splitlines()[errors(config)[0].line]


def test_broken_xml_has_its_line():
    assert errors("<configuration>\n<property></configuration>")[0].line == 2


def test_memory_under_yunikorns_name_is_explained():
    assert "YARN calls it memory-mb" in errors(PAIR, resources={"": {"memory": 1024}})[0].message


def test_the_config_is_laid_over_the_site():
    site = {PREFIX + "root.a.capacity": "1", PREFIX + "root.b.capacity": "50"}
    assert memory({"root.queues": "a,b", "root.a.capacity": "50"}, site=site)["root.a"] == 51200


@pytest.fixture
def secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARE", "hush")
    path = tmp_path / "secret.xml"
    path.write_text(write_xml({PREFIX + "root.queues": "hush"}))
    return path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<configuration xmlns:xi="urn:x"><xi:include href="PATH"/></configuration>', "include"),
        ('<!DOCTYPE c [<!ENTITY e SYSTEM "file://PATH">]><configuration>&e;</configuration>', "entities"),
        (lines(PAIR | {"root.a.capacity": "${env.SHARE}"}), "Environment variables are never read"),
        (lines(PAIR | {"root.a.capacity": "${env.SHARE:-70}"}), "Environment variables are never read"),
        (lines(PAIR | {"mapping-rule-format": "json", "mapping-rule-json-file": "PATH"}), "never opened"),
    ],
)
def test_a_config_reads_no_file_and_no_environment(secret, text, words):
    evaluation = evaluate(text.replace("PATH", str(secret)))
    assert words in evaluation.findings[0].message
    assert "hush" not in repr(evaluation)


def test_variables_that_multiply_are_refused():
    doubling = "".join(f"v{level}=${{v{level + 1}}}${{v{level + 1}}}\n" for level in range(60)) + "v60=1\n"
    assert "substitutions" in errors(doubling + lines(PAIR | {"root.a.capacity": "${v0}"}))[0].message
    wide = f"big={'x' * 1_000_000}\n" + "".join(f"copy{number}=${{big}}\n" for number in range(1000))
    assert "limit" in errors(wide + lines(PAIR))[0].message


@pytest.mark.parametrize(
    "make",
    [
        lambda: "#" * (MAX_CONFIG_BYTES + 1),
        lambda: {"root.queues": ",".join(map(str, range(MAX_QUEUES)))},
        lambda: {"root" + ".a" * depth + ".queues": "a" for depth in range(MAX_DEPTH + 1)},
        lambda: {"root" + ".a" * depth + ".queues": "a,a" for depth in range(60)},
        lambda: PAIR | {f"root.a.accessible-node-labels.l{number}.capacity": "0" for number in range(300)},
    ],
)
def test_a_config_past_a_limit_is_refused(make):
    (error,) = errors(make())
    assert "limit" in error.message
