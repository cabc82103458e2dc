"""Makes random stuck applications on a real scheduler, applies their fixes there, and sees which go on.

Each case has a top-level queue and users of its own, so that one running scheduler holds many that are independent.
"""

import math
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from rest_framework.test import APIClient

from scheduler_ui.clusters import setup
from scheduler_ui.clusters.advice.fixes import Fixer
from scheduler_ui.clusters.permissions import COMMAND_LINE
from scheduler_ui.clusters.sync.poll import sync_now
from scheduler_ui.schedulers.live import Credentials
from tests.support.factories import every_row
from tests.support.stuck import on_yarn, on_yunikorn

STYLES = {
    **{f"yarn-{style}": (on_yarn.running, style) for style in on_yarn.STYLES},
    **{f"yunikorn-{style}": (on_yunikorn.running, style) for style in on_yunikorn.STYLES},
}
CASES_PER_STUCK = 1.4  # In some cases nothing gets stuck.
QUIET_SECONDS = 3


@dataclass
class Tally:
    """What became of the stuck applications. The lists hold them as the API gave them."""

    freed: list = field(default_factory=list)
    still_stuck: list = field(default_factory=list)
    refused: list = field(default_factory=list)
    without_fix: list = field(default_factory=list)  # A config could have helped, so each is a failure.
    beyond_config: list = field(default_factory=list)

    @property
    def fixed(self):
        return self.freed + self.still_stuck + self.refused

    @property
    def total(self):
        return len(self.fixed) + len(self.without_fix)


def run(style, seed, count, tally):
    """Picks one stuck application in each case, until a config could help `count`, and adds the results to `tally`."""
    rng = random.Random(f"{style} {seed}")
    start, variant = STYLES[style]
    with start(rng, variant, int(count * CASES_PER_STUCK) + 2) as real:
        cluster = setup.add_live(
            f"{style}-{seed}", [real.url], Credentials(user="admin"), COMMAND_LINE, allow_apply=True
        )
        api = APIClient(SERVER_NAME="localhost")
        api.force_authenticate(User.objects.get_or_create(username="fixer", is_superuser=True)[0])
        before = settle(real)
        listed = read_applications(api, cluster)
        picked = []
        for case in real.cases:
            if len(picked) < count and (stuck := [each for each in case if before.get(each)]):
                target = listed[rng.choice(stuck)]
                (tally.beyond_config if is_beyond_config(target) else picked).append(target)
        targets = [target for target in picked if target["waiting"]["fix"]]
        tally.without_fix += [target for target in picked if not target["waiting"]["fix"]]
        while targets:
            batch, targets = split_by_overlap(targets)
            if not apply_fixes(api, cluster, real, batch):
                tally.refused += batch
                continue
            after = settle(real)
            earlier = listed
            listed = read_applications(api, cluster)
            for target in batch:
                has_gone_on = after[target["id"]] < before[target["id"]]
                (tally.freed if has_gone_on else tally.still_stuck).append(target)
                if not has_gone_on:
                    print_case(cluster, target, earlier, listed)
            targets = [listed[target["id"]] for target in targets]


def is_beyond_config(application):
    """Returns whether a namespace's annotation holds it, which is the only cause here that no config can remove."""
    waiting = application["waiting"]
    return not waiting["fix"] and "annotation" in waiting["setting_in"] + waiting["no_fix"]


def settle(real):
    """Waits until the scheduler places nothing more, and returns how many unmet requests each application has."""
    unmet = None
    while unmet != (unmet := real.count_unmet()):
        time.sleep(QUIET_SECONDS)
    return unmet


def read_applications(api, cluster):
    """Syncs until every fix is worked out, and returns the applications by id."""
    sync_now(cluster)
    fixer = Fixer(cluster)
    fixer.update(seconds=math.inf)  # On a busy machine, one sync may not get through all.
    fixer.save()
    return {row["id"]: row for row in every_row(api, f"/api/v1/clusters/{cluster}/applications/?page_size=1000")}


def print_case(cluster, target, earlier, later):
    """Prints what is needed to see why a fix did not work: its edits, the case's settings and its applications."""
    case = target["queue"].split(".")[1]
    print(f"{target['id']} is still stuck after {target['waiting']['fix']}")
    for queue in cluster.queues.filter(path__regex=rf"^root\.{case}(\.|$)"):
        print(" ", queue, cluster.scheduler.written_settings(cluster.version.config, queue.path, target["partition"]))
    for application_id, row in sorted(earlier.items()):
        if row["queue"].startswith(f"root.{case}."):
            waits = [(each["waiting"] or {}) for each in (row, later[application_id])]
            reasons = [(waiting.get("reason"), waiting.get("arithmetic")) for waiting in waits]
            print(" ", application_id, row["queue"], row["user"], row["allocated"], row["pending"], *reasons)


def split_by_overlap(targets):
    """Returns the applications whose fixes can be applied together, and those that edit a setting of one of them."""
    together = []
    later = []
    edited = Counter()
    for target in targets:
        settings = {(edit["queue"], edit["setting"]) for edit in target["waiting"]["fix"]}
        (later if any(edited[setting] for setting in settings) else together).append(target)
        edited.update(settings)
    return together, later


def apply_fixes(api, cluster, real, targets):
    """Posts the fixes as one draft, and puts it in force. Returns whether the real scheduler took it."""
    edits = [edit for target in targets for edit in target["waiting"]["fix"]]
    body = {"base": cluster.version_number, "edits": edits}
    reply = api.post(f"/api/v1/clusters/{cluster}/versions/", body, format="json")
    assert reply.status_code == 201, reply.content
    draft = cluster.versions.get(number=reply.json()["number"])
    return draft.valid and real.put_in_force(draft)
