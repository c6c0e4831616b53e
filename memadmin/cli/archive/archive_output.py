"""What several `archive` commands print in the same way."""

from collections.abc import Sequence
from itertools import groupby

from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.cli.shared import output
from memadmin.jobs.backup.archives import Examined, Files

ONLY_A_PLAN = "This is only a plan. Add --execute to carry it out."


def show_by_store(archives: Sequence[Examined], heading: str, notes: Sequence[str]) -> None:
    """Print a table for each store, with one more column that has these notes."""
    in_one_folder = len({each.path.parent for each in archives}) == 1
    for series, group in groupby(zip(archives, notes, strict=True), lambda pair: pair[0].series):
        pairs = list(group)
        source = next((each.source for each, _ in pairs if each.source), series)
        output.say(f"Store: {source or 'not known'}")
        rows = [
            (
                f"{each.time:%Y-%m-%d %H:%M:%S}" if each.time else "?",
                "?" if each.count is None else f"{each.count:,}",
                _size(each.size),
                note,
                each.path.name if in_one_folder else each.path,
            )
            for each, note in pairs
        ]
        output.table(rows, header=("MADE (UTC)", "RECORDS", "SIZE", heading, "FILE"))
        output.say()


def state_of(archive: Examined) -> str:
    marks = {"sealed": archive.sealed and not archive.fault, "not stable": archive.stable is False}
    return ", ".join([archive.state, *(mark for mark, applies in marks.items() if applies)])


def _size(size: int | None) -> str:
    from rich.filesize import decimal

    return "?" if size is None else decimal(size)


def show_other_files(files: Files) -> None:
    if files.drafts:
        output.say(f"Drafts of unfinished runs: {some([str(path) for path in files.drafts])}")
    show_unrecognised(files)


def show_unrecognised(files: Files) -> None:
    if files.unrecognised:
        output.say(f"Not archives: {some([str(path) for path in files.unrecognised])}")


def other_files_json(files: Files) -> dict[str, list[str]]:
    return {
        "drafts": list(map(str, files.drafts)),
        "unrecognised": list(map(str, files.unrecognised)),
    }


def warn_of_faults(faults: Sequence[MemadminError | None]) -> None:
    for message in dict.fromkeys(fault.message for fault in faults if fault):
        output.warn(f"{message}.")
