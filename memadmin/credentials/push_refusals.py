"""The wording of each reason to refuse a push, or not to call it done."""

from collections.abc import Sequence

from memadmin.base.errors import Refused
from memadmin.base.releases import (
    Release,
    release_text,
)
from memadmin.base.words import some
from memadmin.credentials import timestamps
from memadmin.credentials.marker import REGISTRY_SECRET
from memadmin.credentials.registry import Entry

HOW_TO_RECOVER = (
    "Get the registry that they pushed, and check it with `memadmin registry status THEIRS`. "
    "Make your edits again on a copy of it, and push that copy with --base THEIRS. Do not push "
    "your present copy: it may have keys that they revoked."
)
HOW_TO_REVOKE_ON_TIME = (
    "It was dated by a clock that is fast. Correct the clock, run `memadmin token revoke` again, "
    "and push."
)


def someone_else_pushed(*, base_given: bool, has_their_changes: bool) -> Refused:
    hint = f"{HOW_TO_RECOVER} To overwrite their push, revocations included, add --replace-marker."
    if has_their_changes:
        hint = (
            "This machine's history shows that your registry was edited from the one that they "
            "pushed, so it has their changes. Give that one as --base, or add --replace-marker."
        )
    base = "--base" if base_given else "a push from this machine"
    return Refused(
        f"someone else has pushed: the script's marker matches neither this registry nor {base}",
        code="someone-else-pushed",
        hint=hint,
    )


def base_is_out_of_date() -> Refused:
    return Refused(
        "--base is not the registry that was pushed last: the script's marker matches this "
        "machine's last push",
        code="stale-base",
        hint="Leave out --base to compare with that push. If Wrangler or an older memadmin has "
        "pushed the base since then, add --replace-marker.",
    )


def no_registry_yet() -> Refused:
    return Refused(
        f"the script has no {REGISTRY_SECRET}, which usually means that it is the wrong script",
        code="no-such-secret",
        hint="The secret belongs to the backend (memory-server), not to memory-ui. If this is the "
        "backend's first registry, add --first-push.",
    )


def no_base() -> Refused:
    return Refused(
        "the script already has a registry, and there is nothing to compare it with, so keys that "
        "this one lacks would stop working",
        code="no-base",
        hint="Give the deployed registry as --base FILE, or replace it unseen with --adopt.",
    )


def worker_too_old(release: Release) -> Refused:
    return Refused(
        f"the Worker is release {release_text(release)}, which would refuse every key in a "
        "version-3 registry",
        code="worker-too-old",
        hint="Deploy Worker 3.1.0 or later first. If this script is not the Worker that was asked, "
        "correct MEMORY_SERVER_URL or the environment's server-url.",
    )


def would_drop(ids: Sequence[str]) -> Refused:
    return Refused(
        f"{_live_entries(ids)} would vanish",
        code="would-drop",
        hint=f"This copy may be out of date. If that is meant, add {_flags('--allow-drop', ids)}",
    )


def would_revive(ids: Sequence[str]) -> Refused:
    secrets = f"secret of {ids[0]} was" if len(ids) == 1 else f"secrets of {some(ids)} were"
    return Refused(
        f"the {secrets} revoked, and would work again",
        code="would-revive",
        hint="This copy may be out of date: revoke again in it. To undo the revocation, add "
        + _flags("--allow-revive", ids),
    )


def may_revive(ids: Sequence[str]) -> str:
    return (
        f"this push adds {some(ids)}, which this machine did not add. If someone revoked and "
        "pruned such a key, it would work again. Check that this copy was made from --base."
    )


def wrong_environment(ids: Sequence[str], pushed_elsewhere: str | None) -> Refused:
    clue = f"This registry was last pushed to {pushed_elsewhere}. " if pushed_elsewhere else ""
    return Refused(
        "this registry has no secret in common with the deployed one, so it may belong to another "
        f"environment: {_live_entries(ids)} would vanish",
        code="would-drop",
        hint=f"{clue}Check the environment, the script and the registry. If you do mean to replace "
        "every key, add --allow-drop ID for each of those entries.",
    )


def late_revocations(entries: Sequence[Entry]) -> str:
    until = timestamps.write(max(entry.ends for entry in entries))
    return (
        f"the revocation of {some([entry.id for entry in entries])} does not hold until {until} "
        "by Cloudflare's clock"
    )


def _live_entries(ids: Sequence[str]) -> str:
    return f"the live entry {ids[0]}" if len(ids) == 1 else f"{len(ids)} live entries ({some(ids)})"


def _flags(flag: str, ids: Sequence[str]) -> str:
    return " ".join(f"{flag} {name}" for name in ids) + " to the push."
