"""Prices and the months of totals in the admin."""

from decimal import Decimal

import pytest
from django.urls import reverse

from tests.support.resource_manager import recording, replay


@pytest.fixture
def live(mirror):
    with replay(recording("3.5.0")) as server:
        yield mirror(server.url)


def test_prices_are_checked_and_saved(live, save):
    address = reverse("admin:clusters_cluster_change", args=[live.pk])
    refused = save(address, {"price_per_core_hour": "-1", "keep_months": 0})
    assert refused.context["adminform"].form.errors.keys() == {"price_per_core_hour", "keep_months"}
    save(address, {"price_per_gib_hour": "0.004237", "price_per_gpu_hour": "0", "currency": "EUR", "keep_months": 24})
    save(address, {"sync_seconds": 30})
    live.refresh_from_db()
    prices = (live.price_per_gib_hour, live.price_per_core_hour, live.price_per_gpu_hour)
    assert prices == (Decimal("0.004237"), None, 0)
    assert (live.currency, live.keep_months, live.sync_seconds) == ("EUR", 24, 30)
