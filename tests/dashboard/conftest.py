"""The fixtures that the tests of the pages share."""

import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.large_cluster import large_cluster


@pytest.fixture
def large(db):
    """Gives a live cluster named `large`, with 150 queues, 120 applications, two applied versions and a draft."""
    return large_cluster(3, 120)


@pytest.fixture
def go(live_server, admin_client, page, settings):  # noqa: F811
    """Returns a function that opens a path of the test server, signed in as an admin."""
    session = admin_client.cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    return lambda path: page.goto(live_server.url + path)
