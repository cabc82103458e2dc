"""Tests reading and editing a config's text, and transfers of capacity."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_ui.schedulers.model import Edit, Scenario, UnusableInput
from scheduler_ui.schedulers.yarn import scheduler
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import read_properties, write_xml
from scheduler_ui.schedulers.yarn.config.settings import GLOBAL_SETTINGS, QUEUE_SETTINGS
from tests.support import yarn_configs
from tests.support.yarn_configs import AMOUNTS, NESTED, PAIR, VECTORS, WEIGHTS, lines, memory, scenario
from tests.support.yarn_odd_cases import CAPACITIES

XML = f"""<?xml version="1.0"?>
<configuration>
\t<!-- Ünïcode, and <property> in a comment -->
\t<property>
\t\t<name>{PREFIX}root.queues</name>
\t\t<value>a, b</value>
\t</property>
\t<property><name>{PREFIX}root.a.capacity</name><!-- <value>1</value> --><value>70</value></property>
\t<property name="{PREFIX}root.b.capacity" value="30"/>
\t<property><name>{PREFIX}queue-mappings</name><value/></property>
\t<property><name>other.key</name><value>kept</value></property>
</configuration>
""".replace("\n", "\r\n")


def edited(config, *edits):
    return scheduler.edit(config, [Edit(*edit) for edit in edits])


def test_only_the_edited_value_differs():
    assert edited(XML, ("set", "root.a", "capacity", "60")) == XML.replace(">70<", ">60<")


def test_an_empty_value_is_filled_in_place():
    assert edited(XML, ("set", "", "queue-mappings", "u:a&b:a")) == XML.replace(
        "<value/>", "<value>u:a&amp;b:a</value>"
    )


def test_a_new_key_follows_its_queue_in_the_same_layout():
    new = f"\t<property><name>{PREFIX}root.a.state</name><value>STOPPED</value></property>\r\n"
    assert edited(XML, ("set", "root.a", "state", "STOPPED")) == XML.replace(
        "\t<property name", new + "\t<property name"
    )


def test_adding_and_removing_a_queue_gives_back_the_text():
    added = edited(XML, ("add", "root.c"), ("set", "root.c", "capacity", "0"))
    assert list(scheduler.settings_of_children(added, "root")) == ["root.a", "root.b", "root.c"]
    assert edited(added, ("remove", "root.c")) == XML


def test_removing_a_queue_takes_its_descendants_and_spares_a_longer_name():
    config = lines(NESTED | {"root.queues": "a,ab", "root.ab.capacity": "30"})
    assert edited(config, ("remove", "root.a")) == lines(
        {"root.queues": "ab", "root.b.capacity": "30", "root.ab.capacity": "30"}
    )


def test_a_queue_added_again_starts_afresh():
    config = edited(lines(NESTED), ("remove", "root.a"), ("add", "root.a"), ("set", "root.a", "capacity", "5"))
    assert scheduler.settings_of_children(config, "root")["root.a"] == {"capacity": "5"}
    assert scheduler.written_settings(config, "root.a.x") == {}


def test_a_repeated_key_is_changed_where_it_counts_and_deleted_everywhere():
    config = lines({"root.a.capacity": "1"}) + lines(PAIR)
    assert edited(config, ("set", "root.a", "capacity", "60")) == config.replace("=70", "=60")
    assert "root.a.capacity" not in edited(config, ("set", "root.a", "capacity", ""))


@pytest.mark.parametrize(
    "edit",
    [
        ("add", "root.a"),
        ("add", "root.x,y"),
        ("add", "root.none.x"),
        ("remove", "root"),
        ("remove", "root.none"),
        ("set", "root.a", "", "1"),
        ("set", "root.a", "state", "\x00"),
    ],
)
def test_an_impossible_edit_is_refused(edit):
    with pytest.raises(UnusableInput):
        edited(XML, edit)


def test_lines_keep_the_spaces_of_an_acl():
    assert read_properties("# note\r\na= \r\nb= ops\r\nc = 5\r\n") == {"a": " ", "b": " ops", "c": "5"}


def test_a_value_on_a_line_may_be_quoted():
    assert read_properties('a=" "') == {"a": " "}


def test_written_names_settings_as_edits_do():
    dotted = {"accessible-node-labels.gpu.capacity": "5", "auto-queue-creation-v2.template.capacity": "1w"}
    config = edited(XML, *(("set", "root.a", *pair) for pair in dotted.items()))
    assert scheduler.written_settings(config, "root.a") == {"capacity": "70", **dotted}


values = st.text(st.characters(exclude_categories=("Cs", "Cc", "Cn")) | st.sampled_from('\n\r\t\\=&<# "'), max_size=12)
properties = st.dictionaries(values.map(lambda name: f"{PREFIX}{name}x"), values.filter(bool), max_size=6)
changes = st.lists(
    st.tuples(st.sampled_from(["root.a", "root.b", "root.a.x"]), st.sampled_from(["capacity", "state"]), values)
)


@given(properties)
def test_an_export_reads_back_the_same(properties):
    config = write_xml(properties)
    for form in ("properties", "xml"):
        config = scheduler.export(config, form).text
        assert read_properties(config) == properties
    assert scheduler.same_config(config, scheduler.export(config, "properties").text)


@given(st.sampled_from([XML, lines(NESTED), lines(PAIR).strip(), "<configuration/>", ""]), changes)
def test_edits_change_what_they_name_and_nothing_else(config, changes):
    expected = read_properties(config) | {f"{PREFIX}{queue}.{setting}": value for queue, setting, value in changes}
    result = edited(config, *(("set", *change) for change in changes))
    assert read_properties(result) == {key: value for key, value in expected.items() if value}


@given(st.text(), st.integers(0, len(XML)), st.integers(0, 20))
def test_no_text_crashes_the_reader(noise, start, length):
    for text in (noise, XML[:start] + noise + XML[start + length :]):
        evaluation = scheduler.evaluate(Scenario(text, current=XML))
        assert evaluation.valid or evaluation.findings[0].level == "error"


odd_keys = st.sampled_from(
    [*GLOBAL_SETTINGS, *(f"{queue}.{name}" for queue in ("root", "root.a", "root.a.x") for name in QUEUE_SETTINGS)]
) | st.sampled_from(["root.a.capacity", "root.a.maximum-capacity", "root.b.capacity", "root.b.maximum-capacity"])
odd_values = st.sampled_from([*CAPACITIES, "true", "-1", "Infinity", "-Infinity", "1e38", "9" * 30]) | values


@settings(max_examples=300)
@given(st.sampled_from([NESTED, AMOUNTS, NESTED | VECTORS]), st.dictionaries(odd_keys, odd_values, max_size=4))
def test_no_value_crashes_an_evaluation(base, odd):
    config = {PREFIX + key: value for key, value in (base | odd).items()}
    evaluation = scheduler.evaluate(Scenario(config, yarn_configs.CLUSTER, current=lines(base), explain=True))
    assert evaluation.valid == bool(evaluation.queues)


THREE = {"root.queues": "a,b,c", "root.a.capacity": "20", "root.b.capacity": "60", "root.c.capacity": "20"}
DEEP_AMOUNTS = AMOUNTS | {"root.b.queues": "x", "root.b.x.capacity": "[memory=40Gi,vcores=40]"}


def transferred(settings, points, donors=(), queue="root.a"):
    return scheduler.edit(lines(settings), scheduler.transfer(scenario(settings), queue, points, donors, ""))


@pytest.mark.parametrize(
    "settings",
    [
        PAIR,
        WEIGHTS,
        AMOUNTS,
        DEEP_AMOUNTS,
        PAIR | {"root.a.maximum-capacity": "70"},
        AMOUNTS | {"root.a.maximum-capacity": "[memory=60Gi,vcores=60]"},
        THREE
        | VECTORS
        | {"root.a.capacity": "[memory=20Gi,vcores=2w]", "root.b.capacity": "50", "root.c.capacity": "1w"},
        THREE | VECTORS | {"root.b.capacity": "[memory=20Gi,vcores=20]", "root.c.capacity": "1w"},
    ],
)
def test_a_transfer_moves_that_share_of_the_parent(settings):
    before, after = memory(settings), memory(transferred(settings, 10, ["root.b"]))
    moved = {path: after[path] - before[path] for path in ("root.a", "root.b", "root.c") if path in before}
    assert moved == pytest.approx({path: {"root.a": 10240, "root.b": -10240}.get(path, 0) for path in moved}, abs=8)


def test_donors_give_in_proportion():
    found = scheduler.settings_of_children(transferred(THREE, 10), "root")
    assert [each["capacity"] for each in found.values()] == ["30", "52.5", "17.5"]


def test_amounts_move_in_whole_gibibytes_also_below_a_donor():
    settings = DEEP_AMOUNTS | {"root.b.x.capacity": "[memory=33Gi,vcores=33]"}
    after = memory(transferred(settings, 7.3))
    assert after["root.b.x"] < 33 * 1024
    assert [after[path] % 1024 for path in ("root.a", "root.b", "root.b.x")] == [0, 0, 0]


def test_a_parent_may_give_all_that_it_has():
    assert memory(transferred(NESTED, 70, queue="root.b"))["root.a.x"] == 0


@pytest.mark.parametrize(("points", "donors"), [(31, []), (0, []), (5, ["root.a"]), (5, ["root.a.x"])])
def test_an_impossible_transfer_is_refused(points, donors):
    with pytest.raises(UnusableInput):
        transferred(NESTED, points, donors)
