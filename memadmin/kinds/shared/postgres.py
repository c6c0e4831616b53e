"""Connects to PostgreSQL and explains its errors, without ever repeating the URL's password."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memadmin.base import paths
from memadmin.base.errors import MemadminError, Temporary
from memadmin.config import variables
from memadmin.kinds.store import Rejected, Stored, Unanswered
from memadmin.model.record import Record

# Row security would silently hide rows. With it switched off, such a query fails instead.
SESSION = "SET TIME ZONE 'UTC'; SET extra_float_digits = 3; SET row_security = off"
HAS_PGVECTOR = """
SELECT to_regtype('vector') IS NOT NULL OR (
    NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'vector') AND EXISTS (
        SELECT FROM pg_available_extension_versions
        WHERE name = 'vector' AND (trusted OR current_setting('is_superuser')::boolean)
    )
) AS available
"""

_FILE_SETTINGS = ("passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl")


class _Cause(NamedTuple):
    pattern: str
    explanation: str
    remedy: str = "Check {variable}."
    is_temporary: bool = False


# A failure to connect has no SQLSTATE, so its text must tell. The first match counts, and the
# order matters: libpq may try with TLS and then without, and reports both failures together.
_CAUSES = (
    _Cause(
        "too many (connections|clients)|connection slots|no more connections",
        "its limit on connections is reached",
        "Wait for other clients to leave or raise the limit, then run this again.",
        is_temporary=True,
    ),
    _Cause(
        "the database system is|terminating connection|out of memory",
        "it is starting, stopping or recovering",
        "Wait until it is up, then run this again.",
        is_temporary=True,
    ),
    _Cause("password authentication failed", "it refused the password, or has no such user"),
    _Cause("no password supplied", "it wants a password, and the URL has none"),
    _Cause('role "" does not exist', "it has no such user"),
    _Cause("not permitted to log in", "this user may not log in", "Use a role that has LOGIN."),
    _Cause('database "" does not exist', "it has no such database"),
    _Cause(
        "permission denied for database",
        "this user may not connect to that database",
        "Have its owner run GRANT CONNECT ON DATABASE, or use another role in {variable}.",
    ),
    _Cause(
        "certificate verify failed|root certificate file|does not match host name",
        "its certificate could not be verified",
        "Check the host in {variable}, and give the CA's file there as sslrootcert=FILE.",
    ),
    _Cause(
        "pg_hba",
        "its pg_hba.conf does not admit this user from this host",
        "Check the user, database and sslmode in {variable} against the server's pg_hba.conf.",
    ),
    _Cause("does not support SSL", "it has no TLS, which the URL's sslmode requires"),
    _Cause(
        "channel binding|authentication method requirement|GSSAPI encryption required",
        "the login cannot meet the URL's channel_binding, require_auth or gssencmode",
        "Correct that parameter in {variable}, or set the server up to meet it.",
    ),
    _Cause(
        "session is (not )?read-only|server is (not )?in hot standby mode",
        "it is not the kind of server that the URL's target_session_attrs asks for",
        "Check the hosts in {variable}. If a failover is under way, run this again after it.",
        is_temporary=True,
    ),
    _Cause("invalid sslmode", "the URL's sslmode is not one that libpq knows"),
    _Cause(
        "invalid .*value|bad value|could not match|weak sslmode|private key file|"
        "definition of service|service file",
        "libpq cannot use one of the URL's parameters",
    ),
    _Cause(
        "resolve host|translate host name",
        "its name cannot be resolved",
        "Check the host in {variable} and the network, then run this again.",
        is_temporary=True,
    ),
)
_UNREACHABLE = _Cause(
    "",
    "it is unreachable, or not accepting connections",
    "Check {variable} and that the server is up, then run this again.",
    is_temporary=True,
)


class Unstorable(MemadminError):
    """The server refused a row for what it holds."""

    code = "database-error"


class Locked(Temporary):
    """The statement gave up waiting for a lock, so its transaction changed nothing."""

    code = "locked"


def connect(variable: str, *, purpose: str, timeout: float) -> psycopg.Connection[Any]:
    """Connect to the URL in a variable. Outside a `transaction()`, each statement commits.

    `timeout` bounds the wait for the connection, and each later wait for a lock.
    """
    settings = _parse(variables.required(variable, purpose=purpose), variable)
    seconds = max(1, math.ceil(min(timeout, 3600)))
    # The keepalives end a wait for a server whose machine or network has gone.
    patience = {"connect_timeout": seconds, "keepalives_idle": seconds, "keepalives_interval": 2}
    try:
        db = psycopg.connect(**{**patience, **settings, "client_encoding": "UTF8"}, autocommit=True)
    except (psycopg.Error, UnicodeError) as error:
        raise _cannot_connect(str(error), settings, variable) from None
    try:
        milliseconds = max(1, math.ceil(min(timeout, 86_400) * 1000))  # 0 would mean no limit
        db.execute(f"SET lock_timeout = {milliseconds:d}")
    except psycopg.Error as error:
        db.close()
        raise explain(error, "PostgreSQL") from None
    return db


def explain(error: psycopg.Error, database: str) -> MemadminError:
    """Explain a failed statement by its SQLSTATE alone, since its message may quote a row."""
    answer = f"{database} answered {type(error).__name__}"
    if isinstance(error, psycopg.errors.ForeignKeyViolation):
        return Unstorable(answer, hint="A foreign key ties the row to another table.")
    if (error.sqlstate or "").startswith(("22", "23", "54")):
        return Unstorable(answer, hint="The row does not suit the table.")
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return Locked(
            f"another session kept a lock in {database} for longer than --timeout",
            hint="Find it in pg_stat_activity and let it finish, then run this again to resume.",
        )
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        message, hint = f"{database} is read-only", "Give the primary server, and not a replica."
    elif isinstance(error, psycopg.errors.InsufficientPrivilege):
        message = f"this role lacks a privilege in {database}, or row security hides rows from it"
        hint = "Use the role that the memory server uses, which owns the table."
    elif isinstance(error, psycopg.OperationalError):
        hint = "Check the database, then run this again to resume."
        return Temporary(answer, code="unavailable", hint=hint)
    else:
        message, hint = answer, "Check that the table is as the memory server made it."
    return MemadminError(message, code="database-error", hint=hint)


def database_of(db: psycopg.Connection[Any]) -> str:
    """Return `HOST:PORT/DATABASE`, with one spelling for this machine."""
    host = "127.0.0.1" if db.info.hostaddr in ("127.0.0.1", "::1") else db.info.host
    return f"{host}:{db.info.port}/{db.info.dbname}"


def outcomes_of(
    records: Sequence[Record], commit: Callable[[Sequence[Record]], Sequence[Stored | Rejected]]
) -> Iterator[Stored | Rejected | Unanswered]:
    """Yield what became of each record. `commit` stores some of them in one transaction."""
    try:
        outcomes = commit(records)
    except Locked:
        raise
    except Temporary as lost_connection:  # the transaction may have committed all the same
        yield from [Unanswered(lost_connection.message)] * len(records)
        raise
    except Unstorable as error:
        if len(records) == 1:
            yield Rejected(error.message)
        else:  # find the row at fault, and keep the others
            yield from outcomes_of(records[: len(records) // 2], commit)
            yield from outcomes_of(records[len(records) // 2 :], commit)
    else:
        yield from outcomes


def _parse(url: str, variable: str) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        raise _not_a_url(variable) from None
    # An unescaped @ or / in the password leaves part of it in a field that messages show.
    if "@" in f"{settings.get('host')}{settings.get('dbname')}":
        raise _not_a_url(variable)
    for port in filter(None, settings.get("port", "").split(",")):  # empty means the default
        if not re.fullmatch("[0-9]{1,5}", port) or int(port) > 65535:
            raise _not_a_url(variable)
    for name in _FILE_SETTINGS:
        if settings.get(name, "").startswith("~"):
            settings[name] = str(paths.expand(settings[name]))
    return settings


def _not_a_url(variable: str) -> MemadminError:
    return MemadminError(
        f"{variable} is not a PostgreSQL URL",
        code="bad-url",
        hint="Give postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the "
        "password percent-encoded, and only the parameters that libpq knows.",
    )


def _cannot_connect(report: str, settings: dict[str, Any], variable: str) -> MemadminError:
    cause = _cause_of(report)
    hosts = settings.get("host", "the default socket").split(",")
    ports = settings.get("port", "").split(",")
    ports = ports if len(ports) == len(hosts) else ports[:1] * len(hosts)
    servers = (f"{host}:{port}" if port else host for host, port in zip(hosts, ports, strict=True))
    message = f"cannot connect to PostgreSQL at {', '.join(servers)}: {cause.explanation}"
    hint = cause.remedy.format(variable=variable)
    if cause.is_temporary:
        return Temporary(message, code="unavailable", hint=hint)
    return MemadminError(message, code="database-refused", hint=hint)


def _cause_of(report: str) -> _Cause:
    # A user, host or database may be called anything, so quoted names are not searched.
    without_names = re.sub(r"'[^'\n]*'", "''", re.sub(r'"[^"\n]*"', '""', report))
    for cause in _CAUSES:
        if re.search(cause.pattern, without_names):
            return cause
    if answer := re.search(r"FATAL: +(.*)", report):  # another reason, or in another language
        return _Cause("", f"it answered: {answer[1]}")
    return _UNREACHABLE
