"""Stores with something to erase, and a raw search of every file for what may be left."""

from pathlib import Path

TERM = "Zoltan"
SECRET = "Zoltan lives at 12 Quince Lane."
OTHER = "Prefers tea."


def folder(name, files):
    """Write the files, which are text or bytes by path, and return the folder's address."""
    for path, content in files.items():
        Path(name, path).parent.mkdir(parents=True, exist_ok=True)
        Path(name, path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return f"memory-tool:{name}"


def erase(memadmin, *arguments):
    """Plan, and then execute with the plan's count. Return the execution's JSON."""
    command = ("store", "erase", *arguments, "--json")
    count = memadmin(*command).expect(0).json["count"]
    return memadmin(*command, "--execute", "--confirm-count", count).expect(0).json


def traces(*words):
    """Return the paths in the working, state and home folders whose name or bytes hold a word."""
    root = Path.cwd().parent
    found = []
    for path in (path for name in ("work", "state", "home") for path in (root / name).rglob("*")):
        name = str(path.relative_to(root))
        data = (name.encode() + (path.read_bytes() if path.is_file() else b"")).lower()
        if any(word.lower().encode() in data.replace(b"\0", b"") for word in words):
            found.append(name)
    return found
