"""Attributes and times as small integers that a model can count or embed."""

import numpy as np
import pandas as pd

from tracemend.methods.events import EMPTY, Attribute, Events

_QUANTILES = 16
_MAX_VALUES = 1_000
_MAX_COLUMNS = 40
_RARE = 1


def gap_bucket(seconds: np.ndarray, resolution: float) -> np.ndarray:
    """A log scale with `resolution` buckets per factor of e, after three for unknown, no time at all and overlap."""
    scale = np.clip(np.log(np.maximum(np.nan_to_num(seconds), 1e-9)) + 3, 0, 22)
    return np.select([np.isnan(seconds), seconds == 0, seconds < 0], [0, 1, 2], 3 + scale * resolution).astype(np.int8)


def measure_total_variation(first: np.ndarray, second: np.ndarray) -> float:
    """The total variation between two histograms of counts, less what sampling explains; 0 if either is empty."""
    if not (first.any() and second.any()):
        return 0
    combined = (first + second) / (first.sum() + second.sum())
    noise = np.sqrt(combined * (1 - combined) * (1 / first.sum() + 1 / second.sum()))
    return float(np.maximum(first / first.sum() - second / second.sum() - 1.5 * noise, 0).sum())


def pooled(attribute: Attribute, numeric: bool = True) -> np.ndarray:
    """A token for each of an attribute's codes: numbers by quantile, and rare values as one. Empty stays `EMPTY`."""
    counts = np.bincount(attribute.codes, minlength=len(attribute.texts))
    tokens = np.full(len(counts), _RARE, np.int32)
    numbers = np.full(len(counts), np.nan)
    if numeric and len(counts) > 2 * _QUANTILES:
        texts = attribute.texts.str.replace(",", ".")
        numbers = pd.to_numeric(texts.where(texts.str.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?")), errors="coerce")
        numbers = np.asarray(numbers, float)
    is_number = np.isfinite(numbers)
    if is_number.mean() > 0.9:
        order = np.flatnonzero(is_number)[np.argsort(numbers[is_number])]
        below = np.cumsum(counts[order]) - counts[order]
        tokens[order] = _RARE + 1 + below * _QUANTILES // max(counts[order].sum(), 1)
    else:
        least = 5 if len(attribute.codes) > 1_000 else 2
        common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= least), _MAX_VALUES)]
        tokens[common] = _RARE + 1 + np.arange(len(common))
    tokens[EMPTY] = EMPTY
    return tokens


def useful_columns(events: Events) -> dict[str, np.ndarray]:
    """The pooled tokens of the attributes worth reading. Of very many, those that say most about the label."""
    found = {name: pooled(attribute, name != events.resource) for name, attribute in events.attributes.items()}
    found = {
        name: tokens
        for name, tokens in found.items()
        if np.ptp(tokens[events.attributes[name].codes]) or name == events.resource
    }
    if len(found) <= _MAX_COLUMNS:
        return found
    sample = events.examples[:: len(events.examples) // 50_000 + 1]

    def label_entropy(name: str) -> float:
        tokens = found[name][events.attributes[name].codes[sample]]
        cell = pd.factorize(tokens.astype(np.int64) * len(events.activities) + events.label[sample])[0]
        # Leaving each event out of its own counts keeps a column of many values from looking informative.
        share = (np.bincount(cell)[cell] - 1 + 1 / len(events.activities)) / np.bincount(tokens)[tokens]
        return -np.inf if name == events.resource else float(-np.log(share).mean())

    best = sorted(found, key=label_entropy)[:_MAX_COLUMNS]
    return {name: tokens for name, tokens in found.items() if name in best}
