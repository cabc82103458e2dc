"""The windows of a timetable, across both changes of the clocks."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from scheduler_ui.clusters.timing import DAYS, Timetable, Timing

# Santiago changes its clocks at midnight, and Lord Howe by half an hour.
ZONES = ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "UTC"]
TIMES = st.builds(time, st.sampled_from([0, 1, 2, 3, 6, 20, 23]), st.sampled_from([0, 15, 30]))


def windows_of_2027(timing, zone):
    moment = datetime(2026, 12, 25, tzinfo=UTC)
    while (window := timing.window_from(moment)).start.astimezone(zone).year <= 2027:
        if window.start.astimezone(zone).year == 2027:
            yield window
        moment = window.end


@given(st.lists(st.sampled_from(DAYS), min_size=1, unique=True), TIMES, TIMES, st.sampled_from(ZONES))
def test_each_chosen_day_of_a_year_has_one_window(days, start, end, zone_name):
    zone = ZoneInfo(zone_name)
    windows = list(windows_of_2027(Timing(repeat=Timetable(days, start, end, zone_name)), zone))
    year = [date(2027, 1, 1) + timedelta(days=number) for number in range(365)]
    assert [window.start.astimezone(zone).date() for window in windows] == [
        d for d in year if DAYS[d.weekday()] in days
    ]
    assert all(window.start < window.end for window in windows)
    assert sum(window.start.astimezone(zone).time() != start for window in windows) <= 1
    assert sum(window.end.astimezone(zone).time() != end for window in windows) <= 1


def test_a_night_is_an_hour_shorter_in_spring_and_longer_in_autumn():
    timing = Timing(repeat=Timetable(["sat"], time(20), time(6), "Europe/Berlin"))
    spring, autumn = (timing.window_from(datetime(2027, *day, tzinfo=UTC)) for day in [(3, 27), (10, 30)])
    assert (spring.end - spring.start, autumn.end - autumn.start) == (timedelta(hours=9), timedelta(hours=11))
