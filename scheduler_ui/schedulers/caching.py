"""Keeps the engines' latest answers, since one page after another asks about the same config on the same cluster."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import Any, TypeVar, cast, get_type_hints

from cachetools import LRUCache
from msgspec import json

from scheduler_ui.schedulers.model import Scenario

MAX_KEPT_BYTES = 32 << 20  # In one process. An evaluation of 2,000 queues takes about a megabyte.
BYTES_PER_KEY = 500

Answer = TypeVar("Answer")

_answers = LRUCache[object, bytes](MAX_KEPT_BYTES, getsizeof=lambda answer: len(answer) + BYTES_PER_KEY)
_lock = Lock()


def ask(method: Callable[[Scenario], Answer], scenario: Scenario) -> Answer:
    """Calls a scheduler's method, such as `evaluate`, unless its answer to this scenario is still kept.

    An answer is kept as JSON, so each caller gets a copy of its own.
    """
    key = (method, sha256(json.encode(scenario)).digest())
    with _lock:
        kept = _answers.get(key)
    if kept is not None:
        return cast(Answer, _decoder_for(method).decode(kept))
    answer = method(scenario)
    encoded = json.encode(answer)
    if _answers.getsizeof(encoded) <= _answers.maxsize:
        with _lock:
            _answers[key] = encoded
    return answer


def forget_answers() -> None:
    with _lock:
        _answers.clear()


@cache
def _decoder_for(method: Callable[[Scenario], Any]) -> "json.Decoder[Any]":
    return json.Decoder(get_type_hints(method)["return"])
