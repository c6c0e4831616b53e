"""The messages for a push that is refused, or that did not have its full effect."""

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
    "Get the file that they pushed (THEIRS), and check it with `memadmin registry status "
    "THEIRS`. Make your edits again on a copy of it, and push that copy with --base THEIRS. Do "
    "not push your present copy, because it may bring back credentials that they revoked."
)
HOW_TO_REVOKE_ON_TIME = (
    "This machine's clock was ahead when you revoked it. Correct the clock, run `memadmin token "
    "revoke` again, and push."
)


def someone_else_pushed(*, base_given: bool, has_their_changes: bool) -> Refused:
    hint = (
        f"{HOW_TO_RECOVER} To overwrite their push anyway, and undo any revocations in it, add "
        "--replace-marker."
    )
    if has_their_changes:
        hint = (
            "Your registry already has their changes, because it was edited from the one that "
            "they pushed. Give theirs as --base, or add --replace-marker."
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
        hint="Leave out --base to compare with this machine's last push. But if the --base file "
        "was pushed after that, with Wrangler or an older memadmin, add --replace-marker.",
    )


def no_registry_yet() -> Refused:
    return Refused(
        f"the script has no registry yet (no secret named {REGISTRY_SECRET}), so it may be the "
        "wrong script",
        code="no-such-secret",
        hint="Check the script's name: the registry belongs on memory-server, not on memory-ui. "
        "If this is the right script and its first registry, add --first-push.",
    )


def no_base() -> Refused:
    return Refused(
        "the script already has a registry, and memadmin does not know what is in it, so this "
        "push could lock out working credentials",
        code="no-base",
        hint="Give the registry that the Worker has now as --base FILE. If you do not have it, "
        "add --adopt. Every credential that your registry lacks then stops working.",
    )


def worker_too_old(release: Release) -> Refused:
    return Refused(
        f"the Worker is release {release_text(release)}, which would refuse every credential in a "
        "version 3 registry",
        code="worker-too-old",
        hint="Deploy Worker 3.1.0 or later first. memadmin asked the Worker at MEMORY_SERVER_URL "
        "(or the environment's server-url), so also check that this address belongs to this "
        "script.",
    )


def would_drop(ids: Sequence[str]) -> Refused:
    return Refused(
        f"this push would remove {_live_entries(ids)}",
        code="would-drop",
        hint="Your copy of the registry may be out of date. If you do want this, add "
        f"{_flags('--allow-drop', ids)}",
    )


def would_revive(ids: Sequence[str]) -> Refused:
    secrets = f"secret of {ids[0]} was" if len(ids) == 1 else f"secrets of {some(ids)} were"
    return Refused(
        f"the {secrets} revoked, and would work again",
        code="would-revive",
        hint="Your copy of the registry may be out of date. If so, run `memadmin token revoke` "
        "on it, and push again. If you do want to undo the revocation, add "
        + _flags("--allow-revive", ids),
    )


def may_revive(ids: Sequence[str]) -> str:
    return (
        f"this push adds {some(ids)}, which this machine did not add. If someone else revoked and "
        "pruned that credential, this push would make it work again. Check that your registry "
        "was edited from --base."
    )


def wrong_environment(ids: Sequence[str], pushed_elsewhere: str | None) -> Refused:
    clue = f"This registry was last pushed to {pushed_elsewhere}. " if pushed_elsewhere else ""
    return Refused(
        "this registry has no secret in common with the deployed one, so it may belong to "
        f"another environment; this push would remove {_live_entries(ids)}",
        code="would-drop",
        hint=f"{clue}Check the environment, the script and the registry. If you do want to "
        "replace every credential, add --allow-drop ID for each of those entries.",
    )


def late_revocations(entries: Sequence[Entry]) -> str:
    until = timestamps.write(max(entry.ends for entry in entries))
    return (
        f"the revocation of {some([entry.id for entry in entries])} does not take effect until "
        f"{until} by Cloudflare's clock"
    )


def _live_entries(ids: Sequence[str]) -> str:
    if len(ids) == 1:
        return f"the working entry {ids[0]}"
    return f"{len(ids)} working entries ({some(ids)})"


def _flags(flag: str, ids: Sequence[str]) -> str:
    return " ".join(f"{flag} {name}" for name in ids) + " to the push."
