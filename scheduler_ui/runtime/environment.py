"""Reads settings from the environment. A bad one stops the start, with one line that gives the fix."""

import os
import re
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit

import environ

T = TypeVar("T")

POSTGRES_OPTIONS = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 60_000}


def read_setting(name: str, parse: Callable[[str], T], default: T, expected: str) -> T:
    """Returns the parsed value of $NAME, or of the file that $NAME_FILE names.

    An error says what was `expected`, and never quotes the value, which may be a secret.
    """
    try:
        file = os.environ.get(f"{name}_FILE")
        text = Path(file).read_text("utf-8-sig") if file else os.environ.get(name, "")
        text = text.strip()
        return parse(text) if text else default
    except OSError as error:
        raise SystemExit(f"{name}_FILE names {file}, which cannot be read: {error.strerror}.") from None
    except ValueError:
        raise SystemExit(f"{name} must be {expected}.") from None


def _require_match(pattern: str, text: str) -> None:
    if not re.fullmatch(pattern, text):
        raise ValueError


def matching(pattern: str) -> Callable[[str], str]:
    """Returns a parser that accepts only text which matches the pattern."""

    def parse(text: str) -> str:
        _require_match(pattern, text)
        return text

    return parse


def parse_count(text: str) -> int:
    _require_match(r"\d+", text)
    return int(text)


def parse_networks(text: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(ip_network(each, strict=False) for each in text.replace(",", " ").split())


def _parse_url(text: str, *schemes: str) -> SplitResult:
    url = urlsplit(text)
    if url.scheme not in schemes or url.port == 0 or url.fragment:
        raise ValueError
    return url


def parse_public_url(text: str) -> SplitResult:
    """Returns the URL as a browser spells it: its host in lower case, with no default port and no trailing slash."""
    _require_match(r"\w+://[\w.:\[\]-]+(/[\w.~-]+)*/?", text)
    url = _parse_url(text, "http", "https")
    default_port = ":443" if url.scheme == "https" else ":80"
    return url._replace(netloc=url.netloc.lower().removesuffix(default_port), path=url.path.rstrip("/"))


def parse_issuer(text: str) -> str:
    """Checks the URL of an OpenID Connect provider. It gets our secret, so only one on loopback may do without TLS."""
    url = _parse_url(text, "http", "https")
    is_private = url.scheme == "https" or url.hostname in ("localhost", "127.0.0.1", "::1")
    if not (is_private and url.hostname) or url.query or "/.well-known/" in url.path:
        raise ValueError
    return text


def parse_redis_url(text: str) -> str:
    """Checks a Redis URL. With TLS it also asks for the certificate to be verified, which Celery would not do."""
    url = _parse_url(text, "redis", "rediss")
    _require_match(r"/?\d*", url.path)
    if url.scheme == "rediss" and "ssl_cert_reqs=" not in url.query:
        return url._replace(query=f"{url.query}&ssl_cert_reqs=required".removeprefix("&")).geturl()
    return text


def parse_postgres_url(text: str) -> dict[str, Any]:
    """Returns Django's database settings for a PostgreSQL URL."""
    url = _parse_url(text, "postgres", "postgresql")
    _require_match(r"/[^/@]+", url.path)
    database = environ.Env.db_url_config(text)
    database["OPTIONS"] = POSTGRES_OPTIONS | database.get("OPTIONS", {})
    database["DISABLE_SERVER_SIDE_CURSORS"] = True  # They break under PgBouncer's transaction pooling.
    return database
