import re
import sqlite3
import subprocess
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml
from django.conf import settings
from django.db import OperationalError
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from scheduler_ui.accounts.models import Token
from scheduler_ui.clusters import applications
from scheduler_ui.clusters.models.queue import Waits
from scheduler_ui.clusters.sync import retention
from scheduler_ui.operations.models import MAX_AGE, Heartbeat
from scheduler_ui.runtime.outages import LogFormatter, is_outage
from scheduler_ui.schedulers.model import Share, Submission
from tests.support.real import require
from tests.support.usage import MIDNIGHT, add_cluster, count_at, finished_record, store_record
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


def test_usage_counters_never_fall_and_count_nothing_twice(api):
    cluster = add_cluster(keep_months=1)
    cluster.queues.create(path="root.ml")
    for seconds, counted in [(100, 100), (90, 100), (200, 200)]:  # The second is a correction.
        store_record(cluster, 1, finished_record(MIDNIGHT, wait=30, seconds=seconds))
        count_at(cluster, MIDNIGHT + 1000)
        assert figures(api, "queue_resource_seconds_total", queue="root.ml", resource="vcores") == [counted]
    retention.delete_old_history(cluster, cluster.synced_at + timedelta(days=100))
    assert not cluster.usage_hours.exists()
    assert figures(api, "queue_resource_seconds_total", resource="memory-mb") == [204_800]
    assert figures(api, "queue_waited_seconds_total", reason="queue_am_limit") == [30]
    assert figures(api, "queue_applications_total") == [1]


def test_ready_only_while_a_worker_has_lately_looked_for_work(client):
    assert client.get("/readyz").status_code == 503
    Heartbeat.record()
    assert client.get("/readyz").status_code == 200
    Heartbeat.objects.update(at=timezone.now() - MAX_AGE)
    assert "No worker" in client.get("/readyz").text


def test_a_heartbeat_from_before_the_clock_was_set_back_proves_nothing_and_is_replaced(client):
    Heartbeat.objects.create(pk=1, at=timezone.now() + timedelta(hours=1))
    assert client.get("/readyz").status_code == 503
    Heartbeat.record()
    assert client.get("/readyz").status_code == 200


def test_metrics_answer_at_the_address_of_a_pod(api, client):
    assert api.get("/metrics", HTTP_HOST="10.1.2.3:8000").status_code == 200
    assert client.get("/metrics", HTTP_HOST="10.1.2.3:8000").status_code == 401


@pytest.mark.parametrize(("used_gib", "is_starved"), [(1, True), (150, False)])
def test_prometheus_alerts_only_on_a_queue_below_its_guarantee(api, live, tmp_path, used_gib, is_starved):
    require("promtool")
    share = Share(
        guaranteed={"memory-mb": 8192, "vcores": 8},
        maximum={"memory-mb": 204_800, "vcores": 100},
        used={"memory-mb": used_gib * 1024, "vcores": 1},
        pending={"memory-mb": 1024, "vcores": 1},
    )
    live.queues.update(waits={})
    waits = Waits(1, timezone.now() - timedelta(hours=1), "cluster_full")
    live.queues.filter(path="root.ml").update(partitions={"": share}, waits={"": waits})
    samples = [line.rpartition(" ") for line in api.get("/metrics").text.splitlines() if not line.startswith("#")]
    firing = {
        "labels": 'ALERTS{alertname="QueueStarved",alertstate="firing",cluster="plan",queue="root.ml"}',
        "value": 1,
    }
    check = {
        "expr": 'ALERTS{alertname="QueueStarved"}',
        "eval_time": "20m",
        "exp_samples": [firing] if is_starved else [],
    }
    series = [
        {"series": name.replace('partition="",', ""), "values": f"{float(value):f}+0x30"} for name, _, value in samples
    ]
    test = {
        "rule_files": [str(RULES)],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [check]}],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump(test))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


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
