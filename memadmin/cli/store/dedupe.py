"""`memadmin store dedupe`"""

from collections.abc import Iterator, Sequence

import click

from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.copy_options import backup_option
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_copying import require_a_folder_for_backup
from memadmin.cli.shared.namespace_output import Column, profiles_to_json
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.safety_output import with_safety_copies
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import NAMES_SHOWN, destination_of, environment
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.for_each import overall_error
from memadmin.jobs.store.dedupe import Dedupe, DedupeRequest, dedupe
from memadmin.kinds.registry import noun_for, parse_address
from memadmin.model import duplicates, excerpts
from memadmin.model.duplicates import Candidate, NearDuplicates
from memadmin.model.secrets import redact_text
from memadmin.model.selection import Selection
from memadmin.transfer.plan.policy import RunPolicy

_COLUMNS: Sequence[Column[Dedupe]] = (
    Column("toRemove", "To remove", lambda done: len(done.spare)),
    Column("removed", "Removed", lambda done: len(done.removed)),
)


@commands.command(
    examples=[
        "memadmin store dedupe machine:",
        "memadmin store dedupe mem0:qdrant --user-id ada --execute",
        "memadmin store dedupe memory-tool:notes --remove ferry-old.md --execute",
    ]
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.option(
    "--remove",
    multiple=True,
    metavar="NAME",
    help="Also remove this one of a pair of near-duplicates. Can be repeated.",
)
@options.execute_option
@selection_options
@backup_option
@reading_options
@network_options
@options.json_option
def command(
    address: str,
    remove: tuple[str, ...],
    execute: bool,
    selection: Selection,
    backup: str | None,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Remove duplicates, and show near-duplicates side by side.

    Duplicates are memories of one owner whose text is the same apart from spacing. The one that
    loses least stays, and the others go into a safety copy. A near-duplicate stays unless --remove
    names it. Given an archive, this only shows what it holds.
    """
    policy = RunPolicy(execute=execute, backup=backup)
    request = DedupeRequest(parse_address(address), profile, selection, remove, policy)
    check_profile(profile, request.store)
    if request.store.is_namespace and not profile:
        require_a_folder_for_backup(backup)
    with session(network, passphrase_file=passphrase_file) as opened:
        found = dedupe(request, opened)
    if isinstance(found, Dedupe):
        done, error = [found], found.error
        fields = _to_json(found) if as_json else {}
    else:
        done = [run.done for run in found if run.done]
        error = overall_error(found, noun_for(request.store))
        fields = profiles_to_json(found, _COLUMNS, _to_json) if as_json else {}
    outcome = Outcome(
        {**destination_of(request.store), "mode": "execute" if execute else "plan", **fields},
        lambda: _show(done),
        ending=lambda: _show_ending(done, request),
        error=error,
    )
    finish(with_safety_copies(outcome, opened, executed=execute), Outputs(as_json))


def _to_json(done: Dedupe) -> dict[str, object]:
    def names(each: Candidate) -> dict[str, object]:
        return {"id": redact_text(each.id), "name": redact_text(each.name)}

    def pair_to_json(pair: NearDuplicates) -> dict[str, object]:
        sides = zip((pair.first, pair.second), _excerpts(pair, done), strict=True)
        return {
            "owner": pair.first.owner and pair.first.owner.name,
            "alike": pair.alike,
            "sameText": pair.have_the_same_text,
            "memories": [names(each) | {"excerpt": excerpt} for each, excerpt in sides],
        }

    return {
        "store": done.store,
        "toRemove": len(done.spare),
        "removed": len(done.removed),
        "duplicates": [
            {
                "owner": kept.owner and kept.owner.name,
                "opening": excerpts.opening_of(done.memories[kept.id]),
                "keep": names(kept),
                "remove": [names(each) | {"loses": _losses(each, kept, done)} for each in spare],
            }
            for kept, spare in done.sets
        ],
        "nearDuplicates": list(map(pair_to_json, done.near)),
        "mended": [redact_text(record.id) for record in done.to_mend],
    }


def _show(stores: Sequence[Dedupe]) -> None:
    output.facts([environment()])
    for done in (each for each in stores if each.sets or each.near):
        output.say_wrapped(done.store, colour="cyan")
        for kept, spare in done.sets:
            output.say()
            output.excerpt_table([[f'"{excerpts.opening_of(done.memories[kept.id])}"']])
            output.table([("  keep", _name(kept, with_owner=True)), *_removals(spare, kept, done)])
        if done.to_mend:
            output.say()
            output.table(("  update", redact_text(record.id)) for record in done.to_mend)
        for pair in done.near[:NAMES_SHOWN]:
            output.say()
            output.say_wrapped(_heading_of(pair), colour="yellow")
            output.side_by_side(*_excerpts(pair, done))
        if len(done.near) > NAMES_SHOWN:
            output.say()
            output.say(f"--json also has the other {count(len(done.near) - NAMES_SHOWN, 'pair')}.")
        output.say()


def _removals(
    spare: Sequence[Candidate], kept: Candidate, done: Dedupe
) -> Iterator[tuple[str, str]]:
    for each in spare:
        losses = ", ".join(_losses(each, kept, done))
        yield "  remove", _name(each) + (f" (loses its {losses})" if losses else "")


def _losses(spare: Candidate, kept: Candidate, done: Dedupe) -> list[str]:
    labels = duplicates.losses(done.memories[spare.id], done.memories[kept.id])
    return ["own wording"] * (spare.text_hash != kept.text_hash) + list(map(redact_text, labels))


def _name(memory: Candidate, *, with_owner: bool = False) -> str:
    return redact_text(memory.name) + (f" ({memory.owner})" if with_owner and memory.owner else "")


def _heading_of(pair: NearDuplicates) -> str:
    names = f"{_name(pair.first)} and {_name(pair.second, with_owner=True)}"
    if pair.have_the_same_text:
        return f"The same text, with {duplicates.what_differs(pair.first, pair.second)}: {names}"
    return f"{min(pair.alike, 99)}% alike: {names}"


def _excerpts(pair: NearDuplicates, done: Dedupe) -> tuple[str, str]:
    return excerpts.where_they_differ(done.memories[pair.first.id], done.memories[pair.second.id])


def _show_ending(stores: Sequence[Dedupe], request: DedupeRequest) -> None:
    spare, near = sum(len(each.spare) for each in stores), sum(len(each.near) for each in stores)
    if near:
        output.say(
            f"Left alone: {count(near, 'pair')} of near-duplicates. --remove NAME removes one."
        )
    duplicates_in_words = count(spare, "duplicate")
    if not spare:
        output.say("There are no duplicates to remove.")
    elif request.policy.execute:
        output.say(f"Removed {duplicates_in_words}.")
    elif request.store.is_archive:
        output.say(f"The archive has {duplicates_in_words}. Only a live store can be deduped.")
    else:
        output.say(f"This is only a plan. To remove {duplicates_in_words}, add --execute.")
