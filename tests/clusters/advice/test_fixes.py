"""When fixes are worked out, kept and dropped, and the button that drafts one. The cluster has no scheduler."""

import math
from types import SimpleNamespace

import pytest

from scheduler_ui.clusters.advice import fixes, rejections, search
from scheduler_ui.clusters.advice.borrowers import describe_borrowers
from scheduler_ui.clusters.advice.fixes import NO_NODE, Fixer
from scheduler_ui.clusters.advice.line import place_in_line
from scheduler_ui.clusters.changes import editing, workflow
from scheduler_ui.clusters.sync.poll import _update_fixes
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.dashboard.presenters.fix import describe_fix
from scheduler_ui.schedulers.limit_raiser import round_up
from scheduler_ui.schedulers.live import Limit, Rejection, Request, Waiting
from scheduler_ui.schedulers.model import Submission
from scheduler_ui.schedulers.yarn import Yarn
from tests.support.changes import draft, setting
from tests.support.factories import report, work, yarn_config
from tests.support.users import ANA

CONFIG = yarn_config(
    {
        "root.queues": "etl,ml",
        "root.etl.capacity": 75,
        "root.ml.capacity": 25,
        "root.ml.maximum-capacity": 25,
        "root.ml.max-parallel-apps": 1,
    }
)
GIB = 1024
DRAFT_FIX = "/clusters/plan/fix/"


@pytest.fixture
def cluster(plan):
    """Gives a cluster of 100 GiB whose queue `root.ml` runs one application of 20 GiB, and may run no second."""
    cluster = plan(CONFIG)
    set_use(cluster, 20)
    return cluster


@pytest.fixture
def searched(monkeypatch):
    """Gives the list of the applications for which a search has run."""
    waiters = []
    find_fix = search.Search.find_fix

    def record(self, waiter):
        waiters.append(waiter)
        return find_fix(self, waiter)

    monkeypatch.setattr(search.Search, "find_fix", record)
    return waiters


def set_use(cluster, gib):
    count = Limit("Parallel applications", 1, 1, reason="queue_app_limit", taken_on_admission=True)
    maximum = Limit("Maximum memory", gib * GIB, 25 * GIB, "memory-mb", reason="queue_maximum")
    cluster.queues.filter(path="root.ml").update(limits=[count, maximum])


def waiter(number, gib=2, has_node=True, **fields):
    waiting = Waiting("queue_app_limit", "It waits.", request=Request({"memory-mb": gib * GIB}, has_node=has_node))
    return report(number, phase="waiting", waiting=waiting, **fields)


def update(cluster, seconds=math.inf):
    """Updates the fixes, and returns the values in each application's."""
    cluster.refresh_from_db()
    fixer = Fixer(cluster)
    fixer.update(seconds)
    fixer.save()
    waits = cluster.applications.order_by("submitted_at").values_list("waiting", flat=True)
    return [{edit.setting: edit.value for edit in waiting.fix} for waiting in waits]


@pytest.mark.parametrize(
    ("value", "step", "rounded"),
    [(0, 1, 1), (17, 1, 17), (21, 1, 25), (101, 1, 110), (0.3, 0.1, 0.3), (0.21, 0.01, 0.25)],
)
def test_values_are_rounded_up_to_what_a_person_would_type(value, step, rounded):
    assert round_up(value, step) == rounded


def test_a_fix_makes_room_for_those_ahead_in_line_at_every_limit(cluster):
    store_applications(cluster, [waiter(1), waiter(2), waiter(3), waiter(4, priority=1)])
    assert update(cluster) == [
        {"max-parallel-apps": "3"},
        {"max-parallel-apps": "4", "maximum-capacity": "30"},
        {"max-parallel-apps": "5", "maximum-capacity": "30"},
        {"max-parallel-apps": "2"},
    ]
    assert [place_in_line(each) for each in cluster.applications.order_by("submitted_at")] == [2, 3, 4, 1]


def test_the_search_stops_at_the_end_of_a_bounded_line(cluster, monkeypatch):
    monkeypatch.setattr(search, "MAX_IN_LINE", 1)
    store_applications(cluster, [waiter(1), waiter(2)])
    assert update(cluster) == [{"max-parallel-apps": "2"}, {}]
    assert cluster.applications.get(key="app-2").waiting.no_fix == search.TOO_FAR_BACK


def test_a_fix_counts_a_user_whom_the_scheduler_still_takes_for_active(plan):
    """The user's AM limit is 10 GiB, as for two active users. Alone it would be 20, and nothing would hold the AM."""
    settings = {"root.ml.maximum-am-resource-percent": 0.2, "root.ml.minimum-user-limit-percent": 25}
    cluster = plan(yarn_config({"root.queues": "ml", "root.ml.capacity": 100, **settings}))
    limits = [
        Limit("AM", 14 * GIB, 20 * GIB, "memory-mb", reason="queue_am_limit"),
        Limit("AM", 10 * GIB, 10 * GIB, "memory-mb", user="ana", reason="user_am_limit"),
        Limit("AM", 4 * GIB, 10 * GIB, "memory-mb", user="bo", reason="user_am_limit", has_demand=False),
    ]
    cluster.queues.filter(path="root.ml").update(limits=limits)
    waiting = Waiting("user_am_limit", "It waits.", request=Request({"memory-mb": 2 * GIB}))
    store_applications(cluster, [report(1, phase="waiting", user="ana", waiting=waiting)])
    assert update(cluster) == [{"user-limit-factor": "1.2"}]


def test_there_is_no_fix_where_no_node_could_take_it(cluster):
    store_applications(cluster, [waiter(1, has_node=False)])
    assert update(cluster) == [{}]
    assert cluster.applications.get().waiting.no_fix == NO_NODE


def test_a_fix_is_kept_without_a_search_until_its_inputs_change(cluster, monkeypatch):
    store_applications(cluster, [waiter(1)])
    first = update(cluster)
    with monkeypatch.context() as patch:
        patch.delattr(Yarn, "evaluate")
        store_applications(cluster, [waiter(1, name="reported again")])
        set_use(cluster, 21)
        assert update(cluster) == first == [{"max-parallel-apps": "2"}]
    set_use(cluster, 24)
    assert update(cluster) == [{"max-parallel-apps": "2", "maximum-capacity": "30"}]


def test_a_fix_ends_when_the_application_asks_for_nothing_more(cluster):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    store_applications(cluster, [report(1, phase="waiting", waiting=Waiting("queue_app_limit", "It waits."))])
    assert update(cluster) == [{}]


def test_no_fix_is_served_for_an_earlier_config(cluster, admin_client):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    workflow.apply(draft(cluster, [setting("root.ml", "user-limit-factor", 2)]), ANA)
    assert admin_client.get("/api/v1/clusters/plan/applications/app-1/").json()["waiting"]["fix"] == []
    assert update(cluster) == [{"max-parallel-apps": "2"}]


def test_a_search_that_another_config_has_overtaken_stores_nothing(cluster):
    store_applications(cluster, [waiter(1)])
    fixer = Fixer(cluster)
    fixer.update(math.inf)
    workflow.apply(draft(cluster, [setting("root.ml", "max-parallel-apps", 9)]), ANA)
    cluster.lock()
    fixer.save()
    assert cluster.applications.get().waiting.fix == []


def test_an_application_that_was_killed_during_the_search_does_not_wait_again(cluster):
    store_applications(cluster, [waiter(1)])
    fixer = Fixer(cluster)
    fixer.update(math.inf)
    store_applications(cluster, [report(1, phase="failed")])
    fixer.save()
    assert cluster.applications.get().waiting is None


@pytest.mark.parametrize("change", [{"queue": "root.etl"}, {"gib": 3}])
def test_a_fix_does_not_outlive_its_queue_or_its_request(cluster, change):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    store_applications(cluster, [waiter(1, **change)])
    assert cluster.applications.get().waiting.fix == []


def test_a_search_that_runs_out_of_time_keeps_what_is_done_and_goes_on_from_there(cluster, monkeypatch, searched):
    monkeypatch.setattr(fixes, "time", SimpleNamespace(monotonic=lambda: len(searched)))  # Each takes a second.
    store_applications(cluster, [waiter(number, gib=1) for number in range(1, 6)])
    assert [bool(fix) for fix in update(cluster, seconds=2)] == [True, True, False, False, False]
    assert [bool(fix) for fix in update(cluster, seconds=2)] == [True, True, True, True, False]
    assert all(update(cluster, seconds=2))
    update(cluster)
    assert len(searched) == 5


def test_the_end_of_a_line_that_keeps_changing_gets_its_turn(cluster, monkeypatch, searched):
    monkeypatch.setattr(fixes, "time", SimpleNamespace(monotonic=lambda: len(searched)))
    store_applications(cluster, [waiter(1), waiter(2)])
    update(cluster, seconds=1)
    store_applications(cluster, [waiter(3)])
    assert [bool(fix) for fix in update(cluster, seconds=2)] == [True, True, True]


def test_a_change_in_the_use_of_root_alone_waits_for_a_minute(cluster, monkeypatch, searched):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    full = Limit("Cluster memory", 99 * GIB, 100 * GIB, "memory-mb", reason="cluster_full")
    cluster.queues.filter(path="root").update(limits=[full])
    assert not Fixer(cluster).update(math.inf)
    assert len(searched) == 1
    monkeypatch.setattr(fixes, "ROOT_REFRESH_SECONDS", 0)
    assert update(cluster) == [{}]
    assert cluster.applications.get().waiting.no_fix == search.NO_ROOM


def test_a_sync_loads_nothing_for_fixes_until_something_changes(cluster, django_assert_num_queries):
    store_applications(cluster, [waiter(1)])
    _update_fixes(cluster, math.inf)
    with django_assert_num_queries(0):
        _update_fixes(cluster, math.inf)
    store_applications(cluster, [waiter(2)])
    cluster.record_change()
    _update_fixes(cluster, 0)
    _update_fixes(cluster, math.inf)
    assert cluster.applications.get(key="app-2").waiting.fix


def test_an_error_in_advice_does_not_fail_a_sync(cluster, monkeypatch, caplog):
    monkeypatch.setattr(fixes, "Backlog", None)
    _update_fixes(cluster, math.inf)
    assert "Cannot work out the fixes" in caplog.text


def test_an_error_in_one_leaf_drops_its_fixes_and_spares_the_others(cluster, monkeypatch):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    store_applications(cluster, [waiter(2), waiter(3, queue="root.etl", has_node=False)])
    monkeypatch.delattr(search.Search, "find_fix")
    assert update(cluster) == [{}, {}, {}]
    waits = cluster.applications.order_by("key").values_list("waiting", flat=True)
    assert [waiting.no_fix for waiting in waits] == [fixes.SEARCH_FAILED, fixes.SEARCH_FAILED, NO_NODE]


def test_saving_takes_no_query_for_each_application(cluster, django_assert_max_num_queries):
    store_applications(cluster, [waiter(number, has_node=False) for number in range(100)])
    fixer = Fixer(cluster)
    fixer.update(math.inf)
    with django_assert_max_num_queries(5):
        fixer.save()


def test_a_search_with_too_many_steps_does_not_blame_the_line(cluster, monkeypatch):
    monkeypatch.setattr(search, "MAX_RAISES", 1)
    store_applications(cluster, [waiter(1)])
    update(cluster)
    assert cluster.applications.get().waiting.no_fix == search.TOO_MANY_STEPS


def test_an_admitted_application_is_ahead_of_an_older_one_that_is_not(cluster):
    admitted = report(2, phase="waiting", waiting=Waiting("queue_maximum", "It waits."))
    store_applications(cluster, [waiter(1), admitted])
    assert [place_in_line(each) for each in cluster.applications.order_by("submitted_at")] == [2, 1]


def test_borrowers_are_named_only_for_the_partition_of_the_wait(cluster):
    running = {"phase": "running", "allocated": {"memory-mb": GIB}}
    store_applications(cluster, [report(1, user="here", **running), report(2, partition="gpu", **running)])
    [borrower] = describe_borrowers(cluster, Waiting("cluster_full", "It waits.", borrowers=["root.ml"]))
    assert borrower.users == [("here", GIB)]


def test_a_rejection_says_so_if_not_every_queue_was_tried(cluster, monkeypatch):
    monkeypatch.setattr(rejections, "MAX_QUEUES_TRIED", 1)
    explanation = rejections.explain_rejection(cluster, Rejection(Submission("untried", queue=None)))
    assert "only the first 1 of the 2 leaf queues" in explanation


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_two_fixes_of_one_setting_end_at_the_value_that_frees_both(cluster, admin_client, order):
    store_applications(cluster, [waiter(1), waiter(2)])
    update(cluster)
    pages = {admin_client.post(DRAFT_FIX, {"application": f"app-{number}"}).url for number in order}
    assert pages == {"/clusters/plan/versions/2/?queue=root.ml"}
    assert f"now also has the fix for app-{order[1]}" in admin_client.get(pages.pop()).text
    version = cluster.versions.open().get()
    assert cluster.scheduler.written_settings(version.config, "root.ml")["max-parallel-apps"] == "3"


def test_a_second_fix_that_takes_too_long_to_work_out_is_left_to_the_user(cluster, admin_client, monkeypatch):
    monkeypatch.setattr("scheduler_ui.dashboard.views.advice.SEARCH_SECONDS", -1)
    store_applications(cluster, [waiter(1), waiter(2)])
    update(cluster)
    admin_client.post(DRAFT_FIX, {"application": "app-1"})
    assert "conflicts" in admin_client.post(DRAFT_FIX, {"application": "app-2"}).url


def test_a_fix_for_a_queue_that_the_draft_removes_does_not_bring_it_back(cluster, admin_client, admin_user):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    editing.save(cluster, admin_user, CONFIG, yarn_config({"root.queues": "etl", "root.etl.capacity": 100}))
    assert admin_client.post(DRAFT_FIX, {"application": "app-1"}, follow=True).status_code == 200
    assert "root.ml" not in cluster.versions.open().get().config


def test_a_double_click_makes_one_draft(cluster, admin_client):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    pages = {admin_client.post(DRAFT_FIX, {"application": "app-1"}).url for _ in range(2)}
    assert pages == {"/clusters/plan/versions/2/?queue=root.ml"}
    version = cluster.versions.open().get()
    assert cluster.scheduler.written_settings(version.config, "root.ml")["max-parallel-apps"] == "2"


def test_a_click_on_a_stale_page_does_not_lower_a_limit_that_was_raised_since(cluster, admin_client):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    workflow.apply(draft(cluster, [setting("root.ml", "max-parallel-apps", 9)]), ANA)
    work()
    assert "no fix any more" in admin_client.post(DRAFT_FIX, {"application": "app-1"}, follow=True).text
    assert not cluster.versions.open().exists()


def test_a_fix_is_put_in_words_and_takes_the_place_of_the_advice_for_the_first_limit(cluster, admin_client):
    held = waiter(1, document=b"")
    held.waiting.operator_advice = "Raise something else."
    store_applications(cluster, [held])
    update(cluster)
    page = admin_client.get("/clusters/plan/applications/app-1/").text
    assert "1 → <b>2</b>" in page
    assert "something else" not in page + admin_client.get("/api/v1/clusters/plan/applications/app-1/").text


def test_a_fix_of_a_list_shows_only_the_entry_that_differs(plan):
    limits = "[{users: [ana], maxapplications: 1}, {users: [bo], maxapplications: 7}]"
    cluster = plan("partitions: [{name: default, queues: [{name: root, limits: " + limits + "}]}]")
    [words] = describe_fix(cluster, [setting("root", "limits", limits.replace("1", "2"))])
    assert ("ana" in words.before, "1" in words.before, "2" in words.after) == (True, True, True)
    assert "bo" not in words.before + words.after
    assert "{" not in words.after


def test_a_viewer_sees_the_fix_and_cannot_draft_it(cluster, client, member):
    store_applications(cluster, [waiter(1, document=b"")])
    update(cluster)
    client.force_login(member(cluster, "viewers"))
    page = client.get("/clusters/plan/applications/app-1/").text
    assert "max-parallel-apps" in page
    assert "Draft this fix" not in page
    assert client.post(DRAFT_FIX, {"application": "app-1"}).status_code == 403
