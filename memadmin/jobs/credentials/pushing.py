"""`registry push`: observe the script, plan, write, and confirm that the write arrived."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from memadmin.base.errors import Interrupted, MemadminError, NotVerified, Refused, Temporary
from memadmin.base.releases import (
    Release,
)
from memadmin.config import variables
from memadmin.credentials import history, marker, push, push_refusals, revocations, timestamps
from memadmin.credentials.deployment import Deployment, hashed_digest
from memadmin.credentials.history import ChangeKind, EntryChange, Event
from memadmin.credentials.push_record import PushFile, PushRecord
from memadmin.credentials.registry import Registry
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
    with closing(script.api.transport), PushFile(script.identity).locked():
        # Ask the Worker first, so that as little time as possible passes between reading the marker
        # and writing.
        release, no_answer = _ask_release(request)
        deployment = observe(script, warn=request.warn)
        # A Worker with no registry refuses every credential, so its silence is no cause for alarm.
        if no_answer and deployment.has_registry:
            request.warn(no_answer)
        plan = push.plan(
            request.registry,
            deployment,
            base=request.base,
            worker_release=release,
            overrides=request.overrides,
        )
        yield Push(request, script, deployment, release, plan)


@dataclass
class Push:
    request: PushRequest
    script: Script
    deployment: Deployment
    worker_release: Release | None
    plan: push.Plan
    accepted: bool = False  # whether Cloudflare has taken the registry

    @property
    def new_marker(self) -> str | None:
        return marker.of(self.plan.registry) if self.request.sets_marker else None

    @property
    def old_markers(self) -> list[str]:
        """The markers that the push removes."""
        return sorted(self.deployment.markers - {self.new_marker})

    def stop_if_refused(self) -> None:
        if self.plan.explanation:
            raise Refused.of_all(self.plan.explanation, details={})

    def execute(self) -> None:
        self._record_other_pushes()
        self.stop_if_refused()
        file, deployment = PushFile(self.script.identity), self.deployment
        record = PushRecord(
            pushed_at=timestamps.write(deployment.clocks.now),
            confirmed=False,
            entries=marker.hashed_entries(self.plan.registry),
            revoked=self.plan.revoked,
            earlier_markers=deployment.markers,
        )
        # Save the record first, so that the push is remembered even if its reply is lost. The
        # exception is --adopt: if that push fails, the script keeps its unknown registry, and a
        # record would wrongly claim that we know it.
        if self.plan.compared_with or not deployment.has_registry:
            file.save(record)
        try:
            self._write()
            self.accepted = True
            self._confirm_marker()
        except (MemadminError, KeyboardInterrupt) as error:
            if self.accepted or isinstance(error, Temporary | Interrupted | KeyboardInterrupt):
                self._record_push(confirmed=False)
            else:
                file.save(deployment.record)
            if isinstance(error, Temporary):
                error.message += "; the registry may or may not be deployed"
            raise
        file.save(replace(record, confirmed=True))
        self._record_push(confirmed=True)
        revocations.forget([hashed_digest(entry) for entry in self.plan.revived])
        self._fail_if_a_revocation_is_late()

    def _write(self) -> None:
        text = self.plan.registry.text.decode()
        markers: dict[str, str | None] = dict.fromkeys(self.old_markers)
        if self.new_marker:
            markers[self.new_marker] = marker.TEXT
        if markers:
            self.script.change_secrets({marker.REGISTRY_SECRET: text, **markers})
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
        """Add an event to the history for each marker that this machine did not set."""
        deployment = self.deployment
        noted: set[str] = set()
        for event in deployment.history.events:
            if event.target == deployment.destination:
                noted = {*noted, event.after} if event.action == "other-push" else {event.after}
        for name in sorted(deployment.markers - deployment.own_markers - noted):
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
                reason=history.without_secrets(self.request.reason, entries),
                confirmed=confirmed,
            )
        )

    def _append(self, event: Event) -> None:
        with warning_on_failure("the push is missing from the history", self.request.warn):
            history.append(event)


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
