"""Compares the simulator with the real schedulers, on cases of our own generator that the judges have answered.

Each file holds pairs from `workloads.py --applications 60`: three plain ones, and two of each `--family`.
"""

from pathlib import Path

import pytest

from tests.judges import compare_replay
from tests.support.simulator import TARGETS, replay_case


@pytest.mark.slow
@pytest.mark.parametrize("kind", TARGETS)
def test_places_and_delays_applications_as_the_real_scheduler_did(kind):
    cases = compare_replay.read_cases(Path(__file__).parent / "recorded" / f"{kind}.jsonl.gz")
    replies = list(map(replay_case, cases))

    for case, reply in zip(cases, replies, strict=True):
        real = case["answer"]["applications"]
        assert [each["queue"] for each in reply["applications"]] == [each["queue"] for each in real], case["id"]
    in_order = iter(replies)
    figures = compare_replay.score(cases, lambda case: next(in_order))["all"]
    assert TARGETS[kind].are_met_by(figures), figures
