"""The commands, and workers that die or compete, each in a process of its own."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.changes import QUEUES, changes_sent, relay, states, stored
from tests.support.factories import yarn_config
from tests.support.real import eventually
from tests.support.resource_manager import kill, start
from tests.support.site import Site, running

pytestmark = pytest.mark.slow

RESHARED = QUEUES | {"root.etl.capacity": "50", "root.ml.capacity": "10"}
WITHOUT_ML = QUEUES | {"root.queues": "etl,a,a_b,users", "root.etl.capacity": "60"}
del WITHOUT_ML["root.ml.capacity"]
VERSIONS = "/api/v1/clusters/live/versions/"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def add_cluster(site, url, config):
    """With `config` ready in new.xml."""
    site.run("cluster", "add", "live", "--url", url, "--user", "admin", "--allow-apply")
    (site.folder / "new.xml").write_text(yarn_config(config))


def background(site, *arguments):
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore them.
    options = {"env": site.environment, "cwd": site.folder, "stdout": subprocess.PIPE, "text": True}
    return running(*site.program, *arguments, preexec_fn=heed_interrupts, **options)


def read_until(process, words):
    assert any(words in line for line in process.stdout)


def test_a_file_is_applied_from_a_terminal_with_no_site_running(rm, site):
    add_cluster(site, rm, RESHARED)
    output = site.run("apply", "live", "new.xml", input="yes\n").stdout
    assert output.endswith("Verified: all 8 queues of the config are as predicted.\nlive runs version 2.\n")
    assert stored(rm) == RESHARED


def test_an_interrupt_cancels_the_apply(rm, site):
    start(rm, "root.ml")
    add_cluster(site, rm, WITHOUT_ML)
    with background(site, "apply", "live", "new.xml", "--yes") as command:
        read_until(command, "Waiting for 1 application")
        command.send_signal(signal.SIGINT)
        assert command.wait(90) == 1
    assert (stored(rm), states(rm)["root.ml"]) == (QUEUES, "RUNNING")


def test_workers_killed_between_steps_lose_nothing_and_repeat_nothing(rm, site):
    """Each of two dies once the scheduler has taken its step, and before it has heard so."""
    application, workers, killed = start(rm, "root.ml"), [], threading.Semaphore(0)

    def kill_worker(send):
        send()
        workers[-1].send_signal(signal.SIGKILL)
        killed.release()

    with relay(rm, kill_worker) as server, ExitStack() as stack:
        add_cluster(site, server.url, WITHOUT_ML)
        workers.append(stack.enter_context(background(site, "apply", "live", "new.xml", "--yes")))
        assert killed.acquire(timeout=90)
        assert states(rm)["root.ml"] == "DRAINING"
        kill(rm, application)
        workers.append(stack.enter_context(background(site, "work")))
        assert killed.acquire(timeout=90)
        with site.serve():
            eventually(lambda: site.api.get(f"{VERSIONS}2/").json()["status"] != "applying")
            newest = site.api.get(VERSIONS).json()["results"][0]
        assert changes_sent(server) == 2
    assert [worker.returncode for worker in workers] == [-signal.SIGKILL] * 2
    assert (newest["number"], newest["status"], newest["outcome"][:8]) == (2, "applied", "Verified")
    assert stored(rm) == WITHOUT_ML


def test_of_two_people_applying_at_once_one_wins_and_the_other_keeps_their_draft(rm, site):
    add_cluster(site, rm, WITHOUT_ML)
    configs = {2: RESHARED, 3: QUEUES | {"root.etl.capacity": "30", "root.ml.capacity": "30"}}
    with site.serve(), ThreadPoolExecutor() as pool:
        for config in configs.values():
            site.api.post(VERSIONS, json={"config": yarn_config(config), "base": 1}).raise_for_status()
        replies = pool.map(lambda number: site.api.post(f"{VERSIONS}{number}/apply/"), configs)
        numbers = {reply.status_code: number for reply, number in zip(replies, configs, strict=True)}
        assert numbers.keys() == {202, 409}
        eventually(lambda: site.api.get(f"{VERSIONS}{numbers[202]}/").json()["status"] == "applied")
        assert site.api.get(f"{VERSIONS}{numbers[409]}/").json()["status"] == "draft"
        assert stored(rm) == configs[numbers[202]]

        site.run("apply", "live", "new.xml", "--yes", "--note", "beside the site")
        assert site.api.get(f"{VERSIONS}4/").json()["note"] == "beside the site"
    assert stored(rm) == WITHOUT_ML
