"""Gives rows their vectors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.model import vectors
from memadmin.model.record import Record

if TYPE_CHECKING:
    from memadmin.net.embeddings import Embedder


class Sample(NamedTuple):
    """A text, with the vector that its program stored for it."""

    text: str
    vector: str


def with_new_vectors(
    records: Sequence[Record],
    format: VectorFormat,
    embedder: "Embedder",
    *,
    replaced: Mapping[str, Record],
    usual_names: Sequence[str],
) -> list[Record]:
    """Embed the records' texts, each once. A text that a `replaced` record had keeps its vector."""
    known = {
        sample.text: sample.vector
        for old in replaced.values()
        for sample in samples_in(old, format)
    }
    wanted = [format.texts_to_embed(record, usual_names) for record in records]
    new = list({text: None for texts in wanted for text in texts.values() if text not in known})
    known.update(zip(new, map(vectors.from_numbers, embedder.embed(new)), strict=True))
    return [
        replace(record, fields=record.fields | {"vectors": {n: known[t] for n, t in texts.items()}})
        for record, texts in zip(records, wanted, strict=True)
    ]


def samples_in(record: Record, format: VectorFormat) -> Iterable[Sample]:
    for name, vector in record.fields["vectors"].items():
        if (text := format.embedded_text(record, name)) and vectors.is_usable(vector):
            yield Sample(text, vector)
