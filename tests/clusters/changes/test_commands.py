import os

import pytest
from django.core.management import CommandError, call_command

from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from scheduler_ui.schedulers.yarn.config.parsing import read_properties
from tests.support.factories import TWO_TEAMS

RESHARED = TWO_TEAMS.replace(">75<", ">50<").replace(">25<", ">50<")


@pytest.fixture
def run(planned, tmp_path, capsys):
    """Runs a command on a file with this text, and gives what it printed."""

    def run(command, text, *options):
        (file := tmp_path / "new.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
        call_command(command, "plan", file, *options)
        planned.refresh_from_db()
        return capsys.readouterr().out

    return run


def test_plan_prints_the_settings_and_then_the_biggest_loss_first(run):
    settings, sizes, *_ = run("plan", RESHARED).split("\n\n")
    assert settings.splitlines()[-1].lower().split() == ["root.ml", "capacity", "25%", "50%"]
    rows = [line.split()[:3] for line in sizes.splitlines() if line.startswith("root.")]
    assert (rows[0], rows[-1]) == (["root.etl", "-25", "GiB"], ["root.ml", "+25", "GiB"])


def test_plan_as_markdown_starts_with_its_summary(run):
    comment = run("plan", RESHARED, "--format", "markdown")
    assert comment.startswith("### plan, from version 1: etl -25 GiB, ml +25 GiB")
    assert "| root.ml | +25 GiB |" in comment


def test_plan_says_who_loses_access_and_whose_applications_would_be_rejected(run, planned, api):
    planned.site = {"yarn.acl.enable": "true"}
    planned.save()
    assert api.post("/api/v1/clusters/plan/applications/", {"user": "bo", "queue": "root.ml"}).status_code == 201
    acls = {"root.acl_submit_applications": "ana", "root.acl_administer_queue": "ana"}
    output = run("plan", "".join(f"{PREFIX}{key}={value}\n" for key, value in acls.items()))
    assert "Only user ana may now submit to root, where anyone could." in output
    assert "1 application of bo in root.ml would be rejected." in output


def test_a_file_in_another_order_and_layout_gives_the_same_plan(run):
    lines = "".join(f"{key} = {value}\n" for key, value in reversed(read_properties(RESHARED).items()))
    assert run("plan", lines).split("\n\n")[:2] == run("plan", RESHARED).split("\n\n")[:2]


def test_broken_xml_is_refused_with_its_line(run):
    with pytest.raises(CommandError, match="Line 2 is not well-formed"):
        run("plan", "<configuration>\n<property>")


def test_plan_stores_nothing(run, planned):
    run("plan", RESHARED)
    assert planned.versions.count() == 1


def test_a_file_saved_as_utf_16_gives_the_same_plan(run):
    assert run("plan", RESHARED.encode("utf-16")) == run("plan", RESHARED)


@pytest.mark.parametrize("command", [["plan"], ["apply", "--yes"]])
def test_a_refused_config_fails_with_its_findings(run, planned, capsys, command):
    with pytest.raises(CommandError, match="would refuse"):
        run(command[0], TWO_TEAMS.replace(">75<", ">abc<"), *command[1:])
    assert "new.xml:3: error: " in capsys.readouterr().out
    assert planned.versions.count() == 1


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_apply_changes_nothing_without_a_yes_even_if_its_input_stays_open(run, planned, monkeypatch, answer):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "w") as pipe:
        print(answer, end="", file=pipe, flush=True)
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr("scheduler_ui.cli.apply.PIPED_ANSWER_SECONDS", 0.01)
        with pytest.raises(CommandError, match="Nothing was changed"):
            run("apply", RESHARED)
    assert planned.versions.count() == 1


def test_apply_puts_the_file_in_force_with_its_note(run, planned):
    run("apply", RESHARED, "--yes", "--note", "More for ml")
    assert (planned.version.config, planned.version.note) == (RESHARED, "More for ml")
    assert planned.queues.get(path="root.ml").partitions[""].guaranteed["memory-mb"] == 51200


def test_applying_the_config_in_force_makes_no_version(run):
    assert run("apply", TWO_TEAMS + "<!-- unchanged -->", "--yes") == "plan has this config already, as version 1.\n"


def test_plan_exits_with_2_for_a_file_that_holds_no_config(planned, tmp_path):
    with pytest.raises(CommandError) as raised:
        call_command("plan", "plan", tmp_path / "missing.xml")
    assert raised.value.returncode == 2
