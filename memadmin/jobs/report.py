"""The report for a change ticket: what was attested, the counts, and what needs a person."""

import csv
import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from memadmin.base import files, invisible, times
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.jobs.migrate import Migrated

VERSION = 1
_COLUMNS = (
    *("line", "status", "reason", "needsAttention", "ownerSub", "logicalScope", "application"),
    *("sourceProfile", "targetProfile", "outcome", "verified", "sourceCount", "uniqueSourceCount"),
    *("copied", "alreadyPresent", "superseded"),
)
_RUN_COLUMNS = ("command", "mode", "createdAt", "apiHost", "accountId", "namespace", "planDigest")


def check_destination(path: Path) -> None:
    """Before the work, so that its evidence is not lost to a typing error."""
    if path.suffix.lower() not in (".json", ".csv"):
        raise UsageError("--report must end in .json or .csv", hint="The ending picks the format.")
    if path.is_file() and not _is_replaceable(path):
        raise Refused(
            f"{path} exists and is not an earlier report; nothing was written",
            code="file-exists",
            hint="Choose another name.",
        )
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise MemadminError(
            f"the report {path} cannot be written; nothing was changed",
            code="io-error",
            hint="Name a file in a folder that exists, and that you can write to.",
        )


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200)
    return not start or b"reportVersion" in start or b"needsAttention" in start


@dataclass(slots=True)
class Row:
    """One row of a manifest, or the one migration of `legacy-scope`, with what came of it."""

    description: Mapping[str, object]  # its line, status, claim and profiles, as JSON fields
    sizes: tuple[int | None, int | None] | None = None  # of the source and target, with --online
    migrated: Migrated | None = None

    def to_json(self) -> dict[str, object]:
        fields = dict(self.description)
        if self.sizes:
            fields["sourceCount"], fields["targetCount"] = self.sizes
        if self.migrated:
            result = self.migrated.result
            fields |= {**result.to_json(), "error": result.error and result.error.to_json()}
        return fields


def write(
    path: Path,
    run: Mapping[str, object],
    rows: Sequence[Row],
    *,
    attestation: Mapping[str, str] | None,
    now: datetime,
) -> None:
    """`run` has the JSON fields that describe the whole run."""
    heading = {"reportVersion": VERSION, "createdAt": times.iso(now), **run}
    lines = [
        {
            **row.to_json(),
            **({"idMap": row.migrated.id_map} if row.migrated else {}),
            "needsAttention": _attention(row, executed=bool(attestation)),
        }
        for row in rows
    ]
    if path.suffix.lower() == ".csv":
        files.replace(path, _csv(heading, lines, attestation))
        return
    totals = {
        "rows": len(rows),
        "needAttention": sum(bool(line["needsAttention"]) for line in lines),
        "sourceCount": sum(map(_source_count, rows)),
        "copied": sum(row.migrated.result.copied for row in rows if row.migrated),
    }
    report = {**heading, "attestation": attestation, "totals": totals, "rows": lines}
    files.replace(path, json.dumps(report, indent=2).encode() + b"\n")


def _source_count(row: Row) -> int:
    if row.migrated:
        return row.migrated.result.source_count
    return (row.sizes and row.sizes[0]) or 0


def _attention(row: Row, *, executed: bool) -> str | None:
    """Say what a person must do about this row, if anything."""
    if row.migrated:
        result = row.migrated.result
        if result.error:
            return f"{result.error.message}. {result.error.hint}"
        if result.superseded or result.own_superseded:
            return "Some memories are hidden by newer ones. Have the owner check them."
        if result.outcome == "precopied":
            return "Precopied only. Pause traffic, and run it without --precopy."
    elif row.description["status"] == "blocked":
        return str(row.description["reason"])
    elif row.description["status"] == "ready":
        if executed:
            return "Not part of this wave."
        if row.sizes and row.sizes[0] == 0:
            return "The source is empty or missing."
        if row.sizes and row.sizes[1]:
            return "The target already holds memories."
    return None


def _csv(
    heading: Mapping[str, object],
    lines: Sequence[Mapping[str, object]],
    attestation: Mapping[str, str] | None,
) -> bytes:
    text = io.StringIO()
    # Everything is quoted, so that a spreadsheet that splits on ; or tab finds no cell inside one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow([*_COLUMNS, *_RUN_COLUMNS, "attestation"])
    attested = " ".join(f"{k}={v}" for k, v in (attestation or {}).items())
    for line in lines:
        values = [
            *(line.get(n) for n in _COLUMNS),
            *(heading.get(n) for n in _RUN_COLUMNS),
            attested,
        ]
        writer.writerow(map(_cell, values))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        value = len(value)
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    text = invisible.escape(text)  # a report is also read in terminals, which obey some characters
    # An apostrophe makes text of whatever could start a formula, also after a semicolon.
    return re.sub(r"(^|;)(?=[\s\"]*[-=+@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)
