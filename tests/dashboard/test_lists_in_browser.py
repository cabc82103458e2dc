"""Finding applications, and the age and scope of every figure, in Chromium.

The site runs in this process and has no worker, so that each test decides when a sync happens.
"""

import csv
import io
import re
import threading
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.models import Node, Replay, UsageSample
from scheduler_ui.clusters.replays import actions
from scheduler_ui.clusters.sync import rows
from scheduler_ui.clusters.sync.store import store_applications
from scheduler_ui.clusters.usage import samples
from scheduler_ui.schedulers.live import Limit, Waiting
from scheduler_ui.schedulers.model import Edit, Queue, Share
from tests.support.browser import new_page
from tests.support.factories import NOON, report
from tests.support.page_checks import find_page_problems
from tests.support.real import eventually
from tests.support.resource_manager import stand_in
from tests.support.syncing import next_sync
from tests.support.users import BO
from tests.support.yunikorn import yunikorn

pytestmark = pytest.mark.slow

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
GIB = {"memory-mb": 1024, "vcores": 1}
SIZE = {"memory-mb": 102_400, "vcores": 100}
PATHS = ["root", "root.etl", "root.etl.daily", "root.etl.backfill", "root.ml"]
HELD = {"state": "ACCEPTED", "phase": "waiting", "waiting": Waiting("queue_am_limit", "No room for its AM.")}
POD_NAME = "kubernetes.io/meta/podName"


class Visitor:
    """A signed-in admin's page, whose clock the test can move."""

    def __init__(self, page, site_url, session):
        self.page = page
        self.site_url = site_url
        self.main = page.get_by_role("main")
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": site_url}])
        page.clock.install()

    def go(self, path):
        self.page.goto(f"{self.site_url}/clusters/plan/{path}")

    def click(self, name, **options):
        with self.page.expect_navigation():
            self.main.get_by_role("link", name=name, **options).first.click()

    def choose(self, menu, item):
        self.main.locator("summary", has_text=menu).click()
        with self.page.expect_navigation():
            self.main.locator(".menu[open]").get_by_role("link", name=item).click()

    def search(self, text):
        """Types in the page's search box, and waits until the address follows."""
        with self.page.expect_navigation():
            self.main.get_by_role("searchbox").fill(text)

    def wait(self, seconds):
        self.page.clock.fast_forward(seconds * 1000)

    def poll(self):
        """Moves the clock on to the next poll, and waits for its reply."""
        with self.page.expect_response(lambda response: "x-seen" in response.request.headers):
            self.wait(5)

    def ids(self):
        return self.main.locator("tbody code").all_inner_texts()

    def ids_in_exports(self):
        """Returns the ids behind the list's CSV button, and those behind its JSON button."""
        csv_reply, json_reply = (
            self.page.request.get(self.site_url + self.main.get_by_role("link", name=name).get_attribute("href"))
            for name in ("CSV", "JSON")
        )
        in_csv = [row["id"] for row in csv.DictReader(io.StringIO(csv_reply.body().decode("utf-8-sig")))]
        return in_csv, [row["id"] for row in json_reply.json()["results"]]


@pytest.fixture
def session(admin_client, settings):
    return admin_client.cookies[settings.SESSION_COOKIE_NAME]


@pytest.fixture
def visitor(live_server, session, browser):
    """Gives a visitor in Berlin. The test fails if a script fails."""
    with new_page(browser, timezone_id="Europe/Berlin") as page:
        page.context.add_cookies([{"name": "zone", "value": "Europe%2FBerlin", "url": live_server.url}])
        yield Visitor(page, live_server.url, session)
        assert page.console_messages == []


@pytest.fixture
def cluster(transactional_db, planned):
    """Gives a live cluster that has just synced."""
    planned.update(urls=["http://127.0.0.1:1"], resources={"": SIZE})
    store(planned)
    return planned


def store(cluster, *reports, paths=PATHS, guaranteed=GIB, limits=None):
    """Stores these applications and queues, as a sync would."""
    store_applications(cluster, reports)
    shares = dict.fromkeys(cluster.resources, Share(guaranteed, maximum=SIZE, ceiling=SIZE))
    parents = {"root", "root.etl"}
    queues = [Queue(path, "parent" if path in parents else "leaf", partitions=shares) for path in paths]
    rows.store_queues(cluster, queues, limits or {})
    now = timezone.now()
    samples.record(cluster, now)
    cluster.record_change(synced_at=now, sync_due_at=now + HOUR, sync_error="")


def job(number, **fields):
    """Returns a report of an application that was submitted this many hours after noon, UTC."""
    return report(number, **{"submitted_at": NOON + number * HOUR, "document": b""} | fields)


def ended(number, minutes, **fields):
    end = NOON + number * HOUR + minutes * MINUTE
    return job(number, **{"state": "FINISHED", "phase": "finished", "finished_at": end} | fields)


@pytest.fixture
def five(cluster):
    store(
        cluster,
        ended(1, minutes=5, queue="root.etl.daily"),
        ended(2, minutes=150, state="KILLED", phase="failed", user="bo"),
        ended(3, minutes=1, queue="root.etl.daily", user="bo"),
        job(4, queue="root.etl.daily", user="bo"),
        job(5, **HELD),
    )


# Finding applications


def test_the_controls_filter_by_state_and_time_and_rows_show_their_duration(five, visitor):
    visitor.go("applications/")
    visitor.choose("State", "Killed")
    assert visitor.ids() == ["app-2"]
    expect(visitor.main.locator("tbody tr")).to_contain_text(re.compile(r"01 Jun 16:00\s+2 h 30 min"))
    visitor.click("state: KILLED")
    visitor.choose("Time", "Submitted in the last hour")
    assert visitor.ids() == []
    assert find_page_problems(visitor.page) == []


def test_a_typed_time_gives_the_same_rows_on_the_page_in_exports_and_in_another_zone(five, visitor, session, browser):
    visitor.go("applications/?user=bo")
    visitor.main.locator("summary", has_text="Time").click()
    visitor.main.get_by_label("Submitted after").fill("2026-06-01T17:00")  # 15:00 UTC.
    with visitor.page.expect_navigation():
        visitor.main.get_by_role("button", name="Filter").click()
    assert urlsplit(visitor.page.url).query == "user=bo&submitted_after=2026-06-01T15:00:00Z"
    expect(visitor.main.get_by_label("Submitted after")).to_have_value("2026-06-01T17:00")

    with new_page(browser, timezone_id="Asia/Tokyo") as page:
        colleague = Visitor(page, visitor.site_url, session)
        colleague.go("")  # Stores the zone.
        for address in (visitor.page.url, visitor.page.url.removesuffix("Z")):
            for person, shown_time in [(visitor, "17:00:00 CEST"), (colleague, "00:00:00 JST")]:
                person.page.goto(address)
                expect(person.main.locator(".chips")).to_contain_text(shown_time)
                assert (person.ids(), *person.ids_in_exports()) == (["app-4", "app-3"],) * 3


def test_a_partition_gives_the_same_rows_on_the_page_and_in_exports(cluster, visitor):
    cluster.update(resources={"": SIZE, "gpu": SIZE})
    store(cluster, job(1), job(2, partition="gpu"))
    visitor.go("applications/")
    for partition, ids in [("gpu", ["app-2"]), ("default", ["app-1"]), ("All partitions", ["app-2", "app-1"])]:
        visitor.choose("artition", partition)
        assert (visitor.ids(), *visitor.ids_in_exports()) == (ids, ids, ids)


def test_obvious_filters_work_and_the_rest_are_named(five, visitor):
    visitor.go("applications/?finished_after=2026-06-01T16:00Z&colour=red")
    assert visitor.ids() == ["app-2"]
    expect(visitor.main).to_contain_text("“colour” is not a filter, and was ignored. The filters are alive_after")
    visitor.go("applications/")
    visitor.search("state:killed")
    expect(visitor.main.locator("tbody code")).to_have_text(["app-2"])
    visitor.search("state:asleep")
    expect(visitor.main.get_by_role("alert")).to_contain_text("In state:asleep: The states are NEW")
    visitor.search("colour:red")
    expect(visitor.main).to_contain_text("“colour:red” names no filter")


def test_a_queue_is_found_as_the_list_spells_it_and_clicks_keep_the_other_filters(five, visitor):
    visitor.go("applications/?phase=finished")
    visitor.click("bo", exact=True)
    assert visitor.ids() == ["app-3"]
    visitor.click("etl.daily")
    assert visitor.ids() == ["app-3"]
    visitor.go("applications/")
    visitor.search("queue:etl.daily")
    expect(visitor.main.locator("tbody code")).to_have_text(["app-4", "app-3", "app-1"])


@pytest.mark.parametrize("typed", ["job 3", "app-3"])
def test_back_returns_to_the_list(five, visitor, typed):
    visitor.go("applications/?user=bo")
    visitor.search(typed)
    visitor.click("job 3")
    visitor.page.go_back()
    expect(visitor.main.locator("tbody code")).to_have_text(["app-3"])
    expect(visitor.main.get_by_role("searchbox")).to_have_value(typed)


def test_enter_opens_a_whole_id(five, visitor):
    visitor.go("applications/")
    visitor.search("app-3")
    visitor.page.keyboard.press("Enter")
    expect(visitor.main.get_by_role("heading", level=1)).to_have_text("job 3")


def test_retry_returns_to_the_list(cluster, five, visitor):
    cluster.update(synced_at=timezone.now() - HOUR, sync_error="rm-1 refused.")
    visitor.go("applications/?user=bo")
    visitor.search("queue:etl")
    visitor.main.get_by_role("button", name="Retry").click()
    expect(visitor.main.get_by_role("status")).to_have_text("Asking the scheduler again.")
    assert visitor.ids() == ["app-4", "app-3"]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("GPU", ["b"]),
        ("default", ["a", "c"]),
        ("RACK-2", ["b", "c"]),
        ("partition:default rack:rack-2", ["c"]),
        ("HOST-A", ["a"]),
    ],
)
def test_nodes_are_found_by_partition_and_rack_in_any_case(cluster, visitor, typed, names):
    for name, partition, rack in [("a", "", "/rack-1"), ("b", "gpu", "/rack-2"), ("c", "", "/rack-2")]:
        Node.objects.create(cluster=cluster, name=f"host-{name}", partition=partition, rack=rack, state="RUNNING")
    visitor.go("nodes/")
    visitor.search(typed)
    expect(visitor.main.locator("tbody code")).to_have_text([f"host-{name}" for name in names])


# On a real YuniKorn


@pytest.fixture(scope="module")
def shim():
    with yunikorn() as driver:
        yield driver


@pytest.fixture
def kube(transactional_db, shim, mirror):
    return mirror(shim.url, name="plan")


def test_applications_that_a_restart_lost_are_counted_listed_and_shown_as_past(shim, kube, visitor):
    lost = {shim.run(), shim.run()}
    next_sync(kube)
    with yunikorn() as restarted:
        kube.update(urls=[restarted.url])
        restarted.run()
        next_sync(kube)
        kube.update(poll_state=kube.poll_state | {"replay_progress_at": 0})  # The wait for a replay is over.
        next_sync(kube)
    visitor.go("")
    visitor.click("2 applications vanished")
    assert set(visitor.ids()) == lost
    expect(visitor.main.locator(".tabs [aria-current]")).to_have_text("Vanished 2")
    visitor.main.locator("tbody a").first.click()
    expect(visitor.main.get_by_role("heading", name="Allocations")).to_have_text("Allocations when last seen")


def test_each_run_of_one_id_has_its_own_page(shim, kube, visitor):
    shim.finish(shim.run(id="nightly", user="ana"))
    next_sync(kube)
    shim.run(id="nightly", user="bo")
    next_sync(kube)
    visitor.go("applications/?id=nightly")
    visitor.main.locator("tbody th a").last.click()
    expect(visitor.main.locator(".status-line")).to_contain_text(re.compile(r"Completed\s+ana"))
    visitor.click("Submitted")
    expect(visitor.main.locator(".status-line")).to_contain_text(re.compile(r"Running\s+bo"))


def test_a_pods_name_finds_its_application_even_after_it_has_ended(shim, kube, visitor):
    application = shim.run(tags={POD_NAME: "orders-driver", "kubernetes.io/label/spark-role": "driver"})
    shim.ask(application, tags={POD_NAME: "orders-exec-7"})
    eventually(lambda: len(shim.get(f"partition/default/application/{application}")["allocations"]) == 2)
    next_sync(kube)
    shim.finish(application)
    next_sync(kube)
    visitor.go("applications/?phase=finished")
    visitor.search("orders-exec-7 type:spark")
    expect(visitor.main.locator("tbody code")).to_have_text([application])


def test_a_rejected_applications_missing_queue_is_no_link(shim, kube, visitor):
    application = shim.submit(queue="root.default.typo")
    eventually(lambda: next_sync(kube) and kube.applications.filter(application_id=application))
    visitor.go(f"applications/{application}/")
    expect(visitor.main.locator(".status-line")).to_contain_text("in root.default.typo, which does not exist")
    expect(visitor.main.locator(".status-line").get_by_role("link", name="typo")).to_have_count(0)


# Ages


def test_the_list_of_clusters_ages_through_an_outage(cluster, visitor):
    visitor.page.goto(f"{visitor.site_url}/clusters/")
    row = visitor.main.locator("tbody tr")
    expect(row).to_contain_text(re.compile(r"\d s ago"))
    cluster.update(synced_at=timezone.now() - 10 * MINUTE, sync_error="rm-1 refused.")
    visitor.poll()
    expect(row).to_contain_text("Stale: 10 min ago")


def test_a_poll_renews_every_figure_of_a_queue(cluster, visitor):
    visitor.go("queues/root.ml/")
    expect(visitor.main.locator("figcaption")).to_contain_text("nothing waited")
    limit = Limit("AM memory", 1024, 7168, "memory-mb", user="ana")
    store(cluster, job(1, **HELD), guaranteed={"memory-mb": 3072}, limits={"root.ml": [limit]})
    visitor.poll()
    expect(visitor.main.locator(".bars")).to_contain_text("3 GiB guaranteed")
    expect(visitor.main.locator("#settings")).to_contain_text("memory-mb=3072")
    expect(visitor.main.locator("#users")).to_contain_text("1 GiB of 7 GiB")
    expect(visitor.main.locator("figcaption")).to_contain_text("Up to 1 waited")

    visitor.main.get_by_label("Find a user").fill("half typed")
    store(cluster, limits={"root.ml": [Limit("AM memory", 2048, 7168, "memory-mb", user="ana")]})
    visitor.poll()
    expect(visitor.main.locator("#users")).to_contain_text("2 GiB of 7 GiB")
    expect(visitor.main.get_by_label("Find a user")).to_have_value("half typed")
    expect(visitor.main.get_by_label("Find a user")).to_be_focused()


def test_a_draft_follows_its_replay_without_reloading(cluster, visitor):
    cluster.update(allow_apply=True, writable=True)
    config = cluster.scheduler.edit(cluster.version.config, [Edit("set", "root.ml", "user-limit-factor", "2")])
    draft = workflow.create(drafts.propose(cluster, config), BO)
    replay = actions.propose(draft, Replay.Kind.COMPARE)
    replay.base = cluster.version
    replay.save()
    visitor.go("versions/2/review/")
    note = visitor.main.get_by_label("Note")
    note.fill("half typed")
    Replay.objects.update(status=Replay.Status.FAILED)
    visitor.wait(seconds=2)
    expect(visitor.main.locator("#latest-replay")).to_contain_text("The replay failed.")
    expect(note).to_have_value("half typed")


def test_the_age_counts_on_during_a_pause(cluster, visitor):
    visitor.go("")
    visitor.page.get_by_role("button", name="Pause").click()
    store(cluster, job(1, **HELD))
    visitor.wait(seconds=180)
    expect(visitor.page.locator("#age")).to_have_text("Synced 3 min ago")
    expect(visitor.main.get_by_role("heading", level=1)).to_have_text("Nothing is waiting")
    visitor.page.get_by_role("button", name="Resume").click()
    visitor.poll()
    expect(visitor.page.locator("#age")).to_have_text(re.compile(r"Synced \d+ s ago"))
    expect(visitor.main.get_by_role("heading", level=1)).to_contain_text("1 application waits")


def test_a_page_that_polls_do_not_renew_keeps_the_age_of_its_figures(cluster, visitor):
    visitor.go("history/root.ml/")
    store(cluster, job(1, **HELD))
    visitor.wait(seconds=180)
    reload_link = visitor.page.get_by_role("link", name="Reload for newer data")
    expect(reload_link).to_be_visible()
    expect(visitor.page.locator("#age")).to_have_text("Synced 3 min ago")
    assert find_page_problems(visitor.page) == []
    reload_link.click()
    expect(visitor.main).to_contain_text("Up to 1 waited")


def test_the_top_bar_fits_at_its_fullest(cluster, visitor):
    page = visitor.page
    cluster.update(synced_at=timezone.now() - 48 * HOUR)  # The age is then a whole date.
    visitor.go("history/root.ml/")
    cluster.record_change()
    visitor.poll()
    expect(page.get_by_role("link", name="Reload for newer data")).to_be_visible()
    page.locator(".top-bar summary span").evaluate_all("names => names.forEach(name => name.append('w'.repeat(60)))")
    page.locator("#draft").evaluate("""place => place.innerHTML = '<a class="tag">Applying 1234</a>'""")
    for width in (390, 1024, 1241, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator(".top-bar").bounding_box()["height"] == 44  # One row.


def test_a_wait_does_not_grow_during_an_outage(cluster, visitor):
    last_sync = timezone.now() - HOUR
    store(cluster, job(1, submitted_at=last_sync - MINUTE / 2, **HELD))
    cluster.update(synced_at=last_sync)
    visitor.go("")
    expect(visitor.main.locator("#live tbody tr")).to_contain_text(re.compile(r"Waiting.*30 s", re.S))


def test_a_hung_scheduler_is_told_from_a_missing_worker(cluster, visitor, monkeypatch):
    monkeypatch.setattr("scheduler_ui.clusters.sync.schedule.LATE_AFTER", timedelta(0))
    cluster.update(synced_at=timezone.now() - MINUTE, allow_apply=True, writable=True)
    config = cluster.scheduler.edit(cluster.version.config, [Edit("set", "root.ml", "user-limit-factor", "2")])
    workflow.apply(workflow.create(drafts.propose(cluster, config), BO), BO)
    visitor.go("versions/2/")
    banner = visitor.main.locator(".stale")
    expect(banner).to_contain_text("No worker has started the sync")

    def sync_as_worker():
        next_sync(cluster)
        connection.close()

    may_hang_up = threading.Event()
    with stand_in(lambda request: may_hang_up.wait() and None) as scheduler:
        cluster.update(urls=[scheduler.url])
        worker = threading.Thread(target=sync_as_worker)
        worker.start()
        try:
            for notice in (banner, visitor.main.get_by_role("status")):
                expect(notice).to_contain_text("waiting for the scheduler's answer since")
                expect(notice).not_to_contain_text("worker")
        finally:
            may_hang_up.set()
            worker.join()


# Scope


@pytest.fixture
def two_partitions(cluster):
    """One application waits in the default partition of root.etl.daily, and two in root.ml's gpu partition."""
    cluster.update(resources={"": SIZE, "gpu": SIZE})
    in_gpu = [job(number, partition="gpu", **HELD) for number in (2, 3)]
    store(cluster, job(1, queue="root.etl.daily", **HELD), *in_gpu)


def test_the_overview_shows_all_partitions_or_the_chosen_one(two_partitions, visitor):
    headline = visitor.main.get_by_role("heading", level=1)
    visitor.go("")
    expect(headline).to_have_text("3 applications wait in 2 queues and 2 partitions")
    visitor.choose("All partitions", "gpu")
    expect(headline).to_contain_text("2 applications wait in 1 queue of the gpu partition")
    expect(visitor.main.locator("#live tbody tr")).to_have_count(1)
    expect(visitor.main).to_contain_text("1 waits in the default partition")
    expect(visitor.main.locator("figcaption")).to_contain_text(re.compile("in the gpu partition.*Up to 2 waited"))
    assert find_page_problems(visitor.page) == []
    visitor.click("2", exact=True)
    assert visitor.ids() == ["app-3", "app-2"]


def test_the_tree_and_a_queue_count_only_the_chosen_partition(two_partitions, visitor):
    visitor.go("queues/")
    ml = visitor.main.locator("tbody tr", has_text="ml")
    expect(ml).not_to_contain_text("Starved")
    visitor.choose("Partition", "gpu")
    expect(ml).to_contain_text("Starved")
    expect(visitor.main.locator("tbody tr", has_text="daily")).not_to_contain_text("Starved")
    visitor.click("root", exact=True)
    visitor.click("2 applications wait")
    assert visitor.ids() == ["app-3", "app-2"]
    visitor.go("queues/root.ml/")
    expect(visitor.main.locator(".status-line")).to_contain_text("Nothing is waiting in the default partition")
    expect(visitor.main).to_contain_text("2 wait in the gpu partition")


@pytest.fixture
def history(cluster):
    """Gives root.ml 36 hours of samples, with a gap of four hours after the first 20. Returns when they end."""
    now = timezone.now()
    queue = cluster.queues.get(path="root.ml")
    queue.samples.all().delete()
    for start, end, gib in [(40, 30, 10), (30, 20, 50), (16, 0, 20)]:
        used = {"memory-mb": gib * 1024}
        UsageSample.objects.create(queue=queue, start=now - start * HOUR, end=now - end * HOUR, used=used)
    return now


def test_the_history_says_how_much_was_recorded_and_its_table_shows_gaps_and_links(cluster, history, visitor):
    before, during = (history - hours * HOUR for hours in (35, 25))
    store_applications(cluster, [ended(1, 0, submitted_at=before, finished_at=before), job(2, submitted_at=during)])
    visitor.go("queues/root.ml/?range=30d")
    expect(visitor.main.locator("figcaption")).to_contain_text("only 1 d 12 h was recorded. In that time, use peaked")
    visitor.click("Show as a table")
    gap = "Nothing was recorded"
    expect(visitor.main.locator("tbody td:nth-child(3)")).to_have_text([gap, "10 GiB", "50 GiB", gap, "20 GiB"])
    visitor.main.locator("tbody tr", has_text="50 GiB").get_by_role("link").click()
    expect(visitor.main.locator("tbody code")).to_have_text(["app-2"])


def test_hovering_reads_the_step_under_the_pointer_and_a_click_says_that_states_are_todays(history, visitor):
    start, end = (int((history - hours * HOUR).timestamp()) for hours in (50, 0))
    visitor.go(f"queues/root.ml/?range={start}-{end}")
    plot = visitor.main.locator(".u-over")
    used = visitor.main.locator(".u-series", has_text="Used").locator(".u-value")
    for hours_ago, shown in [(41, "–"), (31, "10 GiB"), (21, "50 GiB"), (17, "–"), (1, "20 GiB")]:
        plot.hover(position={"x": plot.bounding_box()["width"] * (50 - hours_ago) / 50, "y": 50})
        expect(used).to_have_text(shown)
    plot.click()
    expect(visitor.main).to_contain_text("Their states and reasons are those of the last sync")


def test_a_queue_with_a_dot_in_its_name_stays_under_its_parent(cluster, visitor):
    store(cluster, paths=[*PATHS, "root.etl.john.doe"])
    visitor.go("queues/")
    expect(visitor.main.locator("th.depth-0")).to_have_text(["root"])
    expect(visitor.main.locator("th.depth-2")).to_have_text(["backfill", "daily", "john.doe"])
    visitor.click("john.doe")
    expect(visitor.main.locator("h1")).to_have_text("root.etl.john.doe")
    expect(visitor.main.locator("h1 a")).to_have_text(["root", "etl"])


def test_a_second_click_posts_a_form_once(cluster, visitor):
    visitor.go("queues/root.ml/")
    posts = []
    # With an empty reply, the page stays as it does while a slow reply is on its way.
    visitor.page.route("**/draft/**", lambda route: (posts.append(route.request), route.fulfill(status=204)))
    for seconds_since_last_click in (0, 0, 10):
        visitor.wait(seconds_since_last_click)
        visitor.main.get_by_role("button", name="Preview").click()
    visitor.poll()
    assert len(posts) == 2
