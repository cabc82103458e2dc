import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler_ui.schedulers.yarn.config.parsing import write_xml
from scheduler_ui.schedulers.yunikorn import scheduler
from tests.support.yunikorn_configs import CONFIG

PREFIX = "yarn.scheduler.capacity.root."
XML = write_xml({f"{PREFIX}queues": "a,b", f"{PREFIX}a.capacity": "25", f"{PREFIX}b.capacity": "75"})
REFUSED = CONFIG.replace("30Gi", "30GB")
WARNED = CONFIG.replace("90s", "90")


def including(name, inner=""):
    include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{name}">{inner}</xi:include>'
    return f"<configuration>\n<!-- <xi:include href='gone'/> -->\n{include}\n</configuration>"


def test_the_tree_shows_what_each_queue_gets(check):
    status, output = check("q --resources memory=200Gi,cores=100", q=CONFIG)
    assert status == 0
    assert "│ ├─ etl memory: 60Gi, vcore: 30 60 GiB, 30 cores 150 GiB, 100 cores" in " ".join(output.split())
    assert output.endswith("q: valid, 6 queues\n")


def test_without_a_size_yarn_queues_show_their_shares(check):
    assert "├─ a 25% 25% 100%" in " ".join(check("x", x=XML)[1].split())


def test_json_is_that_of_evaluate(check):
    reply = json.loads(check("x --resources memory-mb=32000,vcores=32 --format json", x=XML)[1])
    assert reply["queues"][1]["partitions"][""]["guaranteed"] == {"memory-mb": 8000, "vcores": 8}


def test_a_finding_starts_with_its_line_in_the_wrapper(check):
    wrapper = scheduler.export(REFUSED, "configmap").text
    line = next(number for number, text in enumerate(wrapper.splitlines(), 1) if "30GB" in text)
    status, output = check("map", map=wrapper)
    assert (status, output.split(" ")[:2]) == (1, [f"map:{line}:", "error:"])


@pytest.mark.parametrize("form", ['{key}: "{value}"', "CAPACITY-SCHEDULER.XML_{key}={value}"])
def test_a_finding_has_its_line_among_a_wrappers_properties(check, form):
    pairs = {"queues": "a,b", "b.capacity": "lots", "a.capacity": "25"}
    text = "\n".join(form.format(key=PREFIX + key, value=value) for key, value in pairs.items())
    assert check("wrapper", wrapper=text)[1].startswith("wrapper:2: error:")


def test_a_finding_has_its_line_in_a_fragment(check):
    assert "\npart:3: error:" in check("part --current x", part=f"\n\n{PREFIX}a.state=PAUSED", x=XML)[1]


def test_warnings_fail_only_when_strict(check):
    assert [check(arguments, q=WARNED)[0] for arguments in ("q", "q --strict")] == [0, 1]


def test_several_files_are_all_checked_and_the_worst_status_wins(check):
    status, output = check("missing bad x", bad=REFUSED, x=XML)
    assert status == 2
    assert all(words in output for words in ("missing: error: Cannot read", "bad: refused, 1 error", "x: valid"))


def test_a_fragment_needs_the_current_config(check):
    fragment = f"{PREFIX}a.capacity=40\n{PREFIX}b.capacity=60\n"
    assert check("part", part=fragment)[0] == 2
    status, output = check("part --current x", x=XML)
    assert (status, "40%" in output) == (0, True)


def test_a_key_that_yunikorn_refuses_is_a_verdict_with_a_line(check):
    status, output = check("q", q=f"image: x\n{CONFIG}")
    assert (status, output.split(" ")[:2]) == (1, ["q:1:", "error:"])


def test_current_makes_it_a_reload(check):
    assert check("new --current old", new=CONFIG.replace("name: default", "name: other"), old=CONFIG)[0] == 1


def test_a_file_that_repairs_a_refused_current_one_is_valid(check):
    status, output = check("x --current broken", x=XML, broken=XML.replace(">25<", ">30<"))
    assert (status, "judged as a start" in output) == (0, True)


def test_site_settings_reach_the_engine(check):
    arguments = "x --resources memory-mb=32000,vcores=32 --format json"
    site = write_xml({"yarn.scheduler.minimum-allocation-mb": "3000"})
    replies = [json.loads(check(arguments + more, x=XML, site=site)[1]) for more in ("", " --site site")]
    without, with_site = (reply["queues"][1]["partitions"][""]["am_limit"]["memory-mb"] for reply in replies)
    assert (without % 1024, with_site % 3000, without == with_site) == (0, 0, False)


@pytest.mark.parametrize("option", ["--site missing", "--current missing", "--resources lots"])
def test_a_bad_option_is_named(check, option):
    status, output = check(f"x {option}", x=XML)
    assert (status, f"error: {option.split()[0]}:" in output) == (2, True)


def test_a_finding_in_an_included_file_points_there(check):
    part = XML.replace(">25<", ">lots<")
    status, output = check("main", main=including("part"), part=part)
    file, line = output.split(":")[:2]
    assert (status, file) == (1, "part")
    assert "a.capacity" in "".join(part.splitlines()[int(line) - 1 : int(line) + 1])


def test_a_missing_include_gives_way_to_its_fallback(check):
    properties = XML[XML.index("<property") : XML.index("</configuration")]
    assert check("main", main=including("gone", f"<xi:fallback>{properties}</xi:fallback>"))[0] == 0


@pytest.mark.parametrize("name", ["../outside", "link", "file:outside"])
def test_includes_stay_beside_the_file(check, name):
    Path("../outside").write_text(XML)
    Path("link").symlink_to("../outside")
    status, output = check("main", main=including(name))
    assert (status, "not a file beside it" in output) == (2, True)


def test_a_file_that_includes_itself_is_refused(check):
    assert "includes itself" in check("main", main=including("main"))[1]


def test_a_config_cannot_steer_the_terminal(check):
    output = check("q", q=CONFIG.replace("name: web", r'name: "\e[2J\n::error"'))[1]
    assert r"\x1b[2J\n::error" in output


@pytest.mark.parametrize("config", [XML, CONFIG], ids=["yarn", "yunikorn"])
def test_check_loads_no_web_library_and_one_engine(tmp_path, config):
    (tmp_path / "config").write_text(config)
    program = "import sys; from scheduler_ui.cli.check import main; main(sys.argv[1:]); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", program, tmp_path / "config"], text=True).split()
    assert "scheduler_ui.cli.check" in words
    assert not {"django", "celery", "httpx"} & set(words)
    assert len([word for word in words if word.endswith(".engine.evaluate")]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "check config",
        "check config --format json",
        "cluster add a --config config --resources memory=8Gi,cores=8",
    ],
)
def test_a_reader_that_has_had_enough_gets_no_traceback(tmp_path, monkeypatch, arguments, unbuffered):
    (tmp_path / "config").write_text(CONFIG)
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    monkeypatch.setenv("SCHEDULER_UI_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("DATABASE_URL", raising=False)
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "w") as output:
        command = [sys.executable, "-m", "scheduler_ui", *arguments.split()]
        ended = subprocess.run(command, cwd=tmp_path, stdout=output, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (141, "")
