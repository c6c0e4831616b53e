"""Archives with chosen dates and contents."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from memadmin.archive import names
from memadmin.archive.packing import Packer, Packing
from memadmin.archive.reader import Archive
from memadmin.archive.writer import ArchiveWriter, Header
from memadmin.base import times
from memadmin.kinds.memory_tool.format import MEMORY_TOOL

STORE = "memory-tool:/srv/notes"


def write(path, texts, *, made="2025-01-01", store=STORE, passphrase=None, compressed=False):
    """Write an archive of the files 0.md, 1.md and so on. In a folder it gets memadmin's name."""
    path, made = Path(path), times.parse_time(made)
    if path.is_dir():
        dated = names.Dated(names.series_of(store), made)
        path /= names.archive_name(dated, sealed=bool(passphrase), compressed=compressed)
    with path.open("wb") as file:
        packer = Packer(file, Packing(passphrase, compressed))
        writer = ArchiveWriter(packer.write, Header(times.iso(made), store))
        writer.begin_store(MEMORY_TOOL, identity=store, profile=None, layout={}, left_out=[])
        for number, text in enumerate(texts):
            modified = datetime(2024, 1, 1, tzinfo=UTC)
            writer.add(MEMORY_TOOL.file_record(f"{number}.md", text.encode(), modified))
        writer.end(stable=True)
        packer.finish()
    return path


def opened(path, passphrase="old"):
    return closing(Archive(Path(path), lambda: passphrase))


def texts(path, passphrase="old"):
    with opened(path, passphrase) as archive:
        records = [section.read(each) for section in archive.sections for each in section.index]
    return [record.fields.get("text") or record.fields["content"] for record in records]


def damage(path):
    """Change one byte near the end."""
    data = bytearray(Path(path).read_bytes())
    data[-20] ^= 1
    Path(path).write_bytes(data)


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())
