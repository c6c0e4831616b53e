"""The report of an erasure: evidence for a ticket, with no text, search term or memory's name."""

import json
import os
import socket
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from memadmin.base import files, json_input, textinput, times
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.config import variables
from memadmin.jobs.erase.erase import EraseRequest, EraseResult
from memadmin.jobs.erase.survey import Finding

VERSION = 1
_MAX_BYTES = 64 << 20


def check_destination(path: Path) -> None:
    """Refuse a path that cannot take the report. Call this before anything is erased."""
    if path.suffix.lower() != ".json":
        raise UsageError("--report must end in .json", hint="An erasure's report is JSON.")
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise MemadminError(
            f"the report {path} cannot be written; nothing was erased",
            code="io-error",
            hint="Name a file in a folder that exists, and that you can write to.",
        )
    if path.exists() and not _is_report(path):
        raise Refused(
            f"{path} exists and is not the report of an erasure; nothing was erased",
            code="file-exists",
            hint="Choose another name.",
        )
    _earlier_runs(path)  # this refuses a file that is too large


def write(
    path: Path,
    request: EraseRequest,
    result: EraseResult,
    destination: Mapping[str, object],
    *,
    now: datetime,
) -> None:
    """Write the report. It keeps the file's earlier runs, since a rerun finds less to erase."""
    scope = request.scope
    report = {
        "eraseReportVersion": VERSION,
        "createdAt": times.iso(now),
        "user": variables.operator(),
        "host": socket.gethostname(),
        **destination,
        "mode": "execute" if request.execute else "plan",
        "byText": scope.term is not None,
        "byUser": scope.selection.user_id is not None,
        "bySelection": not scope.selection.is_everything,
        "confirmedCount": request.confirm_count,
        **totals(result),
        "error": result.error and result.error.code,
        "places": [
            finding.place.to_json(scope.hide) | _counts(finding, result)
            for finding in result.found.findings
        ],
        "outOfReach": [scope.hide(each) for each in result.out_of_reach],
        "earlierRuns": _earlier_runs(path),
    }
    files.replace(path, json.dumps(report, indent=2).encode() + b"\n")


def totals(result: EraseResult) -> dict[str, object]:
    return {
        "count": len(result.found.chosen),
        "erased": sum(len(result.erased_from(each)) for each in result.found.findings),
        "remaining": result.left and len(result.left.chosen),
        "verified": result.verified,
        "resumed": result.resumed,
    }


def _counts(finding: Finding, result: EraseResult) -> dict[str, object]:
    choice = finding.choice
    return {
        "searched": finding.selected,
        "count": len(choice.records),
        "bytes": sum(each.size for each in choice.records),
        "trimmed": len(choice.records) - len(choice.deleted),
        "hidden": sum(each.id in finding.hidden for each in choice.records),
        "embeddings": len(choice.embeddings),
        "traces": sum(each.number for each in finding.traces),
        "erased": len(result.erased_from(finding)),
    }


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200)
    return not start or b'"eraseReportVersion"' in start.replace(b"\0", b"")


def _earlier_runs(path: Path) -> list[object]:
    if not path.exists():
        return []
    try:
        earlier = json_input.loads(textinput.read_bytes(path, what="the report", limit=_MAX_BYTES))
    except ValueError:
        return []
    runs = list(earlier.pop("earlierRuns", []))
    return [*runs, earlier] if earlier.get("erased") else runs
