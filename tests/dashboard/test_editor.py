"""What only a draft's page has: Give, Switch, Fix it, the placement rules, the whole file, and trying a draft."""

import json

import pytest

from tests.clusters.forms.test_settings import SIZE, YARN, YUNIKORN
from tests.support.factories import TWO_TEAMS, yarn_config
from tests.support.forms import PageForm, upload
from tests.support.page_checks import text_of

PLAN = "/clusters/plan/"
RULES = "draft/?queue=&rules"
FOUR_TEAMS = yarn_config(
    {"root.queues": "a,b,c,d"}
    | {f"root.{name}.capacity": share for name, share in zip("abcd", (40, 30, 15, 15), strict=True)}
)


@pytest.fixture
def open_page(admin_client):
    return lambda path: PageForm(admin_client, PLAN + path)


def written(cluster, queue="", number=2):
    return cluster.scheduler.written_settings(cluster.versions.get(number=number).config, queue)


def shares(cluster, parent="root", setting="capacity"):
    children = cluster.scheduler.settings_of_children(cluster.versions.get(number=2).config, parent)
    return [child.get(setting) for child in children.values()]


def test_edit_continues_the_open_draft(open_page, planned):
    open_page("draft/?queue=root.ml").submit({"root.ml state": "STOPPED"})
    form = open_page("draft/?queue=root.etl")
    assert form.address == f"{PLAN}versions/2/?queue=root.etl"


def test_give_keeps_what_was_typed_and_a_second_click_gives_no_more(open_page, planned):
    form = open_page("draft/?queue=root.ml")
    for _click in range(2):
        form.submit({"points": "10", "give": "", "root.ml state": "STOPPED"})
    assert (written(planned, "root.ml"), planned.versions.count()) == ({"capacity": "35", "state": "STOPPED"}, 2)


def test_review_saves_what_was_typed_first(open_page, planned):
    form = open_page("draft/?queue=root.ml")
    form = form.after(form.submit({"root.ml state": "STOPPED"}))
    assert form.submit({"root.ml priority": "2", "review": ""}, follow=False).url == f"{PLAN}versions/2/review/"
    assert written(planned, "root.ml")["priority"] == "2"


@pytest.mark.parametrize(
    ("config", "queue", "setting", "raised"),
    [
        (YARN, "root.users", "maximum-capacity", "35"),
        (YUNIKORN, "root.services", "resources.max", "{memory: 922Gi, vcore: 230}"),
    ],
    ids=["yarn", "yunikorn"],
)
def test_give_says_that_a_maximum_stands_in_the_way_and_raises_it_if_asked(
    open_page, plan, config, queue, setting, raised
):
    cluster = plan(config, SIZE)
    form = open_page(f"draft/?queue={queue}")
    refused = form.submit({"points": "20"})
    assert "Its maximum stands in the way" in refused.text
    assert cluster.versions.count() == 1
    form.after(refused).submit({"raise_maximum": "on"})
    assert written(cluster, queue)[setting] == raised
    assert cluster.versions.get(number=2).valid


def test_give_writes_whole_gibibytes_and_cores(open_page, plan):
    cluster = plan(YUNIKORN, SIZE)
    open_page("draft/?queue=root.services").submit({"points": "10"})
    assert shares(cluster, setting="resources.guaranteed") == [
        "{memory: 717Gi, vcore: 179}",
        "{memory: 631Gi, vcore: 158}",
        "{memory: 316Gi, vcore: 79}",
    ]


@pytest.mark.parametrize(
    ("typed_with_fix", "expected"),
    [({}, ["36", "27", "13.5", "13.5", "10"]), ({"root.e capacity": "20"}, ["32", "24", "12", "12", "20"])],
)
def test_fix_it_keeps_the_value_just_typed(open_page, plan, typed_with_fix, expected):
    cluster = plan(FOUR_TEAMS)
    form = open_page("draft/")
    form = form.after(form.submit({"new-1": "e", "new-1 capacity": "10"}))
    fix = {"fix": cluster.versions.get(number=2).findings[0].message}
    for _click in range(2):
        form.client.post(form.address, form.values | fix | typed_with_fix)
    assert shares(cluster) == expected


def test_switching_to_weights_changes_no_size(open_page, planned):
    open_page("draft/").submit({"switch_to": "weights", "switch_scope": "tree", "switch": ""})
    assert shares(planned) + shares(planned, "root.etl") == ["75w", "25w", "50w", "50w"]
    assert all(change.before == change.after for change in planned.versions.get(number=2).changes)


def test_a_switch_that_the_scheduler_would_refuse_says_why(open_page, planned):
    assert "Try the whole tree" in open_page("draft/").submit({"switch_to": "absolute amounts"}).text
    assert planned.versions.count() == 1


def test_legacy_rules_stay_legacy_when_one_is_added_moved_and_removed(open_page, plan):
    cluster = plan(YARN, SIZE)
    new_rule = {"subject": "group", "matches": "ads", "queue": "root.product.ads", "position": "1"}
    typed = {f"queue-mappings new {name}": value for name, value in new_rule.items()}
    open_page(RULES).submit(typed | {"queue-mappings 1 remove": "on"})
    assert written(cluster) == {"queue-mappings": "g:ads:root.product.ads,g:ml:root.data.ml,u:%user:root.users.%user"}


def test_a_rule_that_only_json_can_express_converts_them_all(open_page, plan):
    cluster = plan(YARN, SIZE)
    open_page(RULES).submit({"queue-mappings new policy": "reject"})
    settings = written(cluster)
    assert settings.keys() == {"mapping-rule-format", "mapping-rule-json"}
    rules = json.loads(settings["mapping-rule-json"])["rules"]
    assert [rule["policy"] for rule in rules] == ["custom", "custom", "user", "reject"]
    assert cluster.versions.get(number=2).valid


def test_a_release_without_json_rules_refuses_such_a_rule(open_page, planned):
    planned.update(release="3.3.6")
    assert "Before Hadoop 3.4" in open_page(RULES).submit({"queue-mappings new policy": "reject"}).text


def test_yunikorn_rules_are_added_and_reordered_and_keep_the_comments(open_page, plan):
    cluster = plan(YUNIKORN, SIZE)
    new_rule = {"filter": "allow", "groups": "data", "queue": "root.batch.spark", "position": "2"}
    open_page(RULES).submit({f"placementrules new {name}": value for name, value in new_rule.items()})
    config = cluster.versions.get(number=2).config
    assert config.index("provided") < config.index("root.batch.spark") < config.index("value: namespace")
    assert "# A pod that names no queue" in config


def test_a_link_to_a_rules_finding_opens_the_rules(open_page, plan):
    plan(YARN, SIZE)
    assert "queue-mappings new policy" in open_page("draft/?queue=&setting=mapping-rule-json").names


def test_placement_is_checked_on_the_draft_and_compared_with_today(open_page, plan, admin_client):
    plan(YARN, SIZE)
    open_page(RULES).submit({"queue-mappings 2 queue": "root.research"})
    shown = text_of(admin_client.get(f"{PLAN}versions/2/?queue=&rules&user=lena&groups=ml"))
    assert "it lands in root.research." in shown
    assert "Today it lands in root.data.ml." in shown


def test_global_settings_offer_the_common_ones(open_page, planned):
    open_page("draft/?queue=").submit({"maximum-applications": "500", "legacy-queue-mode.enabled": "false"})
    assert written(planned) == {"maximum-applications": "500", "legacy-queue-mode.enabled": "false"}


def test_a_wildcard_template_is_edited(open_page, planned):
    setting = "auto-queue-creation-v2.leaf-template.capacity"
    open_page("draft/?queue=root.*").submit({f"root.* {setting}": "2"})
    assert written(planned, "root.*") == {setting: "2w"}


@pytest.mark.parametrize(
    ("parent", "words"),
    [("root.nowhere", "There is no queue"), ("root.research", "is a leaf"), ("root.data", "does not auto-create")],
)
def test_what_if_says_why_no_queue_is_added(open_page, plan, admin_client, parent, words):
    plan(YARN, SIZE)
    open_page("draft/?queue=root.research").submit({"root.research priority": "1"})
    page = admin_client.get(f"{PLAN}versions/2/?new=2&under={parent}")
    assert words in page.context["what_if_form"].errors["under"][0]


def test_the_whole_file_is_pasted_and_merges_with_a_change_made_meanwhile(open_page, planned):
    stale = open_page("draft/?file")
    open_page("draft/?queue=root.ml").submit({"root.ml state": "STOPPED"})
    stale.submit({"text": TWO_TEAMS.replace(">75<", ">60<").replace(">25<", ">40<").replace("\n", "\r\n")})
    assert written(planned, "root.ml") == {"capacity": "40", "state": "STOPPED"}
    assert "\r" not in planned.versions.get(number=2).config


def test_a_pasted_fragment_adds_to_the_draft(open_page, planned):
    open_page("draft/?queue=root.ml").submit({"root.ml state": "STOPPED"})
    open_page("draft/?file").submit({"text": "yarn.scheduler.capacity.root.ml.priority=2"})
    assert written(planned, "root.ml") == {"capacity": "25", "state": "STOPPED", "priority": "2"}


def test_a_refused_upload_has_its_error_on_the_field_and_is_kept(open_page, planned):
    form = open_page("draft/?file")
    refused = form.submit({"file": upload(YUNIKORN, "queues.yaml")})
    assert list(refused.context["editor"].file_form.errors) == ["text"]
    assert form.after(refused).values["text"] == [YUNIKORN.replace("\n", "\r\n")]


@pytest.mark.parametrize(
    ("parent", "words"),
    [("root.nowhere", "There is no queue"), ("root.services", "is a leaf")],
)
def test_what_if_on_yunikorn_says_so_too(open_page, plan, admin_client, parent, words):
    plan(YUNIKORN, SIZE)
    open_page("draft/?queue=root.services").submit({"root.services maxapplications": "1"})
    assert (
        words in admin_client.get(f"{PLAN}versions/2/?new=2&under={parent}").context["what_if_form"].errors["under"][0]
    )
