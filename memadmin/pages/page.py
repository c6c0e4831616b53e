"""What all the pages are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memadmin.base.errors import MemadminError

# It decides a colour, which is never the only sign: there are always words beside it.
Tone = Literal["bad", "warn", "busy", "idle", "good"]
TONES_BY_URGENCY: Sequence[Tone] = ("bad", "warn", "busy", "idle", "good")

Facts = Sequence[tuple[str, object]]  # a fact whose value is None is left out


class Attention(NamedTuple):
    """Something that the reader should look at, and what to do about it."""

    tone: Tone
    title: str
    advice: str = ""
    names: Sequence[str] = ()


class Share(NamedTuple):
    """One part of a whole, such as the verified rows of a manifest."""

    label: str
    number: int
    tone: Tone = "busy"


@dataclass(frozen=True)
class Page:
    template: str
    command: str
    title: str
    summary: str
    facts: Facts
    attention: Sequence[Attention]
    content: Mapping[str, object]  # the variables of its own template

    @property
    def most_urgent_first(self) -> list[Attention]:
        return sorted(self.attention, key=lambda each: TONES_BY_URGENCY.index(each.tone))


def attention_to(error: MemadminError | None) -> list[Attention]:
    problems = error.problems() if error else ()
    return [Attention("bad", f"Error: {message}", hint) for message, hint in problems]
