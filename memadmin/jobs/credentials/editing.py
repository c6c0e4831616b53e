"""What every edit shares: it locks the registry, saves it, and records what was done."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from memadmin.base import times
from memadmin.base.errors import MemadminError, Temporary, explain
from memadmin.credentials import history, marker, revocations, validation
from memadmin.credentials.history import Action, EntryChange, Event
from memadmin.credentials.registry import Entry, Registry
from memadmin.credentials.storage import InManager, Location, Locked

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
        self.registry = locked.registry  # as it was last saved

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

    def stop_if_changed_elsewhere(self) -> None:
        """Raise if the stored registry has changed since it was read.

        The lock does not stop other machines, and a --deliver command can wait minutes at a prompt.
        """
        stored = self._edit.location.read_again() if self.registry.entries else None
        if stored is not None and validation.load(stored).text != self.registry.text:
            raise Temporary(
                "someone else changed the registry during this edit, so the edit was not saved",
                code="registry-changed",
                hint="Their change is kept, and it is safe to run this again.",
            )

    def save(
        self,
        registry: Registry,
        action: Action,
        entries: Sequence[EntryChange],
        *,
        revoked: Sequence[Entry] = (),
    ) -> None:
        """Save the registry, and add the edit to the history.

        `revoked` lists the entries whose revocation has already begun. This machine remembers them,
        so that a later push cannot bring them back.
        """
        location, warn = self._edit.location, self._edit.warn
        event = Event(
            action,
            target=location.full_name,
            before=marker.of(self.registry) if self.registry.entries else None,
            after=marker.of(registry),
            entries=entries,
            reason=history.without_secrets(
                self._edit.reason, [*self.registry.entries, *registry.entries]
            ),
        )
        if isinstance(location, InManager):  # its command may still save after memadmin is killed
            with warning_on_failure("the edit may be missing from the history", warn):
                history.append(replace(event, confirmed=False))
        location.save(registry, self._locked)
        self.registry = registry
        with warning_on_failure("the edit is missing from the history", warn):
            history.append(event)
        with warning_on_failure("this machine will not remember the revocation", warn):
            revocations.remember({marker.hashed(e.digest): times.iso(e.disabled) for e in revoked})


@contextmanager
def editing(edit: Edit, *, create: bool = False) -> Iterator[Editor]:
    with edit.location.editing(create=create) as locked:
        yield Editor(edit, locked)


@contextmanager
def warning_on_failure(consequence: str, warn: Warn) -> Iterator[None]:
    """Turn an error into a warning, for steps whose failure must not block a revocation."""
    try:
        yield
    except (MemadminError, OSError) as raised:
        warn(f"{consequence}: {explain(raised).message}")
