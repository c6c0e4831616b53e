"""What can be known about the registry on a script, given that it cannot be read back."""

from dataclasses import dataclass
from enum import Enum, auto

from memadmin.credentials import marker, timestamps
from memadmin.credentials.clock import Clocks
from memadmin.credentials.events import Event
from memadmin.credentials.history import History
from memadmin.credentials.registry import Entry, Registry


class Relation(Enum):
    """How a registry is related to the deployed one, going by the script's markers."""

    SAME = auto()
    AHEAD = auto()  # it was edited from the deployed one, by memadmin or by hand
    STALE = auto()  # the deployed one has changes that it lacks
    UNKNOWN = auto()  # the deployed one is not in its history
    UNMARKED = auto()


@dataclass(frozen=True)
class Base:
    """The registry that the Worker is believed to have."""

    registry: Registry
    marker: str
    name: str  # for people: how it is known


@dataclass(frozen=True)
class Deployment:
    destination: str  # the script, its account and the API's address
    has_registry: bool
    markers: frozenset[str]  # there are several if two pushes happened at the same time
    tombstones: frozenset[str]  # the fingerprints of secrets that the script says were revoked
    clocks: Clocks
    history: History

    def relation_of(self, registry: Registry) -> Relation:
        current = marker.of(registry)
        if not self.markers:
            return Relation.UNMARKED
        if self.markers == {current}:
            return Relation.SAME
        edits = self.history.edits_leading_to(current, since=())
        if self.markers <= {current, *(edit.before for edit in edits)}:
            return Relation.UNKNOWN if self._has_gone_back_to_the_unknown() else Relation.AHEAD
        deployed, *others = self.markers
        if others or deployed not in self.history.versions:
            return Relation.UNKNOWN
        ancestors = self.history.ancestors(current)
        has_forked = deployed not in ancestors and ancestors & self.history.ancestors(deployed)
        return Relation.STALE if has_forked else Relation.AHEAD

    def _has_gone_back_to_the_unknown(self) -> bool:
        """Whether the script has lost the history's last push, for a version of unknown content.

        A colleague who revokes and prunes a new entry gives the script its earlier marker again.
        If that version's content is known, the push sees what was removed, and needs no refusal.
        """
        last = self.last_push
        if not last or last.marker in self.markers:
            return False
        unknown = self.markers - self.history.versions.keys()
        return any(last.marker in self.history.descendants(each) for each in unknown)

    def edits_since(self, registry: Registry) -> list[Event]:
        """Return the edits that led from the deployed registry to this one."""
        return self.history.edits_leading_to(marker.of(registry), since=self.markers)

    def base_for(self, registry: Registry) -> Base | None:
        """Return what the marker names. Failing that, return the last push that the history has."""
        relation = self.relation_of(registry)
        if relation is Relation.SAME:
            return self._base(marker.of(registry), registry)
        if relation in (Relation.UNMARKED, Relation.UNKNOWN):
            return self.last_push
        deployed = min(self.markers)
        if len(self.markers) > 1 and (edits := self.edits_since(registry)):
            deployed = edits[0].before or deployed
        held = self.history.versions.get(deployed)
        return self._base(deployed, held) if held else None

    @property
    def last_push(self) -> Base | None:
        """The history's last push to this script, of those whose entries it knows."""
        versions = self.history.versions
        known = [push.after for push in self._pushes if push.after in versions]
        return self._base(known[-1], versions[known[-1]]) if known else None

    @property
    def _pushes(self) -> list[Event]:
        return [push for push in self.history.pushes if push.target == self.destination]

    def _base(self, its_marker: str, registry: Registry) -> Base:
        when = [timestamps.write(push.at) for push in self._pushes if push.after == its_marker]
        name = f"the push of {when[-1]}" if when else "the registry that the script's marker names"
        return Base(registry, its_marker, name)

    def late_revocations(self, registry: Registry) -> list[Entry]:
        return self.clocks.late_revocations(registry, at_once=self.history.revoked_at_once)

    def other_destination_of(self, registry: Registry) -> str | None:
        """Name the other script that this registry, or an earlier version of it, was pushed to.

        Return None if it was never pushed, or if it was also pushed to this script.
        """
        versions = self.history.ancestors(marker.of(registry))
        pushes = [push for push in self.history.pushes if push.after in versions]
        if not pushes or any(push.target == self.destination for push in pushes):
            return None
        last = pushes[-1]
        return f"environment {last.environment}, {last.target}" if last.environment else last.target
