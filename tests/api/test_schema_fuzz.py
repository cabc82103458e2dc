"""Schemathesis on our OpenAPI schema. FUZZ_EXAMPLES=300 makes it a long run."""

import os
import subprocess
import sys
from contextlib import nullcontext

import pytest
from django.db import connection

from tests.support.site import Site, postgres
from tests.support.witness import PLAN, add_plan

CONFIG = """
[parameters]
"path.cluster" = "plan"
"body.base" = 1
"""


@pytest.fixture
def site(tmp_path):
    with postgres() if connection.vendor == "postgresql" else nullcontext("") as database:
        yield Site(tmp_path, DATABASE_URL=database)


@pytest.mark.slow
@pytest.mark.django_db  # So that CI repeats it on PostgreSQL.
def test_no_request_that_the_schema_suggests_gives_a_500_or_hangs(site, tmp_path):
    add_plan(site)
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with site.serve():
        site.api.post(f"{PLAN}/applications/", json={"queue": "root.ml"}).raise_for_status()
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/schema/"),
            *("--header", f"Authorization: Bearer {site.token}", "--checks", "not_a_server_error"),
            *("--phases", "fuzzing", "--max-examples", os.environ.get("FUZZ_EXAMPLES", "10"), "--seed", "1"),
            *("--request-timeout", "60", "--suppress-health-check", "all", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0, done.stderr + site.log.read_text()
