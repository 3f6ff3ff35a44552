"""Runs any plain model on batches of similar length: in float32 on a CPU, in half precision on CUDA."""

import numpy as np
import torch

from nfetc_core.compiled import Array, offsets_of, ranges, runs_within
from nfetc_core.errors import NfetcError
from nfetc_core.inference.detection import add_phrases, find_names
from nfetc_core.inference.engine import Found
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.production import Encoded, ProductionModel
from nfetc_core.text import Sentences

_CPU_BATCH_TOKENS, CUDA_BATCH_TOKENS = 1 << 11, 1 << 17
_TOKENS_PER_SPAN = 4  # bounds the spans scored at once, since each takes a copy of its sentence


class TorchEngine:
    def __init__(
        self, model: TypingModel, lexicon: Lexicon, *, device: str, types: int, phrase_score: float | None
    ) -> None:
        self.device, self.lexicon, self.types = torch.device(device), lexicon, types
        self.model, self.phrase_score = model.to(self.device), phrase_score
        self.batch_tokens = _CPU_BATCH_TOKENS if self.device.type == "cpu" else CUDA_BATCH_TOKENS
        self.chunk_tokens = 8 * self.batch_tokens

    def run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        while True:
            batch_tokens = self.batch_tokens
            try:
                return self._run_batches(sentences, given, batch_tokens)
            except torch.OutOfMemoryError as error:
                if batch_tokens <= np.diff(sentences.offsets).max():
                    raise NfetcError(f"{self.device} has no memory for one sentence. Run fewer tasks on it.") from error
                self.batch_tokens = batch_tokens // 2

    def _run_batches(self, sentences: Sentences, given: Found | None, batch_tokens: int) -> tuple[Found, Array]:
        lengths = np.diff(sentences.offsets)
        order = np.argsort(lengths, kind="stable")
        parts, logits, places = [], [np.empty((0, self.types), np.float32)], []
        for first, last in runs_within(offsets_of(lengths[order]), batch_tokens):
            # One long sentence among short ones would pad them all.
            pieces = -(-(last - first) * lengths[order[last - 1]] // (2 * batch_tokens))
            for chosen in np.array_split(order[first:last], min(pieces, last - first)):
                batch, spans = sentences.take(chosen), None
                shifts = sentences.offsets[chosen] - batch.offsets[:-1]
                if given is not None:
                    low, high = (np.searchsorted(given.first, sentences.offsets[chosen + side]) for side in (0, 1))
                    places.append(ranges(low, high - low))
                    spans = given[places[-1]].moved(-np.repeat(shifts, high - low))
                spans, batch_logits = self._run_batch(batch, spans, batch_tokens // _TOKENS_PER_SPAN + 1)
                parts.append(spans.moved(shifts[batch.containing(spans.first)]))
                logits += batch_logits
        found = Found.joined(parts)
        restored = np.argsort(found.first if given is None else np.concatenate(places), kind="stable")
        return found[restored], np.concatenate(logits)[restored]

    def _run_batch(self, sentences: Sentences, found: Found | None, most_spans: int) -> tuple[Found, list[Array]]:
        half_precision = torch.autocast(self.device.type, torch.float16, enabled=self.device.type == "cuda")
        with torch.inference_mode(), half_precision:
            batch = Batch.of(sentences, self.lexicon, self.device)
            encoded = self.model.encode(batch)
            if found is None:
                found = self._detect(encoded, sentences)
            logits = []
            for start in range(0, len(found.first), most_spans):
                some = found[start : start + most_spans]
                spans = Spans.of(sentences, some.first, some.end, self.device)
                logits.append(_to_numpy(self.model.type_logits(encoded, spans)))
        return found, logits

    def _detect(self, encoded: Encoded, sentences: Sentences) -> Found:
        names = find_names(_to_numpy(encoded.tag_logits[encoded.batch.mask]), sentences)
        if self.phrase_score is None:
            return names
        assert isinstance(self.model, ProductionModel) and self.model.phrases is not None
        outputs = _to_numpy(self.model.phrase_outputs(encoded)[encoded.batch.mask])
        return add_phrases(names, outputs, _to_numpy(self.model.phrases.distance_bias), sentences, self.phrase_score)


def _to_numpy(values: torch.Tensor) -> Array:
    return values.detach().float().cpu().numpy()
