"""Turns a page into HTML, and writes it to a file that only its owner can read."""

import base64
import hashlib
import os
from importlib import resources
from pathlib import Path

import jinja2
from markupsafe import Markup

from memadmin.base import files, invisible, times, words
from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables
from memadmin.model import secrets
from memadmin.pages.page import Page

_SIGNATURE = b'<meta name="generator" content="memadmin">'


def check_destination(path: Path) -> None:
    """Refuse a path that cannot take the page, or that holds anything but an earlier page."""
    if (path.exists() and not path.is_file()) or not os.access(path.resolve().parent, os.W_OK):
        raise MemadminError(
            f"the page {path} cannot be written",
            code="io-error",
            hint="Name a file in a folder that exists, and that you can write to.",
        )
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            is_a_page = _SIGNATURE in file.read(200)
        if not is_a_page:
            raise Refused(
                f"{path} exists and is not a page that memadmin wrote, so it was not replaced",
                code="file-exists",
                hint="Choose another name.",
            )


def write(page: Page, path: Path) -> None:
    check_destination(path)  # again, since a run can take hours
    files.replace(path, _html(page).encode())


def _html(page: Page) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("memadmin.pages"),
        autoescape=True,
        finalize=_safe_to_show,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": words.count, "commas": "{:,}".format}
    style, script = _own_code("style.css"), _own_code("search.js")
    # The browser fetches nothing, and runs no style or script but these two.
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.get_template(page.template).render(
        page.content,
        page=page,
        policy=Markup(policy),
        style=style,
        script=script,
        now=times.now(),
        operator=variables.operator(),
    )


def _safe_to_show(value: object) -> object:
    """Hide secrets and spell out invisible characters, in every value that a template prints."""
    if isinstance(value, Markup | int | float):
        return value
    return invisible.escape(secrets.redact_text(str(value)))


def _own_code(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("templates", name).read_text("utf-8"))


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
