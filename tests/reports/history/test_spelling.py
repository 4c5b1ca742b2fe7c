import pytest

from onemaster.reports.history.spelling import parse_time
from support.audit_histories import EPOCH, SAME_MOMENT


@pytest.mark.parametrize("text", SAME_MOMENT)
def test_every_unambiguous_time_is_the_same_moment(text):
    assert parse_time(text) == EPOCH


@pytest.mark.parametrize(
    "text",
    ["01/02/2026 10:00", "1.79E+15", "46286.59", "2026-02-30 10:00", "2026-09-21 14:13:20 IST", "noon", ""],
)
def test_a_time_with_two_meanings_or_none_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        parse_time(text)
