"""Tells the files that tools and operating systems leave in a folder from its memories."""

import re
from functools import lru_cache

from memadmin.model import carriers

# Each pattern matches one whole name in a path. If that name is a folder's, everything inside the
# folder is a tool file too. Before you add a pattern for a Markdown file, see the shortcut in
# `is_tool_file`.
_REPOSITORIES = r"\.(git|hg|svn|bzr|jj|sl|pijul)|_darcs"
_NAMES = (
    # Version control
    _REPOSITORIES,
    r"\.git(ignore|attributes|modules|keep|-credentials)|\.hg(ignore|tags)",
    # Variables, which often hold secrets
    r"\.env(\.[^/]*|rc)?",
    # Editors
    r"\.(idea|vscode|obsidian|ipynb_checkpoints)",
    r"\.[^/]+\.(sw[a-p]|kate-swp)|[^/]+~|\#[^/]+\#|\.\#[^/]+|\.~lock\.[^/]+\#|~\$[^/]+",
    # macOS
    r"\.DS_Store|\._[^/]+|__MACOSX|\.AppleDouble|\.LSOverride|\.localized|Icon\r",
    r"\.Spotlight-V100|\.fseventsd|\.TemporaryItems|\.DocumentRevisions-V100|\.Trashes",
    # Windows
    r"(eh)?thumbs\.db|desktop\.ini|\$RECYCLE\.BIN|System Volume Information",
    r"[^/]+:Zone\.Identifier",
    # Linux and file servers
    r"\.directory|\.Trash(-[0-9]+)?|lost\+found|\.nfs[0-9a-f]{8,}|\.fuse_hidden[0-9a-f]+|@eaDir",
    *carriers.OWN_NAMES,
)
# Windows ignores dots and spaces at the end of a name.
_TOOL_NAME = re.compile(rf"(?:{'|'.join(_NAMES)})[. ]*", re.IGNORECASE)
_FOR_SECRETS = re.compile(
    r"(?:\.env|(?:^|/)\.(?:env\.[^/]*|envrc|git-credentials))[. ~]*\Z", re.IGNORECASE
)
_IN_REPOSITORY = re.compile(rf"(?:^|/)(?:{_REPOSITORIES})(?:/|\Z)", re.IGNORECASE)


def is_tool_file(path: str) -> bool:
    """Whether a relative path belongs to version control, an editor, a carrier or the system.

    Letter case is ignored, since on many disks `.GIT/config` is the same file as `.git/config`.
    """
    folder, _, name = path.rpartition("/")
    if _is_tool_folder(folder) or carriers.original_of_conflict_copy(name):
        return True
    # Most memories have a name of this shape, and no other tool file has. This is quicker to see.
    if name.endswith(".md") and name[0].isalnum():
        return False
    is_variables = name.lower().endswith(".env")  # such as prod.env
    return is_variables or bool(_TOOL_NAME.fullmatch(name) or carriers.evicted_file(name))


@lru_cache(maxsize=1024)  # a listing asks about the same folder for each file in it
def _is_tool_folder(folder: str) -> bool:
    return any(map(_TOOL_NAME.fullmatch, folder.split("/")))


def is_for_secrets(path: str) -> bool:
    """Whether a tool file is one whose purpose is to hold secrets, such as `.env`."""
    return bool(_FOR_SECRETS.search(path))


def is_version_control(path: str) -> bool:
    """Whether a relative path is, or lies inside, a repository's own folder, such as `.git`."""
    return bool(_IN_REPOSITORY.search(path))
