"""A live cluster's addresses and credentials in the admin."""

from base64 import b64encode

import pytest
from django.db import connection
from django.urls import reverse

from scheduler_ui.clusters.models import Cluster
from scheduler_ui.schedulers.live import Credentials
from tests.support.forms import PageForm
from tests.support.real import free_port
from tests.support.resource_manager import recording, replay, stand_in

ADD = "/admin/clusters/cluster/add/"
CREDENTIALS = Credentials("ana", "hunter2")


@pytest.fixture
def server():
    with replay(recording("3.5.0")) as server:
        yield server


@pytest.fixture
def live(server, mirror):
    return mirror(server.url, credentials=CREDENTIALS)


@pytest.fixture
def dead_address():
    return f"http://127.0.0.1:{free_port()}"


def form_of(cluster):
    return reverse("admin:clusters_cluster_change", args=[cluster.pk])


def errors_of(response):
    return {field: " ".join(errors) for field, errors in response.context["adminform"].form.errors.items()}


def test_the_password_is_encrypted_in_the_database_and_still_reaches_the_scheduler(live, server):
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM clusters_cluster")
        assert "hunter2" not in str(cursor.fetchall())
    assert server.requests[-1].headers["Authorization"] == f"Basic {b64encode(b'ana:hunter2').decode()}"


def test_under_another_secret_key_the_password_is_asked_for_and_nothing_is_lost(live, save, settings):
    own_key = settings.SECRET_KEY
    settings.SECRET_KEY_FALLBACKS = [own_key]  # Keeps the admin signed in.
    settings.SECRET_KEY = "another key"
    save(form_of(live), {"sync_seconds": 30})
    assert "password cannot be decrypted" in Cluster.objects.get().sync_error
    settings.SECRET_KEY = own_key
    assert Cluster.objects.get().credentials == CREDENTIALS


def test_adding_a_standby_asks_for_the_password_again(live, server, save, dead_address):
    addresses = {"addresses": f"{server.url}\n{dead_address}"}
    assert "Type the password again" in errors_of(save(form_of(live), addresses))["password"]
    assert (Cluster.objects.get().urls, Cluster.objects.get().credentials) == ([server.url], CREDENTIALS)
    save(form_of(live), addresses | {"password": "hunter2"})
    assert (len(Cluster.objects.get().urls), Cluster.objects.get().credentials) == (2, CREDENTIALS)


def test_the_kind_is_found_out_and_a_wrong_one_is_refused(server, save):
    typed = {"name": "live", "addresses": server.url}
    assert errors_of(save(ADD, typed | {"kind": "yunikorn"})) == {"addresses": "YARN answers there, not YuniKorn."}
    save(ADD, typed)
    assert Cluster.objects.get().kind == "yarn"


def test_an_address_that_does_not_answer_needs_a_kind_and_gets_a_warning(save, dead_address, admin_client):
    typed = {"name": "live", "addresses": dead_address}
    assert "choose its kind" in errors_of(save(ADD, typed))["addresses"]
    assert "could not be checked" in admin_client.get(save(ADD, typed | {"kind": "yarn"}).url).text


def test_an_address_where_no_scheduler_answers_is_refused_whatever_the_kind(save):
    with stand_in(lambda request: (404, b"{}")) as server:
        assert "addresses" in errors_of(save(ADD, {"name": "live", "addresses": server.url, "kind": "yarn"}))


def test_a_new_address_says_whether_its_scheduler_reveals_the_config(server, admin_client, planned, dead_address):
    planned.update(urls=[dead_address], reveals_config=False)
    form = PageForm(admin_client, form_of(planned), "_form")
    form.submit({"addresses": server.url}, follow=False)
    assert Cluster.objects.get().reveals_config
