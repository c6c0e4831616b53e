"""`token verify --server`: asks the running Worker about a secret."""

import time
from contextlib import closing
from dataclasses import dataclass

from memadmin.credentials.secret import Secret
from memadmin.credentials.verdict import Verdict
from memadmin.net.transport import NoAnswer, Settings
from memadmin.net.worker import Worker

_POLL_SECONDS = 1


@dataclass(frozen=True)
class VerifyRequest:
    secret: Secret
    address: str
    required: tuple[str, ...]
    expect_accepted: bool
    wait: float
    settings: Settings


def ask_worker(request: VerifyRequest) -> Verdict:
    """Ask until the answer is the expected one, or `wait` seconds have passed."""
    worker = Worker(request.address, request.secret.text, request.settings)
    deadline = time.monotonic() + request.wait
    with closing(worker.transport):
        while True:
            try:
                verdict = _ask(worker).requiring(request.required)
                if verdict.accepted == request.expect_accepted or time.monotonic() >= deadline:
                    return verdict
            except NoAnswer:  # an outage is never taken for a refusal
                if time.monotonic() >= deadline:
                    raise
            time.sleep(max(0, min(_POLL_SECONDS, deadline - time.monotonic())))


def _ask(worker: Worker) -> Verdict:
    session = worker.ask_session()
    if not session:
        return Verdict("unauthorized", "the Worker answered 401, and does not say why")
    return Verdict(
        entry={"id": session.entry_id, "kind": session.kind, "permissions": session.permissions}
    )
