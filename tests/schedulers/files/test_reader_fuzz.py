"""Damaged configs, through every reader. FUZZ_EXAMPLES=20000 makes it a long run."""

import json
import os
import re
from contextlib import suppress
from random import Random

import pytest

from scheduler_ui.runtime.folders import ASSETS
from scheduler_ui.schedulers import get_scheduler
from scheduler_ui.schedulers.files import decode, find_config, parse_resources, read_site
from scheduler_ui.schedulers.model import Edit, Scenario, Submission, UnusableInput
from tests.support.factories import TWO_TEAMS

QUEUES = """partitions:
  - name: default
    placementrules: [{name: tag, value: namespace, create: true, filter: {type: allow, users: ["a.*"]}}]
    queues:
      - name: root
        submitacl: "*"
        childtemplate: &small {maxapplications: 2, resources: {max: {memory: 1Gi}}}
        queues:
          - {name: etl, parent: true, childtemplate: *small, properties: {application.sort.policy: fifo}}
          - name: ml
            resources: {guaranteed: {memory: 10Gi, vcore: 4}, max: {memory: 20Gi, vcore: 8000m}}
            limits: [{limit: each, users: ["*"], maxapplications: 3}]
"""
PROPERTIES = dict(re.findall("<name>(.*?)</name><value>(.*?)<", TWO_TEAMS))
SEEDS = [
    TWO_TEAMS,
    QUEUES,
    json.dumps([{"Classification": "capacity-scheduler", "Properties": PROPERTIES}]),
    "".join(f"{key}={value}\n" for key, value in PROPERTIES.items()),
    "kind: ConfigMap\ndata:\n  queues.yaml: |\n" + re.sub("(?m)^", "    ", QUEUES),
    *(path.read_text() for path in sorted((ASSETS / "examples").rglob("*.*ml"))),
]
TOKENS = r"""-1 0 1e999 NaN Infinity 0x7f 1_0 ٣ ² 3w 50% [memory=1] [memory=50%,vcores=2w] [] {} ~ null * . .. , root
${x} &a *a <<: !!binary !!set ? --- | > # \ \u0000 \ud800 &#0; &amp; <![CDATA[ <!DOCTYPE <!-- " ' : = % (a+)+$"""
ODD = [*TOKENS.split(), *" \0\t\r\n\x85\u2028\ufeff😀", "", "9" * 19, "9" * 5000, "[" * 2000, "a." * 500]


def damaged(text, random):
    pieces = re.findall(r"\w+|\s+|.", text)
    numbers = [at for at, piece in enumerate(pieces) if piece[0].isdigit()]
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.choice(numbers if numbers and random.random() < 0.3 else range(len(pieces)))
        pieces[at] = random.choice([random.choice(ODD), random.choice(pieces), pieces[at] + random.choice(ODD)])
    lines = "".join(pieces).splitlines(keepends=True)
    if random.random() < 0.3:
        lines[random.randrange(len(lines))] = random.choice(["", *lines])
    return "".join(lines)


def read_in_every_way(text, seed):
    with suppress(UnusableInput):
        read_site(text)
    with suppress(UnusableInput):
        kind, config, _, site, *_ = find_config(decode(text.encode()))
        scheduler, size = get_scheduler(kind), parse_resources(["memory=100Gi,cores=100"], kind)
        running = find_config(seed)
        for current in {None, running.text if running.scheduler == kind else None}:
            scheduler.evaluate(Scenario(config, size, site, current, [Submission(queue="root.ml")], explain=True))
        scheduler.same_config(config, config)
        for form in scheduler.export_formats:
            scheduler.export(config, form)
        scheduler.settings_of_children(config, "root")
        scheduler.edit(config, [Edit("add", "root.new"), Edit("remove", "root.ml")])


@pytest.mark.parametrize("number", range(len(SEEDS)))
def test_a_damaged_config_is_read_or_refused_and_never_crashes(number):
    random = Random(number)
    for _ in range(int(os.environ.get("FUZZ_EXAMPLES", 40))):
        read_in_every_way(damaged(SEEDS[number], random), SEEDS[number])
