"""What the engines keep between calls never changes an answer, and nor does asking for only a part of one."""

import pickle
from pathlib import Path

import msgspec
import pytest
from cachetools import LRUCache
from msgspec.structs import replace

from scheduler_ui.schedulers import caching, get_scheduler
from scheduler_ui.schedulers.caching import ask
from scheduler_ui.schedulers.model import Edit, Evaluation, Scenario, Submission
from scheduler_ui.schedulers.yarn.config.parsing import parse
from scheduler_ui.schedulers.yunikorn.config import parsing
from scheduler_ui.schedulers.yunikorn.config.plain_data import read_data
from scheduler_ui.schedulers.yunikorn.engine.tree import read_trees
from tests.judges.compare import read_cases
from tests.support import yarn_configs
from tests.support.yunikorn_configs import CONFIG, SIZE

YARN = get_scheduler("yarn")
YUNIKORN = get_scheduler("yunikorn")
RECORDED = {
    "yarn": "yarn/engine/recorded.jsonl.gz",
    "yunikorn": "yunikorn/engine/odd.jsonl.gz",
}


def recorded_scenarios(kind):
    cases = read_cases(Path(__file__).parent / RECORDED[kind])
    return [msgspec.convert(case, Scenario) for case in cases[::3]]


@pytest.fixture
def asked():
    """Gives a method like `evaluate`, which lists the configs that it was called with."""

    def evaluate(scenario: Scenario) -> Evaluation:
        evaluate.configs.append(scenario.config)
        return YUNIKORN.evaluate(scenario)

    evaluate.configs = []
    return evaluate


@pytest.mark.parametrize("kind", RECORDED)
def test_placements_and_grants_are_those_of_a_whole_evaluation(kind):
    scheduler = get_scheduler(kind)
    for scenario in map(scheduler.assume_acls, recorded_scenarios(kind)):
        whole = scheduler.evaluate(replace(scenario, explain=True))
        placed = scheduler.place(scenario)
        assert placed.valid == whole.valid
        assert placed.placements == whole.placements
        assert placed.placement_reasons == whole.placement_reasons
        access = [(queue.path, queue.explanation.access) for queue in whole.queues]
        assert list(scheduler.grants(scenario).items()) == access


@pytest.mark.parametrize("kind", RECORDED)
def test_a_kept_answer_equals_a_new_one(kind):
    scheduler = get_scheduler(kind)
    for scenario in recorded_scenarios(kind):
        for method in (scheduler.evaluate, scheduler.grants, scheduler.rollout_plan):
            assert ask(method, scenario) == ask(method, scenario)


def test_only_the_very_same_scenario_gets_a_kept_answer(asked):
    for resources in (SIZE, SIZE, {}):
        ask(asked, Scenario(CONFIG, resources))
    assert len(asked.configs) == 2


def test_a_caller_may_change_its_answer(asked):
    scenario = Scenario(CONFIG, SIZE)
    for _ in range(2):
        ask(asked, scenario).queues.clear()
    assert ask(asked, scenario) == YUNIKORN.evaluate(scenario)


@pytest.mark.parametrize(("room", "calls"), [(100, 3), (4000, 3), (8000, 2)])
def test_answers_are_kept_only_while_there_is_room(asked, monkeypatch, room, calls):
    monkeypatch.setattr(caching, "_answers", LRUCache(room, getsizeof=len))
    for config in (CONFIG, f"{CONFIG}\n", CONFIG):
        ask(asked, Scenario(config, SIZE))
    assert len(asked.configs) == calls


def test_nothing_changes_a_shared_yunikorn_config():
    def shared():
        return [
            parsing.parse_first_document(CONFIG),
            parsing.read_config(CONFIG),
            read_data(CONFIG),
            read_trees(CONFIG),
        ]

    kept = shared()
    before = pickle.dumps(kept)
    scenario = Scenario(CONFIG, SIZE, current=CONFIG, submit=[Submission("ana", queue="root.data.new")], explain=True)
    YUNIKORN.evaluate(replace(scenario, auto_created=["root.data.old"]))
    YUNIKORN.transfer(scenario, "root.data.ml", 10, [], "default")
    edited = YUNIKORN.edit(CONFIG, [Edit("remove", "root.data.lab"), Edit("set", "root.data", "resources.max", "")])
    assert not YUNIKORN.same_config(CONFIG, edited)
    assert all(now is earlier for now, earlier in zip(shared(), kept, strict=True))
    assert pickle.dumps(kept) == before


def test_a_large_yunikorn_config_is_not_kept():
    large = CONFIG + "#" * parsing.MAX_KEPT_LENGTH
    assert parsing.read_config(large) is not parsing.read_config(large)
    assert YUNIKORN.evaluate(Scenario(large, current=large)) == YUNIKORN.evaluate(Scenario(CONFIG, current=CONFIG))


def test_nothing_changes_a_shared_yarn_config():
    config = yarn_configs.lines(yarn_configs.FLEXIBLE | {"root.b.capacity": "${weight}"}) + "weight=1w\n"
    before = pickle.dumps(parse(config).sections)
    site = {"yarn.scheduler.capacity.root.a.state": "STOPPED"}
    for release in ("3.3.6", "3.5.0"):
        YARN.evaluate(Scenario(config, site=site, current=config, release=release, auto_created=["root.a.new"]))
    YARN.read_settings(config)
    assert pickle.dumps(parse(config).sections) == before
