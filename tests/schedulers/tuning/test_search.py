import time

import pytest
from msgspec.structs import replace

from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.replay.comparison import History
from scheduler_ui.schedulers.replay.outcome import ApplicationOutcome
from scheduler_ui.schedulers.replay.workload import Stage
from scheduler_ui.schedulers.tuning.periods import split_workload
from scheduler_ui.schedulers.tuning.plans import Planner, Step
from scheduler_ui.schedulers.tuning.results import Options
from scheduler_ui.schedulers.tuning.search import tune
from scheduler_ui.schedulers.tuning.tuner import Candidate
from tests.support.factories import yarn_config
from tests.support.small_workloads import CONFIGS, YARN, amounts, as_stored, replay_in_process, small_workload

yarn = get_scheduler("yarn")
AUTO_CREATING = {
    "yarn": yarn_config(
        {
            "root.auto-queue-creation-v2.enabled": "true",
            "root.auto-queue-creation-v2.leaf-template.maximum-capacity": "20",
        }
    ),
    "yunikorn": """partitions:
  - name: default
    placementrules: [{name: provided, create: true}]
    queues:
      - {name: root, submitacl: '*', childtemplate: {resources: {max: {memory: 20Gi}}}}
""",
}


@pytest.fixture
def search(monkeypatch):
    replay_in_process(monkeypatch)

    def run(kind, config=None, workload=None, **options):
        scenario = Scenario(config or CONFIGS[kind])
        return tune(get_scheduler(kind), scenario, workload or small_workload(kind), Options(**options))

    return run


def list_edits(tuning):
    return [(edit.queue, edit.setting, edit.value) for each in tuning.suggestions for edit in each.edits]


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [("yarn", "user-limit-factor", "2"), ("yunikorn", "resources.max", "{memory: 40Gi, vcore: 40}")],
)
def test_a_limit_is_raised_only_as_far_as_pays(search, kind, setting, value):
    tuning = search(kind)
    assert list_edits(tuning) == [("root.etl", setting, value)]
    assert (tuning.suggestions[0].gain_fraction, tuning.suggestions[0].payers) == (1, [])
    assert tuning.unseen.before > tuning.unseen.after == 0
    assert tuning.config == get_scheduler(kind).edit(CONFIGS[kind], tuning.suggestions[0].edits)
    assert as_stored(tuning) == tuning


@pytest.mark.parametrize("kind", CONFIGS)
def test_an_auto_created_queue_is_tuned_through_its_template(search, kind):
    [(queue, setting, _)] = list_edits(search(kind, AUTO_CREATING[kind], small_workload(kind, count=6)))
    assert queue == "root"
    assert "template" in setting


@pytest.mark.parametrize("count", [0, 6])
def test_nothing_is_worth_changing_where_nothing_waits(search, count):
    tuning = search("yarn", workload=small_workload("yarn", count=count, queues=["root.ml"]))
    assert tuning.headline.startswith("Nothing worth changing")
    assert tuning.config == YARN


@pytest.mark.parametrize(
    "pin", [{"pinned_queues": ("root.etl",)}, {"pinned_settings": ("user-limit-factor", "capacity")}]
)
def test_what_is_pinned_stays_even_where_a_global_setting_would_reach_it(search, pin):
    assert search("yarn", workload=small_workload("yarn", count=6), **pin).config == YARN


@pytest.mark.parametrize("pin", [{"pinned_queues": ("root.elt",)}, {"pinned_settings": ("user-limit",)}])
def test_a_mistyped_pin_is_refused(search, pin):
    with pytest.raises(UnusableInput, match="to pin"):
        search("yarn", **pin)


def test_no_queue_is_made_to_wait_for_the_gain_of_another(search):
    """With more room, etl's long tasks would still hold the nodes when ml's short ones come."""
    workload = small_workload("yarn", count=6)
    for index, application in enumerate(workload.applications):
        is_etl = application.queue == "root.etl"
        application.at = index // 2 * 10_000 + (0 if is_etl else 10)
        application.stages = [Stage(20, amounts("yarn", 4), 1000) if is_etl else Stage(15, amounts("yarn", 4), 10)]
    tuning = search("yarn", workload=workload)
    ml = next(each for each in tuning.comparison.queues if each.queue == "root.ml")
    assert tuning.comparison.total.gain > 0
    assert ml.after.mean - ml.before.mean <= 30


def test_two_limits_that_bind_at_once_are_raised_together(search):
    config = yarn.edit(YARN, [Edit("set", "root.etl", "maximum-capacity", "20")])
    tuning = search("yarn", config, small_workload("yarn", count=6), max_edits=2)
    assert sorted(list_edits(tuning)) == [
        ("root.etl", "maximum-capacity", "40"),
        ("root.etl", "user-limit-factor", "2"),
    ]
    assert tuning.comparison.total.after.total == 0


def test_moving_capacity_counts_as_two_edits():
    plan = (Step(Candidate("root.etl", "capacity", "", "root.ml"), 2),)
    planners = [Planner(yarn, Scenario(YARN), small_workload("yarn"), Options(max_edits=count)) for count in (1, 2)]
    moved = [Edit("set", "root.etl", "capacity", "30"), Edit("set", "root.ml", "capacity", "70")]
    assert [planner.make_config(plan) for planner in planners] == [None, yarn.edit(YARN, moved)]


def test_a_long_period_is_searched_where_jobs_really_waited():
    workload = small_workload("yarn")
    real = [ApplicationOutcome(f"a{n}", 0, 0, "root.etl", finished=delay) for n, delay in ((30, 900), (7, 500))]
    periods = split_workload(workload, 60, History(real), "memory-mb")
    searched = {each.id for each in periods.searched.applications}
    assert "a30" in searched
    assert "a7" in periods.unseen
    assert periods.checked.tasks <= 60


@pytest.mark.slow
def test_the_time_budget_holds_even_if_one_job_is_too_long_to_replay():
    workload = small_workload("yarn", count=1)
    workload.applications[0] = replace(workload.applications[0], stages=[Stage(20_000_000, amounts("yarn", 4), 10)])
    started = time.monotonic()
    with pytest.raises(UnusableInput, match="too few"):
        tune(yarn, Scenario(YARN), workload, Options(seconds=2))
    assert time.monotonic() - started < 3


def test_trouble_in_the_hidden_part_alone_is_found_and_called_unchecked(search):
    workload = small_workload("yarn", count=30, queues=["root.ml"])
    for application in workload.applications[-2:]:
        application.queue = "root.etl"
    tuning = search("yarn", workload=workload)
    assert list_edits(tuning) == [("root.etl", "user-limit-factor", "2")]
    assert tuning.unseen is None
    assert "unchecked" in tuning.notes[1]


def test_an_edit_that_does_harm_only_in_the_hidden_part_is_turned_down(search):
    workload = small_workload("yarn", count=30, queues=["root.etl"])
    long_job, short_job = workload.applications[-2:]
    long_job.stages = [Stage(20, amounts("yarn", 4), 1000)]
    short_job.queue = "root.ml"
    short_job.at = long_job.at + 10
    short_job.stages = [Stage(15, amounts("yarn", 4), 10)]
    workload.applications[0].stages = long_job.stages
    tuning = search("yarn", workload=workload, max_edits=1)
    ml = next(each for each in tuning.comparison.queues if each.queue == "root.ml")
    assert ml.after.mean - ml.before.mean <= 30
    assert "with that part in view" in tuning.notes[2]


def test_freeing_an_application_that_never_finishes_is_a_gain(search):
    workload = small_workload("yunikorn", count=1)
    workload.applications[0].stages = [Stage(1, amounts("yunikorn", 4), 100)]
    tuning = search("yunikorn", CONFIGS["yunikorn"].replace("20Gi", "4Gi"), workload)
    assert tuning.comparison.rescued == 1


def test_a_count_and_a_maximum_that_bind_in_turn_are_both_raised(search):
    config = CONFIGS["yunikorn"].replace("20Gi, vcore: 20}", "7Gi, vcore: 7}\n            maxapplications: 2")
    workload = small_workload("yunikorn", count=6, queues=["root.etl"])
    for application in workload.applications:
        application.at = 0
        application.stages = [Stage(4, amounts("yunikorn", 1), 600)]
    assert search("yunikorn", config, workload).comparison.total.after.total == 0


def test_a_config_that_rejects_the_workload_gets_no_advice(search):
    with pytest.raises(UnusableInput, match="rejects 100%"):
        search("yarn", workload=small_workload("yarn", count=2, queues=["root.gone"]))
