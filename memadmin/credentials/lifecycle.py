"""The edits that can be made to a registry, as pure functions.

Each refuses to return a registry that the Worker would reject, unless its docstring says that it
does not check.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.credentials import timestamps, validation
from memadmin.credentials.registry import PERMISSIONS, VERSION_3_NEEDS, Entry, Registry, safe_name

# A new entry is checked before its secret is made, and has this digest until then.
NO_DIGEST_YET = "sha256:" + "f" * 64

# The Worker rejects an empty registry, so this entry replaces the last one if that has to be
# removed. It has expired, and no secret has its digest.
PLACEHOLDER = Entry(
    {
        "id": "placeholder",
        "kind": "api-key",
        "digest": "sha256:" + "0" * 64,
        "userId": "nobody",
        "permissions": ["read"],
        "expiresAt": "1970-01-01T00:00:00Z",
    }
)

_OPTION_OF = {"userId": "--user-id", "logicalScope": "--logical-scope", "digest": "--digest"}


@dataclass(frozen=True)
class Revocation:
    registry: Registry
    removed: tuple[str, ...]  # ids that were removed because `disabledAt` could not be added


def new_entry(
    entry_id: str,
    *,
    kind: str,
    digest: str,
    user_id: str,
    scope: str | None,
    permissions: Sequence[str],
    expires: datetime,
) -> Entry:
    fields = {"id": entry_id, "kind": kind, "digest": digest, "userId": user_id}
    if scope is not None:
        fields["logicalScope"] = scope
    entry = Entry({**fields, "permissions": permissions, "expiresAt": timestamps.write(expires)})
    for fault in validation.read(Registry(entries=(entry,)).text).content_errors:
        option = _OPTION_OF.get(fault.path.rpartition(".")[2], "the id")
        raise UsageError(
            f"{option} is invalid: {fault.message}", code=fault.code, hint="Nothing was changed."
        )
    return entry


def add(registry: Registry, entry: Entry, *, now: datetime) -> Registry:
    require_current(registry)
    refuse_duplicate_id(registry, entry.id)
    if duplicate := registry.with_digest(entry.digest):
        raise Refused(
            f"that secret is already registered as {safe_name(duplicate.id)}; nothing was changed",
            code="duplicate-digest",
            hint="Each entry needs its own secret. Make a new one with `memadmin token mint`.",
        )
    return within_limits(with_entry(registry, entry), now=now)


def with_entry(registry: Registry, entry: Entry) -> Registry:
    """Add an entry without any check, and remove the placeholder if it is there."""
    return registry.with_entries(
        [*(other for other in registry.entries if other != PLACEHOLDER), entry]
    )


def refuse_duplicate_id(registry: Registry, entry_id: str) -> None:
    if any(other.id == entry_id for other in registry.entries):
        raise Refused(
            f"the registry already has an entry {safe_name(entry_id)}; nothing was changed",
            code="duplicate-id",
            hint="Choose another id, or replace that credential with `memadmin token rotate`.",
        )


def retire(
    registry: Registry, entries: Sequence[Entry], *, at: datetime, now: datetime
) -> Registry:
    """Revoke the entries from the later time `at`."""
    if registry.version == 1:
        raise MemadminError(
            "a version 1 registry cannot hold a revocation for a later time; nothing was changed",
            code="old-version",
            hint="Leave out --at to revoke now, or run `memadmin registry upgrade` first. "
            f"{VERSION_3_NEEDS}",
        )
    return within_limits(disable(registry, entries, at), now=now)


def revoke(registry: Registry, entries: Sequence[Entry], *, now: datetime) -> Revocation:
    """Revoke the entries now. This succeeds on every registry that the Worker accepts.

    If the registry has no room for an entry's `disabledAt`, or is version 1 and has no such field,
    the entry is removed instead.
    """
    result = disable(registry, entries, now)
    removed: list[str] = []
    for entry in entries:
        if registry.version == 1 or result.exceeded_limit:
            removed.append(entry.id)
            result = result.with_entries(other for other in result.entries if other.id != entry.id)
    if not result.entries:
        result = Registry(entries=(PLACEHOLDER,))
    if result.exceeded_limit:
        raise Refused(
            "this cannot be the registry that the Worker has: even without that entry it has "
            f"{result.exceeded_limit}; nothing was changed",
            code="registry-full",
            hint="Revoke the entry in the registry that was pushed last, or remove entries from "
            "this one by hand until it fits.",
        )
    return Revocation(result, tuple(removed))


def prune(registry: Registry, *, now: datetime, keep: Sequence[Entry] = ()) -> Registry:
    kept = [entry for entry in registry.entries if entry.is_live(now=now) or entry in keep]
    return within_limits(registry.with_entries(kept or registry.entries[-1:]), now=now)


def upgrade(registry: Registry, *, expires: datetime | None, now: datetime) -> Registry:
    """Return the registry as version 3. Each secret keeps its kind and permissions."""
    implied: dict[str, object] = {"kind": "api-key"}
    if registry.version == 1:
        if expires is None:
            raise UsageError(
                "the entries of a version 1 registry have no expiry, and version 3 requires one; "
                "nothing was changed",
                code="expiry-needed",
                hint="Choose when they expire, for example with --expires 90d.",
            )
        implied |= {"permissions": PERMISSIONS, "expiresAt": timestamps.write(expires)}
    entries = (e if "kind" in e.fields else e.changed(**implied) for e in registry.entries)
    return within_limits(Registry(entries=tuple(entries)), now=now)


def require_current(registry: Registry) -> None:
    if registry.version != 3:
        raise MemadminError(
            f"the registry is version {registry.version}, not 3; nothing was changed",
            code="old-version",
            hint=f"Run `memadmin registry upgrade`. {VERSION_3_NEEDS}",
        )


def within_limits(registry: Registry, *, now: datetime) -> Registry:
    if not registry.exceeded_limit:
        return registry
    ended = sum(not entry.is_live(now=now) for entry in registry.entries)
    raise Refused(
        f"the registry would have {registry.exceeded_limit}; nothing was changed",
        code="registry-full",
        hint="Run `memadmin registry prune` to remove the entries that are expired or revoked "
        f"({ended})."
        if ended
        else "Make room with `memadmin token revoke`, then `memadmin registry prune`. Only "
        "programs need an entry, because people can use single sign-on.",
    )


def disable(registry: Registry, entries: Sequence[Entry], at: datetime) -> Registry:
    """Set `disabledAt` without checking the size. An earlier `disabledAt` is kept."""
    return registry.with_entries(
        entry.changed(disabledAt=timestamps.write(at))
        if entry in entries and at < entry.disabled
        else entry
        for entry in registry.entries
    )
