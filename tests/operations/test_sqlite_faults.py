"""One `serve` on SQLite, mirroring a busy YuniKorn."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from random import Random

import httpx
import psutil
import pytest

from tests.support.churn import YuniKorn, repeating
from tests.support.faults import TORN_CLUSTERS
from tests.support.real import eventually, free_port, scheduler
from tests.support.site import Site, family, is_alive
from tests.support.witness import Witness, add_plan, sync_every_second

pytestmark = pytest.mark.slow

SYNCING = "SELECT 1 FROM clusters_cluster WHERE name = 'live' AND lease IS NOT NULL"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with scheduler("yunikorn", *YuniKorn.options) as url, httpx.Client(base_url=url) as http:
        site = Site(tmp_path_factory.mktemp("site"))
        site.run("cluster", "add", "live", "--url", url)
        add_plan(site)
        sync_every_second(site)
        with repeating(partial(YuniKorn(url, http).step, Random(1)), 0.1, errors=[]):
            yield site


def query(site, statement):
    with closing(sqlite3.connect(site.folder / "data" / "scheduler-ui.sqlite3", timeout=60)) as database:
        return database.execute(statement).fetchall()


def wait_for_a_sync(site):
    def synced_at():
        return site.api.get("/api/v1/clusters/live/").json()["synced_at"]

    before = synced_at()
    eventually(lambda: synced_at() != before, 120)


@pytest.mark.parametrize("victims", [slice(1), slice(None)], ids=["serve alone", "all its processes"])
def test_kill_9_in_the_middle_of_a_sync_loses_nothing_and_leaves_no_process(site, victims):
    port = free_port()
    with site.serve(port=port):
        witness = Witness(site)
        witness.edit()
        wait_for_a_sync(site)
        processes = family(site.process)
        eventually(lambda: any(query(site, SYNCING) for _ in range(100)))
        for process in processes[victims]:
            with suppress(psutil.NoSuchProcess):  # It may have noticed that `serve` is gone.
                process.kill()
        eventually(lambda: not any(map(is_alive, processes)))
    assert query(site, "PRAGMA integrity_check") == [("ok",)]
    assert not query(site, TORN_CLUSTERS)
    with site.serve(port=port), closing(witness):
        witness.check_edits()
        wait_for_a_sync(site)


def test_a_killed_background_process_is_replaced(site):
    with site.serve():
        eventually(lambda: [each for each in family(site.process) if "work" in each.cmdline()])[0].kill()
        with Witness(site) as witness:
            witness.edit()
            witness.check_edits()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux")
def test_a_full_disk_refuses_edits_keeps_serving_and_recovers(site):
    def allow_files_up_to(size):
        for process in family(site.process):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    with site.serve(), Witness(site, allowed=[503]) as witness:
        witness.edit()
        wait_for_a_sync(site)
        allow_files_up_to(0)
        with pytest.raises(httpx.TransportError, match="disk is full"):
            witness.edit()
        witness.read("live", YuniKorn.applications)
        allow_files_up_to(psutil.RLIM_INFINITY)
        witness.edit()
        witness.check_edits()
        wait_for_a_sync(site)
    assert query(site, "PRAGMA integrity_check") == [("ok",)]


def test_eight_readers_get_no_error_during_syncs_and_edits(site):
    with site.serve(), Witness(site) as witness:
        with ExitStack() as busy:
            for _ in range(8):
                busy.enter_context(repeating(partial(witness.read, "live", YuniKorn.applications), 0, witness.errors))
            busy.enter_context(repeating(witness.edit, 0, witness.errors))
            for _ in range(3):
                wait_for_a_sync(site)
                assert not query(site, TORN_CLUSTERS)
            eventually(lambda: witness.errors or (witness.counts["reads"] > 200 and witness.counts["edits"] > 5), 300)
        assert not witness.errors
        witness.check_edits()
        assert "locked" not in site.log.read_text()


def test_processes_that_start_together_share_one_key_and_migrate_once(tmp_path):
    site = Site(tmp_path)
    with ThreadPoolExecutor() as pool:
        assert len({*pool.map(lambda _: site.run("token", "create", "admin").stdout, range(3))}) == 3
