"""`check` as the gate of a pull request: codes, `--ignore`, `--current`, `--upgrade-to` and Markdown."""

import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.yarn_configs import lines
from tests.support.yunikorn_configs import CONFIG

PAIR = {"root.queues": "a,b,c", "root.a.capacity": "20", "root.b.capacity": "30", "root.c.capacity": "50"}
ELASTIC = PAIR | {"root.a.maximum-capacity": "100", "root.b.maximum-capacity": "90"}
RESHARED = {"root.a.capacity": "25", "root.b.capacity": "25"}
SIZE = "--resources memory=100Gi,cores=100"


def words(output):
    return " ".join(output.lower().split())


def test_a_repeated_warning_is_one_that_lists_its_queues(check):
    (finding,) = json.loads(check("f --format json", f=lines(ELASTIC))[1])["findings"]
    assert (finding["code"], finding["queues"]) == ("lone-user-limit", ["root.a", "root.b"])
    assert (finding["queue"], finding["key"]) == ("root.a", "yarn.scheduler.capacity.root.a.user-limit-factor")
    assert finding["message"].endswith("With other figures, the same goes for root.b.")


@pytest.mark.parametrize("option", ["--ignore lone-user-limit", "--ignore no-cores,lone-user-limit --ignore drift"])
def test_an_ignored_warning_is_left_out_and_passes_strict(check, option):
    assert check("f --strict", f=lines(ELASTIC))[0] == 1
    status, output = check(f"f --strict {option}")
    assert (status, "warning" in output) == (0, False)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--ignore lone-user", "Did you mean lone-user-limit?"),
        ("--ignore capacity-sum", "only warnings can be ignored"),
        ("--release latest", '"latest" is no release'),
        ("--upgrade-to 3.5.0", "needs --release"),
        ("--release 3.3.6 --upgrade-to 3.5.0 --current f", "takes no --current"),
    ],
)
def test_a_wrong_option_is_explained(check, option, message):
    status, output = check(f"f {option}", f=lines(PAIR))
    assert (status, message in output) == (2, True)


@pytest.mark.parametrize(
    ("change", "status", "verdict"),
    [
        (RESHARED, 0, "1 warning (none new)"),
        ({"root.a.user-limit-factor": "5"}, 0, "1 warning (none new)"),
        ({"root.c.maximum-capacity": "100"}, 1, "1 warning"),
        ({"root.c.stat": "RUNNING"}, 1, "2 warnings (1 new)"),
    ],
)
def test_with_the_current_config_strict_fails_only_on_new_warnings(check, change, status, verdict):
    result, output = check("new --current old --strict", new=lines(ELASTIC | change), old=lines(ELASTIC))
    assert (result, output.splitlines()[-1]) == (status, f"new: valid, 4 queues, {verdict}")


def test_a_change_shows_its_settings_and_sizes(check):
    output = words(check(f"new --current old {SIZE}", new=lines(PAIR | RESHARED), old=lines(PAIR))[1])
    assert "root.a capacity 20% 25%" in output
    assert "root.b -5 gib 30 gib, 30 cores → 25 gib, 25 cores" in output


def test_without_a_size_a_change_shows_percentages(check):
    assert "root.b 30% → 25%" in words(check("new --current old", new=lines(PAIR | RESHARED), old=lines(PAIR))[1])


def test_a_change_of_an_acl_says_who_loses_access(check):
    old = 'partitions: [{name: default, queues: [{name: root, submitacl: "ana,bo"}]}]'
    assert "User bo may no longer submit to root." in check("new --current old", new=old.replace(",bo", ""), old=old)[1]


def test_markdown_gives_the_verdict_the_findings_and_the_change(check):
    status, comment = check(
        f"new --current old --format markdown {SIZE}", new=lines(ELASTIC | RESHARED), old=lines(PAIR)
    )
    assert (status, comment.splitlines()[0]) == (0, "### new: valid, 4 queues, 1 warning")
    assert "`lone-user-limit`" in comment
    assert "| Queue | Setting | Before | After |\n|---|---|---|---|\n| root.a |" in comment


def test_markdown_shows_a_configs_text_as_text(check):
    name = r'"a|b <img src=x> [c](d) `e` @all #1 \n# f"'
    comment = check("f --format markdown", f=CONFIG.replace("name: web", f"name: {name}"))[1]
    assert r"a\|b \<img src=x\> \[c\](d) \`e\` @&#8203;all #&#8203;1 \\n# f" in comment


def test_markdown_for_a_large_config_fits_in_a_comment(check):
    names = [f"q{number}" for number in range(2000)]
    settings = {"root.queues": ",".join(names)} | {f"root.{name}.capacity": "1w" for name in names}
    comment = check("f --format markdown", f=lines(settings))[1]
    assert (len(comment) < 65_536, "And 1,951 more." in comment) == (True, True)


def test_markdown_also_tells_of_an_unreadable_file(check):
    assert check("missing --format markdown")[1].startswith("### missing: unreadable")


def test_an_upgrade_lists_what_changes(check):
    arguments = f"f --release 3.3.6 --upgrade-to 3.5.0 {SIZE}"
    status, output = check(arguments, f=lines(PAIR | {"user-limit-factor": "2"}))
    assert (status, "3.5.0 loads this config" in output, "user limit factor 1 → 2" in output) == (0, True, True)
    upgrade = json.loads(check(f"{arguments} --format json")[1])["upgrade"]
    assert (upgrade["loads_now"], len(upgrade["changes"])) == (True, 3)


def test_an_upgrade_that_would_not_start_fails(check):
    status, output = check("f --release 3.3.6 --upgrade-to 3.5.0", f=lines(PAIR | {"mapping-rule-format": "JSON"}))
    assert (status, "3.5.0 would not start on this config" in output) == (1, True)


def test_the_command_tells_its_version():
    printed = subprocess.check_output([sys.executable, "-m", "scheduler_ui", "--version"], text=True)
    assert printed == version("scheduler-ui") + "\n"
