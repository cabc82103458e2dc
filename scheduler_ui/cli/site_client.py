"""Calls a site's API with a token. It waits out an outage, and names the cause of any other failure."""

import re
import sys
import time
from typing import TypeVar

import httpx
import msgspec

from scheduler_ui.cli import terminal
from scheduler_ui.cli.check import UNREADABLE
from scheduler_ui.cli.target import UNFINISHED, CommandFailed
from scheduler_ui.schedulers.model import UnusableInput

OUTAGE_SECONDS = 300
FIRST_CONTACT_SECONDS = 5  # An address that has never answered is more likely wrong than restarting.
RETRY_SECONDS = 1
BUSY_STATUSES = (429, 502, 503, 504)
TIMEOUT = httpx.Timeout(120, connect=10)
MAX_REASON_LENGTH = 500

Reply = TypeVar("Reply")


class NotFound(CommandFailed):
    """The site answered with a 404."""


class SiteClient:
    def __init__(self, url: str, token: str, max_wait_seconds: float = OUTAGE_SECONDS) -> None:
        self.url = url
        self.token = token
        self.outage_seconds = min(max_wait_seconds, OUTAGE_SECONDS)
        self.has_answered = False
        self._http: httpx.Client | None = None  # Opened by the first request, so a command sees every failure.

    def close(self) -> None:
        if self._http:
            self._http.close()

    def get(self, path: str, shape: type[Reply]) -> Reply:
        return self._decode(self.send("GET", path), shape)

    def post(self, path: str, body: object, shape: type[Reply]) -> Reply:
        return self._decode(self.send("POST", path, msgspec.json.encode(body)), shape)

    def send(self, method: str, path: str, body: bytes = b"") -> httpx.Response:
        """Returns a successful reply. Raises `UnusableInput` if the workflow refuses, and else `CommandFailed`."""
        response = self._send_until_answered(method, path, body)
        if response.is_success:
            return response
        if response.is_redirect:
            address = response.headers.get("Location", "").partition("?")[0]
            raise CommandFailed(
                f"{self.url} redirects to {address}, and the token is not sent on. Give --server the site's own "
                "address. If that is a sign-in page, the proxy must let our tokens through."
            )
        reason = self._explain(response)
        match response.status_code:
            case 400 | 409:
                raise UnusableInput(reason)
            case 401:
                raise CommandFailed(f"{reason} Check SCHEDULER_UI_TOKEN.")
            case 404:
                raise NotFound(reason)
        raise CommandFailed(reason)

    def _send_until_answered(self, method: str, path: str, body: bytes) -> httpx.Response:
        self._http = self._http or _open_client(self.url, self.token)
        failing_since = None
        while True:
            try:
                response = self._http.request(method, path, content=body)
            except httpx.RequestError as error:
                problem = str(error).rstrip(".") or type(error).__name__
                self._require_working_tls(problem)
            else:
                self.has_answered = True
                if response.status_code not in BUSY_STATUSES:
                    return response
                problem = f"{response.status_code} {response.reason_phrase}"
            if failing_since is None:
                failing_since = time.monotonic()
                terminal.show(f"{self.url} does not answer: {problem}. Trying again.", sys.stderr)
            patience = self.outage_seconds if self.has_answered else FIRST_CONTACT_SECONDS
            if time.monotonic() - failing_since >= patience:
                advice = "Run the same command again later." if self.has_answered else "Check --server."
                raise CommandFailed(f"Cannot reach {self.url}: {problem}. {advice}", UNFINISHED)
            time.sleep(RETRY_SECONDS)

    def _require_working_tls(self, problem: str) -> None:
        if "CERTIFICATE_VERIFY_FAILED" in problem:
            raise CommandFailed(
                f"The certificate of {self.url} is not trusted: {problem}. "
                "If it is from a private CA, set SSL_CERT_FILE to that CA's certificate."
            )

    def _decode(self, response: httpx.Response, shape: type[Reply]) -> Reply:
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.ValidationError as error:
            advice = "Check --server, and install the release that the site runs."
            raise CommandFailed(f"The reply of {self.url} is not the one expected: {error}. {advice}") from None
        except msgspec.DecodeError:
            raise CommandFailed(self._describe_stranger(response)) from None

    def _explain(self, response: httpx.Response) -> str:
        """Returns the reason that a refusal gives. A proxy may echo the request, so the token is taken out."""
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        if media_type not in ("application/json", "text/plain"):
            return self._describe_stranger(response)
        try:
            reason = str(response.json()["detail"])
        except (ValueError, LookupError, TypeError):
            reason = f"{self.url} answered {response.status_code}: {response.text.strip()}"
        return reason.replace(self.token, "***")[:MAX_REASON_LENGTH]

    def _describe_stranger(self, response: httpx.Response) -> str:
        answer = f"{self.url} answered {response.status_code} {response.reason_phrase}, and not in the API's JSON."
        if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return f"{answer} Raise the limit on a request's size in the proxy before the site."
        return (
            f"{answer} Give --server the address of the site's home page, with any path prefix. "
            "If a proxy signs users in, it must let our tokens through."
        )


def _open_client(url: str, token: str) -> httpx.Client:
    _require_site_address(url)
    _require_token(token)
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json", "Content-Type": "application/json"}
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, follow_redirects=False)
    except OSError as error:
        raise CommandFailed(f"Cannot read the certificates in SSL_CERT_FILE: {error}", UNREADABLE) from None
    except (ImportError, ValueError, httpx.InvalidURL):  # Their text could quote the proxy's password.
        message = "Cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY. Give one such as http://proxy:3128."
        raise CommandFailed(message, UNREADABLE) from None


def _require_site_address(url: str) -> None:
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or parts.userinfo or parts.query:
        message = "--server takes an address such as https://ops.example.com/scheduler, with no password and no query."
        raise CommandFailed(message, UNREADABLE)


def _require_token(token: str) -> None:
    if not re.fullmatch(r"[\w-]+", token, re.ASCII):
        problem = "holds more than a token" if token else "is not set"
        advice = "Make one with `scheduler-ui token create USER` on the site's machine, with --write for apply."
        raise CommandFailed(f"SCHEDULER_UI_TOKEN {problem}. {advice}", UNREADABLE)
