"""Commands for a migration of the profile `team`, and a way to kill one at a chosen request."""

import signal

from memadmin.base.profiles import current_name
from tests.support.commands import fork, kill
from tests.support.service import QUICK
from tests.support.stores import sqlite


def named(owner, scope="team"):
    return ("--owner-sub", owner, "--logical-scope", scope, "--json", *QUICK)


def plan(owner, *more, scope="team"):
    return ("migrate", "legacy-scope", *named(owner, scope), *more)


def migrate(owner, *more, scope="team"):
    return plan(owner, "--execute", "--confirm-exclusive-owner", owner, *more, scope=scope)


def undo(owner, *more):
    return ("migrate", "undo", *named(owner), *more)


def target(owner, scope="team"):
    return current_name(owner, scope)


def kill_at(service, command, action, *, after=0, profile=""):
    """Kill the command when it makes that request, which the service still carries out."""
    process = fork(*command)
    service.on(action, lambda _: kill(process), after=after, profile=profile)
    process.start()
    process.join(60)
    assert process.exitcode == -signal.SIGKILL
    service.calm()


def all_records(service, profile):
    """The contents of every record, hidden ones too."""
    sql = "SELECT content FROM memories WHERE profile = ? ORDER BY 1"
    return [content for (content,) in sqlite(service.sandbox.path, sql, profile)]
