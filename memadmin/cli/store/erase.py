"""`memadmin store erase`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from memadmin.base import paths, times
from memadmin.base.allow import Allow, Allowed
from memadmin.base.words import count, some
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of, environment
from memadmin.cli.store import term_options
from memadmin.cli.store.place_output import heading_of, minute_of
from memadmin.cli.store.store_options import check_profile, opening_options
from memadmin.config.network import Network
from memadmin.jobs.erase import report as erase_report
from memadmin.jobs.erase.choosing import Chosen
from memadmin.jobs.erase.erase import EraseRequest, EraseResult, erase
from memadmin.jobs.erase.scope import Scope
from memadmin.jobs.erase.survey import Finding
from memadmin.kinds.registry import parse_address
from memadmin.model.matching import HIDDEN_TERM
from memadmin.model.selection import Selection


@commands.command(
    examples=[
        "memadmin store erase agent-memory:memory archive:backups/ --match 'Ada Lovelace'",
        "memadmin store erase agent-memory:memory archive:backups/ --match 'Ada Lovelace' \\\n"
        "  --execute --confirm-count 12 --report erasure.json",
        "memadmin store erase mem0:app/qdrant archive:backups/ --user-id u42",
        "memadmin store erase memory-tool:notes --include 'people/ada/'",
    ]
)
@click.argument("addresses", cls=options.StoreArgument, metavar="STORE...", nargs=-1, required=True)
@click.option(
    "--match",
    multiple=True,
    metavar="TEXT",
    help="Erase the memories that hold these words. You can repeat it. Give - to read from stdin.",
)
@term_options.match_file_option
@term_options.whole_words_option(default=True)
@selection_options
@options.allow_option(Allow.MIXED_OWNERS, Allow.EDITED_COPIES)
@options.execute_option
@click.option(
    "--confirm-count",
    type=click.IntRange(0),
    metavar="N",
    help="How many records the plan said would be erased. --execute needs this.",
)
@click.option(
    "--report",
    type=paths.expand,
    metavar="FILE.json",
    help="Write evidence for a ticket. It has neither the memories nor the text of --match.",
)
@opening_options
@network_options
@options.json_option
def command(
    addresses: tuple[str, ...],
    match: tuple[str, ...],
    match_file: str | None,
    whole_words: bool,
    selection: Selection,
    allowed: Allowed,
    execute: bool,
    confirm_count: int | None,
    report: Path | None,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Remove memories for good, from live stores and from archives.

    From a file or an entity of many memories, --match takes only the matching entries. archive:DIR
    means every archive in the folder and below it. The stores' safety copies are erased too. Later
    restores, copies, syncs and migrations leave the erased memories out.
    """
    term = None
    if match or match_file is not None:
        term = term_options.read_term(
            match, match_file, whole_words=whole_words, other_inputs=[passphrase_file]
        )
    elif selection.is_everything:
        raise click.UsageError("Say what to erase, with --match, --user-id or --include.")
    with term_options.hiding(term):
        stores = tuple(map(parse_address, addresses))
        if any(each.is_archive and each.place == term_options.STDIN for each in stores):
            raise click.UsageError("An archive on stdin cannot be rewritten. Give its path.")
        check_profile(profile, *stores)
        scope = Scope(stores, term, selection, profile, allowed)
        request = EraseRequest(scope, execute, confirm_count)
        if report:
            erase_report.check_destination(report)
        with session(network, passphrase_file=passphrase_file) as opened:
            result = erase(request, opened)
        finish(_outcome(request, result), Outputs(as_json, report))


def _outcome(request: EraseRequest, result: EraseResult) -> Outcome:
    """The search term appears in no form of it."""
    destination = destination_of(*request.scope.stores)
    return Outcome(
        {**destination, **_to_json(request, result)},
        lambda: _show(request, result, destination),
        error=result.error,
        write_report=lambda path: erase_report.write(
            path, request, result, destination, now=times.now()
        ),
        hide=request.scope.hide,
    )


def _show(request: EraseRequest, result: EraseResult, destination: Mapping[str, object]) -> None:
    scope, findings = request.scope, result.found.findings
    headings, account = output.without_accounts(heading_of(each.place) for each in findings)
    if "apiHost" in destination:
        output.facts(output.destination(destination))
        output.say()
    else:
        output.facts([environment()])
    if account and account.partition(" ")[0] != destination.get("accountId"):
        output.facts([("Backups of the account", scope.hide(account))])
    for finding, heading in zip(findings, headings, strict=True):
        if not finding.is_empty:
            _show_finding(finding, heading, scope)
    output.say("Out of reach, and left for you to deal with:")
    for sentence in result.out_of_reach:
        output.say_wrapped(f"  - {scope.hide(sentence)}")
    for problem in () if result.began else result.problems:
        output.warn(scope.hide(f"the erasure will exit 4: {problem.message}. {problem.hint}"))
    if _hides_the_term(scope, result, headings):
        output.say(f"{HIDDEN_TERM} stands for the text that you gave, which is never printed.")
    output.say()
    total = len(result.found.chosen)
    searched = count(sum(each.selected for each in findings), "record")
    erased = sum(len(result.erased_from(each)) for each in findings)
    output.facts(
        [
            ("Searched", f"{searched} in {count(len(findings), 'place')}"),
            ("Records to erase", total),
            ("Erased", erased if result.began else None),
        ]
    )
    if longer := sum(each.choice.inside_words for each in findings):
        output.say_wrapped(
            f"Left alone: {count(longer, 'record')} with the text only inside a longer word. To "
            "erase those too, add --inside-words."
        )
    if result.verified:
        if result.resumed:
            output.say("An earlier run of this command had erased the others.")
        output.say("Verified: a second look found nothing left to erase.", colour="green")
    elif not result.error and (total or any(each.traces for each in findings)):
        output.say(f"This is a plan. To erase them for good, add --execute --confirm-count {total}")
    elif not result.error and not any(each.kind.has_free_space for each in scope.stores):
        output.say("No memory matches, so there is nothing to erase.")
    elif not result.error:
        output.say(
            "No memory matches. To clear any text that earlier deletions left in a database's "
            "free space, add --execute --confirm-count 0"
        )


def _hides_the_term(scope: Scope, result: EraseResult, headings: Sequence[str]) -> bool:
    texts = [*result.out_of_reach]
    for finding, heading in zip(result.found.findings, headings, strict=True):
        if not (choice := finding.choice).is_empty:
            texts += [heading, *choice.folders, *(each.name for each in choice.records)]
    return any(HIDDEN_TERM in scope.hide(text) for text in texts)


def _show_finding(finding: Finding, heading: str, scope: Scope) -> None:
    choice = finding.choice
    output.say_wrapped(scope.hide(heading), colour="cyan")
    output.table(
        (
            f"  {scope.hide(each.name)}" + " (hidden)" * (each.id in finding.hidden),
            minute_of(each.time),
            _extent(each),
            _why(each, scope),
        )
        for each in choice.records
    )
    if choice.embeddings:
        output.say(f"  and {count(len(choice.embeddings), 'embedding')}")
    for trace in finding.traces:
        output.say(f"  and {count(trace.number, trace.what)} in {scope.hide(trace.place)}")
    if edited := [scope.hide(edit.record.id) for edit in choice.edits]:
        output.say(f"  and the references to them in {some(edited)}")
    if choice.folders:
        output.say(f"  and these folders, once empty: {scope.hide(some(choice.folders))}")
    output.say()


def _extent(record: Chosen) -> str:
    if record.trimmed:
        return f"{record.trimmed.removed:,} of {count(record.trimmed.total, 'entry')}"
    if record.memories > 1:
        return f"all {record.memories:,} memories"
    return f"whole, {count(record.size, 'byte')}"


def _why(record: Chosen, scope: Scope) -> str:
    why = str(record.reason)
    if not (scope.term and record.spelling):
        return why
    which = f"term {record.spelling.number}, " if len(scope.term.phrases) > 1 else ""
    return f"{why}, {which}{record.spelling.form}"


def _to_json(request: EraseRequest, result: EraseResult) -> dict[str, object]:
    hide = request.scope.hide
    return {
        "mode": "execute" if request.execute else "plan",
        **erase_report.totals(result),
        "records": [
            {
                **finding.place.to_json(hide),
                "id": hide(each.id),
                "name": hide(each.name),
                "time": each.time and times.iso(each.time),
                "bytes": each.size,
                "memories": each.memories,
                "reason": str(each.reason),
                "matched": each.spelling and each.spelling._asdict(),
                "entries": each.trimmed
                and {"erased": each.trimmed.removed, "of": each.trimmed.total},
                "hidden": each.id in finding.hidden,
            }
            for finding in result.found.findings
            for each in finding.choice.records
        ],
        "traces": [
            {"place": hide(each.place), "what": each.what, "count": each.number}
            for finding in result.found.findings
            for each in finding.traces
        ],
        "insideWords": sum(each.choice.inside_words for each in result.found.findings),
        "alsoIn": [hide(each) for each in result.also_in],
        "outOfReach": [hide(each) for each in result.out_of_reach],
    }
