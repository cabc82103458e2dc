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


def setting(name: str, parse: Callable[[str], T], default: T, fix: str) -> T:
    """From $NAME, or from the file that $NAME_FILE names. The value is never quoted, since it may be a secret."""
    try:
        file = os.environ.get(f"{name}_FILE")
        text = (Path(file).read_text("utf-8-sig") if file else os.environ.get(name, "")).strip()
        return parse(text) if text else default
    except OSError as error:
        raise SystemExit(f"{name}_FILE names {file}, which cannot be read: {error.strerror}.") from None
    except ValueError:
        raise SystemExit(f"{name} must be {fix}.") from None


def matching(pattern: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError
        return text

    return parse


def count(text: str) -> int:
    return int(matching(r"\d+")(text))


def networks(text: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(ip_network(each, strict=False) for each in text.replace(",", " ").split())


def _address(text: str, *schemes: str) -> SplitResult:
    url = urlsplit(text)
    if url.scheme not in schemes or url.port == 0 or url.fragment:
        raise ValueError
    return url


def public_url(text: str) -> SplitResult:
    """As a browser spells it: in lower case, with no default port and no last slash."""
    url = _address(matching(r"\w+://[\w.:\[\]-]+(/[\w.~-]+)*/?")(text), "http", "https")
    default_port = ":443" if url.scheme == "https" else ":80"
    return url._replace(netloc=url.netloc.lower().removesuffix(default_port), path=url.path.rstrip("/"))


def redis_url(text: str) -> str:
    url = _address(text, "redis", "rediss")
    matching(r"/?\d*")(url.path)
    if url.scheme == "rediss" and "ssl_cert_reqs=" not in url.query:  # Celery would take any certificate.
        return url._replace(query=f"{url.query}&ssl_cert_reqs=required".removeprefix("&")).geturl()
    return text


def postgres(text: str) -> dict[str, Any]:
    url = _address(text, "postgres", "postgresql")
    matching(r"/[^/@]+")(url.path)
    database = environ.Env.db_url_config(text)
    return database | {"OPTIONS": POSTGRES_OPTIONS | database.get("OPTIONS", {})}
