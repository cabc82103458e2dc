"""`plan` and `apply` among other people. Most tests run both on the database and over the API."""

import os
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from django.core.management import CommandError, call_command

from api.v1.evaluate import evaluations
from scheduler_ui.accounts.models import Token
from scheduler_ui.cli import following, launch, site_client
from scheduler_ui.clusters.changes import approval, timed, workflow
from scheduler_ui.clusters.models import Event
from scheduler_ui.clusters.timing import Timing
from scheduler_ui.schedulers.yarn.config.keys import PREFIX
from tests.support.changes import begin, setting
from tests.support.factories import TWO_TEAMS, work
from tests.support.real import free_port
from tests.support.users import ANA, BO

RESHARED = TWO_TEAMS.replace(">75<", ">50<").replace(">25<", ">50<")
TOMORROW = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
HELM_VALUES = """\
registryPassword: hunter2
yunikornDefaults:
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - name: root
            submitacl: "*"
            queues:
              - name: etl
                maxapplications: {}
"""


class Commands:
    """Runs a command on the cluster `plan`. Each time that it pauses, the next of `meanwhile` is called."""

    def __init__(self, url, file, capsys):
        self.url = url
        self.file = file
        self.capsys = capsys
        self.meanwhile = []

    def pause(self, seconds):
        work()
        if self.meanwhile:
            self.meanwhile.pop(0)()

    def run(self, command, *options, text=RESHARED, meanwhile=()):
        """Returns the exit status, and the output with any error."""
        self.meanwhile = list(meanwhile)
        self.file.write_text(text)
        arguments = ["plan", str(self.file), *map(str, options)]
        status = self.remote(command, arguments) if self.url else self.local(command, arguments)
        return status, "".join(self.capsys.readouterr())

    def apply(self, *options, **more):
        return self.run("apply", "--yes", "--timeout", 10, *options, **more)

    def remote(self, command, arguments):
        return launch.run_on_server(
            command, launch.build_parser(command).parse_args([*arguments, "--server", self.url])
        )

    def local(self, command, arguments):
        try:
            call_command(command, *arguments)
        except CommandError as error:
            print(f"error: {error}")
            return error.returncode
        except KeyboardInterrupt:
            return 130
        return 0


@pytest.fixture
def sign_in(monkeypatch):
    return lambda user, write=True: monkeypatch.setenv("SCHEDULER_UI_TOKEN", Token.objects.issue(user, write=write))


@pytest.fixture
def remote(live_server, admin_user, sign_in, tmp_path, capsys, monkeypatch):
    sign_in(admin_user)
    commands = Commands(live_server.url, tmp_path / "new.xml", capsys)
    monkeypatch.setattr(following, "time", SimpleNamespace(sleep=commands.pause, monotonic=time.monotonic))
    monkeypatch.setattr(site_client, "RETRY_SECONDS", 0)
    return commands


@pytest.fixture(params=["local", "remote"])
def commands(request, remote):
    if request.param == "local":
        remote.url = None
    return remote


@pytest.fixture
def guarded(planned):
    planned.update(require_approval=True)
    return planned


def second(cluster):
    cluster.refresh_from_db()
    return cluster.versions.get(number=2)


def approve(cluster):
    approval.approve(second(cluster), BO, second(cluster).digest)


def apply_something_else(cluster):
    cluster.update(require_approval=False)
    begin(cluster, [setting("root.ml", "user-limit-factor", 2)])
    cluster.update(require_approval=True)


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("output_format", ["text", "markdown"])
@pytest.mark.parametrize(
    ("text", "status"),
    [
        (RESHARED, 0),
        (TWO_TEAMS, 0),
        (f"{PREFIX}root.ml.user-limit-factor=2", 0),
        (TWO_TEAMS.replace(">75<", ">abc<"), 1),
        ("a: b", 2),
    ],
    ids=["changed", "unchanged", "fragment", "refused", "no config"],
)
def test_a_viewers_read_token_gets_the_local_plan_and_stores_nothing(
    remote, planned, member, sign_in, text, status, output_format
):
    sign_in(member(planned, "viewers"), write=False)
    events = Event.objects.count()
    over_the_api = remote.run("plan", "--format", output_format, text=text)
    assert (planned.versions.count(), Event.objects.count()) == (1, events)
    remote.url = None
    assert over_the_api == remote.run("plan", "--format", output_format, text=text)
    assert over_the_api[0] == status


def test_the_comment_says_that_there_is_no_such_cluster(commands):
    status, output = commands.run("plan", "--format", "markdown")
    assert status == 1
    assert output.startswith("### plan: no plan.\n\n**Error**\n\n- There is no ")


def test_the_comment_says_that_there_is_no_token(remote, monkeypatch):
    monkeypatch.delenv("SCHEDULER_UI_TOKEN")
    status, output = remote.run("plan", "--format", "markdown")
    assert status == 2
    assert output.startswith("### plan: no plan.\n\n**Error**\n\n- SCHEDULER_UI_TOKEN is not set.")


def test_a_local_plan_tells_a_scheduler_that_is_down_from_a_refused_file(remote, planned):
    planned.update(urls=[f"http://127.0.0.1:{free_port()}"])
    remote.url = None
    status, output = remote.run("plan", "--format", "markdown")
    assert status == 3
    assert output.startswith("### plan: no plan.")


def test_a_hidden_cluster_gives_no_plan(remote, planned, plan, member, sign_in):
    member(planned, "viewers")
    sign_in(member(plan(name="other"), "operators"))
    assert remote.run("plan") == (1, "error: There is no such cluster, or you may not see it.\n")


def test_a_read_token_cannot_apply(remote, planned, admin_user, sign_in):
    sign_in(admin_user, write=False)
    status, output = remote.apply()
    assert (status, planned.versions.count()) == (1, 1)
    assert "created with --write" in output


def test_a_wrong_token_is_named(remote, monkeypatch):
    monkeypatch.setenv("SCHEDULER_UI_TOKEN", "sui_wrong")
    assert remote.run("plan") == (1, "error: This token is unknown, expired or revoked. Check SCHEDULER_UI_TOKEN.\n")


def test_a_wrong_path_is_not_taken_for_an_older_site(remote, planned):
    remote.url += "/clusters"
    assert "with any path prefix" in remote.run("plan")[1]


def test_plans_wait_in_the_line_of_evaluations(api, planned, monkeypatch):
    monkeypatch.setattr("scheduler_ui.runtime.bulkhead.MAX_WAIT_SECONDS", 0)
    with evaluations.turn():
        assert api.post("/api/v1/clusters/plan/plan/", {"config": RESHARED}).status_code == 503


def test_only_the_config_in_helm_values_is_sent_and_findings_have_the_files_lines(remote, plan, monkeypatch):
    plan(HELM_VALUES.format(1), "memory=200Gi,cores=100")
    sent = []
    send = httpx.Client.send
    monkeypatch.setattr(httpx.Client, "send", lambda *args, **more: sent.append(args[1].content) or send(*args, **more))
    assert "new.xml:11: error: " in remote.run("plan", text=HELM_VALUES.format("many"))[1]
    assert remote.apply(text=HELM_VALUES.format(2))[0] == 0
    assert b"maxapplications: 2" in b"".join(sent)
    assert b"hunter2" not in b"".join(sent)


def test_users_text_stays_text_in_the_comment(remote, planned):
    text = f"{PREFIX}root.ml.acl_submit_applications=@all <img> | [x](http://y)"
    _, comment = remote.run("plan", "--format", "markdown", text=text)
    assert r"user @&#8203;all and group \<img\> \| \[x\](http:&#8203;//y)" in comment
    assert "<img>" not in comment


def test_a_note_that_is_not_utf8_does_not_stop_an_apply(commands, planned):
    assert commands.apply("--note", os.fsdecode(b"caf\xe9"))[0] == 0
    assert second(planned).note == "caf\N{REPLACEMENT CHARACTER}"


def test_apply_asks_for_approval_prints_the_link_and_goes_on_once_approved(commands, guarded):
    asked = []
    meanwhile = [lambda: asked.append(second(guarded).awaits_approval), lambda: approve(guarded)]
    status, output = commands.apply("--note", "More for ml", meanwhile=meanwhile)
    assert (status, asked) == (0, [True])
    link = f"{commands.url or ''}/clusters/plan/versions/2/review/"
    assert output.endswith(f"approve draft 2: {link}\nbo has approved it.\nplan runs version 2.\n")
    assert second(guarded) == guarded.version
    assert (guarded.version.config, guarded.version.note) == (RESHARED, "More for ml")


def test_a_rerun_takes_up_its_draft_with_the_approval(commands, guarded):
    assert [commands.apply("--timeout", 0)[0] for _ in range(2)] == [3, 3]
    approve(guarded)
    assert commands.apply()[0] == 0
    assert (guarded.versions.count(), second(guarded).status) == (2, "applied")
    assert second(guarded).events.filter(action=Event.Action.ASK).count() == 1


def test_an_outdated_draft_stops_the_command_and_a_rerun_has_it_approved_again(commands, guarded):
    status, output = commands.apply(meanwhile=[lambda: (approve(guarded), apply_something_else(guarded))])
    assert status == 1
    assert "draft 2 is outdated" in output
    assert commands.apply("--timeout", 0)[0] == 3
    draft = second(guarded)
    assert (guarded.versions.count(), draft.base_number, draft.approved_by) == (3, 3, "")


def test_a_draft_that_someone_has_edited_is_not_applied_even_if_approved(commands, guarded):
    def edit_and_approve():
        workflow.edit(second(guarded), TWO_TEAMS.replace(">75<", ">60<").replace(">25<", ">40<"), ANA)
        approve(guarded)

    status, output = commands.apply(meanwhile=[edit_and_approve])
    assert (status, second(guarded).status) == (1, "draft")
    assert "Someone has changed draft 2" in output


def test_a_discarded_draft_is_reported(commands, guarded):
    status, output = commands.apply(meanwhile=[lambda: workflow.discard(second(guarded), BO, second(guarded).digest)])
    assert status == 1
    assert "Draft 2 was discarded" in output


@pytest.mark.parametrize(
    ("timing", "words", "expected"), [(Timing(), "bo started the apply.", 0), (Timing(TOMORROW), "set by bo.", 3)]
)
def test_it_says_if_the_approver_has_applied_or_scheduled_it(commands, guarded, timing, words, expected):
    def approve_and_apply():
        approve(guarded)
        timed.apply(second(guarded), BO, timing, second(guarded).digest)

    status, output = commands.apply(meanwhile=[approve_and_apply])
    assert status == expected
    assert words in output


def test_a_viewer_proposes_and_waits_for_an_operator_to_apply(remote, guarded, member, sign_in):
    sign_in(member(guarded, "viewers"))
    meanwhile = [lambda: approve(guarded), lambda: workflow.apply(second(guarded), BO, second(guarded).digest)]
    status, output = remote.apply(meanwhile=meanwhile)
    assert status == 0
    assert "Waiting for an operator to apply draft 2." in output


def test_an_interrupt_leaves_a_waiting_draft_open(commands, guarded):
    status, output = commands.apply(meanwhile=[interrupt])
    assert (status, second(guarded).awaits_approval) == (130, True)
    assert "the same command picks it up again" in output


def test_a_rerun_schedules_nothing_twice_and_fails_if_its_times_differ(commands, planned):
    times = ["--at", TOMORROW.isoformat(), "--until", (TOMORROW + timedelta(hours=4)).isoformat()]
    assert [commands.apply(*times)[0] for _ in range(2)] == [0, 0]
    assert planned.timed_changes.get().timing == Timing(TOMORROW, TOMORROW + timedelta(hours=4))
    status, output = commands.apply("--at", (TOMORROW + timedelta(hours=1)).isoformat())
    assert (status, planned.versions.count()) == (1, 2)
    assert "not the one that you gave" in output
    assert commands.apply()[0] == 3


@pytest.mark.parametrize(("first", "again", "status"), [(1, 1, 0), (1, 2, 1), (1, None, 1), (None, 1, 1)])
def test_a_config_in_force_counts_only_if_it_ends_when_asked(commands, planned, first, again, status):
    def until(hours):
        return ["--until", (TOMORROW + timedelta(hours=hours)).isoformat()] if hours else []

    assert commands.apply(*until(first))[0] == 0
    assert commands.apply(*until(again))[0] == status


def test_a_plan_says_that_the_config_in_force_will_be_reverted(commands, planned):
    assert commands.apply("--until", TOMORROW.isoformat())[0] == 0
    assert f"version 2 will be reverted at {TOMORROW:%Y-%m-%d %H:%M} UTC" in commands.run("plan")[1]


def test_a_past_end_is_refused_before_anyone_is_asked(commands, guarded):
    assert commands.apply("--until", "2020-01-01T00:00Z")[0] == 2
    assert guarded.versions.count() == 1


def test_an_end_that_utc_cannot_hold_is_refused_before_there_is_a_draft(planned, tmp_path):
    (file := tmp_path / "new.xml").write_text(RESHARED)
    with pytest.raises(CommandError, match="out of range"):
        call_command("apply", "plan", str(file), "--yes", "--until", "9999-12-31T23:59-05:00")
    assert planned.versions.count() == 1


def test_with_every_first_reply_lost_there_is_one_draft_and_one_apply(remote, guarded, monkeypatch):
    send = httpx.Client.send
    requests = []

    def lose_every_other_reply(client, request, **options):
        requests.append(request)
        reply = send(client, request, **options)
        return httpx.Response(502) if len(requests) % 2 else reply

    monkeypatch.setattr(httpx.Client, "send", lose_every_other_reply)
    assert remote.apply(meanwhile=[lambda: approve(guarded)])[0] == 0
    assert (guarded.versions.count(), second(guarded).status) == (2, "applied")
    assert second(guarded).events.filter(action=Event.Action.APPLY).count() == 1
