"""Whose a memory is. A personal store has one owner with no name, for whom `None` stands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from memadmin.base import profiles
from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.javascript import trim
from memadmin.base.words import some

# LangGraph does not say which label of a namespace is the user's id. These never are.
_COMMON_LABELS = frozenset({
    "chat", "collection", "episodes", "facts", "filesystem", "instructions", "memories", "memory",
    "notes", "preferences", "profile", "profiles", "triples", "user", "users",
})  # fmt: skip
# What programs call their user if nobody gives an id. Elsewhere that person has another name.
_DEFAULT_USERS = frozenset({"1", "default", "default_user", "default-user"})
_ONLY_USER = " (only user "


@dataclass(frozen=True, order=True)
class Owner:
    """A person, as one kind of store names them."""

    name: str
    # A user's id; a LangGraph namespace, which has the id among its labels; or the name of a
    # user-bound profile, which is a hash of the id.
    form: Literal["user", "namespace", "profile"] = "user"

    @classmethod
    def of_namespace(cls, namespace: str) -> "Owner | None":
        owner = cls(namespace, "namespace")
        return owner if owner._ids else None

    @classmethod
    def of_profile(cls, profile: str) -> "Owner | None":
        """Other profiles have names that several people may have shared."""
        is_one_persons = profiles.kind_of(profile) in ("user-bound", "uuid")
        return cls(profile, "profile") if is_one_persons else None

    def __str__(self) -> str:
        return f"{self.form} {self.name}"

    def is_user(self, user_id: str) -> bool:
        """Whether --user-id names this owner. Only a whole id or whole labels match."""
        if self.form == "namespace":
            return bool(Owner.of_namespace(user_id)) and f".{user_id}." in f".{self.name}."
        if self.form == "profile":
            return self.name in (user_id, profiles.current_name(user_id))
        return self.name == user_id

    def differs_from(self, other: "Owner") -> bool:
        """Whether the names show two people. A hash can be compared only with another hash."""
        if self.form == other.form == "namespace":
            ours, theirs = (f".{'.'.join(each._ids)}." for each in (self, other))
            return not (ours in theirs or theirs in ours)
        if self.form == other.form:
            return self.name != other.name
        if "profile" in (self.form, other.form):
            return False
        return not (self.is_user(other.name) or other.is_user(self.name))

    @property
    def person(self) -> str:
        """A name that is the same for one user's id in every form."""
        if self.form == "profile":
            return self.name
        user_id = ".".join(self._ids) if self.form == "namespace" else self.name
        is_exact = user_id and user_id == trim(user_id)  # a profile's name ignores outer spaces
        return profiles.current_name(user_id) if is_exact else str(self)

    @property
    def possible_ids(self) -> list[str]:
        """What the person's user id may be."""
        return [".".join(self._ids), *self._ids] if self.form == "namespace" else [self.name]

    @property
    def is_default_user(self) -> bool:
        return self.name in _DEFAULT_USERS

    @property
    def _ids(self) -> list[str]:
        """The labels of a namespace that may name a person."""
        return [each for each in self.name.split(".") if each.lower() not in _COMMON_LABELS]


def only_user(identity: str, user_id: str) -> str:
    """Return the identity of one person's part of a store, as a backup with --user-id has it."""
    return identity if only_user_in(identity) == user_id else f"{identity}{_ONLY_USER}{user_id})"


def only_user_in(identity: str) -> str | None:
    _, found, rest = identity.rpartition(_ONLY_USER)
    return rest.removesuffix(")") if found else None


def are_several_people(owners: Collection[Owner]) -> bool:
    return any(one.differs_from(other) for one, other in combinations(owners, 2))


def members_of(user_id: str, owners: Collection[Owner]) -> list[str]:
    """Return the people below a label such as `acme`, or nothing if it seems to be one person's id.

    In `acme.ines`, `ines` may be a person or a topic. It is a topic if others have it too, as with
    `ines.work` and `tomo.work`.
    """
    last_label = user_id.rpartition(".")[2]
    below: set[str] = set()
    topics: set[str] = set()
    for owner in (each for each in owners if each.form == "namespace"):
        ids = owner._ids
        if not owner.is_user(user_id):
            topics.update(ids[1:])
        elif last_label in ids:
            below.update(ids[ids.index(last_label) + 1 :][:1])
    members = sorted(below - topics)
    return members if len(members) > 1 else []


def is_a_group(user_id: str, store: str, members: Sequence[str]) -> Refused:
    return Allow.MIXED_OWNERS.refusal(
        f"--user-id {user_id} may be a group of people in {store}: below it are {some(members)}",
        hint=f"If it is, name one of them, as in --user-id {members[0]}.",
        to="take them all",
    )


def no_such_user(user_id: str, store: str, owners: Collection[Owner]) -> Refused:
    """Return the refusal of a --user-id that is none of these owners'."""
    hint = "It has no memory with an owner."
    if owners:
        hint = f"An id must match exactly. Its owners are {some(sorted(map(str, owners)), most=3)}."
    if any(owner.form == "profile" for owner in owners):
        hint += (
            " For a profile with a scope or an application, give the name that `memadmin profile "
            "name` prints."
        )
    return Refused(
        f"--user-id {user_id} matches nobody in {store}", code="nothing-selected", hint=hint
    )


def no_owners(store: str, *, hint: str | None = None) -> Refused:
    return Refused(
        f"--user-id cannot choose among the memories of {store}, which does not say whose they are",
        code="no-owners",
        hint=hint
        or "If the whole store is that person's, leave out --user-id. To copy or sync it with one "
        "user of another store, name that user in that store's address, as in #mem0/ada or "
        "#memories.ada.",
    )
