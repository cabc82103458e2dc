import pytest

from tests.support.site import Site, new_database, postgres


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    return new_database(postgres_server)


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_site(request, tmp_path):
    if request.param == "sqlite":
        return Site(tmp_path)
    return Site(tmp_path, DATABASE_URL=request.getfixturevalue("postgres_url"))
