"""Lays out the parts of `--help` that commands share: options, address forms and examples."""

import re
from dataclasses import dataclass

import click

_WIDTH = 80
_LONGEST_FLAT_LIST = 10  # a command with more options than this gets headings
_NAME_COLUMN = 24  # the help of an option with a longer name starts on the next line


@dataclass(frozen=True)
class _Heading:
    title: str
    options: str  # their names, with spaces between
    only_for: str = ""  # what the command must begin with, where others use the names differently


# The first heading that lists an option takes it. An option that none lists is an everyday one,
# and is shown first, under "Options".
_HEADINGS = (
    _Heading(
        "To retire every row of a manifest",
        "--manifest --encoding --only --skip-blocked --confirm-plan",
        only_for="migrate retire",
    ),
    _Heading(
        "Limits and delays to imitate",
        "--rate-limit --advertise-limit --block-seconds --read-latency --write-latency "
        "--page-size --listing-lag --secret-delay",
        only_for="sandbox",
    ),
    _Heading(
        "Faults and quirks to imitate",
        "--newest-first --unknown-profile-404 --account-token --undeployed-version "
        "--worker-release --clock-offset --clock-step --fault --late-write-delay --random-seed",
        only_for="sandbox",
    ),
    _Heading("Which memories", "--include --exclude --session --after --before", only_for="store"),
    _Heading(
        "Memories that need a decision",
        "--private --skip-unfit --secrets --include-expired --include-erased",
    ),
    _Heading(
        "When the target is not empty",
        "--merge --prune --reopen --on-conflict --recreate",
    ),
    _Heading("Embeddings", "--embed-url --embed-model"),
    _Heading("Review and evidence", "--save-plan --report"),
    _Heading("Verification", "--precopy --verify --accept-superseded --settle"),
    _Heading("Archives and namespaces", "--profile --passphrase-file --as-of", only_for="store"),
    _Heading(
        "To override a refusal",
        "--allow --first-push --adopt --allow-drop --allow-revive --replace-marker --no-marker",
    ),
    _Heading("Where the new secret goes", "--deliver --secret-format --show"),
    _Heading("Where the registry is kept", "--registry --registry-read --registry-write"),
    _Heading("Network", "--concurrency --rate-limit --timeout"),
    _Heading("General", "--json --quiet --env --verbose --log-format --help"),
)


def write_options(context: click.Context, formatter: click.HelpFormatter) -> None:
    """List a command's options, under headings if there are many."""
    command = context.command_path.partition(" ")[2]
    headings = [each for each in _HEADINGS if command.startswith(each.only_for)]
    sections: dict[str, list[tuple[str, str]]] = {"Options": []}
    sections |= {heading.title: [] for heading in headings}
    options = [
        each for each in context.command.get_params(context) if isinstance(each, click.Option)
    ]
    for option in options:
        if record := option.get_help_record(context):
            title = _title(option, headings) if len(options) > _LONGEST_FLAT_LIST else "Options"
            # click writes a range as [1<=x<=256]. The error for a wrong value states it anyway.
            sections[title].append((record[0], re.sub(r" +\[[-\d.<=]*x[\d.<>=]+\]", "", record[1])))
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows, col_max=_NAME_COLUMN)


def _title(option: click.Option, headings: list[_Heading]) -> str:
    titles = (each.title for each in headings if set(option.opts) & set(each.options.split()))
    return next(titles, "Options")


def write_address_forms(formatter: click.HelpFormatter) -> None:
    from memadmin.kinds.registry import KINDS

    with formatter.section("A store's address is one of"):
        formatter.write_dl([(f"{kind.name}:{kind.form}", kind.help) for kind in KINDS.values()])


def examples(*commands: str) -> str:
    """Return the "Examples" section that ends a command's help, to give as its `epilog`.

    A command that is too long for one line is continued with a backslash.
    """
    lines = (line for command in commands for line in _continued(command))
    return "\b\nExamples:\n" + "\n".join(lines)


def _continued(command: str) -> list[str]:
    """Indent a shell command and break it into lines, keeping each option with its value."""
    word = r"""(?:'[^']*'|"[^"]*"|\S)+"""
    parts = re.findall(rf"(?:--[a-z-]+ (?![-|>])|[|<>] )?{word}", command.replace("\\\n", " "))
    lines = [" "]
    for number, part in enumerate(parts, start=1):
        room = _WIDTH if number == len(parts) else _WIDTH - len(" \\")
        if len(f"{lines[-1]} {part}") > room:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" {part}"
    return lines
