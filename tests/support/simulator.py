"""Plays replay cases on our simulator, and holds the accuracy that it must reach."""

from typing import NamedTuple

from msgspec.structs import asdict

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Scenario
from scheduler_ui.schedulers.replay.typical import simulate_typical
from scheduler_ui.schedulers.replay.workload import read_workload


class Targets(NamedTuple):
    """The largest errors, and the smallest share of changes whose direction is right."""

    median: float
    p90: float
    direction: float

    def are_met_by(self, figures):
        has_direction = figures["right"] >= self.direction * figures["moved"]
        return figures["median"] <= self.median and figures["p90"] <= self.p90 and has_direction


TARGETS = {"yarn": Targets(0.04, 0.12, 0.95), "yunikorn": Targets(0.07, 0.2, 0.9)}


def in_units_of(kind, gibibytes, cores=1):
    if kind == "yarn":
        return {"memory-mb": gibibytes << 10, "vcores": cores}
    return {"memory": gibibytes << 30, "vcore": cores * 1000}


def read_case(case):
    """Returns the scheduler, the scenario and the workload of a case."""
    return get_scheduler(case["scheduler"]), Scenario(case["config"], site=case.get("site", {})), read_workload(case)


def replay_case(case):
    """Returns the answer that the API gives to a case, in the form of a judge's."""
    return {"applications": list(map(asdict, simulate_typical(*read_case(case)).applications))}
