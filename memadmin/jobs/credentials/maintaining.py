"""`registry prune` and `registry upgrade`"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.credentials import lifecycle, rotation
from memadmin.credentials.events import EntryChange
from memadmin.credentials.registry import Entry, Registry
from memadmin.jobs.credentials.editing import Edit, editing


@dataclass(frozen=True)
class Pruned:
    registry: Registry
    dropped: Sequence[Entry]
    never_replaced: Sequence[Entry]  # the dropped entries that had expired without a successor


@dataclass(frozen=True)
class Upgraded:
    registry: Registry
    from_version: int


def prune(edit: Edit, *, keep_overdue: bool, now: datetime) -> Pruned:
    with editing(edit) as editor:
        before = editor.registry.entries
        unreplaced = [e for e in before if not rotation.is_replaced_or_revoked(e, before, now=now)]
        keep = unreplaced if keep_overdue else ()
        registry = lifecycle.prune(editor.registry, now=now, keep=keep)
        dropped = [entry for entry in before if entry not in registry.entries]
        if dropped:
            editor.save(registry, "prune", [EntryChange.of(entry, "removed") for entry in dropped])
    return Pruned(registry, dropped, [entry for entry in dropped if entry in unreplaced])


def upgrade(edit: Edit, *, expires: datetime | None, now: datetime) -> Upgraded:
    with editing(edit) as editor:
        version = editor.registry.version
        if version != 3:
            registry = lifecycle.upgrade(editor.registry, expires=expires, now=now)
            changes = [EntryChange.of(entry, "changed") for entry in registry.entries]
            editor.save(registry, "upgrade", changes)
        return Upgraded(editor.registry, version)
