"""`store log`: what was added, changed and removed from each archive of a folder to the next."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple
from unicodedata import normalize

from memadmin.archive import choosing
from memadmin.archive.reader import Archive
from memadmin.archive.source import ArchivedStore
from memadmin.base.errors import BadArchive, MemadminError, Refused, UsageError
from memadmin.jobs.owners import is_users
from memadmin.jobs.session import Session
from memadmin.jobs.store.show import text_to_show
from memadmin.kinds.registry import KINDS, MACHINE
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.model.excerpts import opening_of
from memadmin.model.memory import LeftOut, Memory
from memadmin.model.owner import only_user, only_user_in
from memadmin.model.record import Label, Record
from memadmin.model.selection import Selection
from memadmin.model.text_diff import changed_lines
from memadmin.model.tool_files import is_tool_file


@dataclass(frozen=True)
class LogRequest:
    folder: Path
    name: str | None  # of one memory
    profile: str | None
    selection: Selection  # its times are those of the archives


class Earlier(NamedTuple):
    """Where the version before a change is."""

    archive: Path
    is_sealed: bool
    address: str | None  # of the store that was backed up, if the archive tells it


@dataclass(frozen=True)
class Change:
    what: Literal["added", "changed", "removed"]
    id: str
    label: Label
    profile: str | None
    opening: str = field(repr=False)
    lines: Sequence[str] | None = field(repr=False)  # of a diff, only for the log of one memory
    earlier: Earlier | None  # None for one that was added


@dataclass(frozen=True)
class Step:
    """One archive, and how it differs from the one before."""

    archive: Path
    time: datetime
    is_first: bool  # then all that it holds counts as added
    changes: Sequence[Change]


@dataclass(frozen=True)
class History:
    source: str  # the identity of what was backed up
    steps: Sequence[Step]  # the oldest first


@dataclass
class Log:
    histories: list[History] = field(default_factory=list)
    damaged: list[BadArchive] = field(default_factory=list)  # these archives were passed over


def log(request: LogRequest, session: Session) -> Log:
    if not request.folder.is_dir():
        raise UsageError(
            f"{request.folder} is not a folder",
            code="no-archive",
            hint="Give a folder that `memadmin store backup` has filled. To compare two archives, "
            "use `memadmin store diff --text`.",
        )
    reader = _Reader(request, session)
    stores = choosing.by_store(request.folder, session.opener.passphrase, session.opener.notify)
    for archives in stores.values():
        reader.add_history([each.path for each in archives])
    if not (reader.log.histories or reader.log.damaged):
        raise choosing.no_archives(request.folder)
    if not (reader.has_a_match or reader.log.damaged):
        _refuse_a_typo(request)
    if not (any(each.steps for each in reader.log.histories) or reader.log.damaged):
        raise Refused(
            f"no archive in {request.folder} was made in that time, so the changes are unknown",
            code="nothing-selected",
            hint="`memadmin archive list FOLDER` shows when each was made.",
        )
    return reader.log


def _refuse_a_typo(request: LogRequest) -> None:
    if request.name:
        raise MemadminError(
            f"no archive in {request.folder} has a memory named {request.name}",
            code="not-found",
            hint="Give a path, a key or an id. `memadmin store list archive:FILE` prints them.",
        )
    if request.profile or not _without_times(request.selection).is_everything:
        profile = f"--profile {request.profile} " if request.profile else ""
        raise Refused(
            f"{(profile + str(request.selection)).strip()} matches nothing in {request.folder}",
            code="nothing-selected",
            hint="`memadmin store list archive:FILE` prints names and owners.",
        )


def _without_times(selection: Selection) -> Selection:
    return replace(selection, after=None, before=None)


class _Reader:
    """Keeps only two archives open at a time."""

    def __init__(self, request: LogRequest, session: Session) -> None:
        self.log = Log()
        self.has_a_match = False  # in any archive, whatever its time
        self._request = request
        self._session = session
        self._selection = _without_times(request.selection)
        self._name = request.name and normalize("NFC", request.name.removesuffix("/"))

    def add_history(self, paths: Sequence[Path]) -> None:
        selection, steps = self._request.selection, []
        period = Selection(after=selection.after, before=selection.before)
        before: Archive | None = None
        with ExitStack() as stack:
            for archive in self._open_each(paths):
                stack.enter_context(closing(archive))
                if archive.is_part:  # a safety copy lacks most records, which were not removed
                    return
                changes = list(self._changes(before, archive))
                self.has_a_match |= bool(changes)
                if period.picks(Label("", time=archive.time)):
                    steps.append(Step(archive.path, archive.time, before is None, changes))
                if before:
                    before.close()
                before = archive
        if before:
            self.log.histories.append(History(before.source, steps))

    def _open_each(self, paths: Sequence[Path]) -> Iterator[Archive]:
        for path in paths:
            self._session.pool.halt.check()
            try:
                yield Archive(path, self._session.opener.passphrase)
            except BadArchive as error:
                if error.code == "wrong-passphrase":
                    raise
                self.log.damaged.append(error)

    def _changes(self, before: Archive | None, after: Archive) -> Iterator[Change]:
        old, new = self._stores_in(before), self._stores_in(after)
        for profile in sorted(old | new, key=str):
            was, now = old.get(profile), new.get(profile)
            earlier = None
            if before and was:
                earlier = Earlier(before.path, before.sealed, _address_of(was, before))
            store = now or old[profile]
            selection = self._selection
            if selection.user_id and is_users(store, selection.user_id, self._session):
                selection = selection.for_any_owner
            for id in _ids_that_differ(was, now):
                versions = _Version.of(was, id), _Version.of(now, id)
                if any(each and self._is_wanted(each, selection) for each in versions):
                    yield self._change(*versions, earlier)

    def _stores_in(self, archive: Archive | None) -> dict[str | None, ArchivedStore]:
        return {
            section.profile: ArchivedStore(archive, section)
            for section in (archive.sections if archive else ())
            if archive and self._request.profile in (None, section.profile)
        }

    def _is_wanted(self, version: "_Version", selection: Selection) -> bool:
        label = version.label
        names = (normalize("NFC", each) for each in (version.record.id, label.name))
        # USER.md also names its entries, such as USER.md/3db7, and a folder names its files.
        is_named = not self._name or any(f"{e}/".startswith(f"{self._name}/") for e in names)
        return is_named and selection.picks(label) and version.holds_a_memory

    def _change(
        self, was: "_Version | None", now: "_Version | None", earlier: Earlier | None
    ) -> Change:
        latest = now or was
        assert latest
        lines = None
        if self._name:
            lines = changed_lines(was.text if was else "", now.text if now else "")
        return Change(
            "changed" if was and now else "added" if now else "removed",
            latest.record.id,
            (was or latest).label,  # a restore picks it by the name that it had
            latest.store.profile,
            latest.opening,
            lines,
            earlier if was else None,
        )


class _Version(NamedTuple):
    store: ArchivedStore
    record: Record

    @classmethod
    def of(cls, store: ArchivedStore | None, id: str) -> "_Version | None":
        record = store and store.site.find(id)
        return cls(store, record) if store and record else None

    @property
    def label(self) -> Label:
        return self.store.format.label(self.record)

    @property
    def holds_a_memory(self) -> bool:
        if self.store.format.ids_are_paths and is_tool_file(self.record.id):
            return False
        return not all(isinstance(part, LeftOut) for part in self.store.site.read(self.record))

    @property
    def text(self) -> str:
        return text_to_show(self.store, self.record) or ""

    @property
    def opening(self) -> str:
        parts = self.store.site.read(self.record)
        return next((opening_of(each) for each in parts if isinstance(each, Memory)), "")


def _ids_that_differ(was: ArchivedStore | None, now: ArchivedStore | None) -> list[str]:
    """A memory that only has a new id, as after a restore to Agent Memory, has not changed."""
    old, new = (
        {e.id: e.content_hash for e in store.list()} if store else {} for store in (was, now)
    )
    in_old, in_new = set(old.values()), set(new.values())
    gone = (id for id in old if old[id] not in in_new)
    return sorted({*gone, *(id for id in new if new[id] not in in_old)})


def _address_of(store: ArchivedStore, archive: Archive) -> str | None:
    """Return None if the address names a variable, of which an archive knows nothing."""
    if archive.source.startswith(f"{MACHINE.name}:"):
        return f"{MACHINE.name}:{store.profile}"
    identity, format = store.origin, store.format
    if user := only_user_in(identity):
        identity = identity.removesuffix(only_user("", user))
    kind = KINDS.get(identity.partition(":")[0])
    if isinstance(format, VectorFormat) and (partition := format.partition_in(identity)):
        identity = identity.removesuffix(f" ({format.partition_word} {partition})")
    if kind and kind.uses_account:
        return re.sub(r" \(account .*", "", identity)
    return identity if kind and kind.is_path else None
