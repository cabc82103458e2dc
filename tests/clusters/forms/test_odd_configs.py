"""Builds the forms for configs that the real schedulers were asked about, many of them odd, and types at random."""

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
