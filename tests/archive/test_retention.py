import pytest

from memadmin.archive.retention import Retention, reasons_to_keep
from memadmin.base.times import parse_time

NOW = parse_time("2025-06-01")
# 2024-12-30 is a Monday, and begins the first week of 2025.
MADE = [
    "2024-11-03T02",
    "2024-11-30T02",
    "2024-12-29T23",
    "2024-12-30T00",
    "2025-01-02T02",
    "2025-01-02T14",
    "2025-01-09T02",
]


@pytest.mark.parametrize(
    ("retention", "kept"),
    [
        (Retention(last=2), [5, 6]),
        (Retention(daily=3), [3, 5, 6]),  # a day with no archive does not count
        (Retention(weekly=3), [2, 5, 6]),
        (Retention(monthly=3), [1, 3, 6]),
        (Retention(monthly=4), [0, 1, 3, 6]),  # with a month to spare, the oldest stays
        (Retention(last=1, daily=2, monthly=2), [3, 5, 6]),  # the rules overlap
        (Retention(last=99), [0, 1, 2, 3, 4, 5, 6]),
        (Retention(), [6]),
    ],
)
def test_what_each_rule_keeps(retention, kept):
    made = list(map(parse_time, MADE))
    reasons = reasons_to_keep(made, retention, now=NOW)
    assert [index for index, why in enumerate(reasons) if why] == kept
    assert reasons_to_keep(made[::-1], retention, now=NOW) == reasons[::-1]


def test_an_archive_from_the_future_stays_and_pushes_out_no_other():
    made = list(map(parse_time, ["2025-01-01", "2025-01-02", "2099-01-01"]))
    reasons = reasons_to_keep(made, Retention(last=1), now=NOW)
    assert reasons == [[], ["last"], ["dated in the future"]]
