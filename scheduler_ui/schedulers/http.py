"""One cluster's addresses and credentials, as a connection that fails over and explains its failures."""

import functools
import socket
import ssl
import time
from collections.abc import Generator, Mapping, Sequence

import httpx

from scheduler_ui.schedulers.live import Credentials, Reply, SchedulerRefused, SchedulerUnreachable

CONNECT_SECONDS = 5.0
REPLY_SECONDS = 60.0
MAX_REPLY_BYTES = 2 << 30  # After decompression.


class _Failure(Exception):
    """One address gave no usable answer. It is `harmless` if the request surely had no effect."""

    def __init__(self, message: str, harmless: bool = False) -> None:
        super().__init__(message)
        self.harmless = harmless


class Connection:
    """Paths are relative to an address, such as `ws/v1/cluster/info`. No redirect is ever followed."""

    def __init__(self, urls: Sequence[str], credentials: Credentials) -> None:
        self.seconds = 0.0  # How long the scheduler has spent on us.
        self._urls = [url.rstrip("/") for url in urls]
        secure = any(url.lower().startswith("https:") for url in urls)
        # Asking for gzip would cost the scheduler time.
        headers = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "scheduler-ui"}
        auth = _auth(credentials)
        self._params = {"user.name": credentials.user} if credentials.user and not auth else {}
        self._client = httpx.Client(
            auth=auth,
            headers=headers,
            verify=_trust(credentials.ca_certificate) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
            trust_env=False,
        )

    @property
    def url(self) -> str:
        """The address that answered last, which is tried first."""
        return self._urls[0]

    def prefer(self, url: str | None) -> None:
        """Tries `url` first, if it is one of the cluster's."""
        self._urls.sort(key=lambda candidate: candidate != url)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, params: Mapping[str, str | int] | None = None) -> bytes:
        """The body of a 200. Any other answer raises `SchedulerRefused`."""
        reply = self.request("GET", path, params=params)
        if reply.status != httpx.codes.OK:
            words = "" if "html" in reply.content_type else reply.body[:300].decode(errors="replace").strip()
            words = words or httpx.codes.get_reason_phrase(reply.status)
            raise SchedulerRefused(f"{_shown(self.url)} answered {reply.status} to /{path}: {words}", reply.status)
        return reply.body

    def request(
        self,
        method: str,
        path: str,
        params: Mapping[str, str | int | Sequence[str]] | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
    ) -> Reply:
        """The first address's answer that is the scheduler's own, whatever its status."""
        query = {**(params or {}), **self._params}
        failures = []
        for url in tuple(self._urls):
            try:
                reply = self._exchange(method, f"{url}/{path}", query, headers, content)
            except _Failure as failure:
                failures.append(f"{_shown(url)} {failure}.")
                if method != "GET" and not failure.harmless:
                    failures.append("The change may or may not have been made.")
                    break
            else:
                self.prefer(url)
                return reply
        raise SchedulerUnreachable(" ".join(failures) or "The cluster has no address.")

    def _exchange(
        self,
        method: str,
        url: str,
        params: Mapping[str, str | int | Sequence[str]],
        headers: Mapping[str, str] | None,
        content: bytes | None,
    ) -> Reply:
        started = time.monotonic()
        try:
            with self._client.stream(method, url, params=params, headers=headers, content=content) as response:
                _check_status(response)
                body = _read(response, deadline=started + REPLY_SECONDS)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise _Failure(_describe(error), harmless=unsent) from None
        self.seconds += time.monotonic() - started
        return Reply(response.status_code, response.headers.get("Content-Type", ""), body)


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    if status == httpx.codes.TEMPORARY_REDIRECT:
        raise _Failure("is a standby", harmless=True)
    if response.is_redirect:
        raise _Failure("redirects elsewhere, perhaps to a sign-in page or to HTTPS", harmless=True)
    if status == httpx.codes.UNAUTHORIZED:
        kerberos = "negotiate" in response.headers.get("WWW-Authenticate", "").lower()
        needs = "a Kerberos principal and keytab that it trusts" if kerberos else "other credentials"
        raise _Failure(f"refused the sign-in: it needs {needs}", harmless=True)
    # A ResourceManager's own 503 is JSON or XML.
    if status in (502, 504) or (status == 503 and "application/" not in response.headers.get("Content-Type", "")):
        raise _Failure(f"is a gateway that cannot reach the scheduler ({status})")


def _read(response: httpx.Response, deadline: float) -> bytes:
    chunks, size = [], 0
    for chunk in response.iter_bytes():
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise _Failure(f"sent a reply above the limit of {MAX_REPLY_BYTES:,} bytes")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
    return b"".join(chunks)


def _describe(error: Exception) -> str:
    """In our own words, since the library's may quote a header."""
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
        case httpx.InvalidURL() | httpx.UnsupportedProtocol() | httpx.LocalProtocolError(), _:
            return "cannot be asked: the address or a credential is malformed"
    return "cut its reply off"


def _shown(url: str) -> str:
    """Without any `user:password@`."""
    scheme, separator, rest = url.partition("://")
    return scheme + separator + rest.rpartition("@")[2]


@functools.lru_cache(maxsize=64)
def _trust(ca_certificate: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=ca_certificate or None)
    except (ssl.SSLError, TypeError):
        raise SchedulerUnreachable("The TLS CA certificate is not PEM text.") from None


def _auth(credentials: Credentials) -> httpx.Auth | None:
    if credentials.keytab:
        return _kerberos(credentials.principal, credentials.keytab)
    if credentials.token:
        return _Bearer(credentials.token)
    return httpx.BasicAuth(credentials.user, credentials.password) if credentials.password else None


class _Bearer(httpx.Auth):
    def __init__(self, token: str) -> None:
        self._token = token.strip()

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = f"Bearer {self._token}"
        yield request


def _kerberos(principal: str, keytab: str) -> httpx.Auth:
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
