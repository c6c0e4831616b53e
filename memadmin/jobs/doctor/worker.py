"""Checks the Worker, and the credential in MEMORY_PAT or MEMORY_API_KEY."""

from collections.abc import Iterator
from contextlib import closing

from memadmin.config import variables
from memadmin.jobs.doctor.check import Check, guarded
from memadmin.jobs.doctor.clients import check_mcp, check_oauth_metadata
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker, credential_from_environment


def check_worker(settings: Settings) -> Iterator[Check]:
    has_credential = bool(variables.worker_credential_variables())
    if not (variables.optional("MEMORY_SERVER_URL") or has_credential):
        yield Check(
            "worker",
            "skipped",
            "MEMORY_SERVER_URL is not set",
            "To check the Worker, set that variable to its address.",
        )
        return
    url = variables.server_url()
    worker = Worker(url, None, settings)
    with closing(worker.transport):
        worker.check_health()
        yield Check("worker", "ok", f"{worker.transport.base_url} is up")
        yield from check_oauth_metadata(worker)
    if has_credential:
        yield from guarded("credential", lambda: _credential(url, settings))
    else:
        detail = "this check needs a credential"
        yield Check("mcp handshake", "skipped", detail, "Set MEMORY_PAT or MEMORY_API_KEY.")


def _credential(url: str, settings: Settings) -> Iterator[Check]:
    worker = Worker(url, credential_from_environment(), settings)
    with closing(worker.transport):
        session = worker.session
        yield Check("credential", "ok", f"{session.entry_id} has {','.join(session.permissions)}")
        yield from check_mcp(worker)
