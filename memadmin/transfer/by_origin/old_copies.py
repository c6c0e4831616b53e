"""Finds a source memory's copies among the target's unmarked ones: see `model.old_copies`."""

from collections.abc import Callable, Iterator, Sequence

from memadmin.model import secrets
from memadmin.model.old_copies import OldCopiesInStore, OldText, key_in
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.model import NEVER_A_COPY
from memadmin.transfer.plan.agreement import Held
from memadmin.transfer.ports import Ports

FindOldCopy = Callable[[OldText], Held | None]


def old_copy_finder(ports: Ports, holdings: Holdings) -> FindOldCopy | None:
    """Return None if the target cannot hold an old copy that the journal's memories lack."""
    target = ports.target
    if not target.format.old_copies:
        return None
    if record_of := target.format.old_copies.record_of:

        def by_content(old: OldText) -> Held | None:
            versions = (bytes.fromhex(record_of(each.text).version) for each in _forms(old))
            copies = (Held("", ports.job.fingerprint(version)) for version in versions)
            return next(filter(holdings.records_of, copies), None)

        return by_content if holdings.unknown() else None
    ids = [link.target_id for link in holdings.unknown() if key_in(link.target_id)]
    return _by_id(ids, ports, holdings) if ids else None


def _by_id(ids: Sequence[str], ports: Ports, holdings: Holdings) -> FindOldCopy:
    in_target, site = OldCopiesInStore(), ports.target.site
    for record in ports.pool.read(ports.target, ids):
        in_target.add(record.id, site.memories(record))

    def find(old: OldText) -> Held | None:
        for each in _forms(old):
            if target_id := in_target.find(each):
                is_intact = in_target.is_intact(target_id, each)
                fingerprint = holdings.links[target_id].fingerprint
                return Held(target_id, fingerprint if is_intact else NEVER_A_COPY)
        return None

    return find


def _forms(old: OldText) -> Iterator[OldText]:
    """Yield the text, and then the text as `--secrets redact` would have copied it."""
    yield old
    if (redacted := secrets.redact_text(old.text)) != old.text:
        yield old._replace(text=redacted)
