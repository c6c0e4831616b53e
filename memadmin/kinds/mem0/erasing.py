"""Decides which of Mem0's history rows, messages and entities go with an erasure."""

from collections.abc import Iterable, Mapping, Sequence

from memadmin.kinds.mem0 import entities
from memadmin.kinds.mem0.history import Message, Version
from memadmin.kinds.mem0.payloads import user_of
from memadmin.kinds.store import Erasure
from memadmin.model.record import Record


class Reach:
    """What an erasure takes beside the memories. A kept memory keeps all that does not match."""

    def __init__(
        self, erasure: Erasure, users: Mapping[str, str | None], erased: Sequence[Record]
    ) -> None:
        """`users` gives the user of every memory in the collection, by its id."""
        self._erasure = erasure
        self._users = users
        self._erased_texts: dict[str | None, list[str]] = {}
        for memory in erased:
            if (text := memory.fields["payload"]["data"]).strip():
                self._erased_texts.setdefault(users.get(memory.id), []).append(text)
        self._wholly_erased: set[str | None] = set()  # the users of whom everything goes
        if not (erasure.matches or erasure.is_narrowed):
            self._wholly_erased = {erasure.owner} if erasure.owner else set(users.values())

    def takes_version(self, version: Version) -> bool:
        memory_id = version.memory_id
        was_deleted = memory_id not in self._users
        if memory_id in (self._erasure.archived_ids if was_deleted else self._erasure.ids):
            return True
        return not self._is_spared(memory_id) and self._any_matches(version.texts)

    def takes_message(self, message: Message) -> bool:
        if not self._is_concerned(message.user):
            return False
        if message.user in self._wholly_erased:
            return True
        erased_texts = self._erased_texts.get(message.user, ())
        if self._erasure.is_narrowed and not erased_texts:
            return False
        return self._any_matches(message.texts) or any(
            erased in text for erased in erased_texts for text in message.texts[:1]
        )

    def takes_entity(self, entity: Record) -> bool:
        """Whether it goes, although no erased memory carries it. Mem0 leaves such rows behind."""
        payload = entity.fields["payload"]
        user = user_of(payload)
        is_stray = not any(each in self._users for each in entities.links_of(entity))
        if self._erasure.is_narrowed or not (is_stray and self._is_concerned(user)):
            return False
        return user in self._wholly_erased or self._any_matches([payload["data"], user or ""])

    def _is_spared(self, memory_id: str) -> bool:
        """Whether the memory is another user's, or not selected. A deleted one has no user."""
        if memory_id not in self._users:
            return self._erasure.is_narrowed
        is_selected = memory_id not in self._erasure.passed_over
        return not (is_selected and self._is_concerned(self._users[memory_id]))

    def _is_concerned(self, user: str | None) -> bool:
        return self._erasure.owner in (None, user)

    def _any_matches(self, texts: Iterable[str]) -> bool:
        matches = self._erasure.matches
        return matches is not None and any(map(matches, texts))
