"""Compares the simulator with the real schedulers, on cases of our own generator that the judges have answered.

Each file holds pairs from `workloads.py --applications 60`: three plain ones, and two of each `--family`.
"""

from pathlib import Path

import pytest

from tests.judges import compare_replay
from tests.support.simulator import TARGETS, Targets, replay_case

# Cases this small are noisier. A second run of the real YuniKorn on them is off by 4%, and 24% at the 90th percentile.
BOUNDS = TARGETS | {"yunikorn": Targets(0.15, 0.3, 0.8)}


@pytest.mark.parametrize("kind", BOUNDS)
def test_places_and_delays_applications_as_the_real_scheduler_did(kind):
    cases = compare_replay.read_cases(Path(__file__).parent / "recorded" / f"{kind}.jsonl.gz")
    replies = list(map(replay_case, cases))

    for case, reply in zip(cases, replies, strict=True):
        real = case["answer"]["applications"]
        assert [each["queue"] for each in reply["applications"]] == [each["queue"] for each in real], case["id"]
    in_order = iter(replies)
    figures = compare_replay.score(cases, lambda case: next(in_order))["all"]
    assert BOUNDS[kind].are_met_by(figures), figures
