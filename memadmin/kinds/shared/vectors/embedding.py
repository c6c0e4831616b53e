"""Gives rows their vectors, and checks that a model is the one that a store already uses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from memadmin.base.errors import Refused
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.model import secrets, vectors
from memadmin.model.memory import has_privacy_marker
from memadmin.model.record import Record

if TYPE_CHECKING:
    from memadmin.net.embeddings import Embedder

_SAMPLES = 5
_LONGEST_SAMPLE = 2000  # characters. Endpoints differ in how they cut a long text
_TRIAL_TEXT = "A sentence that shows how long this model's vectors are."


class Sample(NamedTuple):
    """One of the target's own texts, with the vector that its program stored for it."""

    text: str
    vector: str


def with_new_vectors(
    records: Sequence[Record],
    format: VectorFormat,
    embedder: "Embedder",
    *,
    replaced: Mapping[str, Record],
) -> list[Record]:
    """Embed the records' texts, each once. A text that a `replaced` record had keeps its vector."""
    known = {
        sample.text: sample.vector
        for old in replaced.values()
        for sample in _samples_in(old, format)
    }
    wanted = [format.texts_to_embed(record) for record in records]
    new = list({text: None for texts in wanted for text in texts.values() if text not in known})
    known.update(zip(new, map(vectors.from_numbers, embedder.embed(new)), strict=True))
    return [
        replace(record, fields=record.fields | {"vectors": {n: known[t] for n, t in texts.items()}})
        for record, texts in zip(records, wanted, strict=True)
    ]


def choose_samples(records: Iterable[Record], format: VectorFormat) -> list[Sample]:
    """Choose a few texts with no secret or privacy marker, and short ones if possible."""
    fit = [
        sample
        for record in records
        if not secrets.kinds_in(record)
        for sample in _samples_in(record, format)
        if not has_privacy_marker(sample.text)
    ]
    short = [sample for sample in fit if len(sample.text) <= _LONGEST_SAMPLE]
    return (short or sorted(fit, key=lambda sample: len(sample.text)))[:_SAMPLES]


def model_mismatch(
    embedder: "Embedder", samples: Sequence[Sample], dimensions: int | None
) -> Refused | None:
    """Embed the samples, and refuse the model unless it gives the vectors that the target has."""
    texts = [sample.text for sample in samples] or [_TRIAL_TEXT]
    fresh = list(embedder.embed(texts))
    if samples and dimensions and len(fresh[0]) > dimensions:
        fresh = _embed_shorter(embedder, texts, dimensions) or fresh
    if dimensions not in (None, len(fresh[0])):
        return _wrong_model(
            f"{embedder.model} gives vectors of {len(fresh[0]):,} numbers, and the target's have "
            f"{dimensions:,}"
        )
    alike = sum(
        vectors.are_alike(vectors.from_numbers(numbers), sample.vector)
        for sample, numbers in zip(samples, fresh, strict=False)
    )
    if 2 * alike < len(samples):  # half is enough: a row can keep its earlier text's vector
        return _wrong_model(
            f"{embedder.model} is not the model that made the target's vectors: of "
            f"{len(samples)} texts from the target, {alike} came out as their stored vectors"
        )
    return None


def _embed_shorter(
    embedder: "Embedder", texts: Sequence[str], dimensions: int
) -> list[list[float]] | None:
    """Ask for shorter vectors, as the target's program may. Return None if the model refuses."""
    from memadmin.net.embeddings import BadRequest

    embedder.dimensions = dimensions
    try:
        return list(embedder.embed([text[:_LONGEST_SAMPLE] for text in texts]))
    except BadRequest:
        return None


def _samples_in(record: Record, format: VectorFormat) -> Iterable[Sample]:
    for name, vector in record.fields["vectors"].items():
        if (text := format.embedded_text(record, name)) and vectors.is_usable(vector):
            yield Sample(text, vector)


def _wrong_model(message: str) -> Refused:
    return Refused(
        message,
        code="embedding-mismatch",
        hint="Set --embed-model to the model that the application uses. To change model, copy "
        "into a new store.",
    )
