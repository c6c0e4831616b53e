"""What `store restore` adds to a copy: which archive to take, and whether it can be trusted."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.archive import names
from memadmin.base.allow import Allow
from memadmin.base.errors import MemadminError, NotVerified, Refused
from memadmin.base.words import count, some
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import damaged_file
from memadmin.jobs.store.copy import StoreCopy, copy_store
from memadmin.jobs.store.copy_request import CopyRequest, refusing_a_bad_archive
from memadmin.kinds.registry import Address, noun_for
from memadmin.kinds.store import DamagedFile
from memadmin.machine.group import Machine
from memadmin.model.owner import only_user_in
from memadmin.transfer.plan.policy import CopyPolicy, is_exact
from memadmin.transfer.saved_plans import SavedPlanHook

# Every sync loads this module, and the ciphers are slow to load.
if TYPE_CHECKING:
    from memadmin.archive.reader import Archive, Section


def is_a_restore(request: CopyRequest) -> bool:
    return isinstance(request.policy, CopyPolicy) and request.policy.restoring


def restore_store(
    request: CopyRequest, session: Session, saved_plan: SavedPlanHook | None = None
) -> StoreCopy:
    archive = checked_archive(request, session)
    if is_exact(request.policy):
        try:
            damaged_file.read_through(request.target, session)
        except DamagedFile as damage:
            is_part = request.selection.user_id  # the whole file would be replaced
            if (
                saved_plan
                or is_part
                or not damaged_file.can_be_replaced(request.target, archive.path)
            ):
                raise
            return _restore_over(damage, request, session)
    return copy_store(request, session, saved_plan)


def again_if_damaged(run: Run[StoreCopy], request: CopyRequest, session: Session) -> Run[StoreCopy]:
    """With --exact, restore a damaged file of `machine:` as if its own address had been given."""
    if not (is_exact(request.policy) and isinstance(run.error, DamagedFile)):
        return run
    machine = session.opener.group(request.target)
    if not (isinstance(machine, Machine) and (address := machine.address_of(run.name))):
        return run
    alone = replace(request, target=address, profile=run.name)
    [again] = for_each(
        [run], lambda _: restore_store(alone, session), session, effect_of=lambda done: done.result
    )
    return again


def checked_archive(request: CopyRequest, session: Session) -> "Archive":
    """Choose and open the archive, which the copy then uses. Refuse one that would do harm."""
    with refusing_a_bad_archive():
        archive = session.opener.archive_at(
            request.source, request.profile, wanted=lambda: _identities(request.target, session)
        )
    sections = [each for each in archive.sections if request.profile in (None, each.profile)]
    is_empty = sections and not any(each.has_memories() for each in sections)
    if is_empty and not (archive.is_part or Allow.EMPTY_ARCHIVE in request.policy.allowed):
        raise _empty_archive(archive, request)
    if is_exact(request.policy):
        _require_all_of_the_store(archive, sections, request, session)
    return archive


def profiles_not_in_archive(request: CopyRequest, session: Session) -> MemadminError | None:
    """Return why a namespace differs from the archive, although every profile was restored."""
    if request.profile or request.selection.user_id or not is_exact(request.policy):
        return None
    archived = {each.profile for each in session.opener.archive_at(request.source, None).sections}
    group = session.opener.group(request.target)
    others = [name for name in group.names() if name not in archived]
    if not (others := [name for name in others if any(True for _ in group.store(name).list())]):
        return None
    noun = noun_for(request.target)
    whole = request.target if request.target.holds_any_kind else "the namespace"
    problem = f"{whole} has {count(len(others), noun)} that the archive lacks"
    if not request.policy.execute:
        session.warn(f"{problem}, and a restore leaves those as they are: {some(others)}.")
        return None
    return NotVerified(
        f"{problem}: {some(others)}",
        code="target-mismatch",
        hint="A restore leaves those as they are. To remove their memories, use `memadmin store "
        "erase`. To restore only some profiles, give --profile.",
    )


def _identities(target: Address, session: Session) -> list[str]:
    """Return what a backup of the target may be of: the store itself, or its whole namespace."""
    if target.is_namespace:
        return [session.opener.group(target).identity]
    try:
        with closing(session.opener.target(target)) as store:
            identities = [store.identity]
    except DamagedFile:
        if not damaged_file.names_the_whole_file(target):
            raise
        return [damaged_file.identity_of(target)]
    around = Address(target.kind, target.place.rpartition("/")[0])
    if around.is_namespace:
        identities.append(session.opener.group(around).identity)
    return identities


def _empty_archive(archive: "Archive", request: CopyRequest) -> Refused:
    from memadmin.archive.choosing import last_with_memories

    of_profile = f" of the profile {request.profile}" if request.profile else ""
    earlier = last_with_memories(archive, request.profile)
    return Allow.EMPTY_ARCHIVE.refusal(
        f"the archive {archive.path} holds no memories{of_profile}; nothing was written",
        hint=f"The last one that has some is {earlier}. Give that file."
        if earlier
        else "No earlier archive beside it has any.",
        to="restore this one anyway",
    )


def _require_all_of_the_store(
    archive: "Archive", sections: Sequence["Section"], request: CopyRequest, session: Session
) -> None:
    """--exact deletes whatever the archive lacks, so the archive must speak for the whole store."""
    target, user_id = request.target, request.selection.user_id
    only_user = only_user_in(archive.source)
    if target.holds_any_kind and not (archive.is_part or only_user):
        return
    whole = _identities(target, session)[0] if target.kind.has_fragment else None
    if target.kind.format and any(each.format is not target.kind.format for each in sections):
        problem = f"it is of another kind of store, {sections[0].format.name}"
    elif archive.is_part:
        problem = "it is a safety copy, which has only some of a store's records"
    elif only_user and target.is_namespace and not (user_id or request.profile):
        problem = f"it has only the memories of {only_user}"
    elif whole and not user_id and _is_narrower(sections[0], whole):
        problem = f"it is of only a part of the store, {sections[0].origin}"
    else:
        return
    raise Refused(
        f"the store cannot be made equal to {archive.path}: {problem}; nothing was written",
        code="not-the-whole-store",
        hint="Restore it with --merge --overwrite in place of --exact, or give the address that "
        "was backed up. For one person's memories, add --user-id.",
    )


def _is_narrower(section: "Section", target: str) -> bool:
    """Whether the archive has a part of the target, or one person where the target has many."""
    owner_of = section.format.store_owner
    is_one_persons = only_user_in(section.origin) or (owner_of and owner_of(section.origin))
    has_many = section.format.owner and not (owner_of and owner_of(target))
    return section.origin.startswith(f"{target} (") or bool(is_one_persons and has_many)


def _restore_over(damage: DamagedFile, request: CopyRequest, session: Session) -> StoreCopy:
    """Plan for an empty store first, so that a refusal leaves the file as it is."""
    path = request.target.path.resolve()
    stand_in = Address(request.target.kind, str(_unused_name_beside(path)))
    only_a_plan = replace(request.policy, execute=False)
    planned = copy_store(replace(request, target=stand_in, policy=only_a_plan), session)
    planned = replace(
        planned, target=damaged_file.identity_of(request.target), creates_target=False
    )
    if planned.result.error:
        return planned
    session.warn(f"{damage.message}. So the whole file is replaced.")
    execute = request.policy.execute
    with open_journal(to_change=execute) as journal, journal.exclusive(planned.target):
        damaged_file.save_and_empty(path, request.policy, session)
    return copy_store(request, session) if execute else planned


def _unused_name_beside(path: Path) -> Path:
    """It has the same ending, since that decides a table's format."""
    return path.with_name(names.draft_name("plan") + path.suffix)
