"""Two editors, outside changes, stale pages and repeated submits, in any order, lose no edit and hide no change."""

import random
from html import unescape
from typing import NamedTuple
from xml.etree import ElementTree

import pytest
import yaml
from django.contrib.auth.models import User
from django.test import Client

from scheduler_ui.clusters.changes import editing, running_config, workflow
from scheduler_ui.clusters.models import ConfigVersion
from scheduler_ui.schedulers.changes.merge import MergeConflict
from scheduler_ui.schedulers.model import Edit, UnusableInput
from tests.support.factories import yarn_config
from tests.support.forms import PageForm
from tests.support.users import ANA, BO

EXISTS = "exists"
STEPS = 70


class YarnCase:
    config = "<!-- Keep this -->\n" + yarn_config(
        {"root.queues": "a,b", "root.a.capacity": "1w", "root.b.capacity": "1w", "root.a.user-limit-factor": "2"}
    )
    size = "memory=100Gi,cores=100"
    numbers = ("user-limit-factor", "max-parallel-apps")
    acl = "acl_submit_applications"
    first_setting = ("capacity", "1w")

    def read(self, text):
        """Returns every value by queue and setting, read without the product's own parser."""
        values = {}
        for element in ElementTree.fromstring(text):
            queue, _, setting = element.findtext("name").removeprefix("yarn.scheduler.capacity.").rpartition(".")
            if setting == "queues":
                values |= {(f"{queue}.{name}", EXISTS): "yes" for name in element.findtext("value").split(",")}
            else:
                values[queue, setting] = element.findtext("value")
        return values


class YuniKornCase:
    config = """# Keep this
partitions:
  - name: default
    queues:
      - name: root
        queues:
          - name: a
            maxapplications: 2
          - name: b
"""
    size = "memory=100Gi,cores=100"
    numbers = ("maxapplications", "properties.priority.offset")
    acl = "submitacl"
    first_setting = ("maxapplications", "9")

    def read(self, text):
        values = {}
        for queue in yaml.load(text, yaml.BaseLoader)["partitions"][0]["queues"][0]["queues"]:
            path = f"root.{queue.pop('name')}"
            properties = {f"properties.{key}": value for key, value in queue.pop("properties", {}).items()}
            values |= {(path, key): value for key, value in (queue | properties | {EXISTS: "yes"}).items()}
        return values


class Form(NamedTuple):
    """A page that is open in a browser, with what its user has typed."""

    user: object
    draft: ConfigVersion | None
    page: PageForm
    typed: dict[str, str]
    shown: str
    edited: str  # The text that the user means to have.


class Team:
    def __init__(self, case, cluster, seed, api, browsers):
        self.case = case
        self.cluster = cluster
        self.random = random.Random(seed)
        self.api = api
        self.browsers = browsers  # By user.
        self.forms = []
        self.conflicts = 0
        self.merges = 0

    def random_edits(self, text):
        queues = [queue for queue, setting in self.case.read(text) if setting == EXISTS]
        queue = self.random.choice([queues[0], queues[-1]])  # Few enough for the editors to meet.
        other = f"root.{self.random.choice('cd')}"
        match self.random.choice(["number", "number", "number", "acl", "unset", "tree"]):
            case "number":
                return [Edit("set", queue, self.random.choice(self.case.numbers), str(self.random.randint(3, 6)))]
            case "acl":
                return [Edit("set", queue, self.case.acl, self.random.choice(["ana", "ana,bo", "cy etl"]))]
            case "unset":
                return [Edit("set", queue, self.random.choice([*self.case.numbers, self.case.acl]), "")]
        return [Edit("remove", other)] if other in queues else [Edit("add", other, *self.case.first_setting)]

    def user(self):
        return self.random.choice(list(self.browsers))

    def some_draft(self):
        return self.random.choice([None, *self.cluster.versions.open().order_by("number")])

    def open_page(self):
        """Opens a queue's form and types one number. Any other edit is typed into the whole file."""
        user = self.user()
        draft = self.some_draft() or self.cluster.versions.own_draft(user)
        shown = (draft or self.in_force()).config
        (edit,) = self.random_edits(shown)
        edited = self.cluster.scheduler.edit(shown, [edit])
        address = f"/clusters/plan/versions/{draft.number}/" if draft else "/clusters/plan/draft/"
        if edit.action == "set" and edit.setting in self.case.numbers:
            page = PageForm(self.browsers[user], f"{address}?queue={edit.queue}")
            typed = {f"{edit.queue} {edit.setting}": edit.value}
        else:
            page = PageForm(self.browsers[user], f"{address}?file=")
            typed = {"text": edited}
        self.forms.append(Form(user, draft, page, typed, shown, edited))

    def submit(self):
        """Submits any of the latest pages. It stays open, so it may be submitted again."""
        if not self.forms:
            return
        user, draft, page, typed, shown, edited = self.random.choice(self.forms[-4:])
        editing.update_own_draft(self.cluster, user, draft)
        theirs = editing.merge_target(self.cluster, user, draft).config

        def save(choices):
            reply = page.submit(typed, follow=False)
            if "/conflicts/" in reply.get("Location", ""):
                reply = self.browsers[user].post(reply.url, choices)
                if reply.status_code == 200:
                    raise MergeConflict([question.disagreement for question in reply.context["questions"]])
            return editing.merge_target(self.cluster, user, draft).config

        saved = self.check_merge(shown, edited, theirs, save)
        count = self.cluster.versions.count()
        if self.case.read(saved) == self.expect(shown, edited, theirs, "mine")[0]:
            assert save({}) == saved, "A second click changes nothing."
            assert self.cluster.versions.count() == count

    def carry_and_apply(self):
        draft = self.some_draft()
        if draft is None:
            return

        def rebase(choices):
            editing.rebase(draft, BO, choices)
            return draft.config

        self.check_merge(draft.base_config, draft.config, self.in_force().config, rebase)
        self.check_effects(draft)
        if draft.valid:
            workflow.apply(draft, ANA, draft.digest)
            assert self.in_force().config == draft.config

    def change_outside(self):
        """The scheduler reports another config, without our comments."""
        text = self.in_force().config
        reported = self.cluster.scheduler.edit(text, self.random_edits(text)).split("\n", 1)[1]
        running_config.record_config(self.cluster, reported)
        assert self.case.read(self.in_force().config) == self.case.read(reported)

    def revert(self):
        versions = list(self.cluster.versions.filter(status="applied").exclude(base_number=None).order_by("number"))
        if not versions:
            return
        version = self.random.choice(versions)
        theirs = self.in_force().config

        def revert(choices):
            try:
                return editing.revert(version, choices).config
            except MergeConflict:
                raise
            except UnusableInput as error:
                if "nothing to undo" not in str(error):
                    raise
                return theirs

        self.check_merge(version.config, version.base_config, theirs, revert)

    def in_force(self):
        self.cluster.refresh_from_db()
        return self.cluster.version

    def expect(self, base, mine, theirs, winner):
        """Returns the merged values if `winner` wins every conflict, and the conflicts by queue and setting."""
        base, mine, theirs = map(self.case.read, (base, mine, theirs))
        merged = {}
        conflicts = set()
        for queue in {queue for queue, _ in base | mine | theirs}:
            old, my, their = ({key: side[key] for key in side if key[0] == queue} for side in (base, mine, theirs))
            if old and old not in (my, their) and bool(my) != bool(their):
                conflicts.add((queue, ""))
                merged |= my if winner == "mine" else their
                continue
            for key in old | my | their:
                if my.get(key) == old.get(key):
                    merged[key] = their.get(key)
                elif their.get(key) in (old.get(key), my.get(key)):
                    merged[key] = my.get(key)
                else:
                    conflicts.add(key)
                    merged[key] = (my if winner == "mine" else their).get(key)
        return {key: value for key, value in merged.items() if value}, conflicts

    def check_merge(self, base, mine, theirs, action):
        winner = self.random.choice(["mine", "theirs"])
        expected, conflicts = self.expect(base, mine, theirs, winner)
        choices = {}
        if conflicts:
            with pytest.raises(MergeConflict) as raised:
                action({})
            assert {(each.queue, each.setting) for each in raised.value.disagreements} == conflicts
            choices = {each.id: winner for each in raised.value.disagreements}
        result = action(choices)
        assert self.case.read(result) == expected
        assert "Keep this" in result
        self.conflicts += bool(conflicts)
        self.merges += len({base, mine, theirs}) == 3 and not conflicts
        return result

    def check_effects(self, draft):
        before, after = self.case.read(draft.base_config), self.case.read(draft.config)
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        reply = self.api.get(f"/api/v1/clusters/plan/versions/{draft.number}/").json()
        listed = {(each["queue"], each["setting"]): (each["before"], each["after"]) for each in reply["settings"]}
        page = unescape(self.browsers[self.user()].get(f"/clusters/plan/versions/{draft.number}/review/").text)
        for key in changed:
            queue, setting = key
            if setting == EXISTS:
                assert ("root", "queues") in listed
            else:
                assert listed[key] == (before.get(key, ""), after.get(key, ""))
                assert f'title="{setting}"' in page
                assert queue in draft.changed_queues
        assert bool(reply["summary"]) >= bool(changed)
        assert "changed" not in reply["summary"]


@pytest.mark.slow
@pytest.mark.parametrize("case", [YarnCase(), YuniKornCase()], ids=["yarn", "yunikorn"])
def test_no_edit_is_lost_without_a_conflict(case, plan, api):
    browsers = {User.objects.create_superuser(name): Client() for name in ("ana", "bo")}
    for user, browser in browsers.items():
        browser.force_login(user)
    conflicts = merges = 0
    for seed in range(3):
        cluster = plan(case.config, case.size)
        team = Team(case, cluster, seed, api, browsers)
        steps = [team.open_page, team.submit, team.carry_and_apply, team.change_outside, team.revert]
        for step in team.random.choices(steps, weights=[5, 6, 1, 2, 1], k=STEPS):
            step()
        conflicts += team.conflicts
        merges += team.merges
        cluster.delete()
    assert conflicts >= 5, "The run must meet conflicts,"
    assert merges >= 20, "and true three-way merges."
