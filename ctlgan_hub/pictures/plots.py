"""The t-SNE plots that both papers show."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE


def tsne_plot(features: np.ndarray, groups: Sequence[str], seed: int = 0) -> Figure:
    """A dot for each row of `features`, coloured by the name of its group."""
    points = TSNE(perplexity=min(30, math.sqrt(len(features))), random_state=seed).fit_transform(features)
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xticks": [], "yticks": []})
    for name in sorted(set(groups)):
        x, y = points[np.array(groups) == name].T
        axes.scatter(x, y, s=12, label=name)
    figure.legend(loc="outside right upper")
    return figure
