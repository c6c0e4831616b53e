"""The names of the stores in `machine:` and in a hub, which are the same on every machine.

A name is the store's kind, then /PART if the program has several stores, then @PROJECT if the store
belongs to a project:

    openclaw
    claude-code/agents/reviewer
    claude-code@github.com/ada/studio
    instructions/claude-code@~/notes
"""

import re

from memadmin.model.names import escape, unescape

# What some system refuses in a file's name, and the two signs that `folder_of` uses itself.
_UNSAFE_IN_A_FOLDER = re.compile(r'[%+<>:"\\|?*\x00-\x1f\x7f\ud800-\udfff]| \Z')


def store_name(kind: str, part: str, project: str | None = None) -> str:
    return (
        kind + (f"/{part.removeprefix('/')}" if part else "") + (f"@{project}" if project else "")
    )


def kind_in(name: str) -> str:
    return re.split("[/@]", name, maxsplit=1)[0]


def folder_of(name: str) -> str:
    """Return the name as one folder's name, which a person can still read."""
    return re.sub(r"\.\Z", "%2E", escape(name, _UNSAFE_IN_A_FOLDER)).replace("/", "+")


def name_of_folder(folder: str) -> str | None:
    """Reverse `folder_of`. Return None for a folder that it has not named."""
    name = unescape(folder.replace("+", "/"))
    return name if folder_of(name) == folder else None
