import gzip

import pytest
from django.http import HttpResponse, StreamingHttpResponse
from hypothesis import given
from hypothesis import strategies as st

from api import compression
from api.compression import CompressionMiddleware
from tests.support.factories import body_of


def whole(body, **options):
    return HttpResponse(body, **options)


def streamed(body, **options):
    return StreamingHttpResponse((body[at : at + 100] for at in range(0, len(body), 100)), **options)


@pytest.fixture
def send(rf):
    middleware = CompressionMiddleware(whole)

    def send(response, accept="gzip"):
        request = rf.get("/", headers={} if accept is None else {"Accept-Encoding": accept})
        return middleware.process_response(request, response)

    return send


@pytest.mark.parametrize("content_type", ["application/json", "text/html"])
@pytest.mark.parametrize("reply", [whole, streamed])
@pytest.mark.parametrize(("size", "encoding"), [(0, None), (1399, None), (1400, "gzip")])
def test_replies_are_gzipped_from_1400_bytes(send, reply, size, encoding, content_type):
    response = send(reply(b"x" * size, content_type=content_type))
    assert response.get("Content-Encoding") == encoding
    assert response["Vary"] == "Accept-Encoding"
    assert body_of(response) == b"x" * size


@pytest.mark.parametrize("reply", [whole, streamed])
@pytest.mark.parametrize("accept", [None, "", "gzip;q=0", "gzip; q=0.0", "gzip;Q=0, *", "br", "identity", "*;q=0"])
def test_a_client_that_does_not_take_gzip_gets_plain_bytes(send, reply, accept):
    response = send(reply(b"x" * 5000), accept)
    assert response.getvalue() == b"x" * 5000
    assert response["Vary"] == "Accept-Encoding"


@pytest.mark.parametrize("accept", ["GZIP", "br, gzip;q=0.5", "*", "deflate , gzip"])
def test_gzip_is_recognised_among_other_codings(send, accept):
    assert send(whole(b"x" * 5000), accept)["Content-Encoding"] == "gzip"


@given(st.text())
def test_no_header_breaks_negotiation(header):
    assert compression.accepts_gzip(header) <= ("gzip" in header.lower() or "*" in header)


def test_the_minimum_is_a_setting(send, settings):
    settings.GZIP_MIN_BYTES = 10
    assert send(whole(b"x" * 10))["Content-Encoding"] == "gzip"


def test_a_known_etag_is_answered_without_reading_the_stream(send):
    send(streamed(b"a" * 5000, headers={"ETag": "1"}))
    assert body_of(send(streamed(b"b" * 5000, headers={"ETag": "1"}))) == b"a" * 5000
    assert body_of(send(streamed(b"b" * 5000, headers={"ETag": "2"}))) == b"b" * 5000


def test_a_cached_body_is_not_sent_to_a_client_without_gzip(send):
    send(streamed(b"a" * 5000, headers={"ETag": "1"}))
    assert send(streamed(b"a" * 5000, headers={"ETag": "1"}), accept=None).getvalue() == b"a" * 5000


def test_the_cache_is_bounded(rf, settings):
    settings.GZIP_CACHE_BYTES = 50_000
    middleware = CompressionMiddleware(whole)
    for etag in range(50):
        request = rf.get(f"/{etag}", headers={"Accept-Encoding": "gzip"})
        middleware.process_response(request, streamed(b"a" * 5000, headers={"ETag": etag}))
    assert 0 < len(middleware.cache) <= 4


def test_a_body_past_the_spool_size_arrives_whole(send, monkeypatch):
    monkeypatch.setattr(compression, "SPOOL_BYTES", 10)
    response = send(streamed(b"a" * 50_000, headers={"ETag": "1"}))
    body = response.getvalue()
    assert (gzip.decompress(body), int(response["Content-Length"])) == (b"a" * 50_000, len(body))


@given(st.lists(st.binary()))
def test_any_chunks_come_out_whole(chunks):
    assert gzip.decompress(b"".join(compression.gzipped(chunks))) == b"".join(chunks)
