"""`token mint` and `token add`: new entries, and how a new secret is handed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.base.program import Program
from memadmin.credentials import history, lifecycle, rotation
from memadmin.credentials import secret as secrets
from memadmin.credentials.events import EntryChange
from memadmin.credentials.registry import Entry, Registry
from memadmin.credentials.rotation import Rotation
from memadmin.credentials.storage import IfMissing
from memadmin.jobs.credentials.editing import Edit, Editor, editing

ID_PLACEHOLDER = "{id}"
NAME_PLACEHOLDER = "{name}"


@dataclass(frozen=True)
class Delivery:
    """Where a new secret goes: to a command's stdin, or to a function that prints it."""

    to: Program | Callable[[bytes], None]
    secret_format: str

    def mentions(self, placeholder: str) -> bool:
        return isinstance(self.to, Program) and self.to.mentions(placeholder)

    def hand_over(self, secret: secrets.Secret, entry: Entry, editor: Editor) -> None:
        """Return once something has read the secret."""
        payload = secret.payload(self.secret_format, title=entry.id)
        if isinstance(self.to, Program):
            program = self.to.filled(ID_PLACEHOLDER, entry.id)
            program = program.filled(NAME_PLACEHOLDER, rotation.name_of(entry))
            otherwise = f"no entry was saved for {entry.id}"
            program.feed(payload, otherwise=otherwise, inherit=editor.lock)
        else:
            # Whoever reads stdout may first be waiting for another edit to end.
            with editor.letting_others_edit():
                self.to(payload)

    def refuse_shared_address(self, new: Entry, others: Sequence[Entry]) -> None:
        """Refuse to store the new entry's secret where that of one of the others is."""
        if self.mentions(NAME_PLACEHOLDER) and not self.mentions(ID_PLACEHOLDER):
            rotation.refuse_same_name(new, others)


def mint(
    edit: Edit, entry: Entry, delivery: Delivery, *, if_missing: IfMissing, now: datetime
) -> Registry:
    """Make a secret for an entry that has no digest yet. Returns the saved registry."""
    with editing(edit, if_missing) as editor:
        coming = lifecycle.add(editor.registry, entry, now=now)
        live = [other for other in editor.registry.entries if other.is_live(now=now)]
        delivery.refuse_shared_address(entry, live)
        editor.check_can_save(coming)
        issue(editor, entry, delivery, now=now)
        return editor.registry


def add(
    edit: Edit, entry: Entry, *, if_missing: IfMissing, may_revive: bool, now: datetime
) -> Registry:
    """Register a secret that exists already. Returns the saved registry."""
    with editing(edit, if_missing) as editor:
        registry = lifecycle.add(editor.registry, entry, now=now)
        revived = history.revived(Registry(entries=(entry,)), editor.history.revoked, now=now)
        if revived and not may_revive:
            raise Refused(
                "the history shows that this secret was revoked; nothing was changed",
                code="would-revive",
                hint="Make a new secret with `memadmin token mint`. If you do want to undo the "
                f"revocation, add --allow-revive {entry.id}.",
            )
        editor.save(registry, "add", [EntryChange.of(entry, "added")], revived=revived)
        return registry


def issue(
    editor: Editor,
    entry: Entry,
    delivery: Delivery,
    *,
    part_of: Rotation | None = None,
    now: datetime,
) -> None:
    """Make the secret and hand it over. Only then, add its entry to the registry and save that."""
    secret = secrets.generate(entry.kind)
    entry = entry.changed(digest=secret.digest)
    replaced = editor.registry.with_id(part_of.old.id) if part_of else None
    delivery.hand_over(secret, entry, editor)
    try:
        editor.stop_if_changed_elsewhere(needs=replaced)
        if part_of:
            old = EntryChange.of(part_of.old, "unchanged" if part_of.was_revoked else "retired")
            registry = lifecycle.add(part_of.without_new(editor.registry), entry, now=now)
            editor.save(registry, "rotate", [old, EntryChange.of(entry, "added", replaces=old.id)])
        else:
            registry = lifecycle.add(editor.registry, entry, now=now)
            editor.save(registry, "mint", [EntryChange.of(entry, "added")])
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        error.hint += (
            " The new secret was handed over, but it will not work, because its entry was not "
            "saved."
        )
        raise error from None
