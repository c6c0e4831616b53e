"""Prints the results of the `archive` commands, and raises the error if one has failed."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from memadmin.base.errors import MemadminError
from memadmin.base.words import count, some
from memadmin.cli.shared import output

if TYPE_CHECKING:  # they load the ciphers
    from memadmin.jobs.backup.archives import Examined, Files
    from memadmin.jobs.backup.prune import Decision
    from memadmin.jobs.backup.reseal import Resealed

_ONLY_A_PLAN = "This is only a plan. Add --execute to carry it out."


def show_list(archives: Sequence["Examined"], files: "Files", *, as_json: bool) -> None:
    _warn_of_faults([each.fault for each in archives])
    if as_json:
        output.document(
            {"archives": [each.to_json() for each in archives], **_other_files_json(files)}
        )
        return
    _show_by_store(archives, "STATE", [_state(each) for each in archives])
    _show_other_files(files)
    output.say(f"{count(len(archives), 'archive')}.")


def show_verified(
    archives: Sequence["Examined"], files: "Files", overdue: Sequence[str], *, as_json: bool
) -> None:
    faulty = [each for each in archives if each.fault]
    fields = {
        "verified": not (faulty or overdue),
        "archives": [each.to_json() for each in archives],
        "overdue": overdue,
        **_other_files_json(files),
    }
    _warn_of_faults([each.fault for each in faulty])
    if not as_json:
        _show_by_store(archives, "STATE", [_state(each) for each in archives])
        _show_other_files(files)
    if faulty:
        problem = f"{len(faulty):,} of {count(len(archives), 'archive')} could not be verified"
        fault = next((each for each in faulty if each.state == "damaged"), faulty[0]).fault
        assert fault
        raise MemadminError(
            "; ".join([f"{problem}: {some([each.path.name for each in faulty])}", *overdue]),
            code=fault.code,
            hint=fault.hint,
            details=fields,
        )
    if overdue:
        raise MemadminError(
            "; ".join(overdue),
            code="too-old",
            hint="Find out why the backups have stopped. If a store is no longer in use, move its "
            "archives to another folder.",
            details=fields,
        )
    verb = "is" if len(archives) == 1 else "are"
    _show_summary(fields, f"{count(len(archives), 'archive')} {verb} sound.", as_json=as_json)


def show_pruned(
    decisions: Sequence["Decision"], files: "Files", *, execute: bool, as_json: bool
) -> None:
    archives = [each.archive for each in decisions]
    kept = [each for each in decisions if each.reasons_to_keep]
    removed = [each.archive.to_json() for each in decisions if not each.reasons_to_keep]
    fields = {
        "mode": _mode("prune", execute),
        "keep": [{**each.archive.to_json(), "reasons": each.reasons_to_keep} for each in kept],
        "remove": removed,
        **_other_files_json(files),
    }
    _warn_of_faults([each.fault for each in archives])
    if not as_json:
        gone = "removed" if execute else "remove"
        fates = [", ".join(each.reasons_to_keep) for each in decisions]
        _show_by_store(archives, "ACTION", [f"keep: {why}" if why else gone for why in fates])
        _show_other_files(files)
    how_many = count(len(removed), "archive")
    if execute:
        summary = f"Removed {how_many}, and kept {len(kept):,}."
    else:
        summary = f"{how_many} would be removed, and {len(kept):,} kept. {_ONLY_A_PLAN}"
    # A damaged archive is no failure of prune. But these may be due for removal, and they stay.
    if unopened := [each.fault for each in archives if each.state in ("locked", "unreadable")]:
        assert unopened[0]
        if not as_json:
            output.say(summary)
        raise MemadminError(
            f"{count(len(unopened), 'archive')} could not be opened, and so could not be pruned",
            code=unopened[0].code,
            hint=unopened[0].hint,
            details=fields,
        )
    _show_summary(fields, summary, as_json=as_json)


def show_resealed(
    results: Sequence["Resealed"], files: "Files", *, execute: bool, as_json: bool
) -> None:
    fields = {
        "mode": _mode("reseal", execute),
        "archives": [
            {
                "file": str(each.path),
                "action": each.action,
                "problem": each.fault and each.fault.message,
            }
            for each in results
        ],
        "unrecognised": list(map(str, files.unrecognised)),
    }
    words = {
        "reseal": "resealed" if execute else "reseal",
        "seal": "sealed (it was plain)" if execute else "seal (it is plain)",
        "none": "has the new passphrase",
        "failed": "failed" if execute else "cannot be read",
    }
    faults = [each.fault for each in results if each.fault]
    _warn_of_faults(faults)
    if not as_json:
        output.table(
            ((words[each.action], each.path) for each in results), header=("ACTION", "FILE")
        )
        _show_unrecognised(files)
    if faults:
        raise MemadminError(
            f"{len(faults):,} of {count(len(results), 'file')} cannot be resealed",
            code=faults[0].code,
            hint=f"{faults[0].hint} Keep the old passphrase until this command exits 0.",
            details=fields,
        )
    changed = count(sum(each.action != "none" for each in results), "file")
    summary = f"Rewrote {changed}. Use the new passphrase for future backups too."
    _show_summary(
        fields,
        summary if execute else f"{changed} would be rewritten. {_ONLY_A_PLAN}",
        as_json=as_json,
    )


def _show_by_store(archives: Sequence["Examined"], heading: str, notes: Sequence[str]) -> None:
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


def _state(archive: "Examined") -> str:
    marks = {"sealed": archive.sealed and not archive.fault, "not stable": archive.stable is False}
    return ", ".join([archive.state, *(mark for mark, applies in marks.items() if applies)])


def _size(size: int | None) -> str:
    from rich.filesize import decimal

    return "?" if size is None else decimal(size)


def _show_other_files(files: "Files") -> None:
    if files.drafts:
        output.say(f"Drafts of unfinished runs: {some([str(path) for path in files.drafts])}")
    _show_unrecognised(files)


def _show_unrecognised(files: "Files") -> None:
    if files.unrecognised:
        output.say(f"Not archives: {some([str(path) for path in files.unrecognised])}")


def _other_files_json(files: "Files") -> dict[str, list[str]]:
    return {
        "drafts": list(map(str, files.drafts)),
        "unrecognised": list(map(str, files.unrecognised)),
    }


def _warn_of_faults(faults: Sequence[MemadminError | None]) -> None:
    for message in dict.fromkeys(fault.message for fault in faults if fault):
        output.warn(f"{message}.")


def _mode(action: str, execute: bool) -> str:
    return action if execute else "plan-only"


def _show_summary(fields: Mapping[str, object], summary: str, *, as_json: bool) -> None:
    if as_json:
        output.document(fields)
    else:
        output.say(summary)
