import json

import pytest

from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.replay.workload import MAX_TASKS, read_workload

STAGE = {"count": 5, "resources": {"memory-mb": 1024}, "seconds": 10}


def with_application(**fields):
    return {"nodes": [], "applications": [{"id": "a", "at": 0, "stages": [STAGE]} | fields]}


def test_reads_a_case_as_text_or_parsed_and_ignores_its_config():
    case = with_application(stages=[STAGE, STAGE | {"at_once": 2}]) | {"config": {}, "id": "case"}

    workload = read_workload(json.dumps(case))

    assert workload == read_workload(case)
    assert workload.tasks == 10
    assert workload.applications[0].ideal_duration == 10 + 3 * 10


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{", "not JSON"),
        (b"\xff", "not JSON"),
        ("[]", "Expected `object`"),
        ({"nodes": []}, "applications"),
        (with_application(at=-1), "applications[0].at"),
        (with_application(stages=[STAGE | {"seconds": 0}]), "stages[0].seconds"),
        (with_application(stages=[STAGE | {"at_ounce": 2}]), "at_ounce"),
        (with_application(master={"memory-mb": -1}), "master"),
        (with_application(stages=[STAGE | {"count": MAX_TASKS}] * 2), "50,000,000 tasks"),
        ({"nodes": [{"count": 20_000, "resources": {}}] * 2, "applications": []}, "40,000 nodes"),
        ({"nodes": [], "applications": [{"id": "a", "at": 0}] * 2}, "2 applications with the id a"),
    ],
)
def test_bad_input_names_its_fault(source, words):
    with pytest.raises(UnusableInput) as raised:
        read_workload(source)
    assert words in str(raised.value)


def test_adds_up_the_nodes_of_each_partition():
    nodes = [{"count": 2, "resources": {"vcore": 4}, "partition": name} for name in ("", "default", "fast")]

    workload = read_workload({"nodes": nodes, "applications": []})

    assert workload.resources("default") == {"default": {"vcore": 16}, "fast": {"vcore": 8}}
