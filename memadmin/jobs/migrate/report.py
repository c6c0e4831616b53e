"""Writes `--report`: what the operator confirmed, the counts, and what someone still has to do."""

import csv
import io
import json
import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from memadmin.base import csv_text, files, invisible, times
from memadmin.base.errors import MemadminError, Refused
from memadmin.base.words import count
from memadmin.config import variables
from memadmin.jobs.migrate.migrator import Migrated
from memadmin.jobs.migrate.status import Status
from memadmin.jobs.migrate.survey import Work
from memadmin.migration import sessions
from memadmin.migration.claims import Migration
from memadmin.migration.sessions import Patterns
from memadmin.transfer.undo.result import UndoResult

VERSION = 1
_COLUMNS = (
    *("line", "status", "reason", "needsAttention", "ownerSub", "logicalScope", "application"),
    *("sourceProfile", "targetProfile", "outcome", "verified", "sourceCount", "uniqueSourceCount"),
    *("copied", "alreadyPresent", "superseded"),
)
_RUN_COLUMNS = ("command", "mode", "createdAt", "apiHost", "accountId", "namespace", "planDigest")
# Released columns keep their places, so later ones come after all of those.
_LATER_COLUMNS = ("sessions", "unclaimedCount", "state", "note", "toDelete", "deleted", "kept")
_LATER_RUN_COLUMNS = ("savedPlanDigest", "user", "host")


def check_destination(path: Path) -> None:
    """Check the report's path before the work begins, so that a typo cannot cost the report."""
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
    work: Work | None = None  # what is left to do, with --online
    undo: UndoResult | None = None
    status: Status | None = None  # from `migrate status`

    @classmethod
    def of(
        cls, migration: Migration, migrated: Migrated | None = None, *, line: int | None = None
    ) -> "Row":
        """Return the row of a migration that does not come from an audit."""
        description = {"line": line, "status": "ready", "reason": None, **migration.to_json()}
        return cls(description, migrated=migrated)

    def to_json(self) -> dict[str, object]:
        fields = dict(self.description)
        if self.sizes:
            fields["sourceCount"], fields["targetCount"] = self.sizes
        if self.migrated:
            error = self.migrated.result.error
            fields |= {**self.migrated.to_json(), "error": error and error.to_json()}
        if self.undo:
            error = self.undo.error
            fields |= {"undo": self.undo.to_json(), "error": error and error.to_json()}
        if self.status:
            fields |= {"state": self.status.state, "note": self.status.note}
        return fields


@dataclass(frozen=True)
class Report:
    """The rows of one command, for its --json and its --report."""

    command: str
    heading: Mapping[str, object]  # the JSON fields that describe the whole run
    rows: Sequence[Row]
    attestation: Mapping[str, str] | None = None  # what the operator confirmed, if it was executed

    def fields(self) -> dict[str, object]:
        return {**self.heading, "rows": [row.to_json() for row in self.rows]}

    def with_error(self, error: MemadminError | None) -> "Report":
        return replace(self, heading={**self.heading, "error": error and error.to_json()})

    def write(self, path: Path) -> None:
        _write(path, {"command": self.command, **self.heading}, self.rows, self.attestation)


def _write(
    path: Path,
    run: Mapping[str, object],
    rows: Sequence[Row],
    attestation: Mapping[str, str] | None,
) -> None:
    heading = {
        "reportVersion": VERSION,
        "createdAt": times.iso(times.now()),
        "user": variables.operator(),
        "host": socket.gethostname(),
        **run,
    }
    lines = [
        {
            **row.to_json(),
            **({"idMap": row.migrated.id_map} if row.migrated else {}),
            "needsAttention": what_to_do(row, executed=bool(attestation)),
        }
        for row in rows
    ]
    if path.is_file() and not _is_replaceable(path):
        raise MemadminError(
            f"the report was not written, because another file has taken the name {path} since "
            "this run began",
            code="file-exists",
            hint="The run itself was not affected. To get a report, run it again with another name "
            "for --report.",
        )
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


def what_to_do(row: Row, *, executed: bool) -> str | None:
    """Say what a person must do about this row, if anything."""
    if row.status:
        note = f": {row.status.note}" if row.status.note else ""
        return None if row.status.is_done else f"The row is {row.status.state}{note}."
    if row.undo:
        if error := row.undo.error:
            return f"{error.message}. {error.hint}"
        return " ".join(f"{each[0].upper()}{each[1:]}" for each in row.undo.warnings()) or None
    if row.migrated:
        result = row.migrated.result
        if result.error:
            return f"{result.error.message}. {result.error.hint}"
        if result.superseded or result.own_superseded:
            return "Some memories are hidden by newer ones. Have the owner check them."
        if result.outcome == "precopied":
            return "Precopied only. Pause traffic, and run it without --precopy."
        if row.migrated.unclaimed:
            return f"No row claims {count(row.migrated.unclaimed, 'memory')} of this profile."
    elif row.description["status"] == "blocked":
        return str(row.description["reason"])
    elif row.description["status"] == "ready":
        if executed:
            return "This run left the row out, because of --only."
        if row.work and not row.work.is_final:
            if not row.work.source_count:
                return "The source is empty or missing."
            if row.work.unknown_in_target:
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
    writer.writerow([*_COLUMNS, *_RUN_COLUMNS, "attestation", *_LATER_COLUMNS, *_LATER_RUN_COLUMNS])
    attested = " ".join(f"{k}={v}" for k, v in (attestation or {}).items())
    for line in lines:
        cells = {
            **line,
            **cast(Mapping[str, object], line.get("undo", {})),
            "sessions": sessions.in_words(cast(Patterns, line["sessions"])),
        }
        values = [
            *(cells.get(n) for n in _COLUMNS),
            *(heading.get(n) for n in _RUN_COLUMNS),
            attested,
        ]
        values += [*map(cells.get, _LATER_COLUMNS), *map(heading.get, _LATER_RUN_COLUMNS)]
        writer.writerow(map(as_plain_cell, values))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte-order mark


def as_plain_cell(value: object) -> str:
    """Return a cell that a spreadsheet shows as text, and never runs. A list becomes its length."""
    if isinstance(value, list | tuple):
        value = len(value)
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    text = invisible.escape(text)  # a terminal that shows the report would obey control characters
    return csv_text.guarded(text)
