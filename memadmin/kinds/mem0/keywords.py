"""Computes Qdrant's `bm25` keyword vectors, with the library that Mem0 uses for them."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

from memadmin.base.errors import Refused
from memadmin.base.javascript import well_formed
from memadmin.kinds.mem0.payloads import value_of
from memadmin.model.record import Record

_MODEL = "Qdrant/bm25"
_WHY = "Mem0 would rank the new rows below those that have a bm25 keyword vector"


def objection() -> Refused | None:
    """Say so if the library is missing. Unlike loading it, this downloads nothing."""
    if find_spec("fastembed"):
        return None
    return Refused(
        f"{_WHY}. Computing one needs fastembed, which is not installed",
        code="missing-extra",
        hint="Install memadmin with its bm25 extra: pip install '.[bm25]' in a clone.",
    )


class Keywords:
    def __init__(self) -> None:
        from fastembed import SparseTextEmbedding

        try:
            self._model = SparseTextEmbedding(model_name=_MODEL)
        except (ValueError, OSError):
            raise Refused(
                f"{_WHY}, and fastembed could not load {_MODEL} to compute one",
                code="keywords-unavailable",
                hint="It downloads that from huggingface.co once. Allow that, or set "
                "FASTEMBED_CACHE_PATH to the folder that the application uses.",
            ) from None

    def added_to(self, records: Sequence[Record]) -> list[Record]:
        """Give a keyword vector to each record that lacks one."""
        return [each if "bm25" in each.fields else self._with_vector(each) for each in records]

    def _with_vector(self, record: Record) -> Record:
        payload = record.fields["payload"]
        text = str(value_of(payload, "text_lemmatized") or payload["data"])
        [sparse] = self._model.embed([well_formed(text)])
        vector = {"indices": sparse.indices.tolist(), "values": sparse.values.tolist()}
        return replace(record, fields=record.fields | {"bm25": vector})
