"""Connects to PostgreSQL without ever repeating its URL, which holds a password."""

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from memadmin.base.errors import MemadminError, Temporary
from memadmin.config import variables

_LASTING_CAUSES = {
    "SSL": "it and the URL's sslmode do not agree",
    "sslmode": "the URL's sslmode is not one that libpq knows",
    "password": "it refused the password",
    "pg_hba": "it does not admit this user from this host",
    "role ": "it has no such user",
    "does not exist": "it has no such database",
}


def connect(variable: str) -> psycopg.Connection[Any]:
    url = variables.required(variable, purpose="OpenCode Memory's PostgreSQL URL")
    try:
        settings: dict[str, Any] = conninfo_to_dict(url)
        # An unescaped @ or / in the password leaves part of it in another field.
        if "@" in f"{settings.get('host')}{settings.get('dbname')}":
            raise ValueError
        ports = [int(port) for port in str(settings.get("port", 5432)).split(",")]
    except (psycopg.Error, ValueError):
        raise MemadminError(
            f"{variable} is not a PostgreSQL URL",
            code="bad-url",
            hint="Give postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the "
            "password percent-encoded, and only the parameters that libpq knows.",
        ) from None
    try:
        return psycopg.connect(**{"connect_timeout": 10, **settings, "client_encoding": "UTF8"})
    except psycopg.Error as error:
        server = f"PostgreSQL at {settings.get('host', 'the default socket')}:{ports[0]}"
        for sign, cause in _LASTING_CAUSES.items():
            if sign in str(error):
                raise MemadminError(
                    f"cannot connect to {server}: {cause}",
                    code="database-refused",
                    hint=f"Check {variable}.",
                ) from None
        raise Temporary(
            f"cannot connect to {server}: it is unreachable, or not accepting connections",
            code="unavailable",
            hint=f"Check {variable} and that the server is up, then run this again.",
        ) from None
