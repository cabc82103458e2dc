import re
import socket
import stat
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import httpx
import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from scheduler_ui.accounts.first_admin import set_first_password
from scheduler_ui.operations.management.commands import serve
from scheduler_ui.runtime import environment
from tests.support.real import eventually, free_port
from tests.support.site import Site, redis

MANAGE = (sys.executable, Path(__file__).parents[2] / "manage.py")
PUBLIC = "https://ops.example.com/scheduler"


def settings_error(tmp_path, **variables):
    command = [sys.executable, "-c", "import scheduler_ui.settings"]
    done = subprocess.run(command, env=Site(tmp_path, **variables).environment, capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://ana:hunter2@db/scheduler"),
        ("DATABASE_URL", "postgres://ana:hunter2/x@db/scheduler"),
        ("DATABASE_URL", "postgres://ana:hunter2@db"),
        ("DATABASE_URL_FILE", "missing"),
        ("REDIS_URL", "redis://:hunter2@cache/zero"),
        ("SCHEDULER_UI_URL", "ops.example.com"),
        ("SCHEDULER_UI_SECRET_KEY", "hunter2"),
        ("SCHEDULER_UI_PROXIES", "nginx"),
        ("SCHEDULER_UI_USER_HEADER", "X-Forwarded-User"),
        ("SCHEDULER_UI_OIDC_CLIENT_SECRET", "hunter2"),
        ("SCHEDULER_UI_GZIP_MIN_BYTES", "1k"),
    ],
)
def test_a_bad_setting_stops_the_start_with_one_line_and_no_secret(tmp_path, name, value):
    line = settings_error(tmp_path, **{name: value})
    assert name in line
    assert "hunter2" not in line


@pytest.mark.parametrize("typed", [PUBLIC, f"{PUBLIC}/", "HTTPS://Ops.Example.com:443/scheduler"])
def test_the_public_address_is_spelled_as_browsers_send_it(typed):
    assert environment.parse_public_url(typed).geturl() == PUBLIC


@pytest.mark.parametrize(
    ("typed", "used"),
    [
        ("", "?ssl_cert_reqs=required"),
        ("?ssl_ca_certs=ca.pem", "?ssl_ca_certs=ca.pem&ssl_cert_reqs=required"),
        ("?ssl_cert_reqs=none", "?ssl_cert_reqs=none"),
    ],
)
def test_the_certificate_of_redis_is_verified_unless_told_otherwise(typed, used):
    assert environment.parse_redis_url(f"rediss://cache/0{typed}") == f"rediss://cache/0{used}"


@pytest.mark.parametrize(
    "typed", ["id.example.com", "http://id.example.com", "https://id.example.com/.well-known/openid-configuration"]
)
def test_an_issuer_is_the_providers_own_url_with_tls(typed):
    with pytest.raises(ValueError):
        environment.parse_issuer(typed)


def test_admin_is_made_beside_earlier_users_and_only_once(db):
    User.objects.create_superuser("boss")
    assert set_first_password()
    assert not set_first_password()
    User.objects.get(username="admin").delete()
    assert not set_first_password()


def test_a_setting_can_come_from_a_file_as_editors_save_it(tmp_path, monkeypatch):
    (tmp_path / "size").write_bytes(b"\xef\xbb\xbf12\r\n")
    monkeypatch.setenv("SIZE_FILE", str(tmp_path / "size"))
    assert environment.read_setting("SIZE", environment.parse_count, 0, "a number") == 12


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "data").touch()
    (line,) = Site(tmp_path).run("serve", check=False).stderr.splitlines()
    assert "SCHEDULER_UI_DATA" in line


@pytest.mark.parametrize(("address", "answers_any_name"), [("127.0.0.1", False), ("0.0.0.0", True)])
def test_only_a_site_opened_to_other_machines_answers_to_any_name(db, settings, monkeypatch, address, answers_any_name):
    settings.ALLOWED_HOSTS = []
    monkeypatch.setattr(serve, "listen", lambda host, port: Mock(getsockname=lambda: (host, port)))
    for name in ("Server", "Supervisor", "connection", "mark_site_as_running"):
        monkeypatch.setattr(serve, name, Mock())
    call_command("serve", host=address)
    assert ("*" in settings.ALLOWED_HOSTS) == answers_any_name


@pytest.mark.slow
class TestStart:
    def test_an_unreachable_database_is_one_line(self, tmp_path):
        site = Site(tmp_path, DATABASE_URL=f"postgres://ana:hunter2@127.0.0.1:{free_port()}/scheduler")
        (line,) = site.run("serve", check=False).stderr.splitlines()
        assert "DATABASE_URL" in line
        assert "hunter2" not in line

    @pytest.mark.parametrize(
        "command", ["createsuperuser --noinput --username boss --email a@example.com", "shell -c User.objects.count()"]
    )
    def test_a_command_of_django_can_be_the_first(self, tmp_path, command):
        assert Site(tmp_path, MANAGE).run(*command.split(), check=False).returncode == 0

    def test_a_worker_can_be_the_first(self, tmp_path):
        with redis() as broker, (site := Site(tmp_path, MANAGE, REDIS_URL=broker)).celery("worker"):
            eventually(lambda: site.run("migrate", "--check", check=False).returncode == 0, 120)

    def test_a_worker_without_redis_says_so(self, tmp_path):
        with Site(tmp_path).celery("worker") as worker:
            assert worker.wait(120) == 1
        assert "REDIS_URL" in (tmp_path / "worker.log").read_text()

    def test_a_taken_port_does_not_use_up_the_first_password(self, tmp_path):
        site = Site(tmp_path)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            (line,) = site.run("serve", "--port", taken.getsockname()[1], check=False).stderr.splitlines()
        assert "--port" in line
        with site.serve():
            assert site.password
            data = tmp_path / "data"
            assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [data, *data.iterdir()])
        with site.serve():
            assert not site.password

    def test_the_deploy_check_is_clean_behind_https(self, tmp_path):
        done = Site(tmp_path, MANAGE, SCHEDULER_UI_URL=PUBLIC).run("check", "--deploy", "--fail-level", "WARNING")
        assert "no issues" in done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), SCHEDULER_UI_URL=PUBLIC).serve() as site:
        yield site


@pytest.mark.slow
class TestBehindAProxy:
    @pytest.mark.parametrize(
        ("prefix", "host", "origin"),
        [
            ("/scheduler", "ops.example.com", "https://ops.example.com"),
            ("", "127.0.0.1", "https://ops.example.com"),
            ("/scheduler", "localhost:9000", "http://localhost:9000"),
        ],
        ids=["keeps prefix and host", "drops both", "is a tunnel"],
    )
    def test_sign_in_works_if_it(self, site, prefix, host, origin):
        with httpx.Client(base_url=site.url + prefix, headers={"Host": host}) as proxy:
            assert proxy.get("/admin/auth/user/").headers["Location"].startswith("/scheduler/")
            page = proxy.get("/login/")
            for link in re.findall(r'(?:href|src|action)="(/[^"]*)', page.text):
                assert link.startswith("/scheduler/")
                assert proxy.get(link.removeprefix("/scheduler")).status_code < 400
            token = re.search(r"csrftoken=(\w+)", page.headers["Set-Cookie"])[1]
            signed_in = proxy.post(
                "/login/",
                data={"username": "admin", "password": site.password, "csrfmiddlewaretoken": token},
                headers={"Origin": origin, "Cookie": f"csrftoken={token}"},
            )
        assert signed_in.headers["Location"] == "/scheduler/"
        assert all("Path=/scheduler;" in each and "Secure" in each for each in signed_in.headers.get_list("Set-Cookie"))

    def test_plain_http_is_sent_to_https(self, site):
        reply = site.api.get("/scheduler/login/", headers={"X-Forwarded-Proto": "http"})
        assert reply.headers["Location"] == f"{PUBLIC}/login/"

    def test_the_schema_sends_clients_to_the_prefix(self, site):
        assert site.api.get("/scheduler/api/v1/schema/?format=json").json()["servers"] == [{"url": "/scheduler"}]

    def test_probes_answer_to_any_host_name(self, site):
        assert site.api.get("/healthz", headers={"Host": "pod-7"}).status_code == 200

    def test_long_cookies_pass_and_longer_headers_are_refused(self, site):
        assert site.api.get("/healthz", headers={"Cookie": "a" * 30_000}).status_code == 200
        assert site.api.get("/healthz", headers={"Cookie": "a" * 70_000}).status_code == 431
