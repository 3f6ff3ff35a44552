"""Word vectors from a GloVe text file, a spaCy model or a bundle, pruned and compressed into a `Lexicon`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core import bundle
from nfetc_core.compiled import Array
from nfetc_core.config import Settings
from nfetc_core.datasets.files import numbered_lines
from nfetc_core.errors import NfetcError
from nfetc_core.lexicon import Lexicon
from nfetc_core.spacy_models import load_spacy
from nfetc_core.text import tokenize

_CENTROIDS, _SAMPLE, _ITERATIONS, _BLOCK = 256, 20_000, 8, 2048


class VectorSettings(Settings):
    source: str = "starter"
    max_words: int | None = None  # keep only the first, which are the commonest
    group_width: int = 1  # dimensions that share one byte; 1 is nearly lossless


def load_lexicon(settings: VectorSettings, *, data: Path) -> Lexicon:
    path = data / settings.source
    is_named = settings.source == "starter" or ":/" in settings.source
    if is_named or (path / bundle.MANIFEST_FILE).exists():
        whole = Lexicon.load(bundle.locate(settings.source) if is_named else path)
        kept_rows, rows = np.unique(whole.rows[: settings.max_words], return_inverse=True)
        return Lexicon(whole.words[: settings.max_words], rows.astype(np.int32), whole.codes[kept_rows], whole.codebook)
    words, rows, vectors = (
        _read_glove(path, settings.max_words) if path.is_file() else _read_spacy(settings.source, path)
    )
    if vectors.shape[1] % settings.group_width:
        raise NfetcError(f"vectors.group_width must divide the vectors' width, {vectors.shape[1]}.")
    # A word that the tokeniser would split, such as a URL, can never be looked up.
    tokens = tokenize(words)
    single = np.flatnonzero(np.diff(tokens.text_offsets) == 1)[: settings.max_words]
    word_ids, first = np.unique(tokens.word_ids[tokens.text_offsets[single]], return_index=True)
    order = np.argsort(first)
    kept_rows, rows = np.unique(rows[single[first[order]]], return_inverse=True)
    codes, codebook = _quantise(vectors, kept_rows, settings.group_width)
    return Lexicon(pc.take(tokens.words, pa.array(word_ids[order])), rows.astype(np.int32), codes, codebook)


def _read_glove(path: Path, max_words: int | None) -> tuple[list[str], Array, Array]:
    words: list[str] = []
    values, width = bytearray(), 0
    for number, line in numbered_lines(path):
        fields = line.rstrip().split(" ")
        if not line.strip() or (not words and len(fields) == 2):  # word2vec's header
            continue
        width = width or len(fields) - 1
        try:
            values += np.array(fields[1:][-width:], np.float16).reshape(width or -2).tobytes()
        except ValueError as error:
            raise NfetcError(f"{path}:{number}: expected a word and {width} numbers, separated by spaces.") from error
        words.append(" ".join(fields[:-width]))
        if len(words) == max_words:
            break
    if not words:
        raise NfetcError(f"{path} holds no word vectors.")
    return words, np.arange(len(words)), np.frombuffer(values, np.float16).reshape(-1, width)


def _read_spacy(name: str, path: Path) -> tuple[list[str], Array, Array]:
    vocabulary = load_spacy(path if path.is_dir() else name, enable=[]).vocab
    row_of = vocabulary.vectors.key2row
    if not row_of:
        raise NfetcError(f"The spaCy model '{name}' has no word vectors. Use one that has, such as en_core_web_lg.")
    return [vocabulary.strings[key] for key in row_of], np.array(list(row_of.values())), vocabulary.vectors.data


def _nearest(points: Array, centroids: Array) -> Array:
    half_norms = (centroids**2).sum(axis=1) / 2
    blocks = np.array_split(points, len(points) // _BLOCK + 1)
    return np.concatenate([(block @ centroids.T - half_norms).argmax(axis=1) for block in blocks])


def _quantise(vectors: Array, rows: Array, group_width: int) -> tuple[Array, Array]:
    """k-means on each group of dimensions."""
    random = np.random.default_rng(0)
    groups = vectors.shape[1] // group_width
    codes, codebook = np.empty((len(rows), groups), np.uint8), np.empty((groups, _CENTROIDS, group_width), np.float32)
    for group in range(groups):
        points = vectors[rows, group * group_width : (group + 1) * group_width].astype(np.float32)
        sample = points[random.permutation(len(points))[:_SAMPLE]]
        centroids = np.resize(sample, (_CENTROIDS, group_width))
        for _ in range(_ITERATIONS):
            nearest = _nearest(sample, centroids)
            sums, counts = np.zeros_like(centroids), np.bincount(nearest, minlength=_CENTROIDS)[:, None]
            np.add.at(sums, nearest, sample)
            np.divide(sums, counts, out=centroids, where=counts > 0)
        codes[:, group], codebook[group] = _nearest(points, centroids), centroids
    return codes, codebook
