"""What every command's help must have. A new command is checked without being listed here."""

import ast
import re
import shlex
from pathlib import Path

import click
import pytest

import memadmin as package
from memadmin.cli.main import root
from memadmin.cli.shared import help_text, options
from memadmin.kinds.registry import KINDS
from tests.support.commands import all_commands

COMMANDS = all_commands()
GROUPS = sorted({name.partition(" ")[0] for name in COMMANDS if " " in name})


def help_of(memadmin, name):
    return memadmin(*name.split(), "--help").expect(0).out


def whole_help_of(memadmin, name):
    return memadmin(*name.split(), "--help-all" if name in COMMANDS else "--help").expect(0).out


def calls_in(examples):
    """Yield the arguments of each call of memadmin in some shell text."""
    for line in examples.replace("\\\n", "").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars="|<>&;()")
        words.whitespace_split = True
        call = None
        for word in [*words, ";"]:
            if call is not None and word and not word.strip("|<>&;()"):
                yield call
                call = None
            elif call is not None:
                call.append(word)
            elif word == "memadmin":
                call = []


def parse(arguments):
    """Return the name of the command that the real parser finds. It raises for a wrong option."""
    command, context, name = root, None, ["memadmin"]
    while isinstance(command, click.Group):
        context = click.Context(command, context, name[-1], **command.context_settings)
        name.append(arguments[0])
        command, arguments = command.get_command(context, arguments[0]), arguments[1:]
    command.make_context(name[-1], arguments, parent=context)
    return " ".join(name[1:])


@pytest.mark.parametrize("name", ["", *GROUPS, *COMMANDS])
def test_help_ends_with_examples_that_the_parser_accepts(memadmin, name):
    _, heading, examples = help_of(memadmin, name).partition("\nExamples:\n")
    assert heading
    assert all(line.startswith("  ") for line in examples.splitlines())
    shown = [parse(arguments) for arguments in calls_in(examples)]
    assert any(f"{each} ".startswith(f"{name} ") for each in shown) if name else shown


@pytest.mark.parametrize("name", ["", *GROUPS, *COMMANDS])
def test_help_fits_80_columns_and_cuts_nothing_short(memadmin, name):
    lines = (help_of(memadmin, name) + whole_help_of(memadmin, name)).splitlines()
    assert lines[0].startswith(f"Usage: memadmin {name}")
    assert [line for line in lines if len(line) > 80] == []
    assert [line for line in lines if line.endswith("...") and line != lines[0]] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_the_command_and_every_option(memadmin, name):
    command, text = COMMANDS[name], whole_help_of(memadmin, name)
    assert command.help
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden and option.name != "help_all":
            assert option.help, option.name
            assert re.search(rf"^  (-\w, )?{option.opts[-1]}\b", text, re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_lists_the_address_forms_if_it_takes_an_address(memadmin, name):
    text = whole_help_of(memadmin, name)
    takes_address = name.startswith("store ") and name not in ("store find", "store log")
    listed = [f"\n  {kind.name}:{kind.form}" in text for kind in KINDS.values()]
    assert set(listed) == {takes_address}
    assert any(isinstance(p, options.StoreArgument) for p in COMMANDS[name].params) == takes_address


@pytest.mark.parametrize("name", COMMANDS)
def test_no_list_of_options_is_long(memadmin, name):
    for section in whole_help_of(memadmin, name).split("\n\n"):
        assert len(re.findall(r"^  -", section, re.MULTILINE)) <= 11, section


@pytest.mark.parametrize("name", COMMANDS)
def test_the_usual_help_is_short_but_names_every_option_and_explains_the_required(memadmin, name):
    text = help_of(memadmin, name)
    assert len(text.splitlines()) <= 70
    for option in COMMANDS[name].params:
        if isinstance(option, click.Option) and not option.hidden and option.name != "help_all":
            start = "\n  " if option.required else " "
            assert re.search(rf"{start}{option.opts[-1]}(?![\w-])", text), option.name


def test_everyday_options_come_first_and_general_ones_last(memadmin):
    text = whole_help_of(memadmin, "store sync")
    order = [
        "\nOptions:",
        "  --execute",
        "\nWhich memories:",
        "  --include",
        "\nGeneral:",
        "  --json",
    ]
    assert sorted(order, key=text.index) == order


def test_every_option_under_a_heading_exists():
    known = {name for each in COMMANDS.values() for p in each.params for name in p.opts}
    listed = {name for heading in help_text._HEADINGS for name in heading.options.split()}
    assert listed - known == {"--help"}


def test_a_long_example_is_continued_without_changing_its_words():
    command = "memadmin token mint --id " + "x" * 40 + " --deliver 'pass insert --force a  b' | cat"
    lines = help_text.examples(command).partition("Examples:\n")[2]
    assert lines.splitlines()[1] == "    --deliver 'pass insert --force a  b' | cat"
    assert shlex.split(lines.replace("\\\n", "")) == shlex.split(command)


def test_no_message_or_help_points_to_a_file_that_is_not_installed(memadmin):
    texts = [whole_help_of(memadmin, name) for name in ("", *GROUPS, *COMMANDS)]
    for file in Path(package.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if re.search("docs|runbook|README", source):
            nodes = list(ast.walk(ast.parse(source)))
            docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
            strings = (n for n in nodes if isinstance(n, ast.Constant) and id(n) not in docstrings)
            texts += [str(node.value) for node in strings]
    assert [text for text in texts if re.search(r"docs/\S+\.md|runbook|the README", text)] == []
