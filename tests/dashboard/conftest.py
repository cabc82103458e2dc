"""The fixtures that the tests of the pages share."""

import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.large_cluster import large_cluster


@pytest.fixture
def large(db):
    """Gives a live cluster named `large`, with 150 queues, 120 applications, two applied versions and a draft."""
    return large_cluster(3, 120)
