"""Registries and secrets for tests, made without memadmin's own code."""

import hashlib
import json
from pathlib import Path

FAR = "2099-01-01T00:00:00Z"
PAST = "2020-01-01T00:00:00Z"
MINT = ("token", "mint", "--user-id", "ada", "--permissions", "read,write", "--expires", "90d")
PUSH = ("registry", "push", "--script", "memory-server", "--json")
STATUS = ("registry", "status", "--script", "memory-server", "--json")


def secret_of(name, kind="pat"):
    body = hashlib.sha256(name.encode()).hexdigest()[:43]
    return f"memory_pat_{body}" if kind == "pat" else f"Key{body}"


def digest_of(secret):
    return "sha256:" + hashlib.sha256(secret.encode()).hexdigest()


def entry(name, version=3, **fields):
    kind = fields.get("kind", "pat" if version == 3 else "api-key")
    return {
        "id": name,
        "digest": digest_of(secret_of(name, kind)),
        "userId": "ada",
        **({"permissions": ["read"], "expiresAt": FAR} if version > 1 else {}),
        **({"kind": kind} if version > 2 else {}),
        **fields,
    }


def text_of(*entries, version=3):
    return json.dumps(
        {"version": version, "keys": entries}, separators=(",", ":"), ensure_ascii=False
    )


def filled_to(size, version=3):
    """Entries whose registry is exactly `size` bytes."""
    entries = [entry(f"k{number}", version) for number in range(15)]
    for each in entries:
        room = size - len(text_of(*entries, version=version))
        each["userId"] += "x" * min(room, 250)
    assert len(text_of(*entries, version=version)) == size
    return entries


def deployed_text(sandbox):
    return sandbox.database.secrets("memory-server").get("MEMORY_API_KEY_REGISTRY")


def markers(sandbox):
    return [name for name in sandbox.database.secrets("memory-server") if "MEMADMIN" in name]


class RegistryFile:
    def __init__(self, path):
        self.path = Path(path)

    def write(self, *entries, version=3):
        self.path.touch(mode=0o600)
        self.path.write_text(text_of(*entries, version=version), encoding="utf-8")
        return self.path.read_bytes()

    @property
    def entries(self):
        return {each["id"]: each for each in json.loads(self.path.read_bytes())["keys"]}
