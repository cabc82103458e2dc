"""Gzips replies for the clients that accept it, and caches the compressed lists. Views know nothing of gzip."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache
from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.request import MediaType
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_vary_headers
from django.utils.text import compress_string
from isal import isal_zlib

from api.spool import BodyReader, SpooledBody, peek

LEVEL = 2
GZIP_FRAMING = 31
# A longer body goes to a temporary file, and is not cached.
SPOOL_BYTES = 16 << 20
UNCOMPRESSED_SPOOL_BYTES = 2 << 20
CACHE_ENTRY_OVERHEAD = 10_000  # Covers the longest address.


class BodyKey(NamedTuple):
    """Identifies the body of a streamed reply. Replies with the same key have the same bytes."""

    address: str
    etag: str
    is_gzipped: bool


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
        # Every body that is cached or still being sent. Clients that download the same list share one copy.
        self.bodies = WeakValueDictionary[BodyKey, SpooledBody]()
        self.lock = threading.Lock()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        patch_vary_headers(response, ["Accept-Encoding"])
        if response.has_header("Content-Encoding"):
            return response
        wants_gzip = accepts_gzip(request.headers.get("Accept-Encoding", ""))
        if response.streaming and response.has_header("ETag"):
            self.spool_stream(response, request.get_full_path(), wants_gzip)
        elif response.streaming:
            response.streaming_content = _encode_stream(response, wants_gzip)
        elif wants_gzip and len(response.content) >= settings.GZIP_MIN_BYTES:
            self.compress_content(response)
        return response

    def compress_content(self, response: HttpResponse) -> None:
        if response.get("Content-Type", "").startswith("text/html"):  # May hold a CSRF token: pad against BREACH.
            response.content = compress_string(response.content, max_random_bytes=self.max_random_bytes)
        else:
            response.content = isal_zlib.compress(response.content, LEVEL, GZIP_FRAMING)
        response["Content-Encoding"] = "gzip"
        response["Content-Length"] = len(response.content)

    def spool_stream(self, response: Any, address: str, wants_gzip: bool) -> None:
        """Replaces a stream with its whole body. If we hold the body for this ETag already, the stream is never read.

        The view has checked the user's permission by now.
        """
        key = BodyKey(address, response["ETag"], wants_gzip)
        with self.lock:
            body = self.bodies.get(key)
        if body is None:
            chunks = _encode_stream(response, wants_gzip)
            key = key._replace(is_gzipped=response.has_header("Content-Encoding"))
            body = SpooledBody(chunks, SPOOL_BYTES if key.is_gzipped else UNCOMPRESSED_SPOOL_BYTES)
        elif key.is_gzipped:
            response["Content-Encoding"] = "gzip"
        self.remember(key, body)
        response["Content-Length"] = body.size
        response.streaming_content = body.chunks()
        response.body_reader = BodyReader(body)  # `serve` sends this instead, without a copy for each client.

    def remember(self, key: BodyKey, body: SpooledBody) -> None:
        with self.lock:
            self.bodies[key] = body
            if key.is_gzipped and body.is_in_memory and _size_in_cache(body) <= self.cache.maxsize:
                self.cache[key.address] = body


def _size_in_cache(body: SpooledBody) -> int:
    return body.size + CACHE_ENTRY_OVERHEAD


def _encode_stream(response: StreamingHttpResponse, wants_gzip: bool) -> Iterable[bytes]:
    """Returns the chunks to send. If they are gzipped, also says so in the response's headers."""
    chunks, is_long = peek(response, settings.GZIP_MIN_BYTES)
    if not (wants_gzip and is_long):
        return chunks
    response["Content-Encoding"] = "gzip"
    del response["Content-Length"]
    return gzipped(chunks)
