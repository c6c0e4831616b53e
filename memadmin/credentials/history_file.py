"""The file of a registry's history. It has one event on each line, and only ever grows."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from memadmin.base import files, ownership, schema, textinput
from memadmin.base.errors import UsageError
from memadmin.base.secret_patterns import CREDENTIAL
from memadmin.credentials import take_over
from memadmin.credentials.events import NOT_RECORDED, Event, without_forerunners
from memadmin.credentials.history import History
from memadmin.credentials.registry import Registry
from memadmin.credentials.storage import Location

MAX_BYTES = 64 * 2**20

_SECRET_OR_DIGEST = re.compile(CREDENTIAL.pattern + r"|sha256:[0-9a-f]{64}")
# Both sides of a merge conflict are events that happened, so git's lines around them are skipped.
_BLANK_OR_CONFLICT_LINE = re.compile(r"$|([<=>|])\1{6}")
_START_OF_AN_EVENT = re.compile(r'\{"version": \d+, "at"')


@dataclass
class HistoryFile:
    path: Path
    history: History = field(default_factory=History)
    unsaved: list[Event] = field(default_factory=list)  # taken over, but not yet in the file

    @classmethod
    def open(cls, location: Location, registry: Registry | None) -> Self:
        """Read the history, with what a state folder knows of this registry. Nothing is written."""
        saved = _read(location.history)
        unsaved = take_over.missing_events(saved, location, registry)
        return cls(location.history, replace(saved, events=[*saved.events, *unsaved]), unsaved)

    def append(self, event: Event) -> None:
        lines = "".join(json.dumps(each.to_line()) + "\n" for each in (*self.unsaved, event))
        lines = _SECRET_OR_DIGEST.sub(NOT_RECORDED, lines)  # one may be pasted into any name
        files.make_private_dir(self.path.parent)
        ownership.create_file(self.path)
        data = self.path.read_bytes()
        if not textinput.encoding_of(data).startswith("utf-8"):  # or the file would mix two
            files.replace(self.path, data := textinput.decode(data, what="the history").encode())
        with self.path.open("ab") as file:
            was_cut_short = data[-1:] not in (b"", b"\n")
            file.write(b"\n" * was_cut_short + lines.encode())
            files.close_durably(file)
        self.history = replace(self.history, events=[*self.history.events, event])
        self.unsaved = []


def _read(path: Path) -> History:
    """Read the file, skipping damaged lines so that they cannot block a revocation."""
    if not path.exists():
        return History()
    data = textinput.read_bytes(path, what="the history", limit=MAX_BYTES)
    text = textinput.decode(data, what=f"the history {path}")
    numbers: dict[str, int] = {}  # a merge may have left a line twice
    for number, line in enumerate(re.split(r"(?<!\r)\r+\n|\r|\n", text), start=1):
        numbers.setdefault(line.strip().lstrip("\ufeff"), number)
    events, unreadable = [], []
    for line, number in numbers.items():
        if fields := schema.parse(line, "history-v2") or schema.parse(line, "history-v1"):
            events.append(Event.from_line(fields))
        elif not _BLANK_OR_CONFLICT_LINE.match(line):
            unreadable.append(number)
    if unreadable and not events and not _START_OF_AN_EVENT.search(text):
        raise UsageError(
            f"{path} is not a registry's history; nothing was changed",
            code="not-a-history",
            hint="Check --history, MEMADMIN_HISTORY and the environment's history. To start a "
            "history, name a file that does not exist yet.",
        )
    return History(without_forerunners(events), unreadable)
