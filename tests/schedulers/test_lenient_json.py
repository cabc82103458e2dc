"""An odd field costs only that field."""

import pytest

from scheduler_ui.schedulers.lenient_json import decode_record
from scheduler_ui.schedulers.yarn.live.replies import App


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (b'{"id":"a","priority":[]}', App(id="a")),
        (b'{"id":"a","priority":1e999}', App(id="a")),
        (b'{"id":"a","priority":"3"}', App(id="a", priority=3)),
        (b'{"id":"a","name":"\xff"}', App(id="a", name="\ufffd")),
        (b"[]", App()),
    ],
    ids=["wrong type", "out of range", "number as text", "not UTF-8", "no object"],
)
def test_the_readable_fields_are_kept(document, expected):
    assert decode_record(document, App) == expected


def test_repeated_keys_outlast_an_unreadable_field_beside_them():
    entries = b'"entry":{"key":"yarn.io/gpu","value":"7"},"entry":{"key":"vcores","value":"1"}'
    app = decode_record(b'{"priority":[],"resourceSecondsMap":{%s}}' % entries, App)
    assert app.resource_seconds()["yarn.io/gpu"] == 7
