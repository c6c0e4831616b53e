"""Prints what came of a copy."""

from collections.abc import Mapping
from typing import Any

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.cli import output
from memadmin.transfer.report import Report

_ENDINGS = {
    "verified": "Verified: the target holds everything copied, and the source is unchanged.",
    "already-verified": "Already verified: the source is unchanged, and the target was left alone.",
    "precopied": "Precopied, not verified. Pause traffic, then run this without --precopy.",
    "accepted-superseded": "Done, with the superseded memories accepted.",
    None: "This is a plan: nothing was written. Add --execute to copy.",
}


def conclude(report: Report, fields: Mapping[str, Any], *, as_json: bool) -> None:
    """Print the counts, then the outcome; or raise the run's error, with `fields` for its JSON."""
    if not as_json and report.source_count:
        output.facts(
            [
                ("In the source", f"{report.source_count:,} ({report.unique_count:,} distinct)"),
                ("Already there", f"{report.to_json()['alreadyPresent']:,}"),
                (
                    "To copy",
                    f"{report.to_copy:,}" if report.to_copy or not report.outcome else None,
                ),
                ("Copied", f"{report.copied:,}" if report.wrote or report.outcome else None),
                ("Rewritten", report.rewritten or None),
                ("Superseded", some(report.superseded, most=20) or None),
                ("Own, superseded", some(report.own_superseded, most=20) or None),
                ("Stale, for --prune", some(report.target.stale, most=20) or None),
                ("Doubled", some(report.target.doubled, most=20) or None),
                ("Pruned", some(report.pruned, most=20) or None),
                ("Target's own", len(report.unrelated) or None),
            ]
        )
    if error := report.error:
        error.details |= fields
        if not isinstance(error, Refused):
            copied = f"this run copied {count(report.copied, 'record')}"
            error.message += f"; {copied if report.wrote else 'this run wrote nothing'}"
        raise error
    if as_json:
        output.document(fields)
    else:
        output.say(_ENDINGS[report.outcome], colour=report.outcome and "green")
