"""A record's name can hold a secret. The journal keeps a stand-in, and the stores give it back."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from memadmin.model import secrets


class SecretNames:
    def __init__(self) -> None:
        # Gives the ids in the job's stores. It is called once, and only if there is a stand-in.
        self.list_ids: Callable[[], Iterable[str]] = tuple

    def revealed(self, text: str) -> str:
        """Undo `secrets.stand_in`. If neither store has the name any more, the stand-in stays."""
        if "[redacted " not in text:
            return text
        return re.sub(secrets.STAND_IN, lambda found: self._secrets.get(found[0], found[0]), text)

    @cached_property
    def _secrets(self) -> dict[str, str]:
        return dict(pair for each in self.list_ids() for pair in secrets.by_stand_in(each).items())
