"""The report for a change ticket: what was attested, the counts, and what needs a person."""

import csv
import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from memadmin.base import files, times
from memadmin.base.errors import MemadminError, Refused, UsageError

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


def write(
    path: Path,
    run: Mapping[str, Any],
    rows: Sequence[Mapping[str, Any]],
    *,
    attestation: Mapping[str, str] | None,
    now: datetime,
) -> None:
    rows = [{**row, "needsAttention": _attention(row, executed=bool(attestation))} for row in rows]
    report = {
        "reportVersion": VERSION,
        "createdAt": times.iso(now),
        **run,
        "attestation": attestation,
        "totals": {
            "rows": len(rows),
            "needAttention": sum(bool(row["needsAttention"]) for row in rows),
            **{name: sum(row.get(name) or 0 for row in rows) for name in ("sourceCount", "copied")},
        },
        "rows": rows,
    }
    is_json = path.suffix.lower() == ".json"
    files.replace(path, json.dumps(report, indent=2).encode() + b"\n" if is_json else _csv(report))


def _attention(row: Mapping[str, Any], *, executed: bool) -> str | None:
    if error := row.get("error"):
        return f"{error['message']}. {error['hint']}"
    if row["status"] == "blocked":
        return str(row["reason"])
    if row.get("superseded") or row.get("ownSuperseded"):
        return "Some memories are hidden by newer ones. Have the owner check them."
    if row.get("outcome") == "precopied":
        return "Precopied only. Pause traffic, and run it without --precopy."
    if row["status"] == "ready" and "outcome" not in row:
        if executed:
            return "Not part of this wave."
        if row.get("sourceCount") == 0:
            return "The source is empty or missing."
        if row.get("targetCount"):
            return "The target already holds memories."
    return None


def _csv(report: Mapping[str, Any]) -> bytes:
    text = io.StringIO()
    # Everything is quoted, so that a spreadsheet that splits on ; or tab finds no cell inside one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow([*_COLUMNS, *_RUN_COLUMNS, "attestation"])
    attested = " ".join(f"{k}={v}" for k, v in (report["attestation"] or {}).items())
    for row in report["rows"]:
        values = [*(row.get(n) for n in _COLUMNS), *(report.get(n) for n in _RUN_COLUMNS), attested]
        writer.writerow(map(_cell, values))
    return text.getvalue().encode("utf-8-sig", "backslashreplace")  # Excel needs the mark


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = len(value)
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    # An apostrophe makes text of whatever could start a formula, also after a separator.
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@\uff1d\uff0b\uff0d\uff20])", r"\1'", text)
