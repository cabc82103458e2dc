import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.factories import SIZE, TWO_TEAMS
from tests.support.site import Site

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The built wheel, in a new environment outside the checkout."""
    folder = tmp_path_factory.mktemp("wheel")

    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=folder, check=True)

    uv("build", "--wheel", "--out-dir", folder, PROJECT)
    uv("venv", "--python", sys.executable)
    uv("pip", "install", "--python", ".venv", "-c", PROJECT / "requirements.txt", *folder.glob("*.whl"))
    return Site(folder, program=[folder / ".venv/bin/scheduler-ui"])


def test_check_works(site):
    (site.folder / "config.xml").write_text(TWO_TEAMS)
    assert "backfill" in site.run("check", "config.xml", "--resources", SIZE).stdout


def test_serve_has_examples_and_styled_pages(site):
    with site.serve("--demo"):
        assert site.api.get("/api/v1/clusters/").json()["results"]
        for page in ("/login/", "/admin/login/"):
            sheets = re.findall(r'href="([^"]+\.css)"', httpx.get(site.url + page).text)
            assert sheets
            assert {httpx.get(site.url + sheet).status_code for sheet in sheets} == {200}
