import json
from contextlib import suppress

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_ui.schedulers.files import find_config, parse_resources, read_site
from scheduler_ui.schedulers.files.wrappers import Wrapper
from scheduler_ui.schedulers.model import Edit, Submission, UnusableInput
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.schedulers.yunikorn.config.test_editing import SHARED
from tests.support.yunikorn_configs import CONFIG, evaluate

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

DATA = yaml.safe_load(CONFIG)
LAYOUTS = [CONFIG, CONFIG.replace("\n", "\r\n"), SHARED, yaml.dump(DATA), json.dumps(DATA), json.dumps(DATA, indent=1)]
VALUES = {
    "resources.max": ["", "{vcore: 1}", "{memory: 1Gi, vcore: 2}"],
    "resources.guaranteed": ["", "{gpu: 1}"],
    "childtemplate.resources.max": ["", "{vcore: 3}"],
    "maxapplications": ["", "7"],
    "submitacl": ["", "*", " ops", " "],
    "properties.a.b": ["", "null", "x: y # z", "é\n😀"],
    "limits": ["", '[{users: ["*"], maxapplications: 1}]', "[{users: [a]}, {users: [b]}]"],
}
SIGNS = st.sampled_from([*"\t\n\r :?-#'\",[]{}!|>%~\0\ufeff", "&a ", "*small", "<<: ", "---\n", "!!int ", "yarn.x="])


def every_queue(config, path="root"):
    found = {path: scheduler.written_settings(config, path)}
    for child in scheduler.settings_of_children(config, path):
        found |= every_queue(config, child)
    return found


@st.composite
def damaged_configs(draw):
    text = draw(st.sampled_from([*LAYOUTS, scheduler.export(CONFIG, "configmap").text]))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(SIGNS | st.text(max_size=3)) + text[start + draw(st.integers(0, 12)) :]
    return text


@quick
@given(st.sampled_from(LAYOUTS), st.data())
def test_edits_change_what_they_name_and_nothing_else(config, data):
    expected, edits = every_queue(config), []
    for number in range(data.draw(st.integers(1, 6))):
        path = data.draw(st.sampled_from(sorted(expected)))
        action = data.draw(st.sampled_from(["set", "set", "add", "remove"]))
        if action == "add":
            edits.append(Edit("add", f"{path}.new{number}"))
            expected[edits[-1].queue] = {}
        elif action == "remove" and path != "root":
            edits.append(Edit("remove", path))
            expected = {each: kept for each, kept in expected.items() if not f"{each}.".startswith(f"{path}.")}
        else:
            setting = data.draw(st.sampled_from(sorted(VALUES)))
            edits.append(Edit("set", path, setting, data.draw(st.sampled_from(VALUES[setting]))))
            expected[path] = {
                name: value for name, value in (expected[path] | {setting: edits[-1].value}).items() if value
            }
    assert every_queue(scheduler.edit(config, edits)) == expected


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r")), st.sampled_from(["", "\n", " ", "\n \n", "\t"]))
def test_an_exported_configmap_reads_back_as_the_same_text(tail, head):
    config = head + CONFIG + tail
    [wrapped] = scheduler.find_in_wrapper(Wrapper(scheduler.export(config, "configmap").text))
    assert wrapped.config.text == config


@quick
@given(damaged_configs() | st.text())
def test_no_text_crashes_a_reader(text):
    evaluation = evaluate(text, current=CONFIG, submit=[Submission("ana", queue="root.data.x")], explain=True)
    assert evaluation.valid is all(finding.level == "warning" for finding in evaluation.findings)
    assert scheduler.same_config(text, CONFIG) is scheduler.same_config(CONFIG, text)
    for read in (
        find_config,
        read_site,
        every_queue,
        lambda text: parse_resources([text], "yunikorn"),
        lambda text: scheduler.edit(text, [Edit("add", "root.x"), Edit("set", "root", "submitacl", "*")]),
        lambda text: scheduler.edit(CONFIG, [Edit("set", "root.data", "limits", text)]),
    ):
        with suppress(UnusableInput):
            read(text)
