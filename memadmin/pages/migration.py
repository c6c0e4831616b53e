"""The page of `migrate status` and of `migrate batch`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.jobs.migrate.report import Row, what_to_do
from memadmin.jobs.migrate.status import IF_IT_WAS_MIGRATED
from memadmin.jobs.migrate.survey import Survey
from memadmin.migration import sessions
from memadmin.migration.audit import Audit, AuditedRow
from memadmin.pages.page import TONES_BY_URGENCY, Attention, Facts, Page, Share, Tone, attention_to

_RUN_AGAIN = "`memadmin migrate batch` copies what is left."
# The tone and the advice for each state. Any other state means that the row is done.
_UNFINISHED: Mapping[str, tuple[Tone, str]] = {
    "blocked": ("bad", "A blocked row is not migrated until its cause is mended."),
    "failed": ("bad", "Running the batch again does only what is left."),
    "source-changed": ("bad", "Find what still writes to the legacy profile, and pause it."),
    "incomplete": ("warn", _RUN_AGAIN),
    "undone": ("warn", "Correct the owner, or take the row out of the manifest."),
    "precopied": ("busy", "Pause traffic, and run the batch without --precopy."),
    "not-started": ("idle", f"{_RUN_AGAIN} {IF_IT_WAS_MIGRATED}"),
    "left-out": ("idle", ""),
    "ready": ("busy", ""),
    "duplicate": ("idle", ""),
}


class Move(NamedTuple):
    """A row of the manifest: which profile goes to whom, and how far that has got."""

    audited: AuditedRow
    state: str
    note: str | None
    needs_attention: bool
    memories: int | None  # in the source, if they were counted

    @property
    def tone(self) -> Tone:
        return _UNFINISHED[self.state][0] if self.state in _UNFINISHED else "good"

    @property
    def sessions(self) -> str:
        return sessions.in_words(self.audited.row.sessions)

    def in_one_line(self) -> str:
        row = self.audited.row
        who = f"Line {row.line}, {row.owner or 'no owner'}"
        return f"{who}: {self.note}" if self.note else who


def status_page(audit: Audit, rows: Sequence[Row], facts: Facts) -> Page:
    moves = _moves(audit, rows, executed=False)
    attention = list(_attention_to_rows(moves))
    facts = [*facts, ("Namespace", audit.namespace)]
    return _page("migrate status", "Migration status", _progress(moves), facts, attention, moves)


def batch_page(
    audit: Audit,
    rows: Sequence[Row],
    facts: Facts,
    *,
    survey: Survey | None,
    warnings: Sequence[str],
    error: MemadminError | None,
    executed: bool,
) -> Page:
    moves = _moves(audit, rows, executed=executed)
    attention = list(_attention_to_rows(moves))
    if not any(move.state == "failed" for move in moves):  # or the error only sums those up
        attention = [*attention_to(error), *attention]
    if warnings:
        attention.append(Attention("warn", count(len(warnings), "warning"), names=warnings))
    if survey:
        attention += _attention_to_unclaimed(survey)
    facts = [*facts, ("Namespace", audit.namespace), ("Digest for --confirm-plan", audit.digest)]
    if executed:
        copied = sum(row.migrated.result.copied for row in rows if row.migrated)
        title, summary = "Migration run", f"{_progress(moves)} Copied {count(copied, 'memory')}."
    else:
        ready = sum(move.state == "ready" for move in moves)
        title = "Migration plan"
        summary = f"{ready:,} of {count(len(moves), 'row')} ready to copy. Nothing was written."
    return _page("migrate batch", title, summary, facts, attention, moves)


def _page(
    command: str,
    title: str,
    summary: str,
    facts: Facts,
    attention: Sequence[Attention],
    moves: Sequence[Move],
) -> Page:
    shares = [Share(state, len(same), same[0].tone) for state, same in _by_state(moves).items()]
    shares.sort(key=lambda share: TONES_BY_URGENCY.index(share.tone), reverse=True)
    has_counts = any(move.memories is not None for move in moves)
    content = {"moves": moves, "shares": shares, "has_counts": has_counts}
    return Page("migration.html", command, title, summary, facts, attention, content)


def _progress(moves: Sequence[Move]) -> str:
    distinct = [move for move in moves if move.state != "duplicate"]
    done = sum(move.tone == "good" for move in distinct)
    return f"{done:,} of {count(len(distinct), 'row')} done."


def _moves(audit: Audit, rows: Sequence[Row], *, executed: bool) -> list[Move]:
    return [_move(each, row, executed) for each, row in zip(audit.rows, rows, strict=True)]


def _move(audited: AuditedRow, row: Row, executed: bool) -> Move:
    if status := row.status:
        return Move(audited, status.state, status.note, not status.is_done, None)
    state: str = audited.status
    memories = row.sizes[0] if row.sizes else None
    if row.migrated:
        result = row.migrated.result
        state = "failed" if result.error else result.outcome or state
        memories = memories if result.error else result.source_count
    elif state == "ready" and executed:
        state = "left-out"
    elif state == "ready" and row.work and row.work.is_final:
        note = "Only migrate status checks that the source has not changed since."
        return Move(audited, "verified-earlier", note, False, memories)
    to_do = what_to_do(row, executed=executed)
    return Move(audited, state, to_do or audited.reason, bool(to_do), memories)


def _by_state(moves: Sequence[Move]) -> dict[str, list[Move]]:
    by_state = defaultdict(list)
    for move in moves:
        by_state[move.state].append(move)
    return by_state


def _attention_to_rows(moves: Sequence[Move]) -> Iterator[Attention]:
    for state, same in _by_state([move for move in moves if move.needs_attention]).items():
        tone, advice = _UNFINISHED.get(state, ("good", ""))
        title = f"{state.replace('-', ' ').capitalize()}: {count(len(same), 'row')}"
        if tone == "good" or state == "ready":
            tone, title = "warn", f"{title} to check"
        yield Attention(tone, title, advice, [move.in_one_line() for move in same])


def _attention_to_unclaimed(survey: Survey) -> Iterator[Attention]:
    names = [*survey.unclaimed]
    names += (f"{count(size, 'memory')} of {name}" for name, size in survey.left_behind.items())
    if names:
        advice = "These stay where they are, unless you add rows for them."
        yield Attention("warn", "Legacy memories that no row claims", advice, names)
