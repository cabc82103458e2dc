from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.http import QueryDict
from django.utils import timezone

from scheduler_ui.dashboard.presenters.period import Period

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 3, 31, 9, 30, tzinfo=BERLIN)  # Two days after the clocks went forward.


@pytest.mark.parametrize(
    ("preset", "label", "label_before"),
    [
        ("today", "31 Mar 2026, 00:00 to 09:30 (CEST)", "30 Mar 2026, 00:00 to 09:30 (CEST)"),
        ("yesterday", "30 Mar 2026 (CEST)", "29 Mar 2026 (CET)"),
        ("7d", "25 Mar 2026 to 31 Mar 2026, 09:30 (CET)", "18 Mar 2026 to 24 Mar 2026, 09:30 (CET)"),
        ("month", "1 Mar 2026 to 31 Mar 2026, 09:30 (CET)", "1 Feb 2026 to 28 Feb 2026 (CET)"),
        ("last-month", "1 Feb 2026 to 28 Feb 2026 (CET)", "1 Jan 2026 to 31 Jan 2026 (CET)"),
    ],
)
def test_a_preset_and_the_period_before_follow_the_visitors_calendar(preset, label, label_before):
    with timezone.override(BERLIN):
        period = Period.from_preset(preset, NOW)
        assert (period.label, period.previous.label) == (label, label_before)


@pytest.mark.parametrize(
    ("query", "start"),
    [
        ("start=2026-01-05&end=2026-01-06", "2026-01-05T00:00:00Z"),
        ("start=2026-01-05T00:00&end=2026-01-06T00:00&zone=Asia/Kolkata", "2026-01-04T18:30:00Z"),
        ("end=2026-01-31", "2026-01-01T00:00:00Z"),
        ("start=2026-01-05T00:00+02:00", "2026-01-04T22:00:00Z"),
    ],
)
def test_a_range_means_the_same_to_every_visitor(query, start):
    with timezone.override(BERLIN):
        assert Period.from_query(QueryDict(query)).query["start"] == start


@pytest.mark.parametrize(
    ("start", "end", "error"),
    [
        ("soon", "", "is not a time"),
        ("2026-01-02", "2026-01-01", "later than the start"),
        ("9000-01-01", "", "not begun"),
        ("0002-01-01", "", "2000 or later"),
    ],
)
def test_a_bad_range_says_why_and_is_kept(start, end, error):
    period = Period.from_query(QueryDict(f"start={start}&end={end}"))
    assert error in period.error
    assert [value for _, _, value in period.inputs] == [start, end]
