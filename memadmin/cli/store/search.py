"""`memadmin store search`"""

from collections.abc import Sequence

import click

from memadmin.base.errors import MemadminError, Problem, Refused, Temporary
from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of, environment
from memadmin.cli.store import term_options
from memadmin.cli.store.place_output import heading_of, minute_of
from memadmin.cli.store.store_options import check_profile, opening_options, parse_store_argument
from memadmin.config.network import Network
from memadmin.jobs.store.search import Search, SearchRequest, search
from memadmin.model.selection import Selection


@commands.command(
    examples=[
        "memadmin store search 'Ada Lovelace' agent-memory:memory archive:backups/",
        "memadmin store search --match-file leaked-token.txt memory-tool:notes",
    ],
    one_means_no=True,
)
@click.argument(
    "arguments", cls=options.StoreArgument, metavar="TEXT STORE...", nargs=-1, required=True
)
@term_options.match_file_option
@term_options.whole_words_option(default=False)
@selection_options
@opening_options
@network_options
@options.json_option
def command(
    arguments: tuple[str, ...],
    match_file: str | None,
    whole_words: bool,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Find the memories that hold a text, in live stores and in archives.

    Letter case is ignored, and names and metadata are searched too. archive:DIR means every
    archive in the folder and below it. With --match-file, leave TEXT out.

    As with grep, the exit status is 0 for a match, 1 for none, and higher for an error.
    """
    typed, addresses = (arguments[:1], arguments[1:]) if match_file is None else ((), arguments)
    if not addresses:
        raise click.UsageError("Give the text to look for, and then at least one store.")
    inputs = [passphrase_file, *(each.partition(":")[2] for each in addresses)]
    term = term_options.read_term(typed, match_file, whole_words=whole_words, other_inputs=inputs)
    with term_options.hiding(term):
        stores = tuple(map(parse_store_argument, addresses))
        request = SearchRequest(term, stores, selection, profile)
        check_profile(profile, *request.stores)
        with session(network, passphrase_file=passphrase_file) as opened:
            found = search(request, opened)
        finish(_outcome(found, request), Outputs(as_json))


def _outcome(found: Search, request: SearchRequest) -> Outcome:
    matched = f"{count(found.count, 'record')} matched" if found.count else "No match"
    searched = f"Searched {count(found.searched, 'record')} in {count(len(found.matches), 'place')}"
    return Outcome(
        {**destination_of(*request.stores), **found.to_json()},
        lambda: _show_matches(found),
        ending=lambda: output.note(f"{matched}. {searched}."),
        error=_error(found, request),
        answer_is_no=not found.count,
    )


def _error(found: Search, request: SearchRequest) -> MemadminError | None:
    if found.failures:
        return _incomplete(found.failures)
    if found.not_selected and not found.searched:
        return Refused(
            f"{request.selection} selects none of the {count(found.not_selected, 'record')}, so "
            "nothing was searched",
            code="nothing-selected",
            hint="Check the selection, or search without it.",
        )
    return None


def _show_matches(found: Search) -> None:
    places = [place for place, matches in found.matches.items() if matches]
    headings, account = output.without_accounts(map(heading_of, places))
    output.facts([environment(), ("Account", account)])
    for place, heading in zip(places, headings, strict=True):
        output.say_wrapped(heading, colour="cyan")
        output.table(
            (f"  {match.label.name}", minute_of(match.label.time), match.excerpt)
            for match in found.matches[place]
        )


def _incomplete(failures: Sequence[MemadminError]) -> MemadminError:
    lasting = [each for each in failures if not isinstance(each, Temporary)]
    parts = [Problem(f"the search is incomplete: {each.message}", each.hint) for each in failures]
    return (MemadminError if lasting else Temporary)(
        "the search is incomplete: " + "; ".join(dict.fromkeys(each.message for each in failures)),
        code=(lasting or failures)[0].code,
        hint=" ".join(dict.fromkeys(each.hint for each in failures)),
    ).made_of(parts)
