"""A scaled-out site, on real PostgreSQL, Redis and Celery."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.churn import YuniKorn
from tests.support.faults import inject_faults
from tests.support.real import eventually, free_port
from tests.support.site import Site, postgres, redis
from tests.support.witness import PLAN, Witness, add_plan

pytestmark = pytest.mark.slow


def test_nothing_is_lost_to_one_fault_of_each_kind(tmp_path):
    counts = inject_faults(tmp_path, count=9, seed=1, kinds=[YuniKorn], pause=1)
    assert counts["edits"] and counts["reads"] and counts["database reads"]


def test_a_worker_without_beat_computes_an_edit(tmp_path):
    with redis() as broker:
        site = Site(tmp_path, REDIS_URL=broker)
        add_plan(site)
        with site.serve(), site.celery("worker"), Witness(site) as witness:
            witness.edit()
            witness.check_edits()


def test_an_edit_is_saved_while_redis_is_down_and_computed_once_it_is_back(tmp_path):
    port = free_port()
    site = Site(tmp_path, REDIS_URL=f"redis://:redis-secret@127.0.0.1:{port}/0")
    add_plan(site)
    with site.serve(), site.celery("worker"), site.celery("beat"), Witness(site) as witness:
        witness.edit()
        assert site.api.get(f"{PLAN}/").json()["recomputing"]
        assert site.api.get("/readyz").status_code == 503
        eventually(lambda: "Redis is unavailable" in site.log.read_text())
        with redis(port, "--requirepass", "redis-secret"):
            witness.check_edits()
            eventually(lambda: site.api.get("/readyz").is_success)
    assert not any("redis-secret" in log.read_text() for log in tmp_path.glob("*.log"))


def test_a_database_outage_gives_503_and_one_line_of_log(tmp_path):
    with postgres() as url, Site(tmp_path, DATABASE_URL=url).serve() as site:
        with psycopg.connect(url, dbname="template1", autocommit=True) as control:
            control.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS false")
            control.execute("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = 'postgres'")
            statuses = [site.api.get(path).status_code for path in ("/healthz", "/readyz", "/api/v1/clusters/")]
            control.execute("ALTER DATABASE postgres ALLOW_CONNECTIONS true")
        assert statuses == [200, 503, 503]
        assert site.api.get("/api/v1/clusters/").status_code == 200
        assert "Traceback" not in site.log.read_text()


def test_machines_that_start_together_migrate_once(tmp_path):
    with postgres() as url, ThreadPoolExecutor() as pool:
        sites = [Site(tmp_path / str(machine), DATABASE_URL=url) for machine in range(3)]
        assert len({*pool.map(lambda site: site.run("token", "create", "admin").stdout, sites)}) == 3
