"""The Usage page, a queue's week, and what a draft says about last week."""

import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from scheduler_ui.clusters.changes import drafts, workflow
from scheduler_ui.clusters.usage.coverage import mark_seen
from scheduler_ui.clusters.usage.demand import record_hours
from scheduler_ui.dashboard.presenters.formatting import REASON_LABELS
from scheduler_ui.dashboard.presenters.period import Period
from scheduler_ui.schedulers.model import Edit
from scheduler_ui.schedulers.record import to_seconds
from tests.support.demand import HOUR, add_demand
from tests.support.factories import TWO_TEAMS
from tests.support.page_checks import find_page_problems, text_of
from tests.support.spreadsheet import read_csv
from tests.support.usage import count_at, finished_record, store_record
from tests.support.users import ANA

USAGE = "/clusters/plan/usage/"
TABS = ["", "waits/", "guarantees/"]
DAY = timedelta(days=1)
GIB = 1024


def days_ago(count):
    return timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - count * DAY


def add_job(cluster, queue, start, gib, hours=6, wait=0, **fields):
    record = finished_record(to_seconds(start), wait, hours * 3600, {"memory-mb": gib * GIB, "vcores": 1}, queue)
    store_record(cluster, cluster.applications.count(), record, queue=queue, **fields)


def count(cluster, seen_since):
    mark_seen(cluster, seen_since, timezone.now())
    count_at(cluster, to_seconds(timezone.now()))


@pytest.fixture
def cluster(planned):
    """Gives a live cluster of 100 GiB, with no history."""
    planned.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now(), sync_seconds=3600)
    return planned


@pytest.fixture
def busy(cluster):
    """Gives the cluster after three days, in which root.ml doubled its use and was short of its guarantee."""
    add_job(cluster, "root.ml", days_ago(2), 40, wait=3600)
    add_job(cluster, "root.ml", days_ago(1), 80, wait=7200, user="<b>bo</b>")
    add_job(cluster, "root.etl.daily", days_ago(1), 20)
    count(cluster, seen_since=days_ago(3))
    add_demand(cluster, "root.ml", days_ago(1), [10 * GIB, None, 30 * GIB, 40 * GIB], guaranteed=25 * GIB)
    add_demand(cluster, "root.etl", days_ago(1), [5 * GIB] * 24, guaranteed=75 * GIB)
    record_hours(cluster, timezone.now())
    return cluster


def test_the_first_line_gives_the_finding_and_the_table_compares_with_the_period_before(admin_client, busy):
    shown = text_of(admin_client.get(f"{USAGE}?period=yesterday"))
    assert "ml used the most, 20% of the cluster&#x27;s memory, while 75% went unused" in shown
    assert "100% of the period was seen. Use rose 150% against" in shown
    assert "root 600 12 25% +150% 2 ml 480 6 20% +100% 1 etl 120 6 5.0% new 1" in shown
    assert "set this cluster's prices" in shown
    assert "GPU" not in shown


def test_a_period_that_was_partly_seen_says_so_and_is_not_compared(admin_client, busy):
    query = {"start": days_ago(4).isoformat(), "end": days_ago(0).isoformat(), "by": "user"}
    response = admin_client.get(USAGE, query)
    shown = text_of(response)
    assert f"begins on {days_ago(3):%-d %b %Y}, 00:00. 75% of the period was seen. Shares and unused" in shown
    assert "Change" not in shown.partition("Of cluster")[2]
    assert "<b>bo</b>" not in response.text


def test_the_finding_says_when_most_use_has_no_tag(admin_client, busy):
    add_job(busy, "root.ml", days_ago(1), 4, tags=["nightly"])
    count(busy, seen_since=days_ago(3))
    assert "Apart from (no tag), nightly used the most" in text_of(admin_client.get(f"{USAGE}?by=tag"))


def test_an_export_has_the_visitors_own_dates(admin_client, busy):
    admin_client.cookies["zone"] = "Asia%2FKolkata"
    page = admin_client.get(f"{USAGE}?start=2026-06-01&zone=Asia/Kolkata")
    response = admin_client.get(html.unescape(re.findall(r'href="([^"]*format=csv)"', page.text)[0]))
    assert "plan-usage-by-queue-2026-06-01.csv" in response["Content-Disposition"]
    assert read_csv(response.content)[0]["start"] == "2026-06-01T00:00:00+05:30"


def test_waiting_for_no_known_reason_is_not_the_finding(admin_client, busy):
    record = finished_record(to_seconds(days_ago(1)), wait=6 * 3600)
    record.waits[0].reason = "unknown"
    store_record(busy, 9, record)
    count(busy, seen_since=days_ago(3))
    shown = text_of(admin_client.get(f"{USAGE}waits/?period=yesterday"))
    assert "waited 8 hours, 25% of it for “queue AM limit”" in shown
    assert "Reason unknown 6 75%" in shown


def test_prices_and_gpus_add_their_columns(admin_client, busy):
    busy.update(price_per_gib_hour=2, currency="EUR", resources={"": busy.resources[""], "gpu": {"yarn.io/gpu": 4}})
    shown = text_of(admin_client.get(f"{USAGE}?period=yesterday"))
    assert "Unused capacity cost 3,600.00 of the cluster's 4,800.00 EUR" in shown
    assert "GPU-hours Cost, EUR" in shown
    assert "ml 480 6 0 960.00" in shown


def test_the_tree_of_many_queues_has_few_rows_and_leads_to_the_rest(admin_client, cluster):
    for number in range(120):
        add_job(cluster, f"root.team-{number % 6}.queue-{number}", days_ago(1), 1, hours=1)
    count(cluster, seen_since=days_ago(2))
    tree = admin_client.get(USAGE)
    assert tree.text.count('class="depth-') == 1 + 6 + 2 * 13
    assert "8 more 8 8" in text_of(tree)
    opened = admin_client.get(f"{USAGE}?open=root.team-5&shut=root.team-0&shut=root.team-1")
    assert opened.text.count('class="depth-2') == 13
    assert admin_client.get(f"{USAGE}?under=root.team-1").text.count("queue=root.team-1.queue-") == 20


def test_a_reason_leads_to_its_applications_and_its_setting(admin_client, busy):
    response = admin_client.get(f"{USAGE}waits/?period=yesterday")
    assert "Applications waited 2 hours, 100% of it for “queue AM limit”, most of all in ml" in text_of(response)
    assert "95th percentile 2 h 0 min (was 1 h 0 min)" in text_of(response)
    assert "/draft/?queue=root.ml&amp;setting=maximum-am-resource-percent" in response.text
    link = html.unescape(re.findall(r'href="([^"]*waited_for=[^"]*)"', response.text)[0])
    assert set(re.findall(r"app-\d", admin_client.get(link).text)) == {"app-1"}


@pytest.mark.parametrize(
    "config",
    [TWO_TEAMS, "partitions: [{name: default, queues: [{name: root, queues: [{name: ml}]}]}]"],
    ids=["yarn", "yk"],
)
def test_a_draft_opens_at_the_setting_behind_each_reason(admin_client, plan, config):
    definitions = plan(config, "memory=8Gi,cores=8").scheduler.definitions
    for queue, setting in {definitions.setting_behind(reason, "root.ml") for reason in REASON_LABELS} - {None}:
        response = admin_client.get("/clusters/plan/draft/", {"queue": queue, "setting": setting})
        assert response.context["editor"].form.focused_name


def test_a_period_that_has_only_just_begun_has_no_figures(admin_client, busy, monkeypatch):
    midnight = days_ago(0)
    monkeypatch.setattr(timezone, "now", lambda: midnight)
    for tab in TABS:
        assert "Nothing was recorded" in admin_client.get(f"{USAGE}{tab}?period=today").text


def test_idle_and_short_queues_lead_an_operator_to_a_draft(admin_client, client, member, busy):
    shown = text_of(admin_client.get(f"{USAGE}guarantees/?period=yesterday"))
    assert "ml wanted more than its guarantee 67% of the time, while etl left 70 GiB idle" in shown
    assert "Short 25 GiB 26.7 GiB 40 GiB 2 of 3 Try in a draft" in shown
    client.force_login(member(busy, "viewers"))
    for tab in TABS:
        assert "/draft/" not in client.get(USAGE + tab).text


def test_the_heat_maps_show_the_seven_days_that_end_the_period(admin_client, cluster):
    add_demand(cluster, "root.ml", days_ago(21), [30 * GIB] * 3, guaranteed=25 * GIB)
    record_hours(cluster, timezone.now())
    response = admin_client.get(f"{USAGE}guarantees/", {"start": days_ago(40).date(), "end": days_ago(20).date()})
    assert f"7 days to {days_ago(21):%-d %b}, by hour" in response.text
    assert '<path class="heat-above" d="M0 6h3"/>' in response.text


def test_a_queues_week_is_in_the_visitors_zone_with_unknown_hours(admin_client, busy):
    admin_client.cookies["zone"] = "Asia%2FKolkata"
    shown = text_of(admin_client.get("/clusters/plan/queues/root.ml/"))
    assert "It wanted more than its guarantee in 2 of the 3 hours seen" in shown
    assert re.search("05:30 [– ]*10 GiB [– ]*06:30 – – – – – – – 07:30 [– ]*30 GiB", shown)


def test_a_draft_says_how_often_a_losing_queue_wanted_more(admin_client, cluster):
    edits = [Edit("set", "root.etl", "capacity", "95"), Edit("set", "root.ml", "capacity", "5")]
    draft = workflow.create(drafts.propose(cluster, cluster.scheduler.edit(cluster.version.config, edits)), ANA)
    address = f"/clusters/plan/versions/{draft.number}/"
    assert "It wanted more" not in text_of(admin_client.get(address))
    for path in ("root.ml", "root.etl"):
        add_demand(cluster, path, days_ago(9), [99 * GIB], guaranteed=25 * GIB)
        add_demand(cluster, path, days_ago(2), [4 * GIB, 5 * GIB, 6 * GIB], guaranteed=25 * GIB)
    record_hours(cluster, timezone.now())
    sentences = re.findall("It wanted more .*? week", text_of(admin_client.get(address)))
    assert sentences == ["It wanted more than its new guarantee in 1 of the 3 hours seen in the last week"]


@pytest.mark.parametrize("tab", TABS)
def test_an_empty_page_says_why(admin_client, cluster, tab):
    assert "Nothing was recorded in this period" in admin_client.get(USAGE + tab).text
    refused = admin_client.get(f"{USAGE}{tab}?start=2026-02-02&end=2026-02-01")
    assert (refused.status_code, "later than the start" in refused.text) == (400, True)
    cluster.update(urls=[])
    assert "Nothing runs on a planned cluster" in admin_client.get(USAGE + tab).text


def test_a_cluster_that_was_seen_idle_says_so(admin_client, cluster):
    count(cluster, seen_since=days_ago(2))
    assert "The applications used no memory" in admin_client.get(USAGE).text
    assert "Nothing waited" in admin_client.get(f"{USAGE}waits/").text


@pytest.mark.slow
def test_last_months_cost_for_each_team_is_three_clicks_from_the_overview(go, page, cluster):
    month = Period.from_preset("last-month", datetime.now(UTC))
    cluster.update(price_per_gib_hour=1, currency="EUR")
    for queue, gib in [("root.etl.daily", 10), ("root.etl.backfill", 20), ("root.ml", 50)]:
        add_job(cluster, queue, month.start + 9 * DAY, gib)
    add_job(cluster, "root.ml", month.start - 2 * DAY, 99)
    count(cluster, seen_since=month.start - 3 * DAY)

    go("/clusters/plan/")
    page.get_by_role("link", name="Usage").click()
    page.get_by_role("link", name="Last month").click()
    expect(page.locator("#usage-table tr", has_text="etl").first).to_contain_text("180.00")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()

    rows = read_csv(download.value.path().read_bytes())
    assert {row["key"]: float(row["cost"]) for row in rows if row["parent"] == "root"} == {
        "root.etl": 180,
        "root.ml": 300,
    }
    assert sum(float(row["own_cost"]) for row in rows) == 100 * (month.seconds / HOUR.total_seconds())


@pytest.mark.slow
def test_the_pages_are_accessible_and_a_range_can_be_typed(go, page, busy):
    busy.update(price_per_gib_hour=1, currency="EUR")
    go("/clusters/plan/queues/root.ml/")
    page.get_by_text("Show the week as a table").click()
    problems = find_page_problems(page)
    for tab in reversed(TABS):
        go(f"{USAGE}{tab}?period=yesterday")
        problems += find_page_problems(page)
    assert problems == []
    page.locator(".u-over").hover(position={"x": 100, "y": 50})
    expect(page.locator(".u-series", has_text="etl")).to_contain_text("20 GiB")

    page.get_by_text("Range").click()
    page.get_by_label("From").fill(f"{days_ago(3):%Y-%m-%dT12:00}")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#usage-table tr", has_text="root").first).to_contain_text("840")
