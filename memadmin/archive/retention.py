"""Which of one store's archives to keep. The rules are those of `restic forget`, in UTC."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from memadmin.archive.sizes import Sizes, is_large_fall

BEFORE_A_FALL = "before a large fall"


class Retention(NamedTuple):
    """How many archives each rule keeps. An archive stays if any rule keeps it."""

    last: int = 0
    daily: int = 0
    weekly: int = 0
    monthly: int = 0


# A rule keeps the newest archive in each of its periods. For `last`, each archive is a period.
_PERIODS: dict[str, Callable[[datetime], Hashable]] = {
    "last": lambda _: object(),
    "daily": lambda time: time.date(),
    "weekly": lambda time: time.isocalendar()[:2],
    "monthly": lambda time: (time.year, time.month),
}


def reasons_to_keep(
    made: Sequence[datetime], retention: Retention, *, now: datetime
) -> list[list[str]]:
    """Return the reasons to keep each archive, in the order given. One with none can go.

    An archive that is dated in the future was made when a clock was wrong, or the clock is wrong
    now. It is kept, and uses up no rule's count, so that it cannot push out a real one.
    """
    reasons = [["dated in the future"] if time > now else [] for time in made]
    past = [index for index, time in enumerate(made) if time <= now]
    newest_first = sorted(past, key=made.__getitem__)[::-1]
    for rule, wanted in retention._asdict().items():
        periods: set[Hashable] = set()
        for index in newest_first:
            if len(periods) == wanted:
                break
            if (period := _PERIODS[rule](made[index])) not in periods:
                periods.add(period)
                reasons[index].append(rule)
            elif index == newest_first[-1]:  # the rule found fewer periods than it may keep
                reasons[index].append(f"oldest {rule}")
    if newest_first and not reasons[newest_first[0]]:
        reasons[newest_first[0]].append("newest")
    return reasons


def before_large_falls(sizes: Sequence[Sizes], *, is_kept: Sequence[bool]) -> list[int]:
    """Return the places of the archives that must stay too. They are given oldest first.

    Each is compared with the one after it, and with the next one that stays, since a store can
    also lose its memories in several small steps.
    """
    found: list[int] = []
    next_kept = None
    for index in reversed(range(len(sizes))):
        if is_kept[index]:
            next_kept = index
        elif next_kept and any(
            is_large_fall(sizes[index], sizes[later]) for later in (index + 1, next_kept)
        ):
            found.append(next_kept := index)
    return found
