"""Prints the plan or the result of an erasure. The search term never appears in it."""

from collections.abc import Mapping, Sequence

from memadmin.base import times
from memadmin.base.words import count, some
from memadmin.cli.shared import output
from memadmin.cli.store.place_output import heading_of, minute_of
from memadmin.jobs.erase import report
from memadmin.jobs.erase.choosing import SUMMARY, Chosen
from memadmin.jobs.erase.erase import EraseRequest, EraseResult
from memadmin.jobs.erase.survey import Finding, Scope
from memadmin.model.matching import HIDDEN_TERM

_SQLITE_KINDS = ("memedge", "mem0", "langgraph")  # an erasure also clears their free space


def show(request: EraseRequest, result: EraseResult, destination: Mapping[str, object]) -> None:
    scope, findings = request.scope, result.found.findings
    headings, account = output.without_accounts(heading_of(each.place) for each in findings)
    if "apiHost" in destination:
        output.facts(output.destination(destination))
        output.say()
    if account and account.partition(" ")[0] != destination.get("accountId"):
        output.facts([("Backups of the account", scope.hide(account))])
    for finding, heading in zip(findings, headings, strict=True):
        if not finding.choice.is_empty:
            _show_finding(finding, heading, scope)
    output.say("Out of reach, and left for you to deal with:")
    for sentence in result.out_of_reach:
        output.say_wrapped(f"  - {scope.hide(sentence)}")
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
    if result.verified:
        if result.resumed:
            output.say("An earlier run of this command had erased the others.")
        output.say("Verified: a second look found nothing left to erase.", colour="green")
    elif not result.error and total:
        output.say("Each record is erased whole, and not only the text that matches.")
        output.say(f"This is a plan. To erase them for good, add --execute --confirm-count {total}")
    elif not result.error and not any(each.kind.name in _SQLITE_KINDS for each in scope.stores):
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
    output.say(scope.hide(heading), colour="cyan")
    output.table(
        (f"  {scope.hide(each.name)}", minute_of(each.time), count(each.size, "byte"), _why(each))
        for each in choice.records
    )
    if choice.embeddings:
        output.say(f"  and {count(len(choice.embeddings), 'embedding')}")
    if edited := [scope.hide(edit.record.id) for edit in choice.edits]:
        output.say(f"  and the references to them in {some(edited)}")
    if choice.folders:
        output.say(f"  and these folders, once empty: {scope.hide(some(choice.folders))}")
    output.say()


def _why(record: Chosen) -> str:
    others = f", which erases all its {record.memories:,} memories" if record.memories > 1 else ""
    in_text = " and its text" if record.reason == SUMMARY and record.text_matches else ""
    return record.reason + in_text + others


def to_json(request: EraseRequest, result: EraseResult) -> dict[str, object]:
    hide = request.scope.hide
    return {
        "mode": "execute" if request.execute else "plan",
        **report.totals(result),
        "records": [
            {
                **finding.place.to_json(hide),
                "id": hide(each.id),
                "name": hide(each.name),
                "time": each.time and times.iso(each.time),
                "bytes": each.size,
                "memories": each.memories,
                "reason": each.reason,
            }
            for finding in result.found.findings
            for each in finding.choice.records
        ],
        "outOfReach": [hide(each) for each in result.out_of_reach],
    }
