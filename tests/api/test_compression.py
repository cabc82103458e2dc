import gc
import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.http import HttpResponse, StreamingHttpResponse
from hypothesis import given
from hypothesis import strategies as st

from api import compression, spool
from api.compression import CompressionMiddleware
from scheduler_ui.runtime import bulkhead
from scheduler_ui.runtime.quotas import Quota
from tests.support.factories import body_of
from tests.support.real import eventually

LONG = b"a" * compression.LONG_BYTES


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
    monkeypatch.setattr(compression, "MAX_MEMORY_BYTES", 10)
    response = send(streamed(b"a" * 50_000, headers={"ETag": "1"}))
    body = response.getvalue()
    assert (gzip.decompress(body), int(response["Content-Length"])) == (b"a" * 50_000, len(body))


@given(st.lists(st.binary()))
def test_any_chunks_come_out_whole(chunks):
    assert gzip.decompress(b"".join(compression.gzipped(chunks))) == b"".join(chunks)


def long_reply(etag, body=LONG):
    return StreamingHttpResponse([body], headers={"ETag": etag})


@pytest.mark.django_db(transaction=True)
def test_only_long_replies_that_are_not_cached_need_a_turn(send, monkeypatch):
    monkeypatch.setattr(bulkhead, "MAX_WAIT_SECONDS", 0)
    send(long_reply("cached"))
    with compression.long_replies.turn(), compression.long_replies.turn():
        assert body_of(send(long_reply("cached"))) == LONG
        assert body_of(send(long_reply("short", LONG[1:]))) == LONG[1:]
        for response in long_reply("new"), streamed(b"a" * 50_000, content_type="text/csv"):
            refusal = send(response)
            assert (refusal.status_code, refusal["Retry-After"]) == (503, "10")


@pytest.mark.django_db(transaction=True)
def test_requests_that_wait_for_one_long_reply_close_their_streams_and_build_it_once(rf):
    closed = []
    finished = []

    def chunks():
        try:
            yield LONG
            finished.append(threading.get_ident())
        finally:
            closed.append(threading.get_ident())

    middleware = CompressionMiddleware(lambda request: StreamingHttpResponse(chunks(), headers={"ETag": "1"}))
    with ThreadPoolExecutor(8) as pool:
        with compression.long_replies.turn(), compression.long_replies.turn():
            replies = pool.map(middleware, [rf.get("/") for _ in range(8)])
            eventually(lambda: len(closed) == 8, 10)
        assert [reply.getvalue() == LONG for reply in replies] == [True] * 8
    assert len(finished) == 1


@pytest.mark.django_db(transaction=True)
def test_no_temporary_file_is_started_while_the_quota_is_full(send, monkeypatch):
    monkeypatch.setattr(spool, "reply_files", Quota(1))
    stalled = send(long_reply("1"), accept=None)
    assert send(long_reply("2"), accept=None).status_code == 503
    assert send(whole(LONG), accept=None).status_code == 503
    assert send(long_reply("1"), accept=None).status_code == 200
    assert send(long_reply("2"), accept="gzip").status_code == 200
    stalled.close()
    stalled.body_reader.close()
    gc.collect()
    assert send(long_reply("2"), accept=None).status_code == 200


def test_a_body_in_a_file_is_cached_too(send, monkeypatch):
    monkeypatch.setattr(compression, "MAX_MEMORY_BYTES", 10)
    assert not send(long_reply("1")).body_reader.body.is_in_memory
    gc.collect()
    assert body_of(send(long_reply("1", b"never read"))) == LONG


def test_gzipped_replies_go_to_files_while_the_memory_quota_is_full(send, monkeypatch):
    monkeypatch.setattr(compression, "reply_memory", Quota(1))
    replies = [send(long_reply(etag)) for etag in "12"]
    assert [reply.body_reader.body.is_in_memory for reply in replies] == [True, False]
