"""One store's files and logs in a hub, which are changed together."""

from collections.abc import Callable, Mapping, Set
from contextlib import closing
from pathlib import Path

from memadmin.base import ownership
from memadmin.hub import logs, matching
from memadmin.hub.history import History, hash_of, joined
from memadmin.hub.logs import Log
from memadmin.hub.matching import FileChanges, rivals_in
from memadmin.kinds.shared.files.format import FolderFormat, bytes_of
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.model.carriers import original_of_conflict_copy
from memadmin.model.record import Fields, Layout, Record
from memadmin.model.tool_files import is_tool_file

LOGS = "memadmin"  # the hub's own folder. Some carriers skip hidden ones


class HubFolder:
    def __init__(self, hub: Path, notes: Path, name: str, create_hub: Callable[[], None]) -> None:
        self.path = hub / name
        self._logs = hub / LOGS / name
        self._notes_file = notes / f"{name}.json"
        self._create_hub = create_hub
        self._files = FolderStore(self.path, FolderFormat(), may_create=True)
        self._hashes: dict[tuple[str, str], str] = {}  # by a file's name and listed version
        self.contents: dict[str, Fields] = {}  # by hash: all that is in hand, on disk or not
        # What `look` has found.
        self.on_disk: dict[str, str] = {}
        self.history: History = {}
        self.layout: Layout = {}
        self.given_up: Set[str] = frozenset()
        self._in_hub: dict[Path, Log] = {}
        self._notes = Log()

    @property
    def exists(self) -> bool:
        return self.path.exists() or self._logs.exists()

    @property
    def has_logs(self) -> bool:
        return bool(self._in_hub)

    def look(self) -> None:
        self._notes = notes = logs.read(self._notes_file) or Log()
        self._in_hub = {
            path: log for path in sorted(self._logs.glob("*.json*")) if (log := logs.read(path))
        }
        self._look_at_files()
        all_logs = [notes, *self._in_hub.values()]
        self.history = joined(self.history, *(each.history for each in all_logs))
        self.history = joined(self.history, self._written(notes.intended))
        self.layout = self.layout or next((each.layout for each in all_logs if each.layout), {})
        self.given_up = (self.given_up | notes.given_up) - self.contents.keys()

    def change(self, intended: History, *, writer: str) -> None:
        """Write the new versions and what is missing, tidy up, and only then log all that."""
        changes = self._changes(joined(self.history, intended), writer, intended)
        if any(changes):  # not in every run, since a draft may be another machine's work in hand
            self.remove_drafts()
        if changes.write:
            self._create_hub()
            self._save_notes(intended)  # so that a killed run's files are not unknown to the next
            self._write(changes.write)
        self.history = joined(self.history, self._written(intended))
        self.keep_notes()
        if any(changes) and (outdated := self._changes(self.history, writer, intended).delete):
            with closing(self._files) as files:
                list(files.delete(outdated, only_if=self._is_as_seen))
            self._look_at_files()
        logged = joined(*(each.history for each in self._in_hub.values()))
        lacks_layout = self.layout and not any(each.layout for each in self._in_hub.values())
        if logged != self.history or lacks_layout:
            self._publish(writer)

    def remove_drafts(self) -> None:
        self._files.remove_drafts()

    def keep_notes(self) -> None:
        self._save_notes({})

    def drop_logs_with_deleted_names(self, *, writer: str) -> None:
        """This machine's log then says all that they did, and their writers have their notes."""
        deleted = {key for key, file in self.history.items() if file.name is None}
        outdated = [
            path
            for path, log in self._in_hub.items()
            if any(file.name for key, file in log.history.items() if key in deleted)
        ]
        own = self._publish(writer) if outdated else None
        for path in outdated:
            if path != own:
                path.unlink(missing_ok=True)

    def close(self) -> None:
        self._files.close()

    def _look_at_files(self) -> None:
        with closing(self._files) as files:
            listed = [
                (each.id, each.version)
                for each in files.list()
                if not is_tool_file(original_of_conflict_copy(each.id) or each.id)
            ]
            unread = dict(each for each in listed if each not in self._hashes)
            for record in files.read(list(unread)):
                content_hash = hash_of(bytes_of(record.fields))
                self._hashes[record.id, unread[record.id]] = content_hash
                self.contents[content_hash] = record.fields
        self.on_disk = {each[0]: self._hashes[each] for each in listed if each in self._hashes}

    def _written(self, intended: History) -> History:
        """Return those of the intended changes whose new contents are on disk."""
        copies = (
            matching.match(joined(self.history, intended), self.on_disk).copies if intended else {}
        )
        return {
            key: file
            for key, file in intended.items()
            if all(e.hash in copies.get(key, {}).values() for e in file.versions if e.content)
        }

    def _changes(self, history: History, writer: str, intended: History) -> FileChanges:
        """Only one machine renames conflict copies. If two did, that could be the next conflict."""
        renames = writer == min((path.stem for path in self._in_hub), default=writer)
        copies = matching.match(history, self.on_disk).copies
        write: dict[str, str] = {}
        delete: list[str] = []
        for key, file in history.items():
            wanted = [each.hash for each in rivals_in(file, writer=writer, ignoring=self.given_up)]
            on_disk = copies.get(key, {})
            if [*on_disk.values()] == wanted and file.name in on_disk:
                continue
            if all(each in self.contents for each in wanted):
                changes = matching.changes_for(file.name, wanted, on_disk)
                only_renames = changes.write and set(wanted) <= set(on_disk.values())
                if only_renames and not (renames or key in intended):
                    continue
                write |= changes.write
                delete += () if changes.write else changes.delete
        return FileChanges(write, delete)

    def _write(self, hashes: Mapping[str, str]) -> None:
        """New files come first, since one may keep what another's new version overwrites."""
        records = [Record(name, "", self.contents[each]) for name, each in hashes.items()]
        with closing(self._files) as files:
            ownership.create_parents(self.path)
            files.prepare({})
            list(files.write([each for each in records if each.id not in self.on_disk]))
            replacements = [each for each in records if each.id in self.on_disk]
            list(files.replace(replacements, only_if=self._is_as_seen))
        self._look_at_files()

    def _is_as_seen(self, file: Record) -> bool:
        return hash_of(bytes_of(file.fields)) == self.on_disk.get(file.id)

    def _save_notes(self, intended: History) -> None:
        notes = Log(self.history, self.layout, intended, self.given_up)
        if notes != self._notes:
            logs.write(self._notes_file, notes)
            self._notes = notes

    def _publish(self, writer: str) -> Path:
        self._create_hub()
        path = self._logs / f"{writer}.json"
        self._in_hub[path] = Log(self.history, self.layout)
        logs.write(path, self._in_hub[path])
        return path
