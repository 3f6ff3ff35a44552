"""Pictures of a trained model. Type names are drawn as plain text, never as TeX."""

from collections import Counter

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from nfetc_core.compiled import Array
from nfetc_core.evaluation import Evaluation
from nfetc_core.hierarchy import path_to, terminals
from nfetc_core.metrics import reliability

_CONFUSED_TYPES, _MAPPED_TYPES = 25, 150


def confusion_plot(evaluation: Evaluation) -> Figure:
    """The commonest gold types against the predicted ones. Of several gold paths, the predicted one counts."""
    pairs = []
    for gold, predicted in zip(evaluation.gold, evaluation.predicted, strict=True):
        truths, guesses = terminals(gold), terminals(predicted)
        agreed = [name for name in truths if name in guesses]
        pairs += [((agreed or truths)[-1], (agreed or guesses)[-1])] if truths else []
    totals = Counter(truth for truth, _ in pairs)
    names = sorted(name for name, _ in totals.most_common(_CONFUSED_TYPES))
    shares = np.zeros((len(names), len(names) + 1))
    for (truth, guess), count in Counter(pairs).items():
        if truth in names:
            shares[names.index(truth), names.index(guess) if guess in names else -1] += count / totals[truth]
    figure = Figure(figsize=(12, 10), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the gold type", shrink=0.6)
    axes.set_xticks(range(len(names) + 1), [*names, "any other"], rotation=55, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), [f"{name} ({totals[name]})" for name in names], parse_math=False)
    axes.set(xlabel="predicted", ylabel="gold (mentions)")
    return figure


def type_map_plot(types: tuple[str, ...], embeddings: Array) -> Figure:
    """t-SNE of the output layer's rows, coloured by root type."""
    types, embeddings = types[:_MAPPED_TYPES], embeddings[:_MAPPED_TYPES]
    points = np.zeros((len(types), 2))
    if len(types) > 2:
        points = TSNE(perplexity=min(10, len(types) / 3), metric="cosine", random_state=0).fit_transform(embeddings)
    roots = [path_to(name)[0] for name in types]
    colours = {root: colormaps["tab10"](rank) for rank, (root, _) in enumerate(Counter(roots).most_common(10))}
    figure = Figure(figsize=(14, 11), layout="constrained")
    axes = figure.subplots()
    for name, root, (x, y) in zip(types, roots, points, strict=True):
        colour = colours.get(root, "black")
        axes.scatter(x, y, s=60 if name == root else 18, color=colour)
        label = name if name == root else name.rsplit("/", 1)[-1]
        axes.annotate(label, (x, y), (4, 3), textcoords="offset points", size=8, color=colour, parse_math=False)
    axes.set(title="Type embeddings (t-SNE), coloured by root", xticks=[], yticks=[])
    return figure


def reliability_plot(evaluation: Evaluation) -> Figure:
    scores, shares, sizes = zip(*reliability(*zip(*evaluation.claims, strict=True)), strict=True)
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="grey")
    axes.plot(scores, shares, "o-")
    for score, share, size in zip(scores, shares, sizes, strict=True):
        axes.annotate(str(size), (score, share), (4, -12), textcoords="offset points", size=8)
    title = f"Calibration error {evaluation.scores['calibration_error']:.3f}"
    axes.set(title=title, xlabel="mean score (with the number of scores)", ylabel="share on the gold path")
    return figure
