"""Edits to a registry, as pure functions. Each refuses a result that the Worker would reject,
unless it says that it does not check.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.credentials import timestamps, validation
from memadmin.credentials.registry import PERMISSIONS, VERSION_3_NEEDS, Entry, Registry, safe_name

# Stands in while an entry is checked, before its secret exists.
NO_DIGEST_YET = "sha256:" + "f" * 64

# The Worker rejects an empty registry. This entry is expired, and no secret has its digest.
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
    removed: tuple[str, ...]  # ids that had to go, as `disabledAt` could not be added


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
            hint="Each entry needs a secret of its own. Mint one.",
        )
    return within_limits(with_entry(registry, entry), now=now)


def with_entry(registry: Registry, entry: Entry) -> Registry:
    """Add an entry without any check. The placeholder is no longer needed then."""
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
    """Schedule a revocation."""
    if registry.version == 1:
        raise MemadminError(
            "a version-1 registry cannot hold a time of revocation; nothing was changed",
            code="old-version",
            hint=f"Revoke at once, or run `memadmin registry upgrade` first. {VERSION_3_NEEDS}",
        )
    return within_limits(disable(registry, entries, at), now=now)


def revoke(registry: Registry, entries: Sequence[Entry], *, now: datetime) -> Revocation:
    """Revoke at once. Whatever the Worker accepted, it accepts the result."""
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
            f"even without that entry the registry has {result.exceeded_limit}, so it cannot be "
            "the deployed one; nothing was changed",
            code="registry-full",
            hint="Revoke in the deployed registry, or remove entries by hand until this one fits.",
        )
    return Revocation(result, tuple(removed))


def prune(registry: Registry, *, now: datetime, keep: Sequence[Entry] = ()) -> Registry:
    kept = [entry for entry in registry.entries if entry.is_live(now=now) or entry in keep]
    return within_limits(registry.with_entries(kept or registry.entries[-1:]), now=now)


def upgrade(registry: Registry, *, expires: datetime | None, now: datetime) -> Registry:
    """Version 3, with each secret keeping the kind and rights that its version implied."""
    implied: dict[str, object] = {"kind": "api-key"}
    if registry.version == 1:
        if expires is None:
            raise UsageError(
                "version 1 keys never expire, and version 3 keys must; nothing was changed",
                code="expiry-needed",
                hint="Say when with --expires, such as --expires 90d.",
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
    dead = sum(not entry.is_live(now=now) for entry in registry.entries)
    raise Refused(
        f"the registry would have {registry.exceeded_limit}; nothing was changed",
        code="registry-full",
        hint=f"Drop its dead entries ({dead}) with `memadmin registry prune`."
        if dead
        else "Make room with `memadmin token revoke`, then `memadmin registry prune`. People can "
        "sign in by SSO: only headless clients need a key.",
    )


def disable(registry: Registry, entries: Sequence[Entry], at: datetime) -> Registry:
    """Set `disabledAt`, without checking the size. An earlier revocation is never put off."""
    return registry.with_entries(
        entry.changed(disabledAt=timestamps.write(at))
        if entry in entries and at < entry.disabled
        else entry
        for entry in registry.entries
    )
