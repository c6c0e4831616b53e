"""Folders of notes, written down as text such as `a=1 b=2`: the files a.md and b.md."""

from pathlib import Path


def put(folder, notes):
    """Make the folder hold exactly these notes. A file that has the right text is not touched."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    wanted = {f"{name}.md": text for name, text in (each.split("=") for each in notes.split())}
    for path in folder.glob("*.md"):
        if path.name not in wanted:
            path.unlink()
    for name, text in wanted.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)


def held(folder):
    paths = sorted(Path(folder).glob("*.md"))
    return " ".join(f"{path.stem}={path.read_text()}" for path in paths)


def counts(result):
    """Such as `created 1, unchanged 2`, leaving out the counts that are 0."""
    names = ("created", "updated", "deleted", "unchanged")
    return ", ".join(f"{name} {result.json[name]}" for name in names if result.json[name])
