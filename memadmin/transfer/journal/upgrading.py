"""Brings a journal of an earlier version up to date. All code that knows those versions is here."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memadmin.transfer.journal import rows, schema
from memadmin.transfer.plan.agreement import Agreement, Held, Side, UnderWay, fingerprints_of

# Version 1 had no runs and no rounds. Each job gets one run, with the job's own id, and everything
# that it knew goes into round 0. It kept links only for Agent Memory, in `copies`, so the links of
# other targets are made from the writes.
_FROM_1 = f"""
ALTER TABLE jobs RENAME TO old_jobs;
ALTER TABLE writes RENAME TO old_writes;
DROP INDEX writes_by_job;
{schema.JOB_TABLES}
{schema.ERASURE_TABLES}
{schema.NEW_IN_VERSION_3}
INSERT INTO jobs
SELECT id, kind, source, target, owner, final_basis, NULL, NULL, 0, started_at, updated_at
FROM old_jobs;

INSERT INTO runs
SELECT id, id, 'copy', NULL, started_at, iif(outcome IS NULL, NULL, updated_at), outcome
FROM old_jobs
WHERE outcome IS NOT NULL OR owner IS NOT NULL OR id IN (SELECT job FROM old_writes);

INSERT INTO writes
SELECT number, job, job, iif(unrepaired, 0, -1), source_id, fingerprint, sent_at,
    old_writes.outcome, target_id
FROM old_writes JOIN old_jobs ON old_jobs.id = job;

INSERT INTO links
SELECT job, id, version, fingerprint, role, iif(role = 'found', NULL, job),
    CASE WHEN NOT excused THEN 'active' WHEN ours THEN 'hidden' ELSE 'replaced' END,
    1, 0, NULL, iif(excused, 0, NULL), NULL, 0, NULL
FROM (
    SELECT *, CASE
        WHEN ours THEN 'copy'
        WHEN (job, id) IN (
            SELECT job, target_id FROM old_writes WHERE source_id IS NULL AND target_id NOT NULL
        ) THEN 'put-back'
        ELSE 'found' END AS role
    FROM copies
);

CREATE TEMP TABLE local_writes AS
SELECT old_writes.* FROM old_writes JOIN old_jobs ON old_jobs.id = job
WHERE old_writes.outcome = 'stored' AND target NOT LIKE 'agent-memory:%'
    AND target NOT LIKE 'worker:%';
REPLACE INTO links
SELECT job, target_id, '', fingerprint, 'copy', job, 'active', 0, 0, NULL, NULL, NULL, 0, NULL
FROM local_writes ORDER BY number;
REPLACE INTO sources SELECT job, source_id, '', fingerprint FROM local_writes ORDER BY number;

DROP TABLE local_writes;
DROP TABLE copies;
DROP TABLE old_writes;
DROP TABLE old_jobs;
"""

# Version 2 did not record whose memory was erased. Its `source_texts` lack owners and origins too,
# but they can be read again.
_FROM_2 = f"""
ALTER TABLE erased RENAME TO old_erased;
DROP TABLE source_texts;
ALTER TABLE links ADD COLUMN origin BLOB;
{schema.NEW_IN_VERSION_3}
INSERT INTO erased SELECT fingerprint, x'', 'memory', erasure FROM old_erased;
DROP TABLE old_erased;
"""


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Change the tables in a transaction, which the caller commits."""
    db.executescript(f"BEGIN IMMEDIATE; {_FROM_1 if version == 1 else _FROM_2}")
    if version == 2:
        _join_the_directions(db)
        db.execute("DROP TABLE synced")


# In version 2, each direction between two stores had a row of its own for a memory.


class _OneWay(NamedTuple):
    job: int
    agreement: Agreement
    agreed_in_run: int  # 0 if the target had won a conflict


def _join_the_directions(db: sqlite3.Connection) -> None:
    jobs = db.execute("SELECT source, target, id FROM jobs WHERE kind = 'copy'").fetchall()
    numbers = {(source, target): job for source, target, job in jobs}
    for source, target, job in jobs:
        back = numbers.get((target, source))
        if back is None or job < back:
            one, other = _rows_of(db, job), _rows_of(db, back) if back else []
            for each in _joined(one, other):
                rows.insert(db, each.job, [each.agreement])


def _rows_of(db: sqlite3.Connection, job: int) -> list[_OneWay]:
    sql = (
        "SELECT fingerprint, target_id, version, role FROM links WHERE job = ? AND status != 'gone'"
    )
    links = {fingerprint: rest for fingerprint, *rest in db.execute(sql, (job,))}
    sql = "SELECT origin, fingerprint, details FROM synced WHERE job = ?"
    found = [
        (origin.decode("utf-8", "surrogatepass"), content, json.loads(details))
        for origin, content, details in db.execute(sql, (job,))
    ]
    uses = Counter(record[0] for _, _, details in found for record in details[3])
    converted = []
    for origin, content, (name, session, seconds, records, copies, agreed_in_run) in found:
        label = rows.label_from_json(name, session, seconds)
        held = tuple(Held(each[0], bytes.fromhex(each[2]), each[1]) for each in records)
        source = Side(origin, label, held, content, is_shared=any(uses[e.id] > 1 for e in held))
        held = tuple(_copy(each[0], bytes.fromhex(each[1]), links) for each in copies)
        is_ours = any(links[e.fingerprint][2] == "copy" for e in held if e.fingerprint in links)
        agreement = Agreement(
            source, Side(origin, label, held, is_copy=is_ours, is_shared=not held)
        )
        if content is None:  # it had the old and the new copies, of which any may be there
            agreement = agreement._replace(under_way=UnderWay(0, "target", None, is_deletion=True))
        elif not agreed_in_run:
            agreement = agreement.with_standing("target", "won")
        converted.append(_OneWay(job, agreement, agreed_in_run))
    return converted


def _copy(target_id: str, fingerprint: bytes, links: Mapping[bytes, Sequence[str]]) -> Held:
    """A row did not have the id of a copy in Agent Memory, but the job's link does."""
    if target_id or fingerprint not in links:
        return Held(target_id, fingerprint)
    return Held(links[fingerprint][0], fingerprint, links[fingerprint][1])


def _joined(forth: Sequence[_OneWay], back: Sequence[_OneWay]) -> Iterator[_OneWay]:
    """Yield one row for each memory."""
    by_key = {key: at for at, each in enumerate(back) for key in _keys(each.agreement.reversed())}
    unpaired = dict(enumerate(back))
    for one in forth:
        places = (by_key[key] for key in _keys(one.agreement) if key in by_key)
        at = next((each for each in places if each in unpaired), None)
        yield one if at is None else _from_both(one, unpaired.pop(at))
    yield from unpaired.values()


def _keys(agreement: Agreement) -> Iterator[tuple[int, str | bytes]]:
    """Yield what both directions' rows for a memory have in common, the surest first."""
    for number, side in enumerate((agreement.source, agreement.target)):
        if not side.is_shared:
            yield from ((number, each.id or each.fingerprint) for each in side.records)


def _from_both(one: _OneWay, other: _OneWay) -> _OneWay:
    """The later row says what was agreed. The earlier knows what its source calls the memory."""
    later, earlier = (one, other) if _lateness(one, other) > _lateness(other, one) else (other, one)
    source, target = later.agreement[:2]
    as_read, as_written = earlier.agreement[:2]
    if not target.records or fingerprints_of(target.records) == fingerprints_of(as_read.records):
        target = as_read._replace(standing=target.standing, is_copy=target.is_copy)
    else:
        target = target._replace(origin=as_read.origin, label=as_read.label)
    source = source._replace(is_copy=as_written.is_copy)
    return later._replace(agreement=later.agreement._replace(source=source, target=target))


def _lateness(row: _OneWay, other: _OneWay) -> tuple[bool, bool, int]:
    # A conflict has no run number. It is the later if the other direction has not seen the winner.
    agreement = row.agreement
    is_unseen_winner = agreement.target.standing == "won" and (
        fingerprints_of(agreement.target.records) == fingerprints_of(other.agreement.source.records)
    )
    return agreement.under_way is not None, is_unseen_winner, row.agreed_in_run
