"""Comparing instances with texts: the best name for each, and the best instances for a query.

A name's logit is the model's, less a penalty where the instance is not of that thing's size.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.naming.features import SMALL_VERTICES, InstanceFeatures
from sam3d.naming.model import Siglip, normalized
from sam3d.naming.vocabulary import default_names, typical_sizes
from sam3d.progress import Progress, silent
from sam3d.scans.truth.classes import normal_name

_LOGIT_SCALE = 112.7
"""The model's own."""
_TOO_SMALL, _TOO_LARGE, _MOST_PENALTY, _SIZE_NOISE_M = 2, 4, 8, 0.1
"""Weights of the squared log ratio of sizes. Too small costs less: it may be a part."""
_SIZE_TEMPERATURE, _QUERY_TEMPERATURE = 0.15, 0.04
_BEST_WITHIN = 2.5


class Match(NamedTuple):
    """An instance as the answer to a query."""

    instance: int
    score: float
    """A logit: only differences within one search mean anything."""
    is_best: bool
    """Whether it is nearly as good as the first."""


def best_names(
    features: InstanceFeatures, names: Sequence[str], model: Siglip, progress: Progress = silent
) -> dict[int, str]:
    """For each instance, the one of `names` that fits it best."""
    if not len(features.instances):
        return {}
    texts = model.texts([*map(normal_name, names)], progress)
    by_default_name = _size_penalties(features.sizes_m)
    places = {name: place for place, name in enumerate(default_names())}
    columns = np.array([places.get(normal_name(name), -1) for name in names])
    penalties = by_default_name[:, columns]
    if (is_other := columns < 0).any():  # Those borrow the sizes of the default names like them.
        likeness = _likeness(texts[is_other], model.texts(default_names(), progress))
        weights = _softmax(likeness / _SIZE_TEMPERATURE)
        penalties[:, is_other] = -np.log(np.exp(-by_default_name) @ weights.T)
    best = (_LOGIT_SCALE * features.vectors @ texts.T - penalties).argmax(axis=1)
    return {int(i): names[place] for i, place in zip(features.instances, best, strict=True)}


def require_query(text: str) -> None:
    if not normal_name(text):
        raise Sam3dError('There is nothing to search for. Give a text, such as "a chair".')


def search(
    features: InstanceFeatures,
    query: str,
    typed: Mapping[int, str],
    model: Siglip,
    progress: Progress = silent,
) -> list[Match]:
    """Best first, after the instances whose `typed` name has every word of the query.

    The score adds the model's logit for the query to the log probability that the instance is one
    of the things that the query is about. That is what finds chairs for "something to sit on".
    """
    defaults, text = model.texts(default_names(), progress), model.query(query, progress)
    logits = _LOGIT_SCALE * features.vectors @ defaults.T - _size_penalties(features.sizes_m)
    kinds = _softmax(logits)
    if rows := np.flatnonzero(np.isin(features.instances, list(typed))).tolist():
        names, places = np.unique(
            [normal_name(typed[i]) for i in features.instances[rows].tolist()], return_inverse=True
        )
        own = _likeness(model.texts(names.tolist(), progress), defaults)
        kinds[rows] = _softmax(own / _QUERY_TEMPERATURE)[places]
    likeness = _likeness(text[None], defaults)[0]
    directness = 1 - 0.75 * likeness.max()  # a default name adds little to its own probability
    scores = directness * _LOGIT_SCALE * features.vectors @ text
    scores = scores + np.log(kinds @ _softmax(likeness / _QUERY_TEMPERATURE))
    scores += np.log(np.minimum(features.vertices / SMALL_VERTICES, 1))  # dust looks like anything

    words = set(normal_name(query).split())
    named = {i for i, name in typed.items() if words <= set(normal_name(name).split())}
    by_id = dict(zip(features.instances.tolist(), scores.tolist(), strict=True))
    top = max(by_id.values(), default=0.0)
    by_id |= dict.fromkeys(named, top)
    order = sorted(by_id, key=lambda i: (i not in named, -by_id[i], i))
    return [Match(i, round(by_id[i], 3), by_id[i] >= top - _BEST_WITHIN) for i in order]


def _size_penalties(sizes_m: Array) -> Array:
    """(N, default names) for (N, 2) lengths and heights."""
    typical = np.array(list(typical_sizes().values()))
    ratios = np.log((sizes_m[:, None] + _SIZE_NOISE_M) / (typical + _SIZE_NOISE_M))
    penalties = np.where(ratios > 0, _TOO_LARGE, _TOO_SMALL) * ratios**2
    return np.asarray(np.minimum(penalties, _MOST_PENALTY).sum(axis=2))


def _likeness(texts: Array, defaults: Array) -> Array:
    """Cosines between texts' features, without what all names have in common."""
    mean = defaults.mean(axis=0)
    return np.asarray(normalized(texts - mean) @ normalized(defaults - mean).T, np.float64)


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
