"""Only admins manage receivers, and an address is never shown."""

import pytest
from django.contrib.admin.models import LogEntry
from django.urls import reverse

from scheduler_ui.clusters.models import Event, Receiver

LIST = reverse("admin:clusters_receiver_changelist")
ADD = reverse("admin:clusters_receiver_add")
TEST = {"_continue": "Save and test"}


@pytest.fixture
def submit(admin_client, planned):
    def submit(page=ADD, **fields):
        usual = {"cluster": planned.pk, "name": "ops", "starved_minutes": 10}
        return admin_client.post(page, usual | fields, follow=True)

    return submit


def page_of(receiver, action="change"):
    return reverse(f"admin:clusters_receiver_{action}", args=[receiver.pk])


def test_each_change_is_recorded_and_the_address_is_nowhere(submit, admin_client, planned, hook):
    pages = [submit(address=f"{hook.url}/s3cret"), submit(address=f"{hook.url}/s3cret")]
    assert "already exists" in pages[1].text
    receiver = Receiver.objects.get()
    pages.append(submit(page_of(receiver), starved_minutes=3))
    receiver.refresh_from_db()
    assert (receiver.address, receiver.starved_minutes) == (f"{hook.url}/s3cret", 3)
    assert receiver.site_url == "http://testserver"
    pages.append(submit(page_of(receiver), address=f"{hook.url}/s3cret2", starved_minutes=3))
    pages += [admin_client.get(page_of(receiver, action)) for action in ("change", "history", "delete")]
    stored = [*Receiver.objects.values(), *LogEntry.objects.values(), *Event.objects.values()]
    assert "s3cret" not in str(stored) + "".join(page.text for page in pages)
    admin_client.post(page_of(receiver, "delete"), {"post": "yes"})
    assert list(planned.events.filter(detail__contains="receiver").values_list("action", "user", "detail")) == [
        ("settings", "admin", "Added the receiver “ops” (Webhook)."),
        ("settings", "admin", "Changed the receiver “ops”: minutes starved."),
        ("settings", "admin", "Changed the receiver “ops”: address."),
        ("settings", "admin", "Removed the receiver “ops”."),
    ]


def test_a_bad_address_is_refused_with_its_cause(submit):
    assert "An address starts with" in submit(address="dbus://").text
    assert not Receiver.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_the_test_button_says_how_it_went(submit, hook):
    hook.status = 403
    assert "The test failed. The receiver refused it, with HTTP status 403." in submit(address=hook.url, **TEST).text
    Receiver.objects.update(failures=5, error="It was down.")
    hook.status = 200
    page = submit(page_of(Receiver.objects.get()), **TEST)
    assert "The receiver took the test notice." in page.text
    assert "It was down." not in page.text
    assert [notice["title"] for notice in hook.notices] == ["plan: A test"]


def test_the_list_shows_the_last_error(add_receiver, admin_client, hook):
    add_receiver(hook.url)
    Receiver.objects.update(failures=1, error="It was down.")
    assert "Failing. It was down." in admin_client.get(f"{LIST}?cluster=plan").text


def test_after_the_secret_key_changes_the_address_can_be_entered_again(
    add_receiver, submit, admin_client, admin_user, hook, settings
):
    receiver = add_receiver(hook.url)
    settings.SECRET_KEY = "another key " * 5
    admin_client.force_login(admin_user)
    assert "cannot be decrypted" in admin_client.get(LIST).text
    assert "cannot be decrypted" not in submit(page_of(receiver), address=hook.url).text


def test_an_operator_cannot_see_or_manage_receivers(add_receiver, planned, member, client, hook):
    receiver = add_receiver(hook.url)
    client.force_login(member(planned, "operators"))
    for page in (LIST, ADD, page_of(receiver), page_of(receiver, "delete"), page_of(receiver, "history")):
        assert (client.get(page).status_code, client.post(page, TEST).status_code) == (403, 403)
    assert LIST not in client.get("/clusters/plan/").text + client.get("/admin/").text
    assert not hook.requests
