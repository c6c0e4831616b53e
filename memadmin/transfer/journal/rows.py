"""How an `Agreement` is written as a row of the journal, and read back.

The details are JSON arrays in the order of the fields, because a sync reads every row on every run.
A target's origin and label are null if they are the source's. The two pieces of SQL below go by
those positions too.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from typing import Any

from memadmin.model import secrets
from memadmin.model.owner import Owner
from memadmin.model.record import Label
from memadmin.transfer.plan.agreement import Agreement, Held, Side, UnderWay

_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)

# Reads a row without making an `Agreement` of it. The first column says if it is at rest, with one
# record of its own on each side. Then come the source's id and version, the target's id and
# fingerprint, and whether the target has the original. `job = :job` is false for a row that was
# stored the other way round.
AT_A_GLANCE = """
    json_extract(
        details, '$[0][4]', '$[1][4]', '$[0][6]', '$[1][6]', '$[0][2][1]', '$[1][2][1]', '$[3]'
    ) = '["agreed","agreed",false,false,null,null,null]',
    CAST(json_extract(details, iif(job = :job, '$[0][2][0][0]', '$[1][2][0][0]')) AS BLOB),
    CAST(json_extract(details, iif(job = :job, '$[0][2][0][2]', '$[1][2][0][2]')) AS BLOB),
    CAST(json_extract(details, iif(job = :job, '$[1][2][0][0]', '$[0][2][0][0]')) AS BLOB),
    json_extract(details, iif(job = :job, '$[1][2][0][1]', '$[0][2][0][1]')),
    json_extract(details, '$[0][5]', '$[1][5]') = iif(job = :job, '[true,false]', '[false,true]')
"""
WITH_NOTHING_UNDER_WAY = "json_replace(details, '$[3]', NULL)"


def insert(db: sqlite3.Connection, job_id: int, agreements: Iterable[Agreement]) -> range:
    """Return the numbers of the new rows. Call this in a transaction, so that they have no gap."""
    sql = "INSERT INTO agreements VALUES (NULL, ?, ?)"
    added = db.executemany(sql, ((job_id, _details(each)) for each in agreements)).rowcount
    (last,) = db.execute("SELECT last_insert_rowid()").fetchone()
    return range(last - added + 1, last + 1)


def _details(agreement: Agreement) -> str:
    details = _ENCODER.encode(_to_json(agreement))
    for record in (*agreement.source.records, *agreement.target.records):
        if secrets.stand_in(record.id) != record.id:  # `SecretNames` finds the secret in that id
            return secrets.stand_in(details)
    return details


def _to_json(agreement: Agreement) -> list[object]:
    source, target, entries, under_way, _ = agreement
    return [
        _side_to_json(source, None),
        _side_to_json(target, source),
        None if entries is None else [each.hex() for each in entries],
        under_way
        and [
            under_way.run,
            under_way.towards,
            under_way.before and _to_json(under_way.before),
            under_way.is_deletion,
            _records_to_json(under_way.leftovers),
            _records_to_json(under_way.waits_for),
        ],
    ]


def _side_to_json(side: Side, source: Side | None) -> list[object]:
    name, session, time, owner = side.label
    return [
        None if source and side.origin == source.origin else side.origin,
        None
        if source and side.label == source.label
        else [name, session, time and time.timestamp(), owner and astuple(owner)],
        _records_to_json(side.records),
        side.content and side.content.hex(),
        side.standing,
        side.is_copy,
        side.is_shared,
        [each.hex() for each in side.replaced],
    ]


def _records_to_json(records: Iterable[Held]) -> list[object]:
    return [(each.id, each.fingerprint.hex(), each.version) for each in records]


def parse(rows: Sequence[tuple[int, bool, str]]) -> Iterator[Agreement]:
    """Each row has its number, whether it was stored in the wanted direction, and its details."""
    # Parsing the details as one array takes half as long as parsing each row's by itself.
    parsed = json.loads("[" + ",".join(details for _, _, details in rows) + "]")
    for (number, is_this_way, _), details in zip(rows, parsed, strict=True):
        agreement = _from_json(details, number)
        yield agreement if is_this_way else agreement.reversed()


def _from_json(details: list[Any], number: int) -> Agreement:
    source, target, entries, under_way = details
    if under_way:
        run, towards, before, is_deletion, *records = under_way
        before = before and _from_json(before, number)
        under_way = UnderWay(run, towards, before, is_deletion, *map(_records_from_json, records))
    source = _side_from_json(source, None)
    if entries is not None:
        entries = tuple(map(bytes.fromhex, entries))
    return Agreement(source, _side_from_json(target, source), entries, under_way, number)


def _side_from_json(fields: list[Any], source: Side | None) -> Side:
    origin, label, records, content, standing, is_copy, is_shared, replaced = fields
    return Side(
        source.origin if source and origin is None else origin,
        source.label if source and label is None else label_from_json(*label),
        _records_from_json(records),
        content and bytes.fromhex(content),
        standing,
        is_copy,
        is_shared,
        tuple(map(bytes.fromhex, replaced)),
    )


def label_from_json(
    name: str, session: str | None, seconds: float | None, owner: list[Any] | None = None
) -> Label:
    time = None if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return Label(name, session, time, Owner(*owner) if owner else None)


def _records_from_json(records: list[list[str]]) -> tuple[Held, ...]:
    return tuple([Held(each[0], bytes.fromhex(each[1]), each[2]) for each in records])
