"""Prints the results of the `store` commands for a person."""

from collections import Counter
from collections.abc import Sequence

from memadmin.base.words import some
from memadmin.cli import output
from memadmin.config import variables
from memadmin.formats.base import LeftOut
from memadmin.jobs.copy import StoreCopy
from memadmin.jobs.diff import Difference
from memadmin.jobs.inspect import ArchiveFacts, Inspection
from memadmin.stores.filtered import TOOL_FILE

_SHOWN = 20  # names in a list; --json has them all


def show_inspection(seen: Inspection) -> None:
    records = seen.records_by_store.total()
    several = len(seen.records_by_store) > 1
    output.facts(
        [
            ("Store", seen.name),
            *(_archive_facts(seen.archive) if seen.archive else ()),
            ("Format", seen.format),
            ("Records", f"{records:,}"),
            ("Memories in them", f"{seen.memories:,}" if seen.memories != records else None),
            *((f"By {heading}", _tally(groups)) for heading, groups in seen.groups.items()),
            ("By profile", _tally(seen.records_by_store, most=None) if several else None),
        ]
    )
    show_left_out(seen.left_out)
    for finding in seen.findings:
        output.say()
        names = some(finding.ids, most=_SHOWN)
        output.say(f"{finding.code} ({len(finding.ids):,}): {names}", colour="yellow")
        output.say(f"  {finding.remedy}")


def show_difference(found: Difference) -> None:
    output.facts(
        [
            ("A", found.a),
            ("B", found.b),
            ("In both", f"{found.in_both:,}, by their {found.compared}"),
            ("Only in A", _listed(found.only_in_a)),
            ("Only in B", _listed(found.only_in_b)),
            ("Expired, not compared", _listed(found.expired) if found.expired else None),
            ("Tool files, not compared", _listed(found.tool_files) if found.tool_files else None),
        ]
    )
    output.say("The stores match." if found.same else "The stores differ.")


def show_copy(done: StoreCopy, private: str | None) -> None:
    created = "created" if done.result.began_writing else "will be created"
    output.facts(
        [
            ("Environment", variables.environment_name()),
            ("From", done.source),
            ("To", done.target + f" ({created})" * done.creates_target),
            ("Fields lost", ", ".join(done.lost_fields) or None),
            ("Backup of what is replaced", done.backup),
        ]
    )
    for note in done.notes_of("unfit"):
        output.caution(f"Does not fit: {note.name}: {note.reason}")
    for note in done.notes_of("renamed"):
        output.say(f"Renamed: {note.name}: {note.reason}")
    if marked := done.notes_of("private"):
        fate = {"include": "included", "skip": "skipped", None: "undecided"}[private]
        output.say(f"Private ({fate}) {_listed([note.name for note in marked])}")
    if expired := done.notes_of("expired"):
        output.say(f"Expired (left behind) {_listed([note.name for note in expired])}")
    if done.filtered.not_selected:
        output.say(f"Not selected: {done.filtered.not_selected:,}")
    if redacted := done.filtered.redacted:
        output.say(f"With secrets redacted {_listed(list(redacted))}")
    show_left_out([LeftOut(note.name, note.reason) for note in done.notes_of("leftOut")])


def _listed(names: list[str]) -> str:
    return f"{len(names):,}: {some(names, most=_SHOWN)}" if names else "0"


def _tally(groups: Counter[str], *, most: int | None = _SHOWN) -> str | None:
    entries = [f"{name} {number:,}" for name, number in groups.most_common()]
    return some(entries, most=most or len(entries)) or None


def _archive_facts(archive: ArchiveFacts) -> list[tuple[str, object]]:
    state = ["intact", "stable" if archive.stable else "not stable", *["sealed"] * archive.sealed]
    return [
        ("Archive", f"{', '.join(state)}; made {archive.created_at}"),
        ("Of", some(archive.sources)),
    ]


def show_left_out(omissions: Sequence[LeftOut]) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in omissions:
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        most = 5 if reason == TOOL_FILE else _SHOWN  # a .git folder alone has dozens
        output.say(f"Left out ({reason}) {len(names):,}: {some(names, most=most)}")
