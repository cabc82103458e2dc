"""`plan` and `apply` as a CI job runs them: in an empty folder, with only a token."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.changes import QUEUES, states, stored
from tests.support.factories import yarn_config
from tests.support.real import free_port
from tests.support.resource_manager import MUTABLE, resource_manager, start
from tests.support.site import Site, running

RESHARED = QUEUES | {"root.etl.capacity": "50", "root.ml.capacity": "10"}
WITHOUT_ML = QUEUES | {"root.queues": "etl,a,a_b,users", "root.etl.capacity": "60"}
del WITHOUT_ML["root.ml.capacity"]
# Importing Django fails in this program.
WITHOUT_DJANGO = "import sys; sys.modules['django'] = None; from scheduler_ui.cli.main import main; main()"


class Job:
    """A machine whose home and working folder are one folder."""

    def __init__(self, folder, **variables):
        folder.mkdir()
        self.folder = folder
        self.environment = {"HOME": str(folder), "PYTHONPATH": os.environ.get("PYTHONPATH", ""), **variables}

    def start(self, command, config, *options):
        (self.folder / "new.xml").write_text(yarn_config(config))
        return running(
            *(sys.executable, "-c", WITHOUT_DJANGO, command, "prod", "new.xml", *options),
            env=self.environment,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),  # A shell's background jobs ignore it.
        )

    def files(self):
        return [path.name for path in self.folder.iterdir()]


def read_until(process, words):
    return next(line for line in process.stdout if words in line)


def finish(process):
    output = process.stdout.read()
    return process.wait(), output


@pytest.mark.parametrize("command", ["plan", "apply"])
def test_without_a_server_or_a_database_it_says_what_to_do_and_writes_nothing(tmp_path, command):
    job = Job(tmp_path / "job")
    with job.start(command, QUEUES) as process:
        status, output = finish(process)
    assert (status, job.files()) == (1, ["new.xml"])
    assert "Give --server URL" in output


def approve(site, number):
    address = f"/api/v1/clusters/prod/versions/{number}/"
    site.api.post(f"{address}approve/", json={"digest": site.api.get(address).json()["digest"]}).raise_for_status()


@pytest.mark.slow
def test_a_job_changes_a_real_resource_manager_through_an_approval_a_restart_and_signals(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/scheduler"
    site = Site(tmp_path / "site", SCHEDULER_UI_URL=url)
    options = ("--server", url, "--yes", "--timeout", "120")
    with resource_manager(QUEUES, MUTABLE, nodes=1, apps=0) as rm, ExitStack() as serving:
        site.run("cluster", "add", "prod", "--url", rm, "--user", "admin", "--allow-apply", "--require-approval")
        serving.enter_context(site.serve(port=port))
        site.run("createsuperuser", "--noinput", "--username", "ci", "--email", "ci@example.com")
        reader = Job(tmp_path / "reader", SCHEDULER_UI_TOKEN=site.run("token", "create", "ci").stdout)
        job = Job(tmp_path / "job", SCHEDULER_UI_TOKEN=site.run("token", "create", "ci", "--write").stdout)

        with reader.start("plan", RESHARED, "--server", url, "--format", "markdown") as process:
            status, comment = finish(process)
        assert (status, comment[:24]) == (0, "### prod, from version 1")

        with job.start("apply", RESHARED, *options) as process:
            assert read_until(process, "to approve").endswith(f"{url}/clusters/prod/versions/2/review/\n")
            serving.close()
            read_until(process, "Trying again")
            serving.enter_context(site.serve(port=port))
            approve(site, 2)
            status, output = finish(process)
        assert output.endswith("queues of the config are as predicted.\nprod runs version 2.\n")
        assert (status, stored(rm)) == (0, RESHARED)

        start(rm, "root.ml")
        with job.start("apply", WITHOUT_ML, *options) as process:
            read_until(process, "to approve draft 3")
            approve(site, 3)
            read_until(process, "Waiting for 1 application")
            process.terminate()
            assert finish(process)[0] == 143
        with job.start("apply", WITHOUT_ML, *options) as process:
            read_until(process, "Waiting for 1 application")
            process.send_signal(signal.SIGINT)
            status, output = finish(process)
        assert (status, output.splitlines()[-1]) == (1, "error: The change was not applied. It is kept as draft 3.")
        assert (stored(rm), states(rm)["root.ml"]) == (RESHARED, "RUNNING")
    assert reader.files() == job.files() == ["new.xml"]
