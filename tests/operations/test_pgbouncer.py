import pytest

from tests.operations import release_0_1_0 as release
from tests.support.site import Site, pgbouncer
from tests.support.witness import Witness, add_plan

pytestmark = pytest.mark.slow

LISTS = [
    "/clusters/live-yarn/ws/v1/cluster/apps",
    "/clusters/live-yarn/ws/v1/cluster/apps?deSelects=resourceRequests",
    "/clusters/live-pods/ws/v1/partition/default/applications/active",
    "/api/v1/clusters/live-yarn/applications/?format=csv",
    "/metrics",
]
PREPARE = """
Cluster.objects.filter(name="plan").update(name="old-plan")
Cluster.objects.live().update(sync_due_at="2999-01-01T00:00Z")
assert list(Application.objects.iterator(chunk_size=1))
"""


def test_a_site_works_through_transaction_pooling(tmp_path, postgres_url):
    with pgbouncer(postgres_url) as url:
        site = Site(tmp_path, DATABASE_URL=url)
        site.run("restore", release.BACKUP)
        site.run("shell", "-c", PREPARE)
        add_plan(site)
        with site.serve("--workers", 1), Witness(site) as witness:
            for address in LISTS * 50:  # Often enough for each thread's driver to prepare a statement, if it would.
                assert witness.get(address, headers={"Accept-Encoding": "identity"}).is_success, address
            witness.edit()
            witness.check_edits()
            assert "5 clusters" in site.run("backup", "pooled.zip").stdout
        assert "ERROR" not in site.log.read_text()
