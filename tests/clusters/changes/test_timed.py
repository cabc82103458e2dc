"""Changes that are applied at a time, for a time, or on a timetable."""
# ruff: noqa: F811

from datetime import UTC, datetime, time

import pytest

from scheduler_ui.clusters.changes import approval, editing, running_config, timed, workflow
from scheduler_ui.clusters.changes.errors import Conflict
from scheduler_ui.clusters.timing import DAYS, Timetable, Timing
from scheduler_ui.schedulers.model import Edit
from tests.support.changes import capacities, draft, setting
from tests.support.factories import work
from tests.support.forms import PageForm
from tests.support.page_checks import text_of
from tests.support.timed import HOUR, MONDAY, NIGHT_SHARES, NIGHTS, after, change_by_hand, clock, schedule, skips, value  # noqa: F401
from tests.support.users import ANA, BO

VERSIONS = "/api/v1/clusters/plan/versions/"
TWO_PARTITIONS = """
partitions:
  - {name: default, queues: [{name: root, queues: [{name: etl, maxapplications: 5}]}]}
  - {name: gpu, queues: [{name: root, queues: [{name: etl, maxapplications: 5}]}]}
"""


@pytest.mark.parametrize("timing", [Timing(until=MONDAY + 18 * HOUR), NIGHTS])
def test_settings_that_are_undone_early_and_then_applied_for_good_stay(planned, after, timing):
    schedule(planned, timing)
    after(9)
    change_by_hand(planned, *capacities(etl=75, ml=25))
    change_by_hand(planned, *NIGHT_SHARES)
    after(19)
    assert value(planned) == "40"
    assert skips(planned) == []
    assert planned.timed_changes.exists() == bool(timing.repeat)


def test_settings_that_are_undone_early_and_then_found_on_the_scheduler_stay(planned, after):
    run = schedule(planned, Timing(until=MONDAY + 4 * HOUR))
    change_by_hand(planned, *capacities(etl=75, ml=25))
    running_config.record_config(planned, run.config)
    after(4)
    assert value(planned) == "40"


@pytest.mark.parametrize("adjustment", [capacities(etl=45, ml=55), [Edit("unset", "root.ml", "user-limit-factor")]])
def test_a_run_that_is_adjusted_and_set_back_is_still_reverted(planned, after, adjustment):
    edits = [*NIGHT_SHARES, setting("root.ml", "user-limit-factor", 3)]
    schedule(planned, Timing(until=MONDAY + 4 * HOUR), edits)
    after(1)
    change_by_hand(planned, *adjustment)
    change_by_hand(planned, *edits)
    after(4)
    assert (value(planned), value(planned, "root.ml", "user-limit-factor")) == ("75", None)


def test_an_earlier_run_does_not_keep_the_revert_of_one_that_was_undone(planned, after):
    schedule(planned, Timing(until=MONDAY + 4 * HOUR))
    after(1)
    schedule(planned, Timing(until=MONDAY + 2 * HOUR), capacities(etl=30, ml=70))
    change_by_hand(planned, *NIGHT_SHARES)
    change_by_hand(planned, *capacities(etl=30, ml=70))
    after(2)
    assert value(planned) == "30"


def test_a_timetable_whose_last_run_was_undone_reverts_all_of_its_next(planned, after):
    schedule(planned, NIGHTS, [*NIGHT_SHARES, setting("root.ml", "user-limit-factor", 3)])
    change_by_hand(planned, setting("root.ml", "user-limit-factor", 3))
    after(8)
    change_by_hand(planned, *capacities(etl=45, ml=55))
    after(18)
    change_by_hand(planned, *capacities(etl=75, ml=25), Edit("unset", "root.ml", "user-limit-factor"))
    after(32)
    after(42)
    assert (value(planned), value(planned, "root.ml", "user-limit-factor")) == ("75", None)


def test_a_queue_of_the_same_name_in_another_partition_does_not_overlap(plan):
    cluster = plan(TWO_PARTITIONS)
    schedule(cluster, Timing(until=MONDAY + HOUR), [setting("root.etl", "maxapplications", 9)])
    cluster.refresh_from_db()
    in_other_partition = draft(cluster, [Edit("set", "root.etl", "maxapplications", "7", partition="gpu")])
    assert cluster.timed_changes.overlapping(in_other_partition) == []


def test_a_change_that_another_undoes_for_an_hour_is_still_reverted(planned, after, admin_client):
    schedule(planned, Timing(until=MONDAY + 4 * HOUR))
    after(1)
    schedule(planned, Timing(until=MONDAY + 2 * HOUR), capacities(etl=75, ml=25))
    assert "nothing to revert" not in text_of(admin_client.get("/clusters/plan/"))
    after(2)
    assert value(planned) == "40"
    after(4)
    assert value(planned) == "75"


def test_a_change_for_four_hours_is_reverted_alone(planned, after):
    schedule(planned, Timing(until=MONDAY + 4 * HOUR))
    change_by_hand(planned, setting("root.ml", "user-limit-factor", 3))
    after(3.99)
    assert value(planned) == "40"
    after(4)
    assert (value(planned), value(planned, "root.ml", "user-limit-factor")) == ("75", "3")
    assert (planned.version.applied_by, planned.timed_changes.count()) == ("ana (scheduled)", 0)


def test_a_change_for_later_is_merged_into_the_config_then_in_force(planned, after):
    version = schedule(planned, Timing(at=MONDAY + HOUR))
    change_by_hand(planned, setting("root.ml", "user-limit-factor", 3))
    with pytest.raises(Conflict, match="now scheduled"):
        workflow.edit(version, version.config + "\n", ANA)
    with pytest.raises(Conflict, match="now scheduled"):
        workflow.apply(version, ANA)
    after(1)
    assert (value(planned), value(planned, "root.ml", "user-limit-factor")) == ("40", "3")
    assert (planned.version, planned.version.base_number, planned.timed_changes.count()) == (version, 3, 0)


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (capacities(etl=70, ml=30), "capacity"),
        ([Edit("add", "root.web"), *capacities(web=10, ml=15)], "capacity"),
        (NIGHT_SHARES, "has these settings already"),
    ],
)
def test_a_run_that_cannot_be_merged_is_skipped_loudly(planned, after, admin_client, meanwhile, cause):
    version = schedule(planned, Timing(at=MONDAY + HOUR, until=MONDAY + 2 * HOUR))
    change_by_hand(planned, *meanwhile)
    after(1)
    after(2)
    version.refresh_from_db()
    assert (version.status, planned.versions.count(), planned.timed_changes.count()) == ("failed", 3, 0)
    assert cause in version.outcome
    assert "The timed change of version 2 was skipped" in text_of(admin_client.get("/clusters/plan/"))


def test_a_run_that_would_be_invalid_is_skipped_and_the_next_is_tried(planned, after):
    schedule(planned, NIGHTS, [setting("root.etl.daily", "state", "RUNNING")])
    change_by_hand(planned, setting("root.etl", "state", "STOPPED"))
    after(8)
    assert planned.versions.count() == 3
    assert "would refuse" in skips(planned)[0]
    change_by_hand(planned, setting("root.etl", "state", "RUNNING"))
    after(18)
    after(32)
    assert (value(planned, "root.etl.daily", "state"), len(skips(planned))) == ("RUNNING", 1)


def test_a_revert_that_conflicts_keeps_the_later_edit(planned, after, admin_client):
    schedule(planned, Timing(until=MONDAY + HOUR))
    change_by_hand(planned, *capacities(etl=45, ml=55))
    after(1)
    assert value(planned) == "45"
    assert skips(planned) == [
        "It was not reverted. It conflicts with a later change to root.etl capacity, root.ml capacity."
    ]
    assert "It was not reverted." in admin_client.get("/clusters/plan/versions/2/").context["get_skip"]().detail


def test_what_a_skipped_revert_left_is_reverted_after_the_next_run(planned, after):
    schedule(planned, NIGHTS, [*NIGHT_SHARES, setting("root.ml", "user-limit-factor", 3)])
    after(8)
    change_by_hand(planned, *capacities(etl=45, ml=55))
    after(18)
    change_by_hand(planned, *capacities(etl=75, ml=25))
    after(32)
    assert value(planned) == "40"
    after(42)
    assert (value(planned), value(planned, "root.ml", "user-limit-factor")) == ("75", None)


def test_a_change_that_is_raised_for_longer_is_reverted_all_the_way(planned, after):
    schedule(planned, Timing(until=MONDAY + HOUR))
    after(0.5)
    schedule(planned, Timing(until=MONDAY + 2 * HOUR), capacities(etl=30, ml=70))
    after(1)
    assert value(planned) == "30"
    after(2)
    assert (value(planned), skips(planned), planned.timed_changes.count()) == ("75", [], 0)


def test_a_stopped_timetable_is_not_carried_onto_its_own_run(planned, after):
    version = schedule(planned, NIGHTS)
    after(9)
    timed.unschedule(version, ANA)
    with pytest.raises(Conflict, match="Carry the draft over after that"):
        editing.rebase(version, ANA)
    after(18)
    editing.rebase(version, ANA)
    assert [change.after for change in version.settings] == ["40", "60"]


def test_a_cancel_that_comes_after_the_start_is_refused_and_the_revert_stays(planned, after, admin_client):
    schedule(planned, Timing(at=MONDAY + HOUR, until=MONDAY + 2 * HOUR))
    after(1)
    page = admin_client.post("/clusters/plan/versions/2/act/", {"action": "unschedule"}, follow=True)
    assert "Nothing was done" in text_of(page)
    after(2)
    assert value(planned) == "75"


def test_a_text_that_a_timetable_needs_is_not_erased(planned, admin_user):
    base = planned.version
    schedule(planned, NIGHTS)
    change_by_hand(planned, setting("root.ml", "user-limit-factor", 3))
    with pytest.raises(Conflict, match="timed change of version 2 needs this text"):
        workflow.erase(planned.versions.get(pk=base.pk), admin_user)


def test_an_apply_is_refused_aloud_if_a_colleague_has_scheduled_the_draft(planned, admin_client):
    version = schedule(planned, NIGHTS)
    page = admin_client.post("/clusters/plan/versions/2/review/", {"digest": version.digest}, follow=True)
    assert "Nothing was done, because the status of version 2 is now scheduled." in text_of(page)


@pytest.mark.slow
@pytest.mark.parametrize("saturday", [datetime(2027, 3, 27, 12), datetime(2027, 10, 30, 12)])
@pytest.mark.parametrize(("start", "end"), [(time(20), time(6)), (time(2, 30), time(3)), (time(20), time(2, 30))])
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_run(clock, plan, saturday, start, end):
    clock.move_to(saturday.replace(tzinfo=UTC))
    cluster = plan()
    schedule(cluster, Timing(repeat=Timetable(list(DAYS), start, end, "Europe/Berlin")))
    shares = ["75"]
    for quarter in range(2 * 24 * 4):
        clock.shift(HOUR / 4)
        work()
        if quarter == 24 * 4:
            change_by_hand(cluster, setting("root.ml", "user-limit-factor", 3))
        if value(cluster) != shares[-1]:
            shares.append(value(cluster))
    assert shares == ["75", "40", "75", "40", "75"]
    assert (cluster.versions.count(), skips(cluster)) == (7, [])
    assert value(cluster, "root.ml", "user-limit-factor") == "3"


@pytest.mark.parametrize(
    ("last_run", "back", "share", "runs", "skipped"),
    [
        (0, 72 + 10, "40", 1, 0),  # Down by day, and back by night.
        (0, 72, "75", 0, 1),
        (8, 72 + 10, "40", 1, 0),
        (8, 72, "75", 2, 0),
    ],
)
def test_after_downtime_the_state_that_is_due_is_reached_once(planned, after, last_run, back, share, runs, skipped):
    schedule(planned, NIGHTS)
    for hours in (last_run, back, back):
        after(hours)
    assert (value(planned), planned.versions.count() - 2, len(skips(planned))) == (share, runs, skipped)
    after(96)
    assert value(planned) == "75"


def test_a_clock_that_is_set_back_repeats_no_run(planned, after):
    schedule(planned, NIGHTS)
    for hours in (8, 18, 7, 9, 19):
        after(hours)
    assert planned.versions.count() == 4


def test_of_two_timetables_that_meet_the_revert_comes_first(planned, after):
    schedule(planned, NIGHTS)
    schedule(
        planned, Timing(repeat=Timetable(list(DAYS), time(6), time(20), "Europe/Berlin")), capacities(etl=90, ml=10)
    )
    shares = []
    for hours in (0, 8, 18, 32):
        after(hours)
        shares.append(value(planned))
    assert (shares, skips(planned)) == (["90", "40", "90", "40"], [])


def test_a_stopped_timetable_still_ends_its_night(planned, after):
    version = schedule(planned, NIGHTS)
    after(9)
    timed.unschedule(version, BO)
    assert (version.status, value(planned)) == ("draft", "40")
    after(18)
    after(33)
    assert (value(planned), planned.timed_changes.count()) == ("75", 0)


def test_a_timetable_is_skipped_while_it_lacks_an_approval_that_the_cluster_now_asks_for(planned, after):
    version = schedule(planned, NIGHTS)
    after(8)
    planned.update(require_approval=True)
    after(18)
    after(32)
    assert value(planned) == "75"
    assert "approval" in skips(planned)[0]
    approval.approve(version, BO, version.digest)
    after(42)
    after(56)
    assert (value(planned), planned.version.approved_by) == ("40", "bo")


def test_the_api_schedules_lists_and_keeps(planned, api, after):
    draft(planned, NIGHT_SHARES)
    times = {"at": "2027-03-01T13:00:00+01:00", "until": "2027-03-01T13:00:00Z"}
    reply = api.post(f"{VERSIONS}2/apply/", times, format="json")
    assert (reply.status_code, reply.json()["status"]) == (202, "scheduled")
    assert api.post(f"{VERSIONS}2/apply/", times, format="json").status_code == 409
    after(1)
    (listed,) = api.get("/api/v1/clusters/plan/timed-changes/").json()["results"]
    assert (listed["version"], listed["in_force"], listed["due_at"]) == (2, 2, "2027-03-01T13:00:00Z")
    assert api.post(f"{VERSIONS}2/cancel/").status_code == 409
    assert api.post(f"{VERSIONS}2/keep/").status_code == 204
    after(2)
    assert value(planned) == "40"


REPEAT = {"days": ["mon"], "start": "20:00", "end": "06:00", "time_zone": "UTC"}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"at": "tonight"}, "at"),
        ({"at": ""}, "at"),
        ({"at": "9999-12-31T23:00-05:00"}, "at"),
        ({"until": "2027-03-01T10:00Z"}, "until"),
        ({"at": "2028-01-02T00:00Z", "until": "2028-01-01T00:00Z"}, "until"),
        ({"repeat": REPEAT, "until": "2028-01-01T00:00Z"}, "repeat"),
        ({"repeat": REPEAT | {"days": []}}, "days"),
        ({"repeat": REPEAT | {"start": "25:00"}}, "start"),
        ({"repeat": REPEAT | {"time_zone": "../etc/passwd"}}, "time_zone"),
        ({"repeat": {}}, "repeat"),
    ],
)
def test_a_bad_time_is_named_and_nothing_is_applied(planned, api, body, field):
    draft(planned, NIGHT_SHARES)
    reply = api.post(f"{VERSIONS}2/apply/", body, format="json")
    assert (reply.status_code, list(reply.json())) == (400, [field])
    assert planned.versions.get(number=2).status == "draft"


def test_the_page_takes_a_start_in_the_chosen_zone_and_a_second_click_changes_nothing(planned, admin_client):
    version = draft(planned, NIGHT_SHARES)
    typed = {"digest": version.digest, "at": "2027-03-27T23:00", "hours": "4", "time_zone": "Europe/Berlin"}
    for _ in range(2):
        page = admin_client.post("/clusters/plan/versions/2/review/?when=once", typed, follow=True)
    assert "Starts on 27 Mar 2027, 22:00 UTC. It is reverted on 28 Mar 2027, 02:00 UTC." in text_of(page)
    assert not list(page.context["messages"])


def test_the_overview_says_what_is_in_force_and_what_comes_next(planned, admin_client, after):
    draft(planned, NIGHT_SHARES)
    PageForm(admin_client, "/clusters/plan/versions/2/review/?when=repeat", "apply").submit({"note": "Nights"})
    assert "Starts on 1 Mar 2027, 20:00 UTC. Version 2 : Nights" in text_of(admin_client.get("/clusters/plan/"))
    after(9)
    assert "In force until 2 Mar 2027, 06:00 UTC." in text_of(admin_client.get("/clusters/plan/"))
