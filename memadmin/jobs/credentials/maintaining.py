"""`registry prune` and `registry upgrade`"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.credentials import lifecycle, rotation
from memadmin.credentials.history import EntryChange
from memadmin.credentials.registry import Entry, Registry
from memadmin.jobs.credentials.editing import Edit, editing


@dataclass(frozen=True)
class Pruned:
    registry: Registry
    dropped: Sequence[Entry]
    never_replaced: Sequence[Entry]  # of those, the ones that expired with no successor


@dataclass(frozen=True)
class Upgraded:
    registry: Registry
    from_version: int


def prune(edit: Edit, *, now: datetime) -> Pruned:
    with editing(edit) as editor:
        before = editor.registry.entries
        registry = lifecycle.prune(editor.registry, now=now)
        dropped = [entry for entry in before if entry not in registry.entries]
        if dropped:
            editor.save(
                registry,
                "prune",
                [EntryChange.of(entry, "removed") for entry in dropped],
                revoked=[entry for entry in dropped if entry.disabled <= now],
            )
    never_replaced = [e for e in dropped if not rotation.is_dealt_with(e, before, now=now)]
    return Pruned(registry, dropped, never_replaced)


def upgrade(edit: Edit, *, expires: datetime | None, now: datetime) -> Upgraded:
    with editing(edit) as editor:
        version = editor.registry.version
        if version != 3:
            registry = lifecycle.upgrade(editor.registry, expires=expires, now=now)
            changes = [EntryChange.of(entry, "changed") for entry in registry.entries]
            editor.save(registry, "upgrade", changes)
        return Upgraded(editor.registry, version)
