"""Ranking by meaning."""

import numpy as np

from apps.inference import embeddings
from apps.search import nearest, selectors
from apps.search.postings import Array

# Every text is somewhat like every other. Below this, meaning alone makes no hit.
_LEAST_ALONE = 0.2
_ENOUGH_FOR_A_MEDIAN = 10


def score(query: str, allowed: Array) -> Array | None:
    """From 0 to 1 by entry number, or None if meaning cannot take part just now."""
    embedder = embeddings.configured()
    if embedder is None or not selectors.last_embedded(embedder.model):
        return None
    if (vector := embedder.embed_query(query)) is None:
        return None
    numbers, cosines = nearest.to(nearest.normalised(vector), embedder.model, allowed)
    if not len(numbers):
        return None
    # Models differ in how alike they find unrelated texts, so that much is taken off.
    usual = min(np.median(cosines), 0.9) if len(cosines) >= _ENOUGH_FOR_A_MEDIAN else 0
    values = np.zeros(len(allowed), np.float32)
    values[numbers] = ((cosines - usual) / (1 - usual)).clip(0, 1)
    return values


def fuse(words: Array, meaning: Array) -> Array:
    return np.where((words > 0) | (meaning >= _LEAST_ALONE), (words + meaning) / 2, 0)


def alone(meaning: Array) -> Array:
    return np.where(meaning >= _LEAST_ALONE, meaning, 0)
