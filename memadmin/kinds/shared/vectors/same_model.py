"""Checks that the vectors a run will write come from the model that made the target's.

No store records its model, and a search cannot compare the vectors of two models. So the only proof
is a text whose vector is known from both sides.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.kinds.shared.vectors.embedding import Sample, samples_in
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.model import secrets, vectors
from memadmin.model.memory import has_privacy_marker
from memadmin.model.record import Record

if TYPE_CHECKING:
    from memadmin.net.embeddings import Embedder

_SAMPLES = 5
_LONGEST_SAMPLE = 2000  # characters. Endpoints differ in how they cut a long text
_TRIAL_TEXT = "A sentence that shows how long this model's vectors are."
_EMBED_AGAIN = (
    "Name the target's model with --embed-url and --embed-model, so that the texts are embedded "
    "again."
)


# When the texts are embedded


def choose_samples(records: Iterable[Record], format: VectorFormat) -> list[Sample]:
    """Choose a few texts with no secret or privacy marker, and short ones if possible."""
    fit = []
    for record in records:
        samples = list(samples_in(record, format))
        if not (secrets.kinds_in(record) or any(has_privacy_marker(s.text) for s in samples)):
            fit += samples[:1]
    short = [sample for sample in fit if len(sample.text) <= _LONGEST_SAMPLE]
    return (short or sorted(fit, key=lambda sample: len(sample.text)))[:_SAMPLES]


def require_model(embedder: "Embedder", samples: Sequence[Sample], dimensions: int | None) -> None:
    """Embed the samples, and refuse the model unless it gives the vectors that the target has."""
    texts = [sample.text for sample in samples] or [_TRIAL_TEXT]
    fresh = list(embedder.embed(texts))
    if dimensions not in (None, len(fresh[0])):
        fresh = _embed_to_size(embedder, texts, dimensions) or fresh
    if dimensions not in (None, len(fresh[0])):
        raise _wrong_model(
            f"{embedder.model} gives vectors of {len(fresh[0]):,} numbers, and the target's have "
            f"{dimensions:,}"
        )
    alike = [
        vectors.are_alike(vectors.from_numbers(numbers), sample.vector)
        for sample, numbers in zip(samples, fresh, strict=False)
    ]
    if not _are_enough(alike):
        raise _wrong_model(
            f"{embedder.model} is not the model that made the target's vectors: of "
            f"{len(alike)} texts from the target, {sum(alike)} came out as their stored vectors"
        )


def _embed_to_size(
    embedder: "Embedder", texts: Sequence[str], dimensions: int | None
) -> list[list[float]] | None:
    """Ask for vectors of that size, as the target's program may. None if the model refuses."""
    from memadmin.net.embeddings import BadRequest

    embedder.dimensions = dimensions
    try:
        return list(embedder.embed([text[:_LONGEST_SAMPLE] for text in texts]))
    except BadRequest:
        return None


def _wrong_model(message: str) -> Refused:
    return Refused(
        message,
        code="embedding-mismatch",
        hint="Set --embed-model to the model that the application uses. To change model, copy "
        "into a new store.",
    )


# When the vectors are copied as they are


def objection_to_size(theirs: int | None, ours: int | None) -> Refused | None:
    if not (theirs and ours) or theirs == ours:
        return None
    message = f"the source's vectors have {theirs:,} numbers, and the target's have {ours:,}"
    return Refused(message, code="embeddings-do-not-fit", hint=_EMBED_AGAIN)


def objection_to_mixing(
    theirs: Iterable[Record], ours: Iterable[Record], format: VectorFormat, *, are_related: bool
) -> Refused | None:
    """Compare the texts that both have. With none, only stores that `are_related` pass."""
    known = {sample.text: sample.vector for row in ours for sample in samples_in(row, format)}
    alike = [
        vectors.are_alike(sample.vector, known[sample.text])
        for row in theirs
        for sample in samples_in(row, format)
        if sample.text in known
    ]
    if not _are_enough(alike):
        return Refused(
            "the two stores have different vectors for the same texts, so two models made them",
            code="embedding-mismatch",
            hint=_EMBED_AGAIN,
        )
    if known and not (alike or are_related):
        return Allow.UNCHECKED_VECTORS.refusal(
            "the source's vectors would go among the target's, and nothing shows that one model "
            "made both",
            hint=_EMBED_AGAIN,
            to="say that both use one model",
        )
    return None


def _are_enough(alike: Sequence[bool]) -> bool:
    """Half is enough, since a row can keep the vector of its earlier text."""
    return 2 * sum(alike) >= len(alike)
