"""The executors' side of `nfetc label`."""

from collections.abc import Iterable, Iterator

import orjson
import pyarrow as pa

from nfetc_core.compiled import offsets_of, runs_within
from nfetc_core.datasets.json_records import from_record, to_json_line
from nfetc_core.supervision.labeller import Labeller, LabelPlan
from nfetc_core.supervision.passages import Passage
from nfetc_udfs.worker_model import WorkerModel

EXAMPLE_COLUMNS = "source string, mentions long, line string"
_CHARACTERS_AT_ONCE = 1 << 20


def label_rows(model: WorkerModel, plan: LabelPlan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """From rows of `text`, which is raw, or an example in JSON where `labelled`, to rows of examples."""
    labeller = Labeller(plan, model.load())
    for batch in batches:
        passages = [
            Passage.from_example(*from_record(orjson.loads(text))) if labelled else Passage.from_text(text)
            for text, labelled in zip(batch["text"].to_pylist(), batch["labelled"].to_pylist(), strict=True)
        ]
        lengths = pa.array([len(passage.text) for passage in passages], pa.int64()).to_numpy()
        for first, last in runs_within(offsets_of(lengths), _CHARACTERS_AT_ONCE):
            examples = list(labeller.examples(passages[first:last]))
            yield pa.record_batch(
                {
                    "source": pa.array([example.source for example in examples], pa.string()),
                    "mentions": pa.array([len(example.mentions) for example in examples], pa.int64()),
                    "line": pa.array(map(to_json_line, examples), pa.string()),
                }
            )
