"""Replaces an archive with a changed copy of itself. At every moment the name has a whole file."""

import stat
from collections.abc import Callable
from dataclasses import replace

from memadmin.archive import names
from memadmin.archive.drafts import create_private
from memadmin.archive.packing import Packer
from memadmin.archive.reader import Archive, Section
from memadmin.archive.writer import ArchiveWriter
from memadmin.base import files, ownership
from memadmin.model.record import Record

DRAFT_PURPOSE = "rewrite"


def rewrite(
    archive: Archive,
    *,
    keep: Callable[[Section, Record], bool] | None = None,
    edit: Callable[[Section, Record], Record] | None = None,
    new_passphrase: str | None = None,
) -> int:
    """Rewrite an open archive or draft in place, and return how many records were dropped.

    It keeps its date, origin, compression, owner and mode, and its seal unless `new_passphrase`
    replaces that. Hold `locks.changing` on its folder from before it is opened. A draft loses the
    half-written record that it may end in.
    """
    packing = replace(archive.packing, passphrase=new_passphrase or archive.packing.passphrase)
    before = archive.path.stat()
    draft = archive.path.with_name(names.draft_name(DRAFT_PURPOSE))
    try:
        with create_private(draft) as file:
            ownership.give(file.fileno(), ownership.Owner(before.st_uid, before.st_gid))
            packer = Packer(file, packing)
            # Once records are dropped, the next backup must not repeat this one as unchanged.
            header = archive.header._replace(listing=None) if keep else archive.header
            writer = ArchiveWriter(packer.write, header)
            for section in archive.sections:
                _copy_section(section, writer, keep, edit)
            if not archive.is_draft:
                writer.end(stable=archive.stable)
            packer.finish()
            files.close_durably(file)
        with draft.open("rb") as written:  # the old file goes only once the new one proves sound
            Archive(archive.path, lambda: packing.passphrase or "", content=written).close()
        draft.chmod(stat.S_IMODE(before.st_mode))
        draft.replace(archive.path)
    finally:
        draft.unlink(missing_ok=True)
    files.sync_dir(archive.path.parent)
    return archive.count - writer.count


def _copy_section(
    section: Section,
    writer: ArchiveWriter,
    keep: Callable[[Section, Record], bool] | None,
    edit: Callable[[Section, Record], Record] | None,
) -> None:
    writer.begin_store(
        section.format,
        identity=section.origin,
        profile=section.profile,
        layout=section.layout,
        left_out=section.left_out,
    )
    for record in map(section.read, section.index):
        if keep is None or keep(section, record):
            writer.add(edit(section, record) if edit else record)
