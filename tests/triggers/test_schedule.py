from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.triggers.schedule import Schedule

BERLIN = ZoneInfo("Europe/Berlin")
HALF_PAST_TWO = Schedule("30 2 * * *", None, "Europe/Berlin")


def local(schedule, start, count):
    return [f"{run.astimezone(BERLIN):%m-%d %H:%M %Z}" for run in islice(schedule.after(start), count)]


def test_a_daily_run_happens_once_on_the_day_the_clocks_go_forward():
    runs = local(HALF_PAST_TWO, datetime(2027, 3, 27, tzinfo=UTC), 3)
    assert runs == ["03-27 02:30 CET", "03-28 03:00 CEST", "03-29 02:30 CEST"]


def test_a_daily_run_happens_once_on_the_day_the_clocks_go_back():
    runs = local(HALF_PAST_TWO, datetime(2027, 10, 30, tzinfo=UTC), 3)
    assert runs == ["10-30 02:30 CEST", "10-31 02:30 CEST", "11-01 02:30 CET"]


def test_asking_during_the_repeated_hour_does_not_offer_the_run_again():
    second_ten_past_two = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)
    assert local(HALF_PAST_TWO, second_ten_past_two, 1) == ["11-01 02:30 CET"]


def test_intervals_fall_on_round_local_times_and_stay_evenly_spaced():
    shifts = Schedule("", 8 * 3600, "Europe/Berlin")
    assert local(shifts, datetime(2027, 1, 4, 9, tzinfo=UTC), 2) == ["01-04 16:00 CET", "01-05 00:00 CET"]
    runs = islice(shifts.after(datetime(2027, 3, 27, tzinfo=UTC)), 9)
    assert {later - earlier for earlier, later in pairwise(runs)} == {timedelta(hours=8)}


@given(
    st.sampled_from([("30 2 * * *", None), ("*/20 * * * *", None), ("0,30 1-3 * * *", None), ("", 420)]),
    st.sampled_from([datetime(2027, 3, 27, 23, tzinfo=UTC), datetime(2027, 10, 30, 23, tzinfo=UTC)]),
    st.integers(0, 4 * 3600),
)
def test_the_runs_are_the_same_whenever_they_are_asked_for(when, start, seconds):
    schedule, asked = Schedule(*when, "Europe/Berlin"), start + timedelta(seconds=seconds)
    assert next(schedule.after(asked)) == next(run for run in schedule.after(start) if run > asked)


@pytest.mark.parametrize(("cron", "cause"), [("* * * * * *", "five fields"), ("61 * * * *", "Bad minute")])
def test_a_wrong_expression_names_the_cause(cron, cause):
    with pytest.raises(ValueError, match=cause):
        Schedule(cron, None, "UTC").after(datetime.now(UTC))
