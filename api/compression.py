"""Gzips replies for the clients that accept it, and caches the compressed lists. Views know nothing of gzip."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

from cachetools import LRUCache
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import MediaType
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_vary_headers
from django.utils.text import compress_string
from isal import isal_zlib

from api.polled import PolledLists
from api.spool import BodyReader, SpooledBody, SpoolFull, peek
from scheduler_ui.runtime.bulkhead import RETRY_SECONDS, Bulkhead, BulkheadFull
from scheduler_ui.runtime.middleware import text_response
from scheduler_ui.runtime.quotas import reply_memory

LEVEL = 2
GZIP_FRAMING = 31
# A reply of this size or more, before compression, is long. CSV takes 100 times the work of stored JSON for each byte.
LONG_BYTES = 2 << 20
LONG_CSV_BYTES = 16 << 10
MAX_MEMORY_BYTES = 16 << 20  # A longer compressed body goes to a temporary file.
FILE_CACHE_BYTES = 256 << 20
MAX_CACHED_FILES = 32
CACHE_ENTRY_OVERHEAD = 10_000  # Covers the longest address.

long_replies = Bulkhead(max_running=2)


class BodyKey(NamedTuple):
    """Identifies the body of a streamed reply. Replies with the same key have the same bytes."""

    address: str
    etag: str
    is_gzipped: bool


@dataclass
class SharedBody:
    """The body that several requests for the same long reply wait for. The first to get a turn builds it."""

    bulkhead: Bulkhead = field(default_factory=lambda: Bulkhead(max_running=1))
    body: SpooledBody | None = None


def accepts_gzip(header: str) -> bool:
    weights = {coding.main_type: coding.quality for coding in map(MediaType, header.split(","))}
    return weights.get("gzip", weights.get("*", 0)) > 0


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the chunks as one gzip stream. A second thread compresses each chunk while this one reads the next."""
    compressor = isal_zlib.compressobj(LEVEL, wbits=GZIP_FRAMING)
    rest = iter(chunks)
    yield compressor.compress(next(rest, b""))  # A short body needs no thread.
    with ThreadPoolExecutor(1) as thread:
        previous = None
        for chunk in rest:
            if previous:
                yield previous.result()
            previous = thread.submit(compressor.compress, chunk)
        if previous:
            yield previous.result()
    yield compressor.flush()


class CompressionMiddleware(GZipMiddleware):
    """Gzips every reply of `GZIP_MIN_BYTES` or more, streamed or not.

    Django's own middleware has a fixed minimum, ignores `q=0`, compresses every stream, and is ten times slower.
    """

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        # The key is the address alone, so that a list's new body replaces its old one.
        self.cache = LRUCache[str, SpooledBody](settings.GZIP_CACHE_BYTES, _size_in_cache)
        self.file_cache = LRUCache[str, SpooledBody](FILE_CACHE_BYTES, _size_in_file_cache)
        self.polled = PolledLists(lambda request: self.compress(request, self.get_response(request)))
        # Every body that is cached or still being sent. Clients that download the same list share one copy.
        self.bodies = WeakValueDictionary[BodyKey, SpooledBody]()
        self.being_built = WeakValueDictionary[BodyKey, SharedBody]()
        self.lock = threading.Lock()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        response = self.compress(request, response)
        cluster = getattr(response, "list_of_cluster", None)
        is_gzipped = response.has_header("Content-Encoding")
        if cluster and is_gzipped and int(response["Content-Length"]) >= settings.GZIP_REFRESH_FROM_BYTES:
            self.polled.add(request, cluster)
        return response

    def compress(self, request: HttpRequest, response: Any) -> Any:
        patch_vary_headers(response, ["Accept-Encoding"])
        if response.has_header("Content-Encoding"):
            return response
        wants_gzip = accepts_gzip(request.headers.get("Accept-Encoding", ""))
        try:
            if response.streaming:
                self.spool_stream(request, response, wants_gzip)
                return response
            if wants_gzip and len(response.content) >= settings.GZIP_MIN_BYTES:
                self.compress_content(response)
            if len(response.content) >= LONG_BYTES:  # Waitress's own temporary file would escape the quota.
                response.body_reader = BodyReader(SpooledBody([response.content], memory_bytes=0))
            return response
        except (BulkheadFull, SpoolFull):
            response.close()
            return text_response("Too many long replies are under way. Try again shortly.", 503, RETRY_SECONDS)

    def compress_content(self, response: HttpResponse) -> None:
        if response.get("Content-Type", "").startswith("text/html"):  # May hold a CSRF token: pad against BREACH.
            response.content = compress_string(response.content, max_random_bytes=self.max_random_bytes)
        else:
            response.content = isal_zlib.compress(response.content, LEVEL, GZIP_FRAMING)
        response["Content-Encoding"] = "gzip"
        response["Content-Length"] = len(response.content)

    def spool_stream(self, request: HttpRequest, response: Any, wants_gzip: bool) -> None:
        """Replaces a stream with its whole body. If we hold the body for this ETag already, the stream is never read.

        The view has checked the user's permission by now. A stream without an ETag is shared with nobody.
        """
        etag = response.get("ETag") or uuid4().hex
        key = BodyKey(request.get_full_path(), etag, wants_gzip)
        with self.lock:
            body = self.bodies.get(key)
        if body is None:
            chunks, reaches_minimum = peek(response, settings.GZIP_MIN_BYTES)
            key = key._replace(is_gzipped=wants_gzip and reaches_minimum)
            is_csv = response["Content-Type"].startswith("text/csv")
            chunks, is_long = peek(chunks, LONG_CSV_BYTES if is_csv else LONG_BYTES)
            if is_long:
                body = self.get_long_body(request, response, key, chunks)
            else:
                body = SpooledBody(gzipped(chunks) if key.is_gzipped else chunks, MAX_MEMORY_BYTES)
        self.remember(key, body)
        if key.is_gzipped:
            response["Content-Encoding"] = "gzip"
        response["Content-Length"] = body.size
        response.streaming_content = body.chunks()
        response.body_reader = BodyReader(body)  # `serve` sends this instead, without a copy for each client.

    def get_long_body(self, request: HttpRequest, response: Any, key: BodyKey, chunks: Iterable[bytes]) -> SpooledBody:
        """Returns the body of a long reply, which is built in the bulkhead, once for all who ask for it meanwhile.

        A request that has to wait closes its stream, to hold no database cursor. It then calls the view again.
        """
        with self.lock:
            shared = self.being_built.setdefault(key, SharedBody(body=self.bodies.get(key)))
        with shared.bulkhead.turn(before_waiting=response.close):
            if shared.body is None:
                with long_replies.turn(before_waiting=response.close):
                    chunks = self.stream_again(request) if response.closed else chunks
                    shared.body = _spool_long_body(chunks, key.is_gzipped)
                self.remember(key, shared.body)
        return shared.body

    def stream_again(self, request: HttpRequest) -> Iterator[bytes]:
        response: Any = self.get_response(request)
        with closing(response):
            if not response.streaming:  # The cluster was deleted meanwhile, for example. The client's retry will tell.
                raise BulkheadFull
            yield from response

    def remember(self, key: BodyKey, body: SpooledBody) -> None:
        cache = self.cache if body.is_in_memory else self.file_cache
        with self.lock:
            self.bodies[key] = body
            if key.is_gzipped and cache.getsizeof(body) <= cache.maxsize:
                cache[key.address] = body


def _size_in_cache(body: SpooledBody) -> int:
    return body.size + CACHE_ENTRY_OVERHEAD


def _size_in_file_cache(body: SpooledBody) -> int:
    return max(body.size, FILE_CACHE_BYTES // MAX_CACHED_FILES)


def _spool_long_body(chunks: Iterable[bytes], is_gzipped: bool) -> SpooledBody:
    """Reads the chunks into a temporary file. A gzipped body stays in memory if there is room, to be cached."""
    memory_bytes = MAX_MEMORY_BYTES if is_gzipped and not reply_memory.is_full() else 0
    body = SpooledBody(gzipped(chunks) if is_gzipped else chunks, memory_bytes)
    if body.is_in_memory:
        reply_memory.set_size(body, body.size)
    return body
