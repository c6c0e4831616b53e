"""`token mint` and `token add`: new entries, and how a new secret is handed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError, explain
from memadmin.base.program import Program
from memadmin.credentials import lifecycle
from memadmin.credentials import secret as secrets
from memadmin.credentials.history import Action, EntryChange
from memadmin.credentials.registry import Entry, Registry
from memadmin.jobs.credentials.editing import Edit, Editor, editing

ID_PLACEHOLDER = "{id}"


@dataclass(frozen=True)
class Delivery:
    """Where a new secret goes: to a command's stdin, or to a function that prints it."""

    to: Program | Callable[[bytes], None]
    secret_format: str

    def hand_over(self, secret: secrets.Secret, entry: Entry, *, lock: Sequence[int]) -> None:
        payload = secret.payload(self.secret_format, title=entry.id)
        if isinstance(self.to, Program):
            program = self.to.filled(ID_PLACEHOLDER, entry.id)
            program.feed(payload, otherwise=f"no entry was saved for {entry.id}", inherit=lock)
        else:
            self.to(payload)


def mint(edit: Edit, entry: Entry, delivery: Delivery, *, create: bool, now: datetime) -> Registry:
    """Make a secret for an entry that has no digest yet. Returns the saved registry."""
    with editing(edit, create=create) as editor:
        editor.check_can_save(lifecycle.add(editor.registry, entry, now=now))
        changes = [EntryChange.of(entry, "added")]
        issue(editor, editor.registry, entry, delivery, action="mint", changes=changes, now=now)
        return editor.registry


def add(edit: Edit, entry: Entry, *, create: bool, now: datetime) -> Registry:
    """Register a secret that exists already. Returns the saved registry."""
    with editing(edit, create=create) as editor:
        registry = lifecycle.add(editor.registry, entry, now=now)
        editor.save(registry, "add", [EntryChange.of(entry, "added")])
        return registry


def issue(
    editor: Editor,
    registry: Registry,
    entry: Entry,
    delivery: Delivery,
    *,
    action: Action,
    changes: Sequence[EntryChange],
    revoked: Sequence[Entry] = (),
    now: datetime,
) -> None:
    """Make the secret and hand it over. Only then, add its entry to `registry` and save that."""
    secret = secrets.generate(entry.kind)
    registry = lifecycle.add(registry, entry.changed(digest=secret.digest), now=now)
    delivery.hand_over(secret, entry, lock=editor.lock)
    try:
        editor.stop_if_changed_elsewhere()
        editor.save(registry, action, changes, revoked=revoked)
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        error.hint += (
            " The new secret was handed over, but it will not work, because its entry was not "
            "saved."
        )
        raise error from None
