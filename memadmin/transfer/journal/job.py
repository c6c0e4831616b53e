"""One job in the journal: everything that is recorded about one source and one target."""

import json
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Literal

from memadmin.base import times
from memadmin.model import secrets
from memadmin.transfer.journal.agreements import Agreements
from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.secret_names import SecretNames
from memadmin.transfer.plan.model import Attempt, Create, Item, Link, PutBack, Write
from memadmin.transfer.plan.target_state import History, Unsaved

RunKind = Literal["copy", "sync", "undo"]

_LINK_COLUMNS = """
    target_id, version, fingerprint, role, written_by_run, status,
    can_hide, round, position, left_in_round, hidden_at, presumed, origin
"""


class Job:
    def __init__(self, journal: Journal, job_id: int) -> None:
        self.id = job_id
        self.fingerprint = journal.fingerprint
        self.secret_names = SecretNames()
        self.agreements = Agreements(journal, job_id, self.secret_names)
        self._journal = journal

    def _name(self, column: str | bytes) -> str:
        return self.secret_names.revealed(from_column(column))

    # The model that last embedded for a store of vectors, in any job

    def embedding_model(self, store: str) -> str | None:
        query = "SELECT model FROM embedding_models WHERE store = ?"
        with self._journal.reading() as db:
            return next((model for (model,) in db.execute(query, (as_text(store),))), None)

    def save_embedding_model(self, store: str, model: str) -> None:
        with self._journal.changing() as db:
            db.execute("REPLACE INTO embedding_models VALUES (?, ?)", (as_text(store), model))

    # Runs

    def begin_run(self, kind: RunKind, *, plan_digest: str | None) -> int:
        """Record that the target is about to be changed, and return the run's number."""
        now = times.iso(times.now())
        with self._journal.changing() as db:
            db.execute("UPDATE jobs SET updated_at = ? WHERE id = ?", (now, self.id))
            if kind == "undo":  # even if it is killed, the migration no longer counts as verified
                db.execute("UPDATE jobs SET final_listing = NULL WHERE id = ?", (self.id,))
            run = db.execute(
                "INSERT INTO runs (job, kind, plan_digest, started_at) VALUES (?, ?, ?, ?)",
                (self.id, kind, plan_digest, now),
            )
            assert run.lastrowid
            return run.lastrowid

    def end_run(self, run: int, outcome: str, *, final_listing: bytes | None = None) -> None:
        """With `final_listing`, the job is final from now on."""
        now = times.iso(times.now())
        with self._journal.changing() as db:
            db.execute(
                "UPDATE runs SET ended_at = ?, outcome = ? WHERE id = ?", (now, outcome, run)
            )
            db.execute(
                "UPDATE jobs SET updated_at = ?, final_listing = coalesce(?, final_listing)"
                " WHERE id = ?",
                (now, final_listing, self.id),
            )
            # If every write has certainly stored nothing, the source is free for another owner.
            db.execute(
                "UPDATE jobs SET owner = NULL"
                " WHERE id = ?1 AND owner NOT NULL AND final_listing IS NULL AND NOT EXISTS"
                " (SELECT 1 FROM writes WHERE job = ?1 AND outcome NOT IN ('unsent', 'rejected'))",
                (self.id,),
            )

    def forget_repeated_run(self, run: int) -> None:
        """Forget the run if it ended as the previous one did. Call this only if it changed nothing.

        Otherwise a sync from cron would make the journal grow for ever.
        """
        latest = (
            "SELECT kind, plan_digest, outcome FROM runs WHERE job = ? ORDER BY id DESC LIMIT 2"
        )
        with self._journal.changing() as db:
            this, *previous = db.execute(latest, (self.id,))
            if previous == [this]:
                db.execute("DELETE FROM runs WHERE id = ?", (run,))

    def end_undo(self, run: int) -> None:
        """Record that the job's copies are gone, so that its source is free for another owner."""
        now = times.iso(times.now())
        with self._journal.changing() as db:
            db.execute("UPDATE runs SET ended_at = ?, outcome = 'undone' WHERE id = ?", (now, run))
            db.execute(
                "UPDATE jobs SET updated_at = ?, owner = NULL, sessions = NULL WHERE id = ?",
                (now, self.id),
            )

    def last_outcome(self) -> str | None:
        """Return how the latest run ended, or None if it did not end or there is none."""
        with self._journal.reading() as db:
            sql = "SELECT outcome FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1"
            row = db.execute(sql, (self.id,)).fetchone()
        return row[0] if row else None

    def last_run_was_an_undo(self) -> bool:
        return self.last_kind() == "undo"

    def last_undo(self) -> int:
        """Return the number of the latest run that was an undo, or 0."""
        with self._journal.reading() as db:
            sql = "SELECT coalesce(max(id), 0) FROM runs WHERE job = ? AND kind = 'undo'"
            return int(db.execute(sql, (self.id,)).fetchone()[0])

    def last_kind(self) -> RunKind | None:
        with self._journal.reading() as db:
            sql = "SELECT kind FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1"
            row = db.execute(sql, (self.id,)).fetchone()
        return row[0] if row else None

    def has_run(self) -> bool:
        with self._journal.reading() as db:
            return bool(db.execute("SELECT 1 FROM runs WHERE job = ?", (self.id,)).fetchone())

    def progress_of_plan(self, digest: str) -> tuple[set[int], dict[str, bytes]]:
        """Return the runs that carried out a saved plan, and what they copied, by source id."""
        with self._journal.reading() as db:
            runs = "SELECT id FROM runs WHERE job = ?1 AND plan_digest = ?2"
            copied = (
                "SELECT source_id, fingerprint FROM writes WHERE job = ?1 AND source_id NOT NULL"
                f" AND outcome IN ('stored', 'pruned') AND run IN ({runs})"
            )
            return (
                {run for (run,) in db.execute(runs, (self.id, digest))},
                {self._name(name): sent for name, sent in db.execute(copied, (self.id, digest))},
            )

    def drop_if_never_run(self, *, keep_reads: bool) -> None:
        """Remove a job that never got past the refusals.

        With `keep_reads`, it stays if it has read anything, so that a rerun can go on from there.
        """
        tables = ("runs", "sources", "links") if keep_reads else ("runs",)
        with self._journal.changing() as db:
            for table in tables:
                if db.execute(f"SELECT 1 FROM {table} WHERE job = ?", (self.id,)).fetchone():
                    return
            db.execute("DELETE FROM sources WHERE job = ?", (self.id,))
            db.execute("DELETE FROM links WHERE job = ?", (self.id,))
            db.execute("DELETE FROM agreements WHERE job = ?", (self.id,))
            db.execute("DELETE FROM jobs WHERE id = ?", (self.id,))

    # Reading

    def others_with_same_target(self) -> list[tuple["Job", str]]:
        """Return the other copies and syncs into this job's target, each with its source."""
        with self._journal.reading() as db:
            rows = db.execute(
                "SELECT id, source FROM jobs WHERE kind = 'copy' AND id != ?1"
                " AND (target, kind) = (SELECT target, kind FROM jobs WHERE id = ?1)",
                (self.id,),
            )
            return [(Job(self._journal, job_id), source) for job_id, source in rows]

    def pairs_with_agreements(self) -> list[tuple["Job", str, str]]:
        """Return every job in this journal that has any, with its source and its target."""
        with self._journal.reading() as db:
            sql = "SELECT id, source, target FROM jobs WHERE id IN (SELECT job FROM agreements)"
            return [(Job(self._journal, id), one, other) for id, one, other in db.execute(sql)]

    def items(self) -> Iterator[Item]:
        """Yield the source's items as they were when they were last read."""
        with self._journal.reading() as db:
            sql = "SELECT id, version, fingerprint FROM sources WHERE job = ?"
            for item_id, version, fingerprint in db.execute(sql, (self.id,)):
                yield Item(self._name(item_id), version, fingerprint)

    def links(self) -> dict[str, Link]:
        links = {}
        with self._journal.reading() as db:
            for row in db.execute(f"SELECT {_LINK_COLUMNS} FROM links WHERE job = ?", (self.id,)):
                link = Link(*row)
                # Equal strings are shared, since there can be hundreds of thousands of links.
                link.role, link.status = sys.intern(row[3]), sys.intern(row[5])  # type: ignore[assignment]
                link.target_id = sys.intern(self._name(row[0]))
                links[link.target_id] = link
        return links

    def history(self) -> History:
        history = History(self.links())
        with self._journal.reading() as db:
            history.round, history.last_write_at, last_round = db.execute(
                "SELECT jobs.round, max(sent_at), max(writes.round) FROM jobs LEFT JOIN writes"
                " ON job = jobs.id AND outcome NOT IN ('unsent', 'rejected') WHERE jobs.id = ?",
                (self.id,),
            ).fetchone()
            history.wrote_in_round = last_round == history.round
            for outcome, target_id, number, source_id, *rest in db.execute(
                "SELECT outcome, target_id, number, source_id, fingerprint, sent_at, round, run"
                " FROM writes WHERE job = ?"
                " AND outcome IN ('sent', 'unanswered', 'lost', 'altered') ORDER BY number",
                (self.id,),
            ):
                # Only the kind of an earlier run's action matters: it decides who owns the record.
                action = PutBack("") if source_id is None else Create(source_id, "missing")
                attempt = Attempt(number, action, *rest)
                if outcome == "altered":
                    history.altered[target_id] = attempt.fingerprint
                else:
                    (history.lost if outcome == "lost" else history.awaited)[number] = attempt
        return history

    def source_ids_of(self, fingerprints: Set[bytes]) -> dict[bytes, str]:
        """Return the id of the item for which the job sent each of these records."""
        with self._journal.reading() as db:
            sql = "SELECT fingerprint, source_id FROM writes WHERE job = ? AND source_id NOT NULL"
            rows = db.execute(sql, (self.id,))
            return {each: self._name(name) for each, name in rows if each in fingerprints}

    def id_map(self) -> dict[str, str]:
        """Return the id of each source item's copy: the active one, or else the latest."""
        links = (link for link in self.links().values() if link.status != "gone")
        best_last = sorted(links, key=lambda link: (link.status == "active", link.round))
        copies: dict[bytes | None, str] = {link.fingerprint: link.target_id for link in best_last}
        synced = (each for each in self.agreements.load() if each.copies)
        sources = [(item.id, item.fingerprint) for item in self.items()]
        sources += [(each.source.origin, each.copies[0].fingerprint) for each in synced]
        return {name: copies[fingerprint] for name, fingerprint in sources if fingerprint in copies}

    # Writing

    def begin_writes(
        self, writes: Sequence[tuple[Write, bytes]], *, run: int, round: int, now: float
    ) -> list[Attempt]:
        """Record each action, with the fingerprint of its record, before it is sent."""
        with self._journal.changing() as db:
            (first,) = db.execute("SELECT coalesce(max(number), 0) + 1 FROM writes").fetchone()
            attempts = [
                Attempt(number, action, fingerprint, now, round, run)
                for number, (action, fingerprint) in enumerate(writes, start=first)
            ]
            db.executemany(
                "INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, 'sent', NULL)",
                (
                    (each.number, self.id, run, round, _source_id(each), each.fingerprint, now)
                    for each in attempts
                ),
            )
        return attempts

    def save(self, items: Sequence[Item], unsaved: Unsaved, *, round: int) -> None:
        """Save what a run has learnt since it last called this."""
        with self._journal.changing() as db:
            self._save_items(db, items)
            db.executemany(
                f"REPLACE INTO links (job, {_LINK_COLUMNS}) VALUES ({', '.join('?' * 14)})",
                (self._link_row(link) for link in unsaved.links.values() if link),
            )
            db.executemany(
                "DELETE FROM links WHERE job = ? AND target_id = ?",
                ((self.id, to_column(each)) for each, link in unsaved.links.items() if not link),
            )
            db.executemany(
                "UPDATE writes SET outcome = ?, target_id = ? WHERE number = ?",
                (
                    (outcome, target_id and to_column(target_id), number)
                    for number, outcome, target_id in unsaved.outcomes
                ),
            )
            if unsaved.pruned:
                db.execute(
                    "UPDATE writes SET outcome = 'pruned'"
                    " WHERE job = ? AND target_id IN (SELECT value FROM json_each(?))",
                    (self.id, json.dumps(list(map(secrets.stand_in, unsaved.pruned)))),
                )
            db.execute("UPDATE jobs SET round = ?1 WHERE id = ?2 AND round != ?1", (round, self.id))

    def take_over(self, target_ids: Iterable[str]) -> None:
        """Count these records of the target as this job's copies, although another wrote them."""
        with self._journal.changing() as db:
            db.executemany(
                "UPDATE links SET role = 'copy' WHERE job = ? AND target_id = ?",
                ((self.id, to_column(each)) for each in target_ids),
            )

    def replace_items(self, items: Mapping[str, Item]) -> None:
        """Make the saved items the same as these, apart from those that are still unread."""
        changed = {item.id: item for item in items.values() if item.fingerprint}
        gone = []
        for saved in self.items():
            if saved.id not in changed:
                gone.append((self.id, to_column(saved.id)))
            elif changed[saved.id] == saved:
                del changed[saved.id]
        with self._journal.changing() as db:
            self._save_items(db, changed.values())
            db.executemany("DELETE FROM sources WHERE job = ? AND id = ?", gone)

    def _save_items(self, db: sqlite3.Connection, items: Iterable[Item]) -> None:
        db.executemany(
            "REPLACE INTO sources VALUES (?, ?, ?, ?)",
            ((self.id, to_column(item.id), item.version, item.fingerprint) for item in items),
        )

    def _link_row(self, link: Link) -> tuple[object, ...]:
        return (
            self.id,
            to_column(link.target_id),
            link.version,
            link.fingerprint,
            link.role,
            link.written_by_run,
            link.status,
            int(link.can_hide),
            link.round,
            link.position,
            link.left_in_round,
            link.hidden_at,
            int(link.presumed),
            link.origin,
        )


def _source_id(attempt: Attempt) -> str | bytes | None:
    return None if isinstance(attempt.action, PutBack) else to_column(attempt.action.source_id)


def to_column(record_id: str) -> str | bytes:
    """SQLite's text must be valid Unicode, and a file's name need not be."""
    record_id = secrets.stand_in(record_id)
    if record_id.isascii():
        return record_id
    with suppress(UnicodeEncodeError):
        record_id.encode()
        return record_id
    return record_id.encode("utf-8", "surrogatepass")


def from_column(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("utf-8", "surrogatepass")
