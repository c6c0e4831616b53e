"""`registry push`: observe the script, plan, write, and confirm that the write arrived."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from memadmin.base import files
from memadmin.base.errors import Interrupted, MemadminError, NotVerified, Refused, Temporary
from memadmin.base.releases import Release
from memadmin.config import variables
from memadmin.credentials import events, marker, push, push_refusals, tombstones
from memadmin.credentials.deployment import Deployment
from memadmin.credentials.events import ChangeKind, EntryChange, Event
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import Registry
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials.editing import Warn, warning_on_failure
from memadmin.jobs.credentials.observing import observe
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker, credential_from_environment

_WORKER_TIMEOUT_SECONDS = 3  # a Worker that is down must not hold up a revocation for long


@dataclass(frozen=True)
class PushRequest:
    registry: Registry
    location: Location
    script: str
    base: Registry | None
    overrides: push.Overrides
    sets_marker: bool
    reason: str | None
    settings: Settings
    warn: Warn


@contextmanager
def prepare(request: PushRequest) -> Iterator["Push"]:
    """Plan the push, and hold a lock so that this machine starts no other push to the script."""
    script = Script(Cloudflare(request.settings), request.script)
    name = hashlib.sha256(script.identity.encode()).hexdigest()[:32]
    lock = files.make_private_dir(variables.state_dir() / "locks") / f"push-{name}.lock"
    with closing(script.api.transport), files.locked(lock, what=script.identity, wait=60):
        history_file = HistoryFile.open(request.location, request.registry)
        # Ask the Worker first, so that as little time as possible passes between reading the marker
        # and writing.
        release, no_answer = _ask_release(request)
        deployment = observe(script, history_file.history)
        # A Worker with no registry refuses every credential, so its silence is no cause for alarm.
        if no_answer and deployment.has_registry:
            request.warn(no_answer)
        plan = push.Plan(request.registry, deployment, request.base, release, request.overrides)
        yield Push(request, script, history_file, plan)


@dataclass
class Push:
    request: PushRequest
    script: Script
    history_file: HistoryFile
    plan: push.Plan
    accepted: bool = False  # whether Cloudflare has taken the registry

    @property
    def deployment(self) -> Deployment:
        return self.plan.deployment

    @property
    def new_marker(self) -> str | None:
        return marker.of(self.plan.registry) if self.request.sets_marker else None

    @property
    def old_markers(self) -> list[str]:
        """The markers that the push removes."""
        return sorted(self.deployment.markers - {self.new_marker})

    def stop_if_refused(self) -> None:
        if refusals := self.plan.refusals():
            raise Refused.of_all(refusals, details={})

    def execute(self) -> None:
        self.stop_if_refused()
        self._record_other_pushes()
        try:
            self._write()
            self.accepted = True
            self._confirm_marker()
        except (MemadminError, KeyboardInterrupt) as error:
            if self.accepted or isinstance(error, Temporary | Interrupted | KeyboardInterrupt):
                self._record_push(confirmed=False)
            if isinstance(error, Temporary):
                error.message += "; the registry may or may not be deployed"
            raise
        self._record_push(confirmed=True)
        self._fail_if_a_revocation_is_late()

    def _write(self) -> None:
        text = self.plan.registry.text.decode()
        old = [*self.old_markers, *map(tombstones.name_of, self.deployment.tombstones)]
        others: dict[str, str | None] = dict.fromkeys(old)  # None deletes a secret
        if self.new_marker:
            others[self.new_marker] = marker.TEXT
            others |= dict.fromkeys(map(tombstones.name_of, self.plan.tombstones), tombstones.TEXT)
        if others:
            self.script.change_secrets({marker.REGISTRY_SECRET: text, **others})
        else:
            self.script.put_secret(marker.REGISTRY_SECRET, text)

    def _confirm_marker(self) -> None:
        """Check that the script now has this push's marker, and no other.

        Cloudflare cannot refuse the second of two simultaneous pushes, but they leave two markers.
        """
        wanted = {self.new_marker} if self.new_marker else set()
        for _ in self.script.api.transport.attempts():
            found = marker.among(self.script.list_secrets().names)
            if found == wanted:
                return
            if found - wanted - self.deployment.markers:
                raise NotVerified(
                    "someone else pushed at the same time, so the Worker may have either registry",
                    code="pushes-crossed",
                    hint="Agree with them on one registry that has both sets of changes, and push "
                    "it with --replace-marker.",
                )
        raise NotVerified(
            "Cloudflare accepted the push, but the script's list of secrets does not show it yet",
            code="push-not-seen",
            hint="Run the same command again.",
        )

    def _fail_if_a_revocation_is_late(self) -> None:
        if self.plan.late_revocations:
            raise NotVerified(
                "the registry was pushed, but "
                + push_refusals.late_revocations(self.plan.late_revocations),
                code="revocation-not-in-force",
                hint=push_refusals.HOW_TO_REVOKE_ON_TIME,
            )

    def _record_other_pushes(self) -> None:
        """Add an event for each of the script's markers that the history does not expect."""
        deployment = self.deployment
        expected: set[str] = set()
        for event in sorted(deployment.history.events, key=lambda event: event.at):
            if event.target == deployment.destination or event.action == "emit":
                is_certain = event.confirmed and event.action != "other-push"
                expected = {event.after} if is_certain else {*expected, event.after}
        for name in sorted(deployment.markers - expected):
            self._append(Event("other-push", deployment.destination, before=None, after=name))

    def _record_push(self, *, confirmed: bool) -> None:
        plan = self.plan
        kinds: dict[str, ChangeKind] = {change.id: change.kind for change in plan.changes}
        removed = [entry for entry in plan.before.entries if kinds.get(entry.id) == "removed"]
        entries = [*plan.registry.entries, *removed]
        self._append(
            Event(
                "push",
                self.deployment.destination,
                before=min(self.deployment.markers, default=None),
                after=marker.of(plan.registry),
                entries=[EntryChange.of(e, kinds.get(e.id, "unchanged")) for e in entries],
                registry_version=plan.registry.version,
                revoked=plan.newly_revoked,
                revived=[entry.fingerprint for entry in plan.revived],
                reason=events.without_secrets(self.request.reason, entries),
                confirmed=confirmed,
            )
        )

    def _append(self, event: Event) -> None:
        with warning_on_failure("the push is missing from the history", self.request.warn):
            self.history_file.append(event)


def _ask_release(request: PushRequest) -> tuple[Release | None, str | None]:
    """Return the Worker's release, or else a warning if it was asked and did not give it.

    It is asked only about a version 3 registry, and only if its address and a credential are set.
    """
    if request.registry.version != 3 or not variables.optional("MEMORY_SERVER_URL"):
        return None, None
    timeout = min(request.settings.timeout, _WORKER_TIMEOUT_SECONDS)
    settings = replace(request.settings, timeout=timeout)
    no_answer = None
    for variable in variables.worker_credential_variables():  # an old Worker refuses the PAT
        with warning_on_failure("the Worker could not be asked for its release", request.warn):
            worker = Worker(variables.server_url(), credential_from_environment(variable), settings)
            with closing(worker.transport):
                if release := worker.release():
                    return release, None
            no_answer = (
                f"the Worker at {worker.transport.host} did not give its release. It may be down, "
                "or it may not accept the credential in MEMORY_PAT or MEMORY_API_KEY. A Worker "
                "older than 3.1.0 refuses every PAT."
            )
    return None, no_answer
