import re
import sqlite3
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.conf import settings
from django.db import OperationalError
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters import applications
from scheduler_ui.operations.models import MAX_AGE, Heartbeat
from scheduler_ui.runtime.outages import LogFormatter, is_outage
from scheduler_ui.schedulers.model import Submission
from tests.support.users import ANA

pytestmark = pytest.mark.django_db

RULES = Path(__file__).parents[2] / "deploy" / "alerts.yml"


@pytest.fixture
def live(planned):
    """With one application that waits in root.ml."""
    applications.submit_application(planned, Submission(queue="root.ml"), ANA)
    planned.update(urls=["http://127.0.0.1:1"], synced_at=timezone.now())
    return planned


def figures(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics", HTTP_ACCEPT="text/plain").text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"scheduler_ui_{name}"]
    return [sample.value for sample in samples if labels.items() <= sample.labels.items()]


def test_ready_only_while_a_worker_has_lately_looked_for_work(client):
    assert client.get("/readyz").status_code == 503
    Heartbeat.record()
    assert client.get("/readyz").status_code == 200
    Heartbeat.objects.update(at=timezone.now() - MAX_AGE)
    assert "No worker" in client.get("/readyz").text


def test_metrics_give_each_queue_its_amounts_and_waits(api, live):
    assert figures(api, "queue_guaranteed", cluster="plan", queue="root.ml", resource="memory-mb") == [25_600]
    assert figures(api, "queue_used", queue="root.ml", resource="memory-mb") == [0]
    assert figures(api, "queue_waiting_applications", queue="root.ml", reason="no_nodes") == [1]


def test_metrics_tell_of_a_failing_sync(api, live):
    live.update(sync_error="It timed out.")
    assert figures(api, "cluster_sync_failing", cluster="plan") == [1]


def test_a_planned_cluster_has_no_queue_metrics_to_alert_on(api, planned):
    assert figures(api, "queue_guaranteed") == []


def test_the_example_alerts_use_metrics_that_exist(api, live):
    assert all(figures(api, name) for name in re.findall(r"scheduler_ui_(\w+)", RULES.read_text()))


class TestFailures:
    @pytest.fixture
    def fail(self, monkeypatch, caplog):
        caplog.handler.setFormatter(LogFormatter())

        def request_that_meets(error):
            monkeypatch.setattr(Heartbeat, "is_within", Mock(side_effect=error))
            return Client(raise_request_exception=False).get("/readyz")

        return request_that_meets

    def test_a_bug_is_a_500_with_its_traceback_in_the_log_alone(self, fail, caplog):
        reply = fail(KeyError("the cause"))
        assert reply.status_code == 500
        assert "the cause" not in reply.text
        assert "Traceback" in caplog.text

    def test_an_outage_is_a_503_with_one_line_of_log(self, fail, caplog):
        assert fail(OperationalError("connection\nrefused")).status_code == 503
        (line,) = caplog.text.splitlines()
        assert "connection refused" in line

    def test_secrets_that_an_error_quotes_are_masked(self, fail, caplog, admin_user):
        secret = Token.objects.issue(admin_user)
        fail(ValueError(f"{secret} redis://:{secret[10:20]}@cache/0"))
        assert "ValueError: *** redis://***@cache/0" in caplog.text

    def test_bad_sql_is_no_outage(self):
        with pytest.raises(sqlite3.OperationalError) as caught:
            sqlite3.connect(":memory:").execute("SELECT nothing")
        assert not is_outage(caught.value)


class TestRefusals:
    def test_a_body_above_the_limit_is_refused_unread(self, client):
        reply = client.post("/login/", CONTENT_LENGTH=settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        assert (reply.status_code, "64 MiB" in reply.text) == (413, True)

    def test_a_chunked_body_is_not_taken_for_an_empty_one(self, api):
        assert api.post("/api/v1/evaluate/", HTTP_TRANSFER_ENCODING="chunked").status_code == 411

    def test_too_many_fields_are_refused(self, client):
        reply = client.post("/login/", "a=1&" * 20_001, "application/x-www-form-urlencoded")
        assert (reply.status_code, "20,000" in reply.text) == (400, True)

    def test_an_unknown_host_name_is_told_the_setting(self, client):
        reply = client.get("/login/", HTTP_HOST="ops.example.com")
        assert (reply.status_code, "SCHEDULER_UI_URL" in reply.text) == (400, True)
