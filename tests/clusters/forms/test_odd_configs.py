"""Builds the forms for configs that the real schedulers were asked about, many of them odd, and types at random."""

import json
import random
from pathlib import Path

import pytest
from django.http import QueryDict

from scheduler_ui.clusters.forms.config import GlobalForm, QueueForm, RulesForm
from scheduler_ui.clusters.forms.inputs import html_name
from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.model import UnusableInput
from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from tests.judges.compare import read_cases

SCHEDULERS = Path(__file__).parents[2] / "schedulers"
TEXTS = ["", "1", "-1", "0.3", "2w", "50%", "8Gi", "*", "a b", "ana,bo", "root.a", "(", "${x}", "<&>", "{a: 1}", "null"]


def forms_for(cluster, config, chance):
    try:
        queues = [section.queue for section in cluster.scheduler.read_settings(config) if section.queue]
    except UnusableInput:
        return []
    return [(RulesForm, ""), (GlobalForm, ""), (QueueForm, chance.choice(queues or ["root"]))]


def random_input(form, chance):
    name, field = chance.choice(list(form.input_fields.items()))
    data = QueryDict(mutable=True)
    for each in field.widget.inputs:
        data[html_name(name, each.name)] = chance.choice(list(each.choices or TEXTS))
    return data


@pytest.mark.parametrize(("kind", "cases"), [("yarn", "recorded"), ("yunikorn", "odd")])
def test_an_untouched_form_keeps_the_text_and_typing_gives_a_readable_one_or_an_error(kind, cases):
    chance = random.Random(14)
    cluster = Cluster(kind=kind)
    edited_count = 0
    for case in chance.sample(list(read_cases(SCHEDULERS / kind / "engine" / f"{cases}.jsonl.gz")), 60):
        config = case["config"] if isinstance(case["config"], str) else write_xml(case["config"])
        for form_class, queue in forms_for(cluster, config, chance):
            untouched = form_class(cluster, config, queue, {}, QueryDict())
            assert untouched.is_valid()
            assert untouched.edited == config
            form = form_class(cluster, config, queue, {}, random_input(untouched, chance))
            if form.is_valid() and form.edited != config:
                assert cluster.scheduler.read_settings(form.edited) != cluster.scheduler.read_settings(config)
                edited_count += 1
    assert edited_count > 20


ODD_PARTS = [None, "", " ", "x", "a\nb", "${x}", 3, True, [], [None], [[]], ["*"], {}, {"users": "3"}, {"memory": None}]
LIMIT = {"limit": "few", "users": ["ana"], "groups": ["etl"], "maxapplications": 1, "maxresources": {"memory": "1Gi"}}
PARENT_RULE = {"name": "tag", "value": "team", "parent": {"name": "user"}, "filter": {"type": "deny"}}
RULE = {"name": "fixed", "value": "a", "create": True, "filter": {"users": ["a{1,3}"]}, "parent": PARENT_RULE}
JSON_RULE = {"type": "user", "matches": "ana", "policy": "custom", "customPlacement": "root.a", "create": True,
             "parentQueue": "root", "fallbackResult": "skip"}  # fmt: skip


def spoil(data, chance):
    """Returns a copy of plain data in which a few parts, at any depth, are odd."""
    if chance.random() < 0.08:
        return chance.choice(ODD_PARTS)
    if isinstance(data, dict):
        return {key: spoil(value, chance) for key, value in data.items()}
    return [spoil(item, chance) for item in data] if isinstance(data, list) else data


def odd_yunikorn_config(chance):
    settings = {"limits": [LIMIT, LIMIT], "resources": {"max": {"memory": "1Gi"}}, "submitacl": "*", "parent": True}
    root = {"name": "root"} | {key: spoil(value, chance) for key, value in settings.items()}
    return json.dumps({"partitions": [{"name": "default", "placementrules": spoil([RULE], chance), "queues": [root]}]})


def odd_yarn_config(chance):
    settings = {"mapping-rule-format": "json", "mapping-rule-json": json.dumps(spoil({"rules": [JSON_RULE]}, chance))}
    for key in ("a.capacity", "a.maximum-capacity", "state", "acl_submit_applications", "maximum-allocation-mb"):
        settings[f"root.{key}"] = chance.choice([*TEXTS, "[", "[]", "[memory]", "[memory=,=1]", "[kind=1]"])
    return write_xml(
        {f"yarn.scheduler.capacity.{key}": value for key, value in (settings | {"root.queues": "a"}).items()}
    )


def untouched_input(form):
    """Returns what a browser sends: no line break from a text box, and the first choice of a select with no match."""
    data = QueryDict(mutable=True)
    for name, field in form.input_fields.items():
        for each in field.widget.inputs:
            text = field.shown[each.name].replace("\n", "")
            data[html_name(name, each.name)] = (
                next(iter(each.choices)) if text not in (each.choices or [text]) else text
            )
    return data


@pytest.mark.parametrize(("kind", "odd_config"), [("yarn", odd_yarn_config), ("yunikorn", odd_yunikorn_config)])
def test_any_odd_value_is_described_and_outlasts_an_untouched_form(kind, odd_config):
    chance = random.Random(14)
    cluster = Cluster(kind=kind)
    for _ in range(200):
        config = odd_config(chance)
        for section, settings in cluster.scheduler.read_settings(config).items():
            for setting, value in settings.items():
                assert isinstance(cluster.scheduler.definitions.find(section.queue, setting).describe(value), str)
        for form_class, queue in [(RulesForm, ""), (QueueForm, "root")]:
            shown = form_class(cluster, config, queue, {})
            untouched = form_class(cluster, config, queue, {}, untouched_input(shown))
            assert (untouched.is_valid(), untouched.edited) == (True, config)
            form_class(
                cluster, config, queue, {}, random_input(shown, chance) if shown.input_fields else None
            ).is_valid()
