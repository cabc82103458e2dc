"""Large clusters are evaluated, and inputs that multiply past a limit are refused, all within 1 GiB."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from tests.schedulers.yarn.engine import large_scenarios
from tests.support.yarn_configs import PAIR, errors, evaluate


def measure_in_new_process(make_scenario):
    command = [sys.executable, "-m", large_scenarios.__name__, make_scenario.__name__]
    repository = Path(__file__).parents[4]
    return json.loads(subprocess.run(command, cwd=repository, capture_output=True, check=True, timeout=120).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("make_scenario", large_scenarios.REALISTIC)
def test_a_large_cluster_is_evaluated(make_scenario):
    result = measure_in_new_process(make_scenario)
    assert result["errors"] == []
    assert result["queues"] > 2000
    assert result["peak_mib"] < 600


@pytest.mark.slow
@pytest.mark.parametrize(("make_scenario", "limit"), large_scenarios.OVERSIZED.items())
def test_a_product_of_limits_is_refused_by_name(make_scenario, limit):
    evaluation = scheduler.evaluate(make_scenario())
    assert not evaluation.valid
    (finding,) = evaluation.findings
    assert limit in finding.message


def test_ten_thousand_queues_on_255_labels_take_little_memory():
    assert measure_in_new_process(large_scenarios.queues_times_partitions)["peak_mib"] < 200


def test_a_submission_with_too_many_groups_is_refused():
    (error,) = errors(PAIR, submit=[Submission(groups=large_scenarios.names("group", 1001))])
    assert "1,000 groups" in error.message


def test_nested_properties_are_read_in_linear_time():
    nested = "<property><value>x" * 100_000 + "</value></property>" * 100_000
    properties = "".join(f'<property name="{PREFIX}{key}" value="{value}"/>' for key, value in PAIR.items())
    assert evaluate(f"<configuration>{properties}{nested}</configuration>").valid


def test_half_an_emoji_in_a_mapping_rule_is_refused_as_not_text():
    rule = {"type": "user", "matches": "*", "policy": "custom", "customPlacement": "\ud83d"}
    rules = json.dumps({"rules": [rule]})
    (error,) = errors(PAIR | {"mapping-rule-format": "json", "mapping-rule-json": rules})
    assert "not text" in error.message
