import pytest

from tests.support.factories import work
from tests.support.forms import PageForm


@pytest.fixture
def save(admin_client):
    """Opens an admin form, types into it and saves, as a browser would. Then the worker runs."""

    def save(address, typed, client=admin_client):
        response = PageForm(client, address, "_form").submit(typed, follow=False)
        work()
        return response

    return save
