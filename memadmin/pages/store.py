"""The page of `store inspect`. It is the only one that has memories' words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.jobs.store.inspect import Alike, Inspection
from memadmin.jobs.store.listing import WholeMemory
from memadmin.model import marks
from memadmin.pages.page import Attention, Facts, Page, Share, Tone, attention_to

_MOST_BARS = 12
_MOST_COLUMNS = 48
_MOST_ALIKE = 50
_LONGEST_OPENING = 70  # characters, in a finding
_TONES: dict[str, Tone] = {"secret": "bad", "stale": "idle", "private": "idle", "expired": "idle"}


class Column(NamedTuple):
    label: str
    number: int


def store_page(seen: Inspection, facts: Facts, error: MemadminError | None) -> Page:
    memories = sorted(seen.words, key=lambda each: each.line.time or marks.NO_TIME, reverse=True)
    owners = Counter(each.line.owner.name if each.line.owner else None for each in memories)
    stores = Counter(each.profile for each in memories)
    times = [each.line.time for each in memories if each.line.time]
    unit, columns = over_time(times)
    summary = count(len(memories), "memory")
    if named := len(owners.keys() - {None}):
        summary += f" of {count(named, 'owner')}"
    if len(stores) > 1:
        summary += f" in {count(len(stores), 'store')}"
    content = {
        "memories": memories,
        "by_owner": _largest(owners, "owner", unnamed="No named owner"),
        "by_store": _largest(stores, "store", unnamed="") if len(stores) > 1 else [],
        "unit": unit,
        "columns": columns,
        "undated": len(memories) - len(times),
        "alike": _side_by_side(seen.near_duplicates, memories),
        "near_pairs": len(seen.near_duplicates),
        "read_every_text": seen.read_every_text,
    }
    attention = [*attention_to(error), *_attention(seen)]
    return Page("store.html", "store inspect", "Memories", f"{summary}.", facts, attention, content)


def _attention(seen: Inspection) -> Iterator[Attention]:
    openings = _openings_by_name(seen.words)
    for finding in seen.findings:
        names = [f"{id}: {openings[id]}" if id in openings else id for id in finding.ids]
        title = f"{finding.code.replace('-', ' ').capitalize()}: {len(finding.ids):,}"
        yield Attention(_TONES.get(finding.code, "warn"), title, finding.remedy, names)
    if not seen.read_every_text:
        advice = "To find duplicates and secrets too, add --deep, which reads each memory."
        yield Attention("busy", "Only summaries were read", advice)
    left_out = defaultdict(list)
    for name, reason in seen.left_out:
        left_out[reason].append(name)
    for reason, names in left_out.items():
        yield Attention("idle", f"Left out: {len(names):,}", f"Reason: {reason}.", names)


def _openings_by_name(memories: Sequence[WholeMemory]) -> dict[str, str]:
    """A finding gives a memory's id or name, perhaps after its store's. Omit any that is shared."""
    found = defaultdict(list)
    for each in memories:
        for name in {each.line.id, each.line.name}:
            found[name].append(each.line.opening)
            found[f"{each.profile}: {name}"].append(each.line.opening)
    return {
        name: opening if len(opening) <= _LONGEST_OPENING else f"{opening[:_LONGEST_OPENING]}…"
        for name, (opening, *others) in found.items()
        if not others
    }


def _largest(numbers: Counter[str | None], noun: str, *, unnamed: str) -> list[Share]:
    shares = [Share(name or unnamed, number) for name, number in numbers.most_common()]
    if len(shares) <= _MOST_BARS:
        return shares
    rest = shares[_MOST_BARS - 1 :]
    others = Share(count(len(rest), f"other {noun}"), sum(each.number for each in rest), "idle")
    return [*shares[: _MOST_BARS - 1], others]


def over_time(times: Sequence[datetime]) -> tuple[str, list[Column]]:
    """Count by day, month or year, whichever is the finest that fits. Return that unit too."""
    if not times:
        return "day", []
    first, last = min(times).date(), max(times).date()
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
    if (days := (last - first).days + 1) <= _MOST_COLUMNS:
        unit, starts = "day", [first + timedelta(days=each) for each in range(days)]
    elif len(months) <= _MOST_COLUMNS:
        unit, starts = "month", [date(each // 12, each % 12 + 1, 1) for each in months]
    else:
        unit, starts = "year", [date(each, 1, 1) for each in range(first.year, last.year + 1)]
    length = len({"day": "YYYY-MM-DD", "month": "YYYY-MM", "year": "YYYY"}[unit])
    numbers = Counter(each.isoformat()[:length] for each in times)
    labels = (each.isoformat()[:length] for each in starts)
    return unit, [Column(label, numbers[label]) for label in labels]


def _side_by_side(
    pairs: Sequence[Alike], memories: Sequence[WholeMemory]
) -> list[list[WholeMemory]]:
    by_id = {(each.store, each.line.id): each for each in memories}
    closest = sorted(pairs, key=lambda pair: pair.per_cent, reverse=True)[:_MOST_ALIKE]
    return [[by_id[pair.store, id] for id in pair.ids] for pair in closest]
