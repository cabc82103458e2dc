import json
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler_ui.cli import replay, tune
from tests.support.small_workloads import YARN, YUNIKORN, replay_in_process, small_case

RAISED = YUNIKORN.replace("20", "40")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with two configs and a workload, and gives its status and output."""
    replay_in_process(monkeypatch)
    monkeypatch.chdir(tmp_path)
    Path("old.yaml").write_text(YUNIKORN)
    Path("new.yaml").write_text(RAISED)
    Path("week.json").write_text(json.dumps(small_case("yunikorn", count=6)))

    def run_command(line):
        name, *arguments = line.split()
        status = {"replay": replay, "tune": tune}[name].main([*arguments, "--workload", "week.json"])
        return status, "".join(capsys.readouterr())

    return run_command


def test_replay_gives_a_table_or_json(run):
    status, text = run("replay old.yaml")
    assert (status, text.splitlines()[-1]) == (0, "6 applications, 10 minutes of delay in all.")
    assert "queue maximum" in text
    reply = json.loads(run("replay old.yaml --format json")[1])
    assert reply["applications"][0] == {"id": "a0", "queue": "root.etl", "started": 0, "finished": 300, "delay": 200}


def test_replay_compares_with_the_current_config(run):
    _, text = run("replay new.yaml --current old.yaml")
    assert text.splitlines()[-1] == "Waiting falls from 10 minutes to 0 seconds. etl gains most."


def test_replay_answers_what_if(run):
    assert "With 3 nodes in place of 10 and 50% more load" in run("replay new.yaml --nodes 30% --load 150")[1]
    assert "You could give back 5 of 10 nodes" in run("replay new.yaml --spare-nodes")[1]


@pytest.mark.parametrize("command", ["replay", "tune --output tuned.yaml"])
def test_a_refused_config_gives_its_findings(run, command):
    Path("old.yaml").write_text(YUNIKORN.replace("20Gi", "lots"))
    status, text = run(f"{command} old.yaml")
    assert (status, text.partition(" error")[0]) == (1, "old.yaml:10:")
    assert not Path("tuned.yaml").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}\n{}", "one JSON object"),
        ("[]", "one JSON object"),
        ('{"nodes": []}', "applications"),
        (json.dumps(small_case("yarn", count=1)), "The config is for YuniKorn"),
    ],
    ids=["two cases", "a list", "no applications", "another scheduler's"],
)
def test_an_unusable_workload_is_named(run, text, message):
    Path("week.json").write_text(text)
    status, output = run("replay old.yaml")
    assert status == 2
    assert message in output


def test_a_case_brings_its_site_settings_in_any_encoding(run):
    Path("old.xml").write_text(YARN)
    case = small_case("yarn", count=1) | {"site": {"yarn.scheduler.minimum-allocation-mb": 8192}}
    Path("week.json").write_text(json.dumps(case), encoding="utf-16")
    assert json.loads(run("replay old.xml --format json")[1])["total_delay"] > 100


def test_tune_writes_the_edited_config_with_its_comments(run):
    status, text = run("tune old.yaml --output tuned.yaml")
    assert status == 0
    assert "1. etl: Maximum 20 GiB, 20 cores → 40 GiB, 40 cores. Saves 10 minutes (100%). Who pays: nobody." in text
    assert Path("tuned.yaml").read_text() == RAISED


@pytest.mark.parametrize("output", ["old.yaml", "week.json", "link.yaml", ".", "missing/tuned.yaml"])
def test_tune_refuses_an_output_that_is_an_input_or_cannot_be_written(run, output):
    Path("link.yaml").symlink_to("old.yaml")
    assert run(f"tune old.yaml --output {output}")[0] == 2
    assert Path("old.yaml").read_text() == YUNIKORN


@pytest.mark.slow
def test_tune_needs_no_django(run):
    program = "import sys; sys.modules['django'] = None; from scheduler_ui.cli.main import main; main()"
    arguments = ["tune", "old.yaml", "--workload", "week.json", "--output", "tuned.yaml"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert Path("tuned.yaml").read_text() == RAISED
