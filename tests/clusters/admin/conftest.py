import pytest

from tests.support.factories import work


@pytest.fixture
def save(admin_client):
    """Opens an admin form, types into it and saves, as a browser would. Then the worker runs."""

    def save(address, typed, client=admin_client):
        form = client.get(address).context["adminform"].form
        shown = {field.name: field.value() for field in form if field.value() not in (None, False)}
        response = client.post(address, shown | typed)
        work()
        return response

    return save
