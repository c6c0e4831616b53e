"""Names a git repository by its remote, in the same way however the remote is spelled."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_SECTION = re.compile(r'\s*\[\s*(\w+)(?:\s+"(.*)")?\s*\]')
_SETTING = re.compile(r'\s*(\w+)\s*=\s*(?:"([^"]*)"|([^#;]*))')
_URL = re.compile(
    r"[a-z][a-z0-9+.-]*://(?:.*@(?=[^@/]*/))?(\[[^]]*\]|[^:/]*)(?::[0-9]*)?(/[^?#]*)", re.I
)
_LIKE_SCP = re.compile(r"(?:[^/]*@)?([^:/@]{2,}):(?!:)(.*)")  # one letter is a Windows drive
# What differs between the SSH and the HTTPS address of one repository on the usual hosts.
_SAME_REPOSITORY = (
    (r"^(ssh|altssh|www)\.", ""),
    (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
    (r"/_git/", "/"),
    (r"^([^/]+)/scm/", r"\1/"),
)


def remote_in(config: str, users_config: str = "") -> str | None:
    """Return the URL of `origin` in a repository's config, or else that of its first remote."""
    urls: dict[str, str] = {}
    short_forms: dict[str, str] = {}
    for section, name, key, value in _settings(f"{users_config}\n{config}"):
        if (section, key) == ("remote", "url") and value:
            urls.setdefault(name, value)
        elif (section, key) == ("url", "insteadof") and "://" not in value and "@" not in value:
            short_forms[value] = name
    url = urls.get("origin") or next(iter(urls.values()), None)
    if url and (short := max(filter(url.startswith, short_forms), key=len, default=None)):
        return short_forms[short] + url.removeprefix(short)
    return url


def name_of_remote(url: str) -> str | None:
    """Return a name such as github.com/ada/studio. It has no user, password, port or query."""
    if url.startswith(("/", "file://")):
        host, path = "file", url.removeprefix("file://")
    elif match := (_URL.match if "://" in url else _LIKE_SCP.fullmatch)(url):
        host, path = match[1], unquote(match[2])
    else:
        return None
    parts = [part for part in f"{host}/{path}".lower().split("/") if part]
    name = "/".join(parts).removesuffix(".git").removesuffix("/")
    for pattern, replacement in _SAME_REPOSITORY:
        name = re.sub(pattern, replacement, name)
    return name if host and "/" in name and name.isprintable() else None


def is_a_path(name: str) -> bool:
    """Whether a project's name is its path, and not a remote."""
    return name.startswith(("~", "/"))


def _settings(config: str) -> Iterator[tuple[str, str, str, str]]:
    section, name = "", ""
    for line in config.splitlines():
        if heading := _SECTION.match(line):
            section, name = heading[1].lower(), heading[2] or ""
        elif setting := _SETTING.match(line):
            yield section, name, setting[1].lower(), (setting[2] or setting[3] or "").strip()
