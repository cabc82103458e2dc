"""Repeated warnings are folded, and every finding has a documented code."""

import re
from pathlib import Path

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.codes import ERROR_CODES, WARNING_CODES
from scheduler_ui.schedulers.model import Finding, Scenario
from scheduler_ui.schedulers.repeats import find_new_warnings
from tests.support.yarn_configs import PAIR, evaluate


def test_a_folded_warning_lists_every_queue_of_a_large_config():
    names = [f"q{number}" for number in range(500)]
    settings = {"root.queues": ",".join(names)}
    for name in names:
        settings |= {f"root.{name}.capacity": "1w", f"root.{name}.stat": "RUNNING"}
    (finding,) = evaluate(settings, resources={}).findings
    assert finding.queues == [f"root.{name}" for name in names]
    assert finding.message.endswith("The same goes for root.q1, root.q2, root.q3, root.q4, root.q5 and 494 more.")


def test_warnings_with_different_advice_stay_apart():
    findings = evaluate(PAIR | {"root.a.stat": "RUNNING", "root.b.priorty": "1"}).findings
    assert [(finding.queue, finding.queues) for finding in findings] == [("root.a", []), ("root.b", [])]


def test_a_folded_finding_offers_the_fix_for_each_queue():
    children = ", ".join(f"{{name: {name}, childtemplate: {{maxapplications: 1}}}}" for name in "ab")
    config = f"partitions: [{{name: default, queues: [{{name: root, submitacl: '*', queues: [{children}]}}]}}]"
    (finding,) = get_scheduler("yunikorn").evaluate(Scenario(config)).findings
    assert finding.queues == [edit.queue for edit in finding.fix] == ["root.a", "root.b"]


def test_repeats_do_not_use_up_the_room_for_findings(monkeypatch):
    monkeypatch.setattr("scheduler_ui.schedulers.size_limits.MAX_MESSAGE_BYTES", 5000)
    children = ", ".join(f"{{name: q{number}}}" for number in range(100))
    config = f"partitions: [{{name: default, queues: [{{name: root, queues: [{children}]}}]}}]"
    (finding,) = get_scheduler("yunikorn").evaluate(Scenario(config)).findings
    assert (finding.code, len(finding.queues)) == ("closed-queue", 100)


def test_ignoring_a_code_never_hides_an_error():
    evaluation = evaluate(PAIR | {"root.a.capacity": "1"}, ignore=list(ERROR_CODES))
    assert [finding.code for finding in evaluation.findings] == ["capacity-sum"]


def test_a_second_warning_of_a_kind_in_one_place_is_new():
    first, second = (Finding("warning", f"Rule {number}", code="misread-value") for number in (1, 2))
    assert find_new_warnings([first, second], [first]) == [second]


def test_the_manual_explains_every_code():
    manual = (Path(__file__).parents[2] / "docs/checking.md").read_text()
    explained = re.findall(r"^\| `([a-z-]+)` \|", manual.partition("## Codes")[2], re.MULTILINE)
    assert sorted(explained) == sorted(ERROR_CODES + WARNING_CODES)
