"""The settings file, whose `[env.NAME]` tables are the named environments.

Its `[machine]` table says which stores `machine:` has.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memadmin.base import invisible, paths, textinput
from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.secret_patterns import CREDENTIAL, URL_WITH_PASSWORD

KEYS = (
    "account-id",
    "api-base-url",
    "api-token-command",
    "namespace",
    "script",
    "server-url",
    "registry",
    "registry-read",
    "registry-write",
    "history",
)
_TABLES = ("env", "machine")
_MACHINE_KEYS = {"add", "leave-out", "projects"}
MAX_BYTES = 1_000_000
MOST_DOTS_IN_A_LINE = 100


@dataclass(frozen=True, eq=False)
class Environment:
    """One `[env.NAME]` table. It is compared by identity, so that it can be a cache's key."""

    name: str
    file: Path
    values: Mapping[str, str]


@dataclass(frozen=True)
class MachineSettings:
    file: Path
    add: Mapping[str, str] = field(default_factory=dict)  # addresses, by name
    leave_out: Sequence[str] = ()  # patterns for names
    projects: Mapping[str, str] = field(default_factory=dict)  # their names, by remote or path


def locate(named: str | None) -> Path:
    """Return the file that MEMADMIN_CONFIG names, or else the one in the user's config folder.

    The working folder is never searched, because the file names commands that memadmin will run.
    """
    if named:
        return paths.expand(named).absolute()
    if not (folder := paths.users_folder("config")):
        raise MemadminError(
            "your config folder is not known, so the settings file cannot be found",
            code="no-settings-file",
            hint="Set MEMADMIN_CONFIG to the file, or HOME to an absolute path.",
        )
    return folder / "config.toml"


def load(file: Path, name: str) -> Environment:
    """Load one environment. Mistakes in the other environments are ignored."""
    tables = _read_tables(file)
    if name not in tables:
        known = f"It has {', '.join(tables)}." if tables else "Add a table [env.NAME] to it."
        raise UsageError(
            f"{file} has no environment {name!r}",
            code="unknown-environment",
            hint=_suggestion(name, tables) + known,
        )
    table = tables[name]
    if not isinstance(table, dict):
        raise invalid(file, f"env.{name} is not a table", "Put its keys under a line [env.NAME].")
    values = {key: _checked(file, name, key, value) for key, value in table.items()}
    if "registry" in values and values["registry"] != "-":
        if values.keys() & {"registry-read", "registry-write"}:
            problem = f"[env.{name}] has both a registry file and a registry command"
            raise invalid(file, problem, "Keep registry, or registry-read and registry-write.")
        values["registry"] = str(file.parent / paths.expand(values["registry"]))
    if "history" in values:
        values["history"] = str(file.parent / paths.expand(values["history"]))
    return Environment(name, file, values)


def names(file: Path) -> list[str]:
    return list(_read_tables(file))


def load_machine(file: Path) -> MachineSettings:
    table = _read(file).get("machine", {}) if file.exists() else {}
    if not isinstance(table, dict):
        raise invalid(file, "machine is not a table", "Put its keys under a line [machine].")
    for key in table.keys() - _MACHINE_KEYS:
        hint = _suggestion(key, _MACHINE_KEYS) + "The keys are add, leave-out and projects."
        raise invalid(file, f"[machine] has the unknown key {_shown(key)}", hint)
    add, leave_out = table.get("add", {}), table.get("leave-out", [])
    if not (isinstance(leave_out, list) and all(isinstance(each, str) for each in leave_out)):
        problem = "leave-out in [machine] is not a list of names"
        raise invalid(file, problem, 'Write it as leave-out = ["openclaw", "*@github.com/acme/*"].')
    if not isinstance(add, dict) or not all(
        re.fullmatch(r"[\w-]+", name) and isinstance(address, str) and "\0" not in address
        for name, address in add.items()
    ):
        hint = 'Under a line [machine.add], write each store as notes = "memory-tool:~/notes".'
        raise invalid(file, "add in [machine] does not give each store a name and an address", hint)
    projects = table.get("projects", {})
    if not (isinstance(projects, dict) and all(isinstance(e, str) for e in projects.values())):
        hint = 'Under a line [machine.projects], write "github.com/ada/new" = "github.com/ada/old".'
        raise invalid(file, "projects in [machine] does not give each project a name", hint)
    return MachineSettings(file, add, leave_out, projects)


def _read_tables(file: Path) -> dict[str, object]:
    if not file.exists():
        raise MemadminError(
            f"an environment was named, but there is no settings file at {file}",
            code="no-settings-file",
            hint="Write one there with a table [env.NAME], or set MEMADMIN_CONFIG to its path.",
        )
    tables = _read(file).get("env", {})
    if not isinstance(tables, dict):
        raise invalid(file, "env is not a table", "Begin each environment with [env.NAME].")
    return tables


def _read(file: Path) -> dict[str, object]:
    import tomllib  # here, so that a command with no environment starts quickly

    data = textinput.read_bytes(file, what="the settings file", limit=MAX_BYTES)
    text = textinput.decode(data, what=f"the settings file {file}")
    text = re.sub(r"(?<!\r)\r+\n|\r", "\n", text)
    # The time and memory that tomllib takes for a key such as a.b.c grow with its length squared.
    if re.search(rf"^(?:[^.\n]*+\.++){{{MOST_DOTS_IN_A_LINE + 1}}}", text, re.MULTILINE):
        problem = f"a line has more than the limit of {MOST_DOTS_IN_A_LINE} dots"
        raise invalid(file, problem, "Check that this is the right file.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _not_toml(file, text, str(error)) from None
    for key in (each for each in document if each not in _TABLES):
        hint = _suggestion(key, _TABLES) + "Every setting belongs under [env.NAME] or [machine]."
        raise invalid(file, f"{_shown(key)} is outside any environment", hint)
    return document


def _not_toml(file: Path, text: str, reason: str) -> MemadminError:
    if at := re.search(r"at line (\d+), column \d+\)$", reason):
        line = text.split("\n")[int(at[1]) - 1].replace("\t", " ")
        if character := invisible.first_in(line):
            problem = f"line {at[1]} has the invisible character {character}"
            return invalid(file, problem, "Type that line again, and do not paste it.")
    return invalid(
        file,
        f"it is not TOML: {reason}",
        'Write each setting as key = "value", with straight quotes. Put a value that has '
        "backslashes in single quotes.",
    )


def _checked(file: Path, name: str, key: str, value: object) -> str:
    if key not in KEYS:
        hint = _suggestion(key, KEYS) + f"The keys are {', '.join(KEYS)}."
        if re.search("token|secret|password", key, re.IGNORECASE):
            hint += (
                " Secrets do not belong in this file. Set api-token-command to a command that "
                "prints the token."
            )
        raise invalid(file, f"[env.{name}] has the unknown key {_shown(key)}", hint)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        problem = f"{key} in [env.{name}] is empty or is not text"
        raise invalid(file, problem, "Give it a value in quotes, or remove the line.")
    if CREDENTIAL.search(value) or URL_WITH_PASSWORD.search(value):
        problem = f"{key} in [env.{name}] holds a secret"
        raise invalid(
            file, problem, "Remove it from the file, and replace that secret with a new one."
        )
    return value.strip()


def _suggestion(typed: str, known: Collection[str]) -> str:
    import difflib  # only a mistake needs it

    close = difflib.get_close_matches(typed.lower(), known, n=1, cutoff=0.5)
    return f"Did you mean {close[0]}? " if close else ""


def _shown(key: str) -> str:
    return repr(key) if len(key) < 32 else "(too long to show)"  # it could be a pasted secret


def invalid(file: Path, problem: str, hint: str) -> MemadminError:
    return MemadminError(f"in the settings file {file}, {problem}", code="bad-settings", hint=hint)
