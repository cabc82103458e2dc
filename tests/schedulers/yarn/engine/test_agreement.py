"""Compares our verdicts and figures with those of the real ResourceManager."""

import random
from pathlib import Path

import msgspec
import pytest

from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.yarn import scheduler
from tests.judges.compare import judge, read_cases
from tests.judges.yarn.cases import make
from tests.support import real
from tests.support.yarn_odd_cases import odd_case

RECORDED = read_cases(Path(__file__).with_name("recorded.jsonl.gz"))
RECORDED += read_cases(Path(__file__).with_name("recorded_older.jsonl.gz"))  # Of Hadoop 3.3.6 and 3.4.2.


def disagreements(cases, **changes):
    """Returns the first difference from the real answer for each case that has one, by the case's id."""
    found = {}
    for case in cases:
        evaluation = scheduler.evaluate(msgspec.convert(case | changes, Scenario))
        if differences := judge(case["answer"], msgspec.to_builtins(evaluation)):
            found[case["id"]] = differences[0]
    return found


@pytest.mark.parametrize("group", sorted({case["id"].split("/")[0] for case in RECORDED}))
def test_recorded_answers_match(group):
    assert disagreements(case for case in RECORDED if case["id"].startswith(group + "/")) == {}


def test_explaining_changes_no_number():
    assert disagreements(RECORDED, explain=True) == {}


def test_a_start_gets_the_same_verdict_with_no_cluster_size():
    for case in RECORDED:
        if "current" not in case and all(len(amounts) == 2 for amounts in case["resources"].values()):
            evaluation = scheduler.evaluate(msgspec.convert(case | {"resources": {}}, Scenario))
            assert evaluation.valid == case["answer"]["valid"], case["id"]


@pytest.mark.slow
def test_a_seeded_sample_matches_the_real_scheduler():
    cases = real.generated_cases("yarn", seed=2718, count=150) + [odd_case(2718, number) for number in range(150)]
    answered = real.answers("yarn", cases)
    assert len(answered) == len(cases)
    assert disagreements(answered) == {}


@pytest.mark.slow
def test_a_seeded_sample_matches_hadoop_3_3(monkeypatch):
    monkeypatch.setenv("HADOOP_VERSION", "3.3.6")
    cases = [make(random.Random(f"2718/{number}"), number, "3.3.6") for number in range(150)]
    answered = real.answers("yarn", cases)
    assert len(answered) == len(cases)
    assert disagreements(answered) == {}
