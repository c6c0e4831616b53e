"""Prints the results of the `store` commands for a person."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from memadmin.base.words import count, some
from memadmin.cli import output
from memadmin.formats.base import LeftOut
from memadmin.transfer.adapter import Note
from memadmin.transfer.backup import Backup
from memadmin.transfer.copying import NOTE_KINDS, StoreCopy
from memadmin.transfer.diff import Difference
from memadmin.transfer.inspection import Inspection

_SHOWN = 20  # names in a list; --json has them all


def show_inspection(fields: Mapping[str, Any], seen: Inspection) -> None:
    several = len(seen.stores) > 1
    output.facts(
        [
            ("Store", fields["store"]),
            *(_archive_facts(fields) if "intact" in fields else ()),
            ("Format", fields["format"]),
            ("Records", f"{fields['count']:,}, holding {count(seen.memories, 'memory')}"),
            *((f"By {heading}", _tally(groups)) for heading, groups in seen.groups.items()),
            ("By profile", _tally(Counter(seen.stores), most=None) if several else None),
        ]
    )
    _show_left_out(seen.left_out)
    for finding in fields["findings"]:
        output.say()
        names = some(finding["ids"], most=_SHOWN)
        output.say(f"{finding['code']} ({finding['count']:,}): {names}", colour="yellow")
        output.say(f"  {finding['remedy']}")


def show_difference(a: str, b: str, found: Difference) -> None:
    output.facts(
        [
            ("A", a),
            ("B", b),
            ("In both", f"{found.in_both:,}, by their {found.compared}"),
            ("Only in A", _listed(found.only_in_a)),
            ("Only in B", _listed(found.only_in_b)),
            ("Expired, not compared", _listed(found.expired) if found.expired else None),
        ]
    )
    output.say("The stores match." if found.same else "The stores differ.")


def show_backup(done: Backup, file: str, since: str | None) -> None:
    output.table(((f"{n:,}", name) for name, n in done.stores.items()), header=("RECORDS", "STORE"))
    _show_left_out(done.left_out)
    reused = f", {done.reused:,} of them from {since}" if since else ""
    output.say(f"Wrote {count(done.count, 'record')} to {file}{reused}.")


def show_copy(source: str, target: str, done: StoreCopy, private: str | None) -> None:
    created = "created" if done.report.outcome or done.report.wrote else "will be created"
    output.facts(
        [
            ("From", source),
            ("To", target + f" ({created})" * done.creates_target),
            ("Fields lost", ", ".join(done.lost_fields) or None),
        ]
    )
    _show_notes(done.notes, private)


def _listed(names: list[str]) -> str:
    return f"{len(names):,}: {some(names, most=_SHOWN)}" if names else "0"


def _tally(groups: Counter[str], *, most: int | None = _SHOWN) -> str | None:
    entries = [f"{name} {number:,}" for name, number in groups.most_common()]
    return some(entries, most=most or len(entries)) or None


def _archive_facts(fields: Mapping[str, Any]) -> list[tuple[str, object]]:
    state = [
        "intact",
        "stable" if fields["stable"] else "not stable",
        *["sealed"] * fields["sealed"],
    ]
    return [
        ("Archive", f"{', '.join(state)}; made {fields['createdAt']}"),
        ("Of", some(fields["sources"])),
    ]


def _show_left_out(omissions: Sequence[LeftOut]) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in omissions:
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        output.say(f"Left out ({reason}) {_listed(names)}")


def _show_notes(notes: list[Note], private: str | None) -> None:
    named = {kind: [note for note in notes if note.kind == kind] for kind in NOTE_KINDS}
    for note in named["unfit"]:
        output.say(f"Does not fit: {note.name}: {note.reason}", colour="yellow")
    for note in named["renamed"]:
        output.say(f"Renamed: {note.name}: {note.reason}")
    fate = {"include": "included", "skip": "skipped", None: "undecided"}[private]
    for kind, label in (("private", f"Private ({fate})"), ("expired", "Expired (left behind)")):
        if named[kind]:
            output.say(f"{label} {_listed([note.name for note in named[kind]])}")
    _show_left_out([LeftOut(note.name, note.reason) for note in named["leftOut"]])
