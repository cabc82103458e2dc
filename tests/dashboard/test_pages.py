"""What the pages show, without a browser."""

import gzip
import re
from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters.models import Cluster, UsageSample
from scheduler_ui.dashboard.presenters.capacity_bar import Usage, draw_bar
from scheduler_ui.dashboard.presenters.formatting import format_before_and_after
from tests.support.factories import NOON, TWO_TEAMS
from tests.support.large_cluster import LEAF, addresses, large_cluster
from tests.support.page_checks import PAGE_BUDGET_BYTES, text_of

LARGE = "/clusters/large/"


def queues_in_tree(response):
    return re.findall(r'href="/clusters/large/queues/([^"?]+)/', response.text)


def measure_pages(client, cluster):
    """Returns the query count and the gzipped size of each page, and deletes the cluster."""
    query_counts = []
    sizes = {}
    for address in addresses(cluster):
        client.get(address)  # Fills Django's own caches.
        with CaptureQueriesContext(connection) as queries:
            response = client.get(address)
        assert response.status_code == 200
        query_counts.append(len(queries))
        sizes[address] = len(gzip.compress(response.content, compresslevel=6))
    cluster.delete()
    return query_counts, sizes


@pytest.mark.slow
def test_a_larger_cluster_needs_no_more_queries_and_keeps_to_the_size_budget(admin_client):
    small_counts, _ = measure_pages(admin_client, large_cluster(2, 150))
    large_counts, sizes = measure_pages(admin_client, large_cluster(6, 900))
    assert all(large <= small for small, large in zip(small_counts, large_counts, strict=True))
    assert max(small_counts) <= 16
    assert {address: size for address, size in sizes.items() if size > PAGE_BUDGET_BYTES} == {}


def test_the_tree_opens_to_a_bounded_number_of_rows(admin_client, large):
    response = admin_client.get(f"{LARGE}queues/")
    assert 40 < len(queues_in_tree(response)) < 90
    assert "9 more" in text_of(response)


def test_the_address_opens_and_closes_branches(admin_client, large):
    shown = queues_in_tree(admin_client.get(f"{LARGE}queues/?shut=root.team-0&shut=root.team-1&open=root.team-2"))
    assert {path.rpartition(".")[0] for path in shown} == {"", "root", "root.team-2"}


def test_a_search_of_the_tree_keeps_ancestors(admin_client, large):
    shown = queues_in_tree(admin_client.get(f"{LARGE}queues/?search=TEAM-1.queue-48"))
    assert shown == ["root", "root.team-1", "root.team-1.queue-48"]


def test_folded_siblings_are_all_listed_under_their_parent(admin_client, large):
    assert len(queues_in_tree(admin_client.get(f"{LARGE}queues/?under=root.team-1"))) == 2 + 49


@pytest.mark.parametrize("name", ["activity", "applications"])
def test_a_lists_export_links_keep_its_filters(admin_client, large, name):
    api = f"/api/v1{LARGE}{name}/"
    links = rf'href="{api}([^"]*)"'
    assert re.findall(links, admin_client.get(f"{LARGE}{name}/").text) == ["?format=csv", ""]
    filtered = admin_client.get(f"{LARGE}{name}/?user=bo")
    assert re.findall(links, filtered.text) == ["?user=bo&amp;format=csv", "?user=bo"]


def test_a_bar_reads_out_its_figures_and_marks_overflow():
    drawn = draw_bar(Usage("vcores", 4, 6, 8, 10))
    assert "6 cores used, 4 cores guaranteed, 8 cores pending, 10 cores maximum" in drawn
    assert re.findall(r'class="([a-z ]+)"', drawn) == ["bar overflows", "used", "borrowed", "pending", "guarantee"]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (1 << 20, 838_861, ("1,024", "819 GiB")),
        (524_288, 524_300, ("512", "512.01 GiB")),
        (0, 1536, ("0", "1.5 GiB")),
        (0, 0, ("0", "0")),
    ],
)
def test_a_before_and_after_share_a_unit_and_differ(before, after, shown):
    assert format_before_and_after("memory-mb", before, after) == shown


def test_tabs_count_the_matches_of_the_other_filters(admin_client, large):
    shown = text_of(admin_client.get(f"{LARGE}applications/?queue=root.team-1&phase=failed"))
    assert "All 40 Waiting 2 Running 2 Failed 3 Finished 33" in shown
    assert shown.count("orders-daily") == 3


def test_an_empty_tab_points_to_the_matches_elsewhere(admin_client, large):
    assert "1 under All" in text_of(admin_client.get(f"{LARGE}applications/?search=_000001&waiting=true"))


@pytest.mark.parametrize(("query", "cause"), [("state=asleep", "The states are"), ("cursor=x", "The cursor")])
def test_a_bad_filter_is_named(admin_client, large, query, cause):
    assert cause in text_of(admin_client.get(f"{LARGE}applications/?{query}"))


def test_a_poll_offers_new_applications_and_moves_no_row(admin_client, large):
    seen = large.applications.order_by("-submitted_at")[3].submitted_at
    shown = text_of(admin_client.get(f"{LARGE}applications/", headers={"X-Newest": seen.isoformat()}))
    assert "Show 3 new" in shown
    assert "_000119" not in shown


def test_a_poll_of_an_unchanged_cluster_is_answered_with_nothing(admin_client, large, monkeypatch):
    monkeypatch.setattr("scheduler_ui.dashboard.views.base.AGE_REFRESH_SECONDS", 1e12)
    seen = {"X-Seen": admin_client.get(LARGE).context["page_revision"]}
    assert admin_client.get(LARGE, headers=seen).status_code == 204
    large.record_change()
    assert admin_client.get(LARGE, headers=seen).status_code == 200


def test_a_stale_cluster_keeps_its_data_under_a_banner(admin_client, large):
    large.update(sync_seconds=10, synced_at=timezone.now() - timedelta(minutes=5), sync_error="rm-1 refused.")
    shown = text_of(admin_client.get(LARGE))
    assert "This data is out of date: last synced 5 min ago" in shown
    assert "rm-1 refused." in shown
    assert "5 applications wait" in shown


def test_a_nameless_application_that_vanished_shows_its_id_and_when_it_was_last_seen(admin_client, large):
    gone = large.applications.filter(document=b"")
    gone.update(name="", phase="vanished", state="vanished", dropped_at=timezone.now())
    response = admin_client.get(f"{LARGE}applications/{gone.get()}/")
    assert f"<h1>{gone.get()}</h1>" in response.text
    assert "how it ended is not known. Last seen" in text_of(response)


def test_a_gap_in_the_history_stays_a_gap(admin_client, large):
    now = timezone.now()
    UsageSample.objects.filter(start__range=(now - timedelta(minutes=40), now - timedelta(minutes=20))).delete()
    history = admin_client.get(f"{LARGE}history/{LEAF}/?range=1h", headers={"Accept": "application/json"}).json()
    assert [used for _, used, *_ in history["points"][:-1]].count(None) == 1


def test_the_apis_history_is_by_default_the_day_before_its_end(api, large):
    queue = large.queues.get(path=LEAF)
    UsageSample.objects.create(queue=queue, start=NOON - timedelta(days=2), end=NOON)
    (sample,) = api.get(f"/api/v1{LARGE}queues/{LEAF}/history/", {"end": NOON.isoformat()}).json()
    assert datetime.fromisoformat(sample["start"]) == NOON - timedelta(days=1)


@pytest.mark.parametrize("path", [f"queues/{LEAF}/history/", "workload/"])
def test_the_api_takes_a_time_whose_offset_is_not_quoted(api, large, path):
    assert api.get(f"/api/v1{LARGE}{path}?start=2026-06-01T12:00+02:00&end=2026-06-02").status_code == 200


def test_times_follow_the_visitors_zone(admin_client, large):
    admin_client.cookies["zone"] = "Asia%2FTokyo"
    assert "JST" in text_of(admin_client.get(f"{LARGE}history/{LEAF}/"))


def test_the_top_bar_links_only_to_ones_own_draft(admin_client, large):
    assert "Draft 3" not in text_of(admin_client.get(LARGE))
    large.versions.filter(number=3).update(author="admin")
    assert "Draft 3" in text_of(admin_client.get(LARGE))


def test_a_queues_changes_include_those_that_change_no_size(admin_client, large):
    large.versions.filter(number=2).update(changes=[], changed_queues=[LEAF])
    for path, is_listed in [(LEAF, True), ("root.team-0", False)]:
        assert ("/versions/2/" in admin_client.get(f"{LARGE}versions/?queue={path}").text) == is_listed


@pytest.mark.parametrize("page", ["//127.0.0.1:1/", "http://127.0.0.1:1/", "clusters", ""])
def test_retry_returns_only_to_a_page_of_this_site(admin_client, large, page):
    assert admin_client.post(f"{LARGE}retry/", {"next": page}).url == LARGE


def test_a_single_cluster_is_the_home_page(admin_client, planned):
    assert admin_client.get("/").url == "/clusters/plan/"


def test_only_an_admin_adds_clusters(client, planned, member):
    client.force_login(member(planned, "operators"))
    assert client.post("/add/", {"action": "examples"}).status_code == 403


def test_an_imported_config_gets_its_size(admin_client):
    typed = {"action": "import", "name": "next", "text": TWO_TEAMS, "memory": 400, "cores": 32}
    assert "etl 75% 300 GiB" in text_of(admin_client.post("/add/", typed, follow=True))


def test_a_refused_import_names_the_cause_and_keeps_the_input(admin_client):
    typed = {"action": "import", "name": "next", "memory": 400, "cores": 32}
    response = admin_client.post("/add/", typed | {"text": TWO_TEAMS.replace(">75<", ">61<")})
    assert "86%" in response.context["import_form"].errors["text"][0]
    assert "&gt;61&lt;" in response.text
    assert not Cluster.objects.exists()


def test_a_user_who_is_linked_to_the_provider_is_not_offered_to_change_a_password(admin_client, admin_user, settings):
    settings.OIDC_ISSUER = "https://id.example.com"
    assert "Change password" in admin_client.get("/clusters/").text
    admin_user.identities.create(issuer=settings.OIDC_ISSUER, subject="1")
    assert "Change password" not in admin_client.get("/clusters/").text


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(admin_client, client, planned, member):
    secret = admin_client.post("/tokens/", {"name": "report", "days": 7}).context["secret"]
    assert secret not in admin_client.get("/tokens/").text
    revoke = {"revoke": Token.objects.find(secret).pk}
    client.force_login(member(planned, "viewers"))
    client.post("/tokens/", revoke)
    assert Token.objects.find(secret)
    admin_client.post("/tokens/", revoke)
    assert not Token.objects.find(secret)


def test_the_size_of_the_next_queue_is_fetched_for_a_parent_with_a_hash_in_its_name(admin_client, plan):
    rules = "[{name: provided, create: true}]"
    queues = "[{name: root, submitacl: '*', queues: [{name: 'c#', parent: true}]}]"
    plan(f"partitions: [{{name: default, placementrules: {rules}, queues: {queues}}}]")
    address = "/clusters/plan/queues/root.c%23/"
    assert f'hx-get="{address}?new=1"' in admin_client.get(address).text


def test_a_queue_shows_its_kind_exact_sizes_and_templates(admin_client, large):
    queue = large.queues.get(path="root.team-1")
    queue.templates = {"common": {"priority": "1"}, "leaf": {"capacity": "2w"}, "parent": {"capacity": "3w"}}
    queue.save()
    shown = text_of(admin_client.get(f"{LARGE}queues/root.team-1/"))
    assert f"Type parent Mode {queue.mode} Creation method static Auto-creation eligibility " in shown
    assert "Common template priority = 1 Leaf template capacity = 2w Parent template capacity = 3w" in shown
    assert f"memory-mb={queue.partitions[''].guaranteed['memory-mb']}," in shown
