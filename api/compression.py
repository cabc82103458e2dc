"""The one place that negotiates and compresses. Views know nothing of gzip."""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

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
CACHE_ENTRY_OVERHEAD = 500


def accepts_gzip(header: str) -> bool:
    weights = {coding.main_type: coding.quality for coding in map(MediaType, header.split(","))}
    return weights.get("gzip", weights.get("*", 0)) > 0


def gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = isal_zlib.compressobj(LEVEL, wbits=GZIP_FRAMING)
    yield from filter(None, map(compressor.compress, chunks))
    yield compressor.flush()


class CompressionMiddleware(GZipMiddleware):
    """Django's own has a fixed minimum, ignores `q=0`, compresses every stream, and is ten times slower."""

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        self.bodies = LRUCache[str, bytes](settings.GZIP_CACHE_BYTES, lambda body: len(body) + CACHE_ENTRY_OVERHEAD)
        self.lock = threading.Lock()

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        patch_vary_headers(response, ["Accept-Encoding"])
        if response.has_header("Content-Encoding"):
            return response
        wanted = accepts_gzip(request.headers.get("Accept-Encoding", ""))
        if response.streaming:
            self.process_stream(response, wanted)
        elif wanted and len(response.content) >= settings.GZIP_MIN_BYTES:
            self.compress_content(response)
        return response

    def compress_content(self, response: HttpResponse) -> None:
        if response.get("Content-Type", "").startswith("text/html"):  # May hold a CSRF token: pad against BREACH.
            response.content = compress_string(response.content, max_random_bytes=self.max_random_bytes)
        else:
            response.content = b"".join(gzipped([response.content]))
        response["Content-Encoding"] = "gzip"
        response["Content-Length"] = len(response.content)

    def process_stream(self, response: StreamingHttpResponse, wanted: bool) -> None:
        """An ETag names the body, and its view has checked permission. On a cache hit the stream is never read."""
        etag = response.get("ETag", "")
        with self.lock:
            cached = self.bodies.get(etag) if wanted else None
        if cached:
            response["Content-Encoding"], response["Content-Length"] = "gzip", len(cached)
            response.streaming_content = [cached]
            return
        chunks, is_long = _peek(response, settings.GZIP_MIN_BYTES)
        if compress := wanted and is_long:
            chunks = gzipped(chunks)
            response["Content-Encoding"] = "gzip"
            del response["Content-Length"]
        if etag:
            chunks = self.spool(response, chunks, etag if compress else "")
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
            body = file.read()
        if cache_key and size + CACHE_ENTRY_OVERHEAD <= self.bodies.maxsize:
            with self.lock:
                self.bodies[cache_key] = body
        return [body]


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
