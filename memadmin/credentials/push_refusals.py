"""The messages for a push that is refused, or that did not have its full effect."""

from collections.abc import Sequence

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.releases import Release, release_text
from memadmin.base.words import some
from memadmin.credentials import timestamps
from memadmin.credentials.marker import REGISTRY_SECRET
from memadmin.credentials.registry import Entry

HOW_TO_CATCH_UP = (
    "To catch up, get the registry that was pushed last, with its history if you can. `memadmin "
    "registry status` exits 0 for the right one. Then make your own edits again on that."
)
HOW_TO_REVOKE_ON_TIME = (
    "This machine's clock was ahead when you revoked it. Correct the clock, run `memadmin token "
    "revoke` again, and push."
)


def unknown_push() -> Refused:
    return Refused(
        "someone else has pushed: the registry that the script's marker names is not in this "
        "registry's history",
        code="someone-else-pushed",
        hint=f"{HOW_TO_CATCH_UP} To overwrite their push anyway, and undo any revocations in it, "
        "add --replace-marker.",
    )


def stale_copy() -> Refused:
    return Refused(
        "this copy of the registry is out of date: its history shows that the deployed one has "
        "changes that it lacks",
        code="someone-else-pushed",
        hint=f"{HOW_TO_CATCH_UP} To undo those changes instead, add --replace-marker.",
    )


def stale_base() -> Refused:
    return Refused(
        "--base is not the registry that the script's marker names",
        code="stale-base",
        hint="Leave out --base, since the history knows what was pushed. But if the --base file "
        "was pushed after that, with `wrangler secret put`, add --replace-marker.",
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


def unchecked_worker(*, is_known_to_be_older: bool) -> Refused:
    return Allow.UNCHECKED_WORKER.refusal(
        f"this {'is' if is_known_to_be_older else 'may be'} the script's first registry of version "
        "3, and the Worker could not be asked for its release. One older than 3.1.0 would refuse "
        "every credential",
        hint="Set MEMORY_SERVER_URL (or the environment's server-url), and put a credential that "
        "works now in MEMORY_API_KEY or MEMORY_PAT.",
        to="push because you know that it is 3.1.0 or later",
    )


def would_drop(ids: Sequence[str]) -> Refused:
    return Refused(
        f"this push would lock out {_live_entries(ids)}",
        code="would-drop",
        hint=f"Your copy of the registry may be out of date. {HOW_TO_CATCH_UP} If you do want "
        f"this, add {_flags('--allow-drop', ids)}",
    )


def would_revive(ids: Sequence[str]) -> Refused:
    secrets = f"secret of {ids[0]} was" if len(ids) == 1 else f"secrets of {some(ids)} were"
    return Refused(
        f"the {secrets} revoked, and would work again",
        code="would-revive",
        hint="Your copy of the registry may be out of date. To catch up, get the current one, or "
        "run `memadmin token revoke` on this one. If you do want to undo the revocation, add "
        + _flags("--allow-revive", ids),
    )


def may_revive(ids: Sequence[str]) -> Refused:
    return Refused(
        f"this push would add {some(ids)}, which may have been revoked and pruned: the history "
        "does not show it being added to the deployed registry",
        code="would-revive",
        hint=f"Your copy of the registry may be out of date. {HOW_TO_CATCH_UP} If you are sure "
        f"that it should work, add {_flags('--allow-revive', ids)}",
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
    return " ".join(f"{flag} {name}" for name in ids) + "."
