"""`memadmin store list`"""

from collections.abc import Sequence

import click

from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_output import with_failures
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of, environment, show_left_out
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.listing import ListedMemory, ListRequest, StoreList, list_memories
from memadmin.kinds.registry import parse_address
from memadmin.model.selection import Selection


@commands.command(
    examples=[
        "memadmin store list claude-code:memory",
        "memadmin store list mem0:qdrant --user-id ada --after 7d",
    ]
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.option(
    "--deep",
    is_flag=True,
    help="Read each memory of an Agent Memory profile. Without this, its summary is shown.",
)
@selection_options
@reading_options
@network_options
@options.json_option
def command(
    address: str,
    deep: bool,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Print a line for each memory: its name, owner, date, size and opening words.

    Each owner's newest memory comes last. Secrets that memadmin recognises are hidden. To read a
    whole memory, give its name to `memadmin store show`.
    """
    request = ListRequest(parse_address(address), profile, selection, deep)
    check_profile(profile, request.store)
    with session(network, passphrase_file=passphrase_file) as opened:
        lists = list_memories(request, opened)
    fields = {**destination_of(request.store), **(_to_json(lists) if as_json else {})}
    outcome = Outcome(fields, lambda: _show(lists), ending=lambda: _show_total(lists))
    finish(with_failures(outcome, opened), Outputs(as_json))


def _to_json(lists: Sequence[StoreList]) -> dict[str, object]:
    return {
        "count": sum(len(each.memories) for each in lists),
        "memories": [
            {"store": each.store, "profile": each.profile, **memory.to_json()}
            for each in lists
            for memory in each.memories
        ],
        "leftOut": [
            {"store": each.store, **omission._asdict()}
            for each in lists
            for omission in each.left_out
        ],
    }


def _show(lists: Sequence[StoreList]) -> None:
    output.facts([environment()])
    for position, each in enumerate(each for each in lists if each.memories or each.left_out):
        if position:
            output.say()
        if len(lists) > 1:
            output.say_wrapped(f"{each.profile or each.store}:")
        if each.memories:
            _show_memories(each)
        show_left_out(each.left_out)


def _show_memories(listed: StoreList) -> None:
    """A column that would only repeat something is left out, to make room for the words."""
    owner, *others = {each.owner for each in listed.memories}
    if owner and not others and owner.name != listed.profile:
        output.say_wrapped(f"Owner: {owner}")
    names_say_whose = all(_name_says_whose(each) for each in listed.memories)
    header = ["NAME", "OWNER", "DATE", "SIZE", "SUMMARY" if listed.has_only_summaries else "BEGINS"]
    hidden = {"OWNER": not others or names_say_whose, "SIZE": listed.has_only_summaries}
    shown = [at for at, heading in enumerate(header) if not hidden.get(heading)]
    rows = ([cells[at] for at in shown] for cells in map(_cells, listed.memories))
    output.excerpt_table(rows, header=[header[at] for at in shown])


def _name_says_whose(memory: ListedMemory) -> bool:
    """In LangGraph, the owner is the namespace that the name begins with, or else its key."""
    return bool(memory.owner and memory.owner.name in memory.name.split("/"))


def _cells(memory: ListedMemory) -> list[str]:
    owner = memory.owner.name if memory.owner else "-"
    date = memory.time.date().isoformat() if memory.time else "-"
    return [memory.name, owner, date, _size(memory.size), memory.opening]


def _size(size: int | None) -> str:
    if size is None:
        return "-"
    if size < 1000:
        return f"{size}B"
    return f"{size / 1e3:.0f}kB" if size < 999_500 else f"{size / 1e6:.1f}MB"


def _show_total(lists: Sequence[StoreList]) -> None:
    total = count(sum(len(each.memories) for each in lists), "memory")
    output.note(f"{total} in {len(lists):,} stores." if len(lists) > 1 else f"{total}.")
    if any(each.has_only_summaries for each in lists):
        output.note("For their sizes and their own words, add --deep, which reads each one.")
