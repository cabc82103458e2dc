"""SPNEGO against a real KDC and a real ResourceManager."""

import os
import socket
import subprocess
from contextlib import suppress

import pytest

from scheduler_ui.schedulers.live import Credentials, SchedulerUnreachable
from tests.support.real import eventually, free_port, require
from tests.support.resource_manager import poll, resource_manager
from tests.support.site import running

pytestmark = pytest.mark.slow

REALM = "EXAMPLE.TEST"
KRB5_CONF = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
[realms]
{realm} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    """The folder of a running KDC, with the keytabs `HTTP` and `mirror`."""
    folder, port = tmp_path_factory.mktemp("kerberos"), free_port()
    config = folder / "krb5.conf"
    config.write_text(KRB5_CONF.format(realm=REALM, port=port, folder=folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        require("kdb5_util", "kadmin.local", "krb5kdc")
        patch.setenv("KRB5_CONFIG", str(config))
        patch.setenv("KRB5_KDC_PROFILE", str(config))
        patch.setenv("KRB5CCNAME", str(folder / "shared-cache"))
        subprocess.run(["kdb5_util", "create", "-s", "-P", "master"], check=True)
        for principal in ("HTTP/localhost", "mirror"):
            subprocess.run(["kadmin.local", "addprinc", "-randkey", principal], check=True)
            subprocess.run(["kadmin.local", "ktadd", "-k", folder / principal.partition("/")[0], principal], check=True)
        with running("krb5kdc", "-n"):
            eventually(lambda: listens(port))
            yield folder


@pytest.fixture(scope="module")
def url(realm):
    (realm / "secret").write_text("signing secret")
    site = {
        "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "hadoop.http.authentication.kerberos.keytab": realm / "HTTP",
        "hadoop.http.authentication.signature.secret.file": realm / "secret",
    }
    environment = {"JAVA_TOOL_OPTIONS": f"-Djava.security.krb5.conf={realm / 'krb5.conf'}"}
    with resource_manager(site=site, environment=environment, nodes=1, apps=2) as url:
        yield url.replace("127.0.0.1", "localhost")


def test_a_keytab_signs_in_and_leaves_no_ticket_on_disk(url, realm):
    credentials = Credentials(principal=f"mirror@{REALM}", keytab=str(realm / "mirror"))
    assert [len(poll(url, credentials=credentials).applications) for _ in range(2)] == [2, 2]
    assert not (realm / "shared-cache").exists()


def test_without_a_keytab_the_failure_asks_for_one(url):
    with pytest.raises(SchedulerUnreachable, match="needs a Kerberos principal and keytab"):
        poll(url, credentials=Credentials(user="mirror"))


@pytest.mark.parametrize(("principal", "keytab"), [("stranger", "mirror"), ("mirror", "missing")])
def test_a_keytab_without_the_principal_is_a_sign_in_failure(url, realm, principal, keytab):
    with pytest.raises(SchedulerUnreachable, match="Kerberos sign-in failed"):
        poll(url, credentials=Credentials(principal=f"{principal}@{REALM}", keytab=str(realm / keytab)))
