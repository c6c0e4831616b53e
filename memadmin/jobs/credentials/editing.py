"""What every edit shares: it locks the registry, saves it, and records what was done."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from memadmin.base.errors import MemadminError, Temporary, UsageError, explain
from memadmin.credentials import events, marker, validation
from memadmin.credentials.events import EditAction, EntryChange, Event
from memadmin.credentials.history import History
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import Entry, Registry
from memadmin.credentials.storage import IfMissing, InManager, Location, Locked

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Edit:
    """Which registry to edit, and why."""

    location: Location
    reason: str | None
    warn: Warn


class Editor:
    """Saves changes to a registry while its lock is held."""

    def __init__(self, edit: Edit, locked: Locked) -> None:
        self._edit = edit
        self._locked = locked
        self._start_from(locked.registry)

    def _start_from(self, registry: Registry) -> None:
        location = self._edit.location
        self.registry = registry  # as it was last saved
        self._history_file = HistoryFile(location.history)
        with warning_on_failure("the history cannot be read", self._edit.warn):
            self._history_file = HistoryFile.open(location, registry)

    @property
    def history(self) -> History:
        return self._history_file.history

    @property
    def lock(self) -> Sequence[int]:
        return self._locked.lock

    def check_can_save(self, coming: Registry) -> None:
        """Check that the registry can be saved, before a secret is made and handed over."""
        try:
            self._edit.location.check_can_save(self._locked, coming=coming)
        except MemadminError as error:
            error.hint += " No secret was made."
            raise

    @contextmanager
    def letting_others_edit(self) -> Iterator[None]:
        """Unlock a registry file inside this block, and go on from what it holds afterwards."""
        location = self._edit.location
        if isinstance(location, InManager):  # which cannot always be read again
            yield
            return
        with location.unlocked(self._locked):
            yield
        self._start_from(location.load_or_start())

    def stop_if_changed_elsewhere(self, *, needs: Entry | None) -> None:
        """Raise if the stored registry has changed since it was read, or has lost that entry.

        The lock does not stop other machines, and a --deliver command can wait minutes at a prompt.
        """
        stored = self._edit.location.read_again() if self.registry.entries else None
        has_changed = stored is not None and validation.load(stored).text != self.registry.text
        if has_changed or (needs and needs not in self.registry.entries):
            raise Temporary(
                "someone else changed the registry during this edit, so the edit was not saved",
                code="registry-changed",
                hint="Their change is kept, and it is safe to run this again.",
            )

    def save(
        self,
        registry: Registry,
        action: EditAction,
        changes: Sequence[EntryChange],
        *,
        revived: Sequence[Entry] = (),
    ) -> None:
        """Save the registry, and add the edit to the history.

        `changes` say what the edit meant. Entries that came or went besides are recorded too.
        """
        location, warn, old = self._edit.location, self._edit.warn, self.registry
        before = marker.of(old) if old.entries else None
        event = Event(
            action,
            target=location.full_name,
            before=before,
            after=marker.of(registry),
            entries=[*changes, *_added_and_removed(old, registry, besides=changes)],
            registry_version=registry.version,
            found=old if before and before not in self.history.versions else None,
            revived=[entry.fingerprint for entry in revived],
            reason=events.without_secrets(self._edit.reason, [*old.entries, *registry.entries]),
        )
        if isinstance(location, InManager):  # its command may still save after memadmin is killed
            with warning_on_failure("the edit may be missing from the history", warn):
                self._history_file.append(replace(event, confirmed=False))
        location.save(registry, self._locked)
        self.registry = registry
        with warning_on_failure("the edit is missing from the history", warn):
            self._history_file.append(event)


def _added_and_removed(
    old: Registry, new: Registry, *, besides: Sequence[EntryChange]
) -> list[EntryChange]:
    found = [EntryChange.of(e, "removed") for e in old.entries if not new.with_secret_of(e)]
    found += (EntryChange.of(e, "added") for e in new.entries if not old.with_secret_of(e))
    listed = {(change.id, change.change) for change in besides}
    return [change for change in found if (change.id, change.change) not in listed]


@contextmanager
def editing(edit: Edit, if_missing: IfMissing = IfMissing.REFUSE) -> Iterator[Editor]:
    with edit.location.editing(if_missing) as locked:
        yield Editor(edit, locked)


@contextmanager
def warning_on_failure(consequence: str, warn: Warn) -> Iterator[None]:
    """Turn an error into a warning, for steps whose failure must not block a revocation."""
    try:
        yield
    except UsageError:
        raise
    except (MemadminError, OSError) as raised:
        warn(f"{consequence}: {explain(raised).message}")
