"""When fixes are worked out, kept and dropped, and the button that drafts one. The cluster has no scheduler."""

import math

import pytest

from scheduler_ui.clusters.advice import search
from scheduler_ui.clusters.advice.fixes import NO_NODE, Fixer
from scheduler_ui.clusters.advice.line import place_in_line
from scheduler_ui.clusters.changes import workflow
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.schedulers.limit_raiser import round_up
from scheduler_ui.schedulers.live import Limit, Request, Waiting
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


def test_a_fix_for_an_earlier_config_is_dropped_even_with_no_time_for_a_search(cluster):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    workflow.apply(draft(cluster, [setting("root.ml", "user-limit-factor", 2)]), ANA)
    assert update(cluster, seconds=-1) == [{}]
    assert update(cluster) == [{"max-parallel-apps": "2"}]


def test_a_double_click_makes_one_draft(cluster, admin_client):
    store_applications(cluster, [waiter(1)])
    pages = {admin_client.post(DRAFT_FIX, {"application": "app-1"}).url for _ in range(2)}
    assert pages == {"/clusters/plan/versions/2/"}
    version = cluster.versions.open().get()
    assert cluster.scheduler.written_settings(version.config, "root.ml")["max-parallel-apps"] == "2"


def test_a_click_on_a_stale_page_does_not_lower_a_limit_that_was_raised_since(cluster, admin_client):
    store_applications(cluster, [waiter(1)])
    update(cluster)
    workflow.apply(draft(cluster, [setting("root.ml", "max-parallel-apps", 9)]), ANA)
    work()
    assert "no fix any more" in admin_client.post(DRAFT_FIX, {"application": "app-1"}, follow=True).text
    assert not cluster.versions.open().exists()


def test_a_viewer_sees_the_fix_and_cannot_draft_it(cluster, client, member):
    store_applications(cluster, [waiter(1, document=b"")])
    update(cluster)
    client.force_login(member(cluster, "viewers"))
    page = client.get("/clusters/plan/applications/app-1/").text
    assert "max-parallel-apps" in page
    assert "Draft this fix" not in page
    assert client.post(DRAFT_FIX, {"application": "app-1"}).status_code == 403
