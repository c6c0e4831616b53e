"""Plans a push, and refuses one that would lock someone out or let someone back in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from memadmin.base.errors import Refused
from memadmin.base.releases import FIRST_RELEASE_WITH_PATS, Release
from memadmin.credentials import changes, history, marker, push_refusals, timestamps, tombstones
from memadmin.credentials.changes import Change
from memadmin.credentials.deployment import Base, Deployment, Relation
from memadmin.credentials.events import Revocations
from memadmin.credentials.registry import Entry, Registry


@dataclass(frozen=True)
class Overrides:
    """The refusals that the operator has lifted."""

    first_push: bool = False
    adopt: bool = False
    replace_marker: bool = False
    drop: tuple[str, ...] = ()
    revive: tuple[str, ...] = ()
    unchecked_worker: bool = False


@dataclass(frozen=True)
class Plan:
    """A registry compared with the deployed one: what would change, and what forbids that."""

    registry: Registry
    deployment: Deployment
    given_base: Registry | None  # from --base
    worker_release: Release | None
    overrides: Overrides

    @cached_property
    def base(self) -> Base | None:
        if self.given_base:
            return Base(self.given_base, marker.of(self.given_base), "--base")
        return self.deployment.base_for(self.registry)

    @property
    def before(self) -> Registry:
        return self.base.registry if self.base else Registry()

    @cached_property
    def changes(self) -> list[Change]:
        pruned = [entry.id for entry in self._dropped if self._was_revoked(entry)]
        return changes.compare(self.before, self.registry, now=self._now, revoked_and_pruned=pruned)

    @cached_property
    def revived(self) -> list[Entry]:
        """The entries whose secret was revoked, and would work again."""
        known = [*self.deployment.history.revoked.items(), *self._revoked_by_others]
        return history.revived(self.registry, history.earliest(known), now=self._now)

    @property
    def newly_revoked(self) -> Revocations:
        """The revocations for the history to keep, besides those that the registry shows."""
        ended = [entry for entry in self._dropped if not self._still_works(entry)]
        found = [*self._revoked_by_others, *((entry.fingerprint, self._now) for entry in ended)]
        known, revived = self.deployment.history.revoked, {e.fingerprint for e in self.revived}
        return history.earliest(
            (key, since)
            for key, since in found
            if key not in revived and since < known.get(key, timestamps.NEVER)
        )

    @property
    def tombstones(self) -> set[str]:
        """The tombstones that the script is to have afterwards."""
        past = self.deployment.history
        revoked = {**past.revoked, **self.newly_revoked}
        return tombstones.needed(
            self.registry, marker.of(self.registry), past, revoked, now=self._now
        )

    @property
    def late_revocations(self) -> list[Entry]:
        return [e for e in self.deployment.late_revocations(self.registry) if e not in self.revived]

    def refusals(self, *, for_each_entry: bool = False) -> list[Refused]:
        """Return one refusal for each cause, or for programs one for each cause and entry."""
        drops = [
            entry.id
            for entry in self._dropped
            if not self._was_revoked(entry) and entry.id not in self.overrides.drop
        ]
        causes = [
            (push_refusals.would_drop, drops),
            (push_refusals.would_revive, self._unapproved(self.revived)),
            (push_refusals.may_revive, self._unapproved(self._of_unknown_origin)),
        ]
        found = [*self._marker_refusals(), *self._worker_refusals()]
        if for_each_entry:
            return found + [refuse([name]) for refuse, ids in causes for name in ids]
        elsewhere = self.deployment.other_destination_of(self.registry)
        shares_a_secret = any(map(self.registry.with_secret_of, self.before.entries))
        if not shares_a_secret and (len(drops) > 1 or (drops and elsewhere)):
            found.append(push_refusals.wrong_environment(drops, elsewhere))
            del causes[0]
        return found + [refuse(ids) for refuse, ids in causes if ids]

    def warnings(self) -> Iterator[str]:
        if self.given_base:
            for entry in self._removed_by_others:
                yield (
                    f"{entry.id} worked in the last push that the history has, but --base lacks "
                    "it. Check that --base is up to date."
                )
        if not self.base and (elsewhere := self.deployment.other_destination_of(self.registry)):
            yield f"this registry was last pushed to {elsewhere}. Is this the right environment?"
        if not self._live_in(self.registry):
            yield (
                "every entry is expired or revoked, so the Worker will refuse every PAT and API "
                "key."
            )

    @property
    def _now(self) -> datetime:
        return self.deployment.clocks.now

    @cached_property
    def _relation(self) -> Relation:
        return self.deployment.relation_of(self.registry)

    def _live_in(self, registry: Registry) -> list[Entry]:
        return [entry for entry in registry.entries if entry.is_live(now=self._now)]

    def _unapproved(self, revived: Sequence[Entry]) -> list[str]:
        return [entry.id for entry in revived if entry.id not in self.overrides.revive]

    def _was_revoked(self, entry: Entry) -> bool:
        """Whether it is meant to stop by now, so that dropping it needs no --allow-drop."""
        past = self.deployment.history
        since = past.revoked.get(entry.fingerprint)
        return bool(since and (since <= self._now or entry.fingerprint in past.revoked_at_once))

    def _still_works(self, entry: Entry) -> bool:
        kept = self.registry.with_secret_of(entry)
        return bool(kept and kept.is_live(now=self._now))

    @cached_property
    def _dropped(self) -> list[Entry]:
        """The working entries that the push removes, makes expired or gives another kind."""

        def is_dropped(entry: Entry) -> bool:
            kept = self.registry.with_secret_of(entry)
            return not kept or kept.kind != entry.kind or kept.expires <= self._now

        return list(filter(is_dropped, self._live_in(self.before)))

    @cached_property
    def _removed_by_others(self) -> list[Entry]:
        """The entries that were pushed, and that a push outside this history has since removed."""
        last = self.deployment.last_push
        if not (last and self.base):
            return []
        return [e for e in self._live_in(last.registry) if not self.before.with_secret_of(e)]

    @property
    def _revoked_by_others(self) -> list[tuple[str, datetime]]:
        edits = self.deployment.history.unpushed_edits(marker.of(self.registry))
        marked = self.deployment.tombstones - {key for edit in edits for key in edit.revived}
        gone = {*marked, *(entry.fingerprint for entry in self._removed_by_others)}
        return [*history.disabled_in(self.before), *((key, self._now) for key in gone)]

    @cached_property
    def _of_unknown_origin(self) -> list[Entry]:
        """The new entries that may be old ones, which were revoked and pruned out of sight.

        A whole history would know of that. Otherwise an entry is new for certain only if an edit
        added it after the deployed registry was made.
        """
        past = self.deployment.history
        if not self.base or past.is_whole(up_to=self.base.marker):
            return []
        later = past.descendants(self.base.marker)
        edits = [event for event in past.events if event.is_edit and event.before in later]
        added = {
            (e.id, e.fingerprint) for edit in edits for e in edit.entries if e.change == "added"
        }
        return [
            entry
            for entry in self._live_in(self.registry)
            if not self.before.with_secret_of(entry)
            and not added & {(entry.id, entry.fingerprint), (entry.id, None)}
            and entry not in self.revived
        ]

    def _marker_refusals(self) -> Iterator[Refused]:
        """Yield a refusal unless the push is a fast-forward from what the script has."""
        deployment, overrides = self.deployment, self.overrides
        is_understood = self.base or self._relation is Relation.AHEAD
        if not overrides.replace_marker and (conflict := self._conflict()):
            yield conflict
        elif deployment.has_registry and not (is_understood or overrides.adopt):
            yield push_refusals.no_base()
        if not deployment.has_registry and not overrides.first_push:
            yield push_refusals.no_registry_yet()

    def _conflict(self) -> Refused | None:
        if self.base and self.given_base:
            if self.deployment.markers - {self.base.marker, marker.of(self.registry)}:
                is_needless = self._relation is Relation.AHEAD
                return push_refusals.stale_base() if is_needless else push_refusals.unknown_push()
        elif self._relation is Relation.UNKNOWN:
            return push_refusals.unknown_push()
        if self._relation is Relation.STALE:
            # Drops and revivals are refused one by one. If they are all that a stale copy does,
            # whoever has named each of them has said enough.
            named = {entry.id for entry in (*self._dropped, *self.revived)}
            widened = {c.id for c in self.changes if c.widens and c.kind == "changed"}
            if not named or widened - named:
                return push_refusals.stale_copy()
        return None

    def _worker_refusals(self) -> Iterator[Refused]:
        # If no entry is live, an old Worker can lock nobody out. The push may be revoking the last
        # credential, so it must go ahead.
        if self.registry.version != 3 or not self._live_in(self.registry):
            return
        if self.worker_release:
            if self.worker_release < FIRST_RELEASE_WITH_PATS:
                yield push_refusals.worker_too_old(self.worker_release)
        elif self._may_replace_older_version() and not self.overrides.unchecked_worker:
            yield push_refusals.unchecked_worker(is_known_to_be_older=bool(self.base))

    def _may_replace_older_version(self) -> bool:
        if not self.deployment.has_registry:
            return False
        if self.base:
            return self.base.registry.version < 3
        if self._relation is Relation.AHEAD:
            edits = self.deployment.edits_since(self.registry)
            return any(edit.action == "upgrade" for edit in edits)
        return self.overrides.adopt  # without that, the push is refused for lack of a base
