"""The one place that negotiates and compresses. Views know nothing of gzip."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

from cachetools import LRUCache
from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.request import MediaType
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_vary_headers
from django.utils.text import compress_string
from isal import isal_zlib

LEVEL = 2
GZIP_FRAMING = 31
SPOOL_BYTES = 16 << 20  # A longer body goes to a temporary file, and is not cached.
CHUNK_BYTES = 1 << 20
CACHE_ENTRY_OVERHEAD = 10_000  # Covers the longest address.


class Cached(NamedTuple):
    etag: str
    body: bytes

    @property
    def size(self) -> int:
        return len(self.body) + CACHE_ENTRY_OVERHEAD


def accepts_gzip(header: str) -> bool:
    weights = {coding.main_type: coding.quality for coding in map(MediaType, header.split(","))}
    return weights.get("gzip", weights.get("*", 0)) > 0


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A second thread compresses each chunk while this one reads the next. Both let go of the GIL."""
    compressor = isal_zlib.compressobj(LEVEL, wbits=GZIP_FRAMING)
    rest = iter(chunks)
    yield compressor.compress(next(rest, b""))  # A short body needs no thread.
    with ThreadPoolExecutor(1) as thread:
        previous = None
        for chunk in rest:
            if previous:
                yield previous.result()
            previous = thread.submit(compressor.compress, chunk)
        yield (previous.result() if previous else b"") + compressor.flush()


class CompressionMiddleware(GZipMiddleware):
    """Django's own has a fixed minimum, ignores `q=0`, compresses every stream, and is ten times slower."""

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        # By address, so that a list's new body replaces its old one.
        self.cache = LRUCache[str, Cached](settings.GZIP_CACHE_BYTES, lambda cached: cached.size)
        self.lock = threading.Lock()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        patch_vary_headers(response, ["Accept-Encoding"])
        if response.has_header("Content-Encoding"):
            return response
        wanted = accepts_gzip(request.headers.get("Accept-Encoding", ""))
        if response.streaming:
            self.process_stream(response, request.get_full_path(), wanted)
        elif wanted and len(response.content) >= settings.GZIP_MIN_BYTES:
            self.compress_content(response)
        return response

    def compress_content(self, response: HttpResponse) -> None:
        if response.get("Content-Type", "").startswith("text/html"):  # May hold a CSRF token: pad against BREACH.
            response.content = compress_string(response.content, max_random_bytes=self.max_random_bytes)
        else:
            response.content = isal_zlib.compress(response.content, LEVEL, GZIP_FRAMING)
        response["Content-Encoding"] = "gzip"
        response["Content-Length"] = len(response.content)

    def process_stream(self, response: StreamingHttpResponse, address: str, wanted: bool) -> None:
        """An ETag names the body, and its view has checked permission. On a cache hit the stream is never read."""
        etag = response.get("ETag", "")
        with self.lock:
            cached = self.cache.get(address)
        if wanted and cached and cached.etag == etag:
            response["Content-Encoding"], response["Content-Length"] = "gzip", len(cached.body)
            response.streaming_content = [cached.body]
            return
        chunks, is_long = _peek(response, settings.GZIP_MIN_BYTES)
        if compress := wanted and is_long:
            chunks = gzipped(chunks)
            response["Content-Encoding"] = "gzip"
            del response["Content-Length"]
        if etag:
            chunks = self.spool(response, chunks, address if compress else "")
        response.streaming_content = chunks

    def spool(self, response: StreamingHttpResponse, chunks: Iterable[bytes], cache_key: str) -> Iterable[bytes]:
        """Reads the stream to its end before anything is sent, so that a slow client holds no database snapshot."""
        file = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        for chunk in chunks:
            file.write(chunk)
        response["Content-Length"] = size = file.tell()
        file.seek(0)
        if size > SPOOL_BYTES:
            return _read_and_close(file)
        with file:
            entry = Cached(response["ETag"], file.read())
        if cache_key and entry.size <= self.cache.maxsize:
            with self.lock:
                self.cache[cache_key] = entry
        return [entry.body]


def _peek(stream: Iterable[bytes], length: int) -> tuple[Iterable[bytes], bool]:
    """The same chunks, and whether they add up to `length` or more."""
    rest, head, seen = iter(stream), [], 0
    while seen < length and (chunk := next(rest, None)) is not None:
        head.append(chunk)
        seen += len(chunk)
    return chain(head, rest), seen >= length


def _read_and_close(file: "SpooledTemporaryFile[bytes]") -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
