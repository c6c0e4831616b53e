"""Stops a command dead, just before or after a change of the journal."""

import itertools
from contextlib import contextmanager

from memadmin.transfer.journal.database import Journal


class Killed(BaseException):
    """Nothing in memadmin catches this, and no later change reaches the journal."""


def die(*_, **__):
    raise Killed


@contextmanager
def dying_at(moment, monkeypatch):
    moments, changing = itertools.count(), Journal.changing

    def tick():
        if next(moments) >= moment:
            raise Killed

    @contextmanager
    def watched(journal):
        tick()
        with changing(journal) as db:
            yield db
        tick()

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "changing", watched)
        yield
