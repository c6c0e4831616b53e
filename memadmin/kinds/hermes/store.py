"""The two memory files in a home of Hermes. Nothing else there is a record."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from memadmin.base import files, ownership, textinput
from memadmin.kinds.hermes import limits
from memadmin.kinds.hermes.format import (
    FILES,
    HERMES,
    SEPARATOR,
    entries_in,
    file_of,
    id_of,
    id_of_repeat,
)
from memadmin.kinds.shared import program_lock
from memadmin.kinds.shared.other_copies import Matches, OtherCopies, delete_file, traces_in
from memadmin.kinds.shared.rewritten import Records, RewrittenStore
from memadmin.kinds.store import (
    Erasing,
    Erasure,
    ListOptions,
    Scan,
    Trace,
    not_a_store,
    require_place,
)
from memadmin.model.format import Problem
from memadmin.model.record import Layout, Record
from memadmin.model.traits import Traits

MAX_FILE_BYTES = 4 << 20


class HermesStore(RewrittenStore):
    format = HERMES
    traits = Traits(has_limited_room=True)
    takes_only_some = True
    path: Path

    def __init__(self, home: Path, *, may_create: bool) -> None:
        super().__init__()
        self.path = home.resolve()
        require_place(self.path, may_create=may_create)
        self.exists = self.path.exists()
        if self.path.is_file() or (self.path.name == "memories" and self.exists):
            raise not_a_store(
                f"{self.path} is not a home of Hermes",
                "Give the folder that has memories/ in it, such as hermes:~/.hermes.",
            )
        self._folder = self.path / "memories"
        self._planned: Records = {}  # the listed records, as the plan so far would leave them
        self.erasing = Erasing(self._out_of_reach, traces=self._traces)

    @property
    def identity(self) -> str:
        return f"hermes:{self.path}"

    @cached_property
    def _limits(self) -> Mapping[str, int]:
        return limits.limits_in(self.path)

    def _scan(self, options: ListOptions) -> Scan:
        overview = yield from super()._scan(options)
        self._planned = dict(self._listed)
        return overview

    def prepare(self, layout: Layout) -> None:
        for folder in (self.path, self._folder):
            ownership.create_folder(folder, ownership.to_inherit(folder))

    def remove_drafts(self) -> None:
        for draft in self._folder.glob(files.DRAFT_GLOB):
            draft.unlink(missing_ok=True)

    def obstacle(self, record: Record) -> str | None:
        """A record that fits keeps its room until the next listing."""
        if not (reason := self._why_unfit(record, self._planned)):
            self._planned[record.id] = record
        return reason

    def count_as_deleted(self, ids: Iterable[str]) -> None:
        for each in ids:
            self._planned.pop(each, None)

    def problems(self) -> Iterator[Problem]:
        for file, limit in self._limits.items():
            if limits.size_of(file, self._listed.values()) > limit:
                remedy = (
                    f"It is over its limit of {limit:,} characters, so the agent can add nothing. "
                    f"Shorten it, or raise memory.{limits.SETTINGS[file]} in config.yaml."
                )
                yield Problem("over-limit", remedy, file)

    def _why_unfit(self, record: Record, records: Records) -> str | None:
        return limits.why_no_room(record, records, self._limits[file_of(record.id)])

    def _load(self) -> Records:
        records: Records = {}
        for file in FILES:
            for entry in dict.fromkeys(_entries_of(self._folder / file)):  # Hermes drops repeats
                entry_id = id_of(file, entry)
                entry_id = id_of_repeat(file, entry) if entry_id in records else entry_id
                records[entry_id] = self.format.record(entry_id, {"text": entry})
        return records

    @contextmanager
    def _editing(self) -> Iterator[Records]:
        with ExitStack() as locks:
            for file in FILES:
                lock_file = self._folder / f"{file}.lock"
                locks.enter_context(program_lock.holding(lock_file, program="Hermes"))
            before = self._load()
            yield (after := dict(before))
            for file in FILES:
                if (entries := _entries_for(file, after)) != _entries_for(file, before):
                    _save(self._folder / file, entries)

    def _traces(self, erasure: Erasure) -> Iterator[Trace]:
        places = (
            OtherCopies(self._folder, ("*.bak.*", ".mem_*.tmp", files.DRAFT_GLOB), _remove_entries),
            OtherCopies(self.path, ("pending/memory/*",), delete_file),
            OtherCopies(
                self.path,
                ("state.db", "sessions/**/*"),
                remedy="Each session keeps its prompt, with the memory in it. Delete those "
                "sessions with `hermes sessions delete` or `hermes sessions prune`.",
            ),
            OtherCopies(
                self.path,
                ("state-snapshots/**/*", "backups/**/*"),
                remedy="Delete those snapshots and backups of Hermes.",
            ),
        )
        return traces_in(places, erasure, self)

    def _out_of_reach(self) -> Iterator[str]:
        yield "A session of Hermes that is running keeps the erased entries in its prompt."


def _entries_of(path: Path) -> list[str]:
    if not path.exists():
        return []
    data = textinput.read_bytes(path, what="Hermes's memory file", limit=MAX_FILE_BYTES)
    return entries_in(textinput.decode(data, what=str(path)))


def _entries_for(file: str, records: Records) -> list[str]:
    return [each.fields["text"] for each in records.values() if file_of(each.id) == file]


def _save(path: Path, entries: Iterable[str]) -> None:
    files.replace(path, SEPARATOR.join(entries).encode(), keep_mode=True)


def _remove_entries(path: Path, matches: Matches) -> None:
    _save(path, (entry for entry in _entries_of(path) if not matches(entry)))
