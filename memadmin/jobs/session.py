"""What every job that reads or moves memories needs: stores, workers and the journal."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from memadmin.archive.safety_copies import SafetyCopy, remove_expired
from memadmin.base.halt import Halt
from memadmin.base.words import Caution
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.opener import Opener
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.workers import Observer, Pool


@dataclass(frozen=True)
class Session:
    opener: Opener
    pool: Pool
    warnings: list[str] = field(default_factory=list)  # given so far
    safety_copies: list[SafetyCopy] = field(default_factory=list)  # made or planned so far
    # It does that only once, however many stores the command changes.
    remove_expired_safety_copies: Callable[[], None] = field(
        default_factory=lambda: cache(remove_expired)
    )

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self.pool.observer.note(Caution(text))


@contextmanager
def open_session(
    network: Network,
    *,
    passphrase: Callable[[], str],
    observer: Observer,
    halt: Halt,
    as_of: datetime | None = None,
) -> Iterator[Session]:
    with (
        Opener(
            network, passphrase=passphrase, notify=observer.note, halt=halt, as_of=as_of
        ) as opener,
        closing(Pool(network.concurrency, halt, observer)) as pool,
    ):
        yield Session(opener, pool)


def open_journal(*, to_change: bool) -> AbstractContextManager[Journal]:
    """Open the journal in the state folder. Without `to_change`, no file there is changed."""
    return closing(Journal(variables.state_dir(), scratch=not to_change))
