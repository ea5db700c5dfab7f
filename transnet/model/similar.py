"""Sets of similar samples, which are held out together so that no sample is predicted by its own replicates."""

import numpy as np

from transnet.compiled.struct import Floats

_MOST_SETS = 10  # two to a fold: more would split the related conditions of one study
_MOST_CLUSTERED = 2000  # samples; Ward's method needs the distance of every pair


def similar_sets(levels: Floats, least: int) -> list[str]:
    """Label each sample with its Ward cluster. `levels` is standardised factors x samples.

    Clusters join while that adds under half as much to their sum of squares as joining two random samples would, and
    until at most ten are left. At least `least` are left, if so many samples differ.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    clustered = levels
    if levels.shape[1] > _MOST_CLUSTERED:
        clustered = levels[:, np.random.default_rng(0).choice(levels.shape[1], _MOST_CLUSTERED, replace=False)]
    products = clustered.T @ clustered
    squares = products.diagonal()
    distances = (squares[:, None] + squares - 2 * products)[np.triu_indices(len(squares), 1)]
    tree = ward(np.sqrt(np.round(distances, 9).clip(0)))  # rounded, so that copies are at no distance
    apart = 1 + int(np.sum(tree[:, 2] ** 2 > distances.mean() / 2))
    labels = fcluster(tree, max(least, min(apart, _MOST_SETS)), "maxclust")
    if clustered is not levels:
        centres = np.array([clustered[:, labels == label].mean(axis=1) for label in np.unique(labels)])
        labels = np.argmin(np.sum(centres**2, axis=1, keepdims=True) - 2 * centres @ levels, axis=0)
    return [str(label) for label in labels]
