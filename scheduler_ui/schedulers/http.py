"""The HTTP connection to one cluster. It fails over between the cluster's addresses, and explains each failure."""

import functools
import io
import socket
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx

from scheduler_ui.schedulers.live import Credentials, Reply, SchedulerRefused, SchedulerUnreachable

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 60.0
MAX_REPLY_BYTES = 2 << 30  # After decompression.
MAX_QUOTED_BYTES = 300
KNOX_SERVICE = "/resourcemanager"  # Knox serves `v1/cluster` below this path, with no `ws/` before it.
NO_ACTIVE_RM = b"There is no active RM"  # A standby sends this with status 200.

Params = Mapping[str, str | int | Sequence[str]]


class NoCallerIdentity(SchedulerUnreachable):
    """The ResourceManager needs to know its caller for this request, but has no authentication filter to tell it."""


class _AddressFailed(Exception):
    """One address gave no usable answer. The message completes a sentence that starts with the address."""


class _NotDelivered(_AddressFailed):
    """The request surely had no effect, so even a change may be sent to the next address."""


class _Standby(_NotDelivered):
    """The address is a ResourceManager that is not the active one."""


class _Request(NamedTuple):
    method: str
    path: str
    params: Params | None = None
    headers: Mapping[str, str] | None = None
    content: bytes | None = None


class Connection:
    """Sends requests to the first of a cluster's addresses that answers. It never follows a redirect.

    A path is relative to an address, such as `ws/v1/cluster/info`.
    """

    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self.seconds = 0.0  # How long the scheduler has taken to answer us, in all.
        self._urls = [url.rstrip("/") for url in urls]
        self._knox_urls = {url for url in self._urls if url.endswith(KNOX_SERVICE)}
        self._sockets: list[socket.socket] = []
        auth = _auth_for(credentials)
        self._auth_params = {"user.name": credentials.user} if credentials.user and not auth else {}
        if any(url.lower().startswith("https:") for url in urls):
            tls = _tls_context(credentials.ca_certificate)
        else:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the system's CAs is slow.
        self._client = httpx.Client(
            auth=auth,
            # Asking for gzip would cost the scheduler time.
            headers={"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "scheduler-ui"},
            verify=tls,
            timeout=httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
            trust_env=False,
        )

    @property
    def url(self) -> str:
        """The address that answered last, which is tried first."""
        return self._urls[0]

    def prefer(self, url: str | None) -> None:
        """Makes `url` the first address to try, if it is one of the cluster's."""
        self._urls.sort(key=lambda candidate: candidate != url)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, params: Params | None = None) -> bytes:
        """Returns the body of a reply with status 200. Raises `SchedulerRefused` for any other status."""
        return self.require_ok(path, self.request("GET", path, params))

    def require_ok(self, path: str, reply: Reply) -> bytes:
        """Returns the body of the reply to `path`. Raises `SchedulerRefused` unless its status is 200."""
        if reply.status != HTTPStatus.OK:
            raise SchedulerRefused(f"{_without_password(self.url)} {_describe_status(path, reply)}", reply.status)
        return reply.body

    def request(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
    ) -> Reply:
        """Returns the reply of the first address that answers, whatever its status.

        Raises `SchedulerUnreachable` if none does. A change that may have arrived is never sent a second time.
        """
        request = _Request(method, path, params, headers, content)
        failures = []
        for url in tuple(self._urls):
            try:
                reply = self._send_to(url, request)
            except _AddressFailed as failure:
                failures.append(f"{_without_password(url)} {failure}.")
                if method != "GET" and not isinstance(failure, _NotDelivered):
                    failures.append("The change may or may not have been made.")
                    break
            else:
                self.prefer(url)
                return reply
        raise SchedulerUnreachable(" ".join(failures) or "The cluster has no address.")

    def check_addresses(self, path: str, parse: Callable[[bytes], object]) -> list[str]:
        """Asks every address for `path`, and returns a sentence for each one that is unusable. A standby is usable.

        `parse` raises a `SchedulerError` for a body that is not the scheduler's.
        """
        problems = []
        for url in self._urls:
            shown = _without_password(url)
            try:
                reply = self._send_to(url, _Request("GET", path))
                if reply.status != HTTPStatus.OK:
                    raise _AddressFailed(_describe_status(path, reply).rstrip("."))
                parse(reply.body)
            except _Standby:
                continue
            except _AddressFailed as failure:
                problems.append(f"{shown} {failure}.")
            except (SchedulerRefused, SchedulerUnreachable) as error:
                problems.append(f"{shown}: {error}")
        return problems

    def _send_to(self, url: str, request: _Request) -> Reply:
        """Sends the request to one address, in Knox's form if the address ends like a Knox service."""
        usual_url = f"{url}/{request.path}"
        if url not in self._knox_urls or not request.path.startswith("ws/"):
            return self._send(usual_url, request)
        reply = self._send(f"{url}/{request.path.removeprefix('ws/')}", request)
        if reply.status != HTTPStatus.NOT_FOUND or is_remote_exception(reply):
            return reply
        # A plain reverse proxy may use the same name as Knox.
        second_reply = self._send(usual_url, request)
        if second_reply.status != HTTPStatus.NOT_FOUND:
            self._knox_urls.remove(url)
        return second_reply

    def _send(self, url: str, request: _Request) -> Reply:
        started = time.monotonic()
        try:
            with (
                self._time_limit(),
                self._client.stream(
                    request.method,
                    url,
                    params={**(request.params or {}), **self._auth_params},
                    headers=request.headers,
                    content=request.content,
                    extensions={"trace": self._remember_socket},
                ) as response,
            ):
                reply = Reply(response.status_code, response.headers.get("Content-Type", ""), _read_body(response))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise _NotDelivered(_describe_error(error)) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
            raise _NotDelivered("cannot be asked: the address or a credential is malformed") from None
        except httpx.HTTPError as error:
            raise _AddressFailed(_describe_error(error)) from None
        _require_active_scheduler(response, reply)
        self.seconds += time.monotonic() - started
        return reply

    @contextmanager
    def _time_limit(self) -> Iterator[None]:
        """Shuts our sockets down if the block takes more than REPLY_SECONDS, and then raises a timeout.

        The timeout of httpx starts again with every byte, so alone it would let a reply trickle in for ever.
        """
        expired = threading.Event()

        def interrupt() -> None:
            expired.set()
            for each in self._sockets:
                with suppress(OSError):  # It is closed already.
                    each.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(REPLY_SECONDS, interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if expired.is_set():
                raise httpx.ReadTimeout("")

    def _remember_socket(self, event: str, details: Mapping[str, Any]) -> None:
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            self._sockets.append(details["return_value"].get_extra_info("socket"))


def is_remote_exception(reply: Reply) -> bool:
    """Returns whether the reply is an error in Hadoop's own format, and so not one of a gateway."""
    return not reply.is_html and b"RemoteException" in reply.body[:MAX_QUOTED_BYTES]


def _read_body(response: httpx.Response) -> bytes:
    body = io.BytesIO()  # Joining a list of chunks would hold the reply twice.
    for chunk in response.iter_bytes():
        body.write(chunk)
        if body.tell() > MAX_REPLY_BYTES:
            raise _AddressFailed(f"sent a reply above the limit of {MAX_REPLY_BYTES:,} bytes")
    return body.getvalue()


def _require_active_scheduler(response: httpx.Response, reply: Reply) -> None:
    """Raises if the reply shows that the request did not get through to an active scheduler."""
    if reply.status == HTTPStatus.TEMPORARY_REDIRECT or reply.body.startswith(NO_ACTIVE_RM):
        raise _Standby("is a standby")
    if response.is_redirect:
        raise _NotDelivered("redirects elsewhere, perhaps to a sign-in page or to HTTPS")
    if reply.status == HTTPStatus.UNAUTHORIZED:
        if "negotiate" in response.headers.get("WWW-Authenticate", "").lower():
            raise _NotDelivered("refused the sign-in: it needs a Kerberos principal and keytab that it trusts")
        if is_remote_exception(reply):
            raise NoCallerIdentity(
                "The ResourceManager cannot tell who we are, so it allows only reads. "
                "Give it an authentication filter in hadoop.http.filter.initializers."
            )
        raise _NotDelivered("refused the sign-in: it needs other credentials")
    # A ResourceManager's own 503 is JSON or XML.
    is_gateways_503 = reply.status == HTTPStatus.SERVICE_UNAVAILABLE and "application/" not in reply.content_type
    if is_gateways_503 or reply.status in (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT):
        raise _AddressFailed(f"is a gateway that cannot reach the scheduler ({reply.status})")


def _describe_status(path: str, reply: Reply) -> str:
    quoted = "" if reply.is_html else reply.body[:MAX_QUOTED_BYTES].decode(errors="replace").strip()
    return f"answered {reply.status} to /{path}: {quoted or httpx.codes.get_reason_phrase(reply.status)}"


def _describe_error(error: httpx.HTTPError) -> str:
    """Describes a network error in our own words, because the message of httpx may quote a credential."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    match error, cause:
        case httpx.ConnectTimeout(), _:
            return f"timed out: no connection in {CONNECT_SECONDS:g} s"
        case httpx.TimeoutException(), _:
            return f"timed out: no whole reply in {REPLY_SECONDS:g} s"
        case _, socket.gaierror():
            return "has a host name that does not resolve"
        case _, ssl.SSLCertVerificationError(verify_message=problem):
            return f"has a TLS certificate that we do not trust ({problem}); check its name and the CA certificate"
        case httpx.ConnectError(), ssl.SSLError():
            return "failed the TLS handshake; it may not serve HTTPS"
        case httpx.ConnectError(), _:
            return f"took no connection ({getattr(cause, 'strerror', None) or 'no reason given'})"
    return "cut its reply off"


def _without_password(url: str) -> str:
    """Returns the address without any `user:password@`."""
    scheme, separator, rest = url.partition("://")
    return scheme + separator + rest.rpartition("@")[2]


@functools.lru_cache(maxsize=64)
def _tls_context(ca_certificate: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=ca_certificate or None)
    except (ssl.SSLError, TypeError):
        raise SchedulerUnreachable("The TLS CA certificate is not PEM text.") from None


def _auth_for(credentials: Credentials) -> httpx.Auth | None:
    if credentials.keytab:
        return _kerberos_auth(credentials.principal, credentials.keytab)
    if credentials.token:
        return _BearerAuth(credentials.token)
    if credentials.password:
        return httpx.BasicAuth(credentials.user, credentials.password)
    return None


class _BearerAuth(httpx.Auth):
    def __init__(self, token: str) -> None:
        self._token = token.strip()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


def _kerberos_auth(principal: str, keytab: str) -> httpx.Auth:
    try:
        import gssapi
        from httpx_gssapi import HTTPSPNEGOAuth
    except ImportError:
        raise SchedulerUnreachable("Kerberos sign-in needs: pip install 'scheduler-ui[kerberos]'") from None
    # Tickets stay in this process and apart from other clusters', and are renewed from the keytab.
    store: dict[bytes | str, bytes | str] = {"client_keytab": keytab, "ccache": f"MEMORY:{principal}:{keytab}"}
    try:
        name = gssapi.Name(principal, gssapi.NameType.kerberos_principal) if principal else None
        return HTTPSPNEGOAuth(creds=gssapi.Credentials(name=name, usage="initiate", store=store))
    except gssapi.exceptions.GSSError as error:
        problem = " ".join(error.get_all_statuses(error.min_code, False))
        raise SchedulerUnreachable(f"Kerberos sign-in failed: {problem}") from None
