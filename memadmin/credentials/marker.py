"""The marker: a secret whose name says which registry was pushed last.

Cloudflare lists the names of a script's secrets and never their values. So each push also sets a
secret with a short hash of the registry in its name, which any machine can then list.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping

from memadmin.credentials.registry import Registry
from memadmin.credentials.secret import hashed

REGISTRY_SECRET = "MEMORY_API_KEY_REGISTRY"
PREFIX = "MEMADMIN_PUSHED_"
TEXT = "Set by memadmin. The name identifies the registry that it pushed last."
_HASHED_FIELDS = ("digest", "userId", "logicalScope")


def _hashed_entries(registry: Registry) -> tuple[Mapping[str, object], ...]:
    return tuple(
        {name: hashed(value) if name in _HASHED_FIELDS else value for name, value in fields.items()}
        for fields in (entry.fields for entry in registry.entries)
    )


def of(registry: Registry) -> str:
    """Return the name of the marker for this registry."""
    return of_hashed(_hashed_entries(registry))


def of_hashed(entries: Iterable[Mapping[str, object]]) -> str:
    """Return the marker's name, which does not depend on the order of entries or fields.

    Never change the calculation: users' scripts and histories have markers with these names.
    """
    text = json.dumps(sorted(entries, key=lambda fields: str(fields["id"])), sort_keys=True)
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()[:16].upper()


def among(secret_names: Iterable[str]) -> frozenset[str]:
    """Return those of a script's secret names that are markers."""
    return frozenset(name for name in secret_names if name.startswith(PREFIX))
