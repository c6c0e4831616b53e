"""Lays out the parts of `--help` that commands share: options, address forms and examples."""

import re
import textwrap
from dataclasses import dataclass

import click

_WIDTH = 80
_WANTS_ALL = "help_all"  # the key in the context's `meta`
_LONGEST_FLAT_LIST = 11  # with more options than this, they get headings, and --help is brief
_NAME_COLUMN = 24  # the help of an option with a longer name starts on the next line


@dataclass(frozen=True)
class _Heading:
    title: str
    options: str  # their names, with spaces between
    only_for: str = ""  # what the command must begin with, where others use the names differently
    is_everyday: bool = False  # whether --help explains them, and not only --help-all


_EVERYDAY = _Heading("Options", "", is_everyday=True)
_HELP_OPTIONS = ("--help", "--help-all")

# The first heading that lists an option takes it. An option that none lists is an everyday one,
# and is shown first, under "Options".
_HEADINGS = (
    _Heading(
        "To retire every row of a manifest",
        "--manifest --encoding --only --skip-blocked --confirm-plan",
        only_for="migrate retire",
        is_everyday=True,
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
    _Heading(
        "Which memories",
        "--user-id --include --exclude --session --after --before",
        only_for="store",
    ),
    _Heading(
        "Memories that need a decision",
        "--private --skip-unfit --secrets --include-expired --include-erased",
    ),
    _Heading(
        "When the target is not empty",
        "--merge --prune --reopen --on-conflict --recreate",
        is_everyday=True,
    ),
    _Heading("Embeddings", "--embed-url --embed-model"),
    _Heading("Review and evidence", "--save-plan --report"),
    _Heading("Verification", "--precopy --verify --accept-superseded --settle"),
    _Heading("Archives and namespaces", "--profile --passphrase-file --as-of", only_for="store"),
    _Heading(
        "To override a refusal",
        "--allow --first-push --adopt --allow-drop --allow-revive --replace-marker --no-marker",
    ),
    _Heading("Where the new secret goes", "--deliver --secret-format --show", is_everyday=True),
    _Heading("Where the registry is kept", "--registry --registry-read --registry-write --history"),
    _Heading("Network", "--concurrency --rate-limit --timeout"),
    _Heading("General", "--json --quiet --env --verbose --log-format --help --help-all"),
)


def help_all_option() -> click.Option:
    def show(context: click.Context, _: click.Parameter, is_given: bool) -> None:
        if is_given and not context.resilient_parsing:
            context.meta[_WANTS_ALL] = True
            click.echo(context.get_help())
            context.exit()

    return click.Option(
        ["--help-all"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=show,
        help="Explain every option, and exit.",
    )


def is_brief(context: click.Context) -> bool:
    return _WANTS_ALL not in context.meta


def write_options(context: click.Context, formatter: click.HelpFormatter) -> None:
    """List a command's options. If there are many, --help explains only the everyday ones."""
    options = [
        each
        for each in context.command.get_params(context)
        if isinstance(each, click.Option) and not each.hidden
    ]
    only_named = []
    for heading, members in _under_headings(options, context).items():
        if heading.is_everyday or not is_brief(context):
            with formatter.section(heading.title):
                formatter.write_dl([_row(each, context) for each in members], col_max=_NAME_COLUMN)
        else:
            names = [each.opts[-1] for each in members if each.opts[-1] not in _HELP_OPTIONS]
            only_named.append((heading.title, names))
    if only_named:
        with formatter.section("More options, which --help-all explains"):
            for title, names in only_named:
                _write_names(formatter, title, names)


def _under_headings(
    options: list[click.Option], context: click.Context
) -> dict[_Heading, list[click.Option]]:
    if len(options) <= _LONGEST_FLAT_LIST:
        return {_EVERYDAY: [each for each in options if each.name != "help_all"]}
    command = context.command_path.partition(" ")[2]
    headings = [each for each in _HEADINGS if command.startswith(each.only_for)]
    sections: dict[_Heading, list[click.Option]] = {each: [] for each in (_EVERYDAY, *headings)}
    for option in options:
        listing = (each for each in headings if set(option.opts) & set(each.options.split()))
        sections[next(listing, _EVERYDAY)].append(option)
    return {heading: members for heading, members in sections.items() if members}


def _row(option: click.Option, context: click.Context) -> tuple[str, str]:
    names, text = option.get_help_record(context) or ("", "")
    # click writes a range as [1<=x<=256]. The error for a wrong value states it anyway.
    return names, re.sub(r" +\[[-\d.<=]*x[\d.<>=]+\]", "", text)


def _write_names(formatter: click.HelpFormatter, title: str, names: list[str]) -> None:
    """Write a list of names on as few lines as it takes. click would break them at a hyphen."""
    indent = " " * formatter.current_indent
    text = textwrap.fill(
        f"{title}: {', '.join(names)}",
        formatter.width,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_on_hyphens=False,
    )
    formatter.write(text + "\n")


def write_address_forms(formatter: click.HelpFormatter, *, briefly: bool) -> None:
    from memadmin.kinds.registry import KINDS

    if briefly:
        with formatter.section("A store's address is KIND:PLACE, as --help-all explains"):
            _write_names(formatter, "Kinds", list(KINDS))
        return
    with formatter.section("A store's address is one of"):
        formatter.write_dl([(f"{kind.name}:{kind.form}", kind.help) for kind in KINDS.values()])


def write_examples(command: click.Command, formatter: click.HelpFormatter) -> None:
    """End the help with the examples, which click would indent."""
    if command.epilog:
        formatter.write_paragraph()
        formatter.write_text(command.epilog)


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
