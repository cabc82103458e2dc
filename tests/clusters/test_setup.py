import os

import pytest
from django.core.management import CommandError, call_command

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.addresses import clean_url
from scheduler_ui.schedulers.model import UnusableInput
from tests.support.factories import SIZE, TWO_TEAMS
from tests.support.real import free_port
from tests.support.resource_manager import recording, replay


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("rm:8088", "http://rm:8088"),
        ("http://rm:8088/cluster/apps", "http://rm:8088"),
        ("http://cluster:8088/ws/v1/cluster/info", "http://cluster:8088"),
        ("http://rm:8088/cluster/app/application_1_0001", "http://rm:8088"),
        ("https://knox/gateway/cluster/yarn/cluster/", "https://knox/gateway/cluster/yarn"),
        (" https://knox/gateway/prod/yarn/ ", "https://knox/gateway/prod/yarn"),
    ],
)
def test_a_pasted_address_is_understood(typed, address):
    assert clean_url(typed) == address


@pytest.mark.parametrize("typed", ["", "file:///etc/passwd", "http://rm:port", "http://ana:secret@rm"])
def test_an_unusable_address_is_refused(typed):
    with pytest.raises(UnusableInput):
        clean_url(typed)


@pytest.fixture
def add(db, tmp_path):
    def add(name="plan", config=TWO_TEAMS):
        (file := tmp_path / "config.xml").write_text(config)
        call_command("cluster", "add", name, "--config", str(file), "--resources", SIZE)

    return add


def test_a_file_cannot_start_a_line_of_an_error(add):
    with pytest.raises(CommandError, match=r"capacity\.a\\n::x"):
        add(config='{"yarn.scheduler.capacity.a\\n::x": [1]}')


def test_a_scheduler_cannot_start_a_line_of_the_list(planned, capsys):
    planned.update(sync_error="Down.\n::x", access_warning="Refused.\x1b[2J")
    call_command("cluster", "list")
    printed = capsys.readouterr()
    assert printed.out.endswith("Down.\\n::x\n")
    assert printed.err == "warning: Refused.\\x1b[2J\n"


def test_cluster_add_returns_with_the_queues_computed(add, capsys):
    add()
    assert "5 queues" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "cause"), [({"name": "a/b"}, "letters"), ({"config": TWO_TEAMS.replace(">75<", ">85<")}, "110%")]
)
def test_a_mistake_is_named_and_leaves_no_cluster(add, options, cause):
    with pytest.raises(CommandError, match=cause):
        add(**options)
    assert not Cluster.objects.exists()


def test_a_name_that_is_not_utf8_gives_one_line(db):
    with pytest.raises(CommandError, match="utf-8"):
        call_command("cluster", "sync", os.fsdecode(b"caf\xe9"))


@pytest.mark.parametrize("option", ["--allow-apply", "--user=ana", "--namespace=yunikorn"])
def test_a_planned_cluster_takes_no_option_of_a_live_one(db, option):
    with pytest.raises(CommandError, match=f"{option.partition('=')[0]} is for a live cluster"):
        call_command("cluster", "add", "plan", "--config", "config.xml", "--resources", SIZE, option)


def test_a_name_cannot_be_taken_twice(add):
    add()
    with pytest.raises(CommandError, match="already"):
        add()


def test_an_address_that_does_not_answer_leaves_no_cluster(db):
    with pytest.raises(CommandError, match=r"127\.0\.0\.1"):
        call_command("cluster", "add", "live", "--url", f"127.0.0.1:{free_port()}")
    assert not Cluster.objects.exists()


def test_a_principal_without_a_keytab_is_refused(db):
    with pytest.raises(CommandError, match="--keytab"):
        call_command("cluster", "add", "live", "--url", f"127.0.0.1:{free_port()}", "--principal", "mirror")


@pytest.mark.parametrize(("reveals", "note"), [(True, "was not used"), (False, "root.etl is in the config, but not")])
def test_a_config_that_is_not_the_running_one_is_pointed_out(db, tmp_path, capsys, reveals, note):
    (file := tmp_path / "config.xml").write_text(TWO_TEAMS)
    bodies = {path: body for path, body in recording("3.5.0").items() if reveals or path != "scheduler-conf"}
    with replay(bodies) as server:
        call_command("cluster", "add", "live", "--url", server.url, "--config", str(file))
    assert note in capsys.readouterr().err


def test_the_pace_of_syncs_can_be_given_and_is_checked(db):
    with replay(recording("3.5.0")) as server:
        with pytest.raises(CommandError, match="greater than or equal to 1"):
            call_command("cluster", "add", "live", "--url", server.url, "--sync-seconds", "0")
        call_command("cluster", "add", "live", "--url", server.url, "--sync-seconds", "3")
    assert Cluster.objects.get().sync_seconds == 3


def test_a_dead_standby_is_pointed_out(db, capsys):
    standby = f"http://127.0.0.1:{free_port()}"
    with replay(recording("3.5.0")) as server:
        call_command("cluster", "add", "live", "--url", server.url, "--url", standby)
    assert f"warning: {standby}" in capsys.readouterr().err
