"""Whether a Mem0 or LangGraph store can take a run's writes, so that a search will find them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.kinds.shared.vectors import same_model
from memadmin.kinds.shared.vectors.embedding import Sample
from memadmin.kinds.shared.vectors.tables import ROWS_TO_SAMPLE, VectorTables
from memadmin.kinds.store import WriteCheck, Writes
from memadmin.model.record import Record

if TYPE_CHECKING:
    from memadmin.net.embeddings import Embedder

_IDS_AT_A_TIME = 500
_NO_INDEX = (
    "The target has no index, so the copies get no vectors. If the application searches with an "
    "index, add --embed-url and --embed-model."
)


class _ModelCheck(NamedTuple):
    """What is left to do before the first write, since a plan sends nothing."""

    samples: Sequence[Sample]
    save_model: Callable[[str], None]


class WriteChecker:
    def __init__(
        self, tables: VectorTables, partition: str | None, embedder: "Embedder | None"
    ) -> None:
        self._tables = tables
        self._format = tables.format
        self._partition = partition
        self._embedder = embedder
        self._model_check: _ModelCheck | None = None  # None while there is nothing to embed

    def check(self, writes: Writes, first_ids: Mapping[str, Sequence[str]]) -> WriteCheck:
        """Nothing is sent. `first_ids` has some of the target's rows for each user or namespace."""
        self._model_check = None
        sizes = writes.layout.get("dimensions"), self._tables.layout.get("dimensions")
        if (
            writes.same_kind
            and not self._embedder
            and (unfit := same_model.objection_to_size(*sizes))
        ):
            return WriteCheck([unfit])
        if not writes.number:
            unused = "Nothing needs writing, so no text is embedded and no vector changes."
            return WriteCheck(remarks=[unused] if self._embedder else [])
        of_tables = self._tables.check_writes(writes)
        refusals = [*self._refusals(writes, first_ids), *of_tables.refusals]
        if refusals:
            return WriteCheck(refusals)
        if not self._embedder:
            remarks = [] if writes.same_kind else [_NO_INDEX]
            return WriteCheck(remarks=[*remarks, *of_tables.remarks])
        samples = same_model.choose_samples(self._concerned(writes, first_ids), self._format)
        if not samples and (refusal := self._objection_to_new_model(self._embedder.model, writes)):
            return WriteCheck([refusal])
        self._model_check = _ModelCheck(samples, writes.save_model)
        remarks = list(self._remarks_on_embedding(self._embedder, writes, samples))
        return WriteCheck(remarks=[*remarks, *of_tables.remarks])

    def before_writing(self) -> None:
        self._tables.before_writing()
        if self._embedder and (check := self._model_check):
            dimensions = self._tables.layout.get("dimensions")
            same_model.require_model(self._embedder, check.samples, dimensions)
            check.save_model(self._embedder.model)

    def needs_a_model(self, to_write: int) -> Refused:
        return model_needed(
            f"{count(to_write, 'record')} would have no vector, and {self._format.program}'s "
            "search never finds a row without one"
        )

    def _refusals(
        self, writes: Writes, first_ids: Mapping[str, Sequence[str]]
    ) -> Iterator[Refused]:
        format = self._format
        if not (writes.same_kind or self._partition):
            yield Refused(
                f"the target's address names no {format.partition_word}, and {format.program} "
                "keeps each memory under one",
                code="no-user-or-namespace",
                hint=f"End the address with {self._tables.partition_example}.",
            )
        brings_vectors = writes.same_kind and (not writes.layout or format.has_index(writes.layout))
        if self._embedder or brings_vectors:
            yield from self._tables.objections_to_vectors()
        if self._embedder:
            return
        if brings_vectors:
            yield from filter(None, [self._objection_to_mixing(writes, first_ids)])
        elif any(map(format.has_index, (self._tables.layout, writes.layout))):
            yield self.needs_a_model(writes.number)  # a target gains the source's index

    def _objection_to_mixing(
        self, writes: Writes, first_ids: Mapping[str, Sequence[str]]
    ) -> Refused | None:
        tables, source = self._tables, writes.source
        if not (ours := tables.sample(ROWS_TO_SAMPLE)):
            return None
        ours += tables.fetch(_some(first_ids))
        ours += islice(self._rows_with(writes.source_ids), ROWS_TO_SAMPLE)
        ids, in_source = [row.id for row in ours], set(writes.source_ids)
        theirs = list(source.read(writes.source_ids[:ROWS_TO_SAMPLE]))
        if source.vectors:
            theirs += source.vectors.read_anywhere(ids)
        else:
            theirs += source.read([each for each in ids if each in in_source])
        origin = source.origin
        is_this_store = origin == tables.identity or origin.startswith(f"{tables.identity} (")
        is_allowed = Allow.UNCHECKED_VECTORS in writes.allowed
        are_related = is_this_store or writes.follows_earlier_run or is_allowed
        return same_model.objection_to_mixing(theirs, ours, self._format, are_related=are_related)

    def _rows_with(self, ids: Sequence[str]) -> Iterator[Record]:
        for start in range(0, len(ids), _IDS_AT_A_TIME):
            yield from self._tables.fetch(ids[start : start + _IDS_AT_A_TIME])

    def _objection_to_new_model(self, model: str, writes: Writes) -> Refused | None:
        """Where no text can be compared, go by the name that an earlier run gave."""
        earlier = writes.earlier_model
        if earlier in (None, model) or Allow.UNCHECKED_VECTORS in writes.allowed:
            return None
        if not self._tables.sample(1):
            return None
        return Allow.UNCHECKED_VECTORS.refusal(
            f"an earlier run embedded for this store with {earlier}, not with {model}",
            hint="Set --embed-model to the model that the application uses.",
            to=f"say that it uses {model}",
        )

    def _remarks_on_embedding(
        self, embedder: "Embedder", writes: Writes, samples: Sequence[Sample]
    ) -> Iterator[str]:
        how = ", unencrypted," if embedder.is_unencrypted else ""
        yield (
            f"The text of {count(writes.number, 'record')} goes{how} to {embedder.host}, to be "
            f"embedded with {embedder.model}."
        )
        if samples:
            yield (
                f"Before any write, {len(samples)} of the target's own texts go there too, "
                "to check that this model made its vectors."
            )
        elif writes.earlier_model != embedder.model:
            yield (
                "The model cannot be checked, because the target has no vectors for this "
                f"{self._format.partition_word} yet. Make sure that its application uses "
                f"{embedder.model} too."
            )

    def _concerned(self, writes: Writes, first_ids: Mapping[str, Sequence[str]]) -> list[Record]:
        """Return some of the target's rows, of only the users or namespaces that are written to."""
        written_to = {self._partition}  # and not the namespaces below it, which may be others'
        if first_ids and writes.same_kind:
            rows = writes.source.read(writes.selected_ids[:_IDS_AT_A_TIME])
            written_to.update(map(self._format.partition_of, rows))
        ids = _some({name: ids for name, ids in first_ids.items() if name in written_to})
        return self._tables.fetch(ids) if ids else []


def model_needed(message: str) -> Refused:
    return Refused(
        message,
        code="embeddings-needed",
        hint="Name the application's embedding model, for example: --embed-url "
        "http://localhost:11434/v1 --embed-model nomic-embed-text",
    )


def _some(first_ids: Mapping[str, Sequence[str]]) -> list[str]:
    return list(islice((each for ids in first_ids.values() for each in ids), ROWS_TO_SAMPLE))
