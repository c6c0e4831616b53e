"""`memadmin store log`"""

import re
import shlex
from collections import Counter
from dataclasses import dataclass

import click

from memadmin.base import invisible, times
from memadmin.base.errors import MemadminError, Problem
from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.store.diff_output import show_changed_lines
from memadmin.cli.store.place_output import minute_of
from memadmin.cli.store.store_options import opening_options
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.store.log import Change, Log, LogRequest, Step, log
from memadmin.kinds.registry import archive_address, parse_address
from memadmin.model.secrets import redact_text
from memadmin.model.selection import Selection, pattern_for

_UNKNOWN_ADDRESS = "STORE"


@commands.command(
    examples=[
        "memadmin store log backups/ --after 7d",
        "memadmin store log backups/ people/ada.md",
    ]
)
@click.argument("folder")
@click.argument("name", required=False)
@click.option(
    "--restore-to",
    metavar="STORE",
    help="The store to name in the command at the end.  [default: the one that was backed up]",
)
@selection_options
@opening_options
@network_options
@options.json_option
def command(
    folder: str,
    name: str | None,
    restore_to: str | None,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Show what was added, changed and removed from each archive in FOLDER to the next.

    With NAME, show each version of that memory. The log ends with the command that brings an
    earlier version back. Here, --after and --before go by when each archive was made.
    """
    target = restore_to and str(parse_address(restore_to))
    request = LogRequest(archive_address(folder).path, name, profile, selection)
    with session(network, passphrase_file=passphrase_file) as opened:
        found = log(request, opened)
    restores = _Restores(target, passphrase_file)

    def show() -> None:
        _show(found, of_one_memory=bool(name))
        _show_way_back(found, restores, of_one_memory=bool(name))

    fields = _to_json(found, restores) if as_json else {}
    finish(Outcome(fields, show, error=_error(found)), Outputs(as_json))


@dataclass(frozen=True)
class _Restores:
    """Writes the commands that bring back earlier versions."""

    address: str | None
    passphrase_file: str | None

    def address_for(self, change: Change) -> str | None:
        return self.address or (change.earlier.address if change.earlier else None)

    def command_for(self, change: Change) -> str | None:
        """Return the command that brings back the version from before the change."""
        if not (earlier := change.earlier):
            return None
        label, environment = change.label, variables.environment_name()
        given = {
            "--include": _pattern(label.name),
            "--user-id": label.owner and label.owner.name,
            "--profile": change.profile,
            "--passphrase-file": earlier.is_sealed and self.passphrase_file,
            "--env": environment,
        }
        words = ["memadmin", "store", "restore", str(earlier.archive.absolute())]
        words.append(self.address_for(change) or _UNKNOWN_ADDRESS)
        words += (word for option, value in given.items() if value for word in (option, str(value)))
        return shlex.join([*words, "--merge", "--overwrite", "--execute"])


def _pattern(name: str) -> str:
    """What cannot be printed, a secret or an invisible character, becomes a wildcard."""
    visible = "".join("?" if invisible.first_in(each) else each for each in pattern_for(name))
    return re.sub(r"(?<!\\)\[redacted [^\]]*\]", "*", redact_text(visible))


def _to_json(found: Log, restores: _Restores) -> dict[str, object]:
    def change_to_json(change: Change) -> dict[str, object]:
        return {
            "change": change.what,
            "id": redact_text(change.id),
            "name": redact_text(change.label.name),
            "owner": change.label.owner and change.label.owner.name,
            "profile": change.profile,
            "opening": change.opening,
            "diff": change.lines,
            "restoreCommand": restores.command_for(change),
        }

    return {
        "archives": [
            {
                "file": str(step.archive),
                "source": history.source,
                "createdAt": times.iso(step.time),
                "first": step.is_first,
                "changes": list(map(change_to_json, step.changes)),
            }
            for history in found.histories
            for step in history.steps
        ]
    }


def _show(found: Log, *, of_one_memory: bool) -> None:
    for history in found.histories:
        if not (steps := [each for each in history.steps if each.changes]):
            continue
        output.facts([("Backups of", history.source), ("Archives", f"{len(history.steps):,}")])
        for step in steps:
            output.say()
            (_show_versions if of_one_memory else _show_step)(step)
        output.say()


def _show_step(step: Step) -> None:
    tally = Counter(change.what for change in step.changes)
    summary = ", ".join(f"{tally[what]:,} {what}" for what in sorted(tally))
    if step.is_first:
        summary = f"the first archive, with {count(len(step.changes), 'memory')}"
    output.say(f"{minute_of(step.time)}  {summary}", colour="yellow")
    if not step.is_first:
        output.excerpt_table([f"  {e.what}", _name(e), e.opening] for e in step.changes)


def _show_versions(step: Step) -> None:
    for change in step.changes:
        what = "in the first archive" if step.is_first else change.what
        output.say_wrapped(f"{minute_of(step.time)}  {_name(change)}, {what}", colour="yellow")
        output.verbatim(step.archive.name)
        show_changed_lines(change.lines or ())


def _name(change: Change) -> str:
    whose = change.profile or (change.label.owner and change.label.owner.name)
    return redact_text(change.label.name) + (f" ({whose})" if whose else "")


def _show_way_back(found: Log, restores: _Restores, *, of_one_memory: bool) -> None:
    steps = sorted((e for each in found.histories for e in each.steps), key=lambda step: step.time)
    undoable = [(step, change) for step in steps for change in step.changes if change.earlier]
    if not undoable:
        output.say("Nothing was changed or removed, so there is no earlier version to bring back.")
        return
    step, change = undoable[-1]
    if not of_one_memory:
        output.say("For one memory's versions, add its name.")
    elif len(undoable) > 1:
        output.say("For another version, put its archive in the command below.")
    if not restores.address_for(change):
        output.say(f"An archive does not keep this store's address. Put it for {_UNKNOWN_ADDRESS}.")
    output.say(f"To bring back {_name(change)} as it was before {minute_of(step.time)}:")
    output.verbatim(f"  {restores.command_for(change)}")


def _error(found: Log) -> MemadminError | None:
    if not found.damaged:
        return None
    summary = f"the log passes over {count(len(found.damaged), 'archive')} that cannot be read"
    problems = [Problem(each.message, each.hint) for each in found.damaged]
    error = MemadminError(summary, code="bad-archive", hint=problems[0].hint)
    return error.made_of([*problems, Problem(summary, "")])
