"""Attempts to name the wearer, after learning from each wearer's earlier windows."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from hfedsl.arrays import Floats, Integers
from hfedsl.errors import HfedslError
from hfedsl.study.audit.decoders import narrowed
from hfedsl.study.audit.transcript import Transcript

MOST_VALUES = 60_000_000
MOST_WEARERS = 100  # the cost is windows times wearers; among fewer, naming is only easier


def reidentify(transcript: Transcript, batch: int) -> dict[str, float]:
    """Balanced accuracies. Each window is represented by its last release."""
    truth, random = transcript.truth, np.random.default_rng(0)
    # A store keeps each label's windows in the order of time.
    ranks = pd.Series(np.arange(len(truth.labels))).groupby(truth.label_groups).rank(pct=True)
    released = random.permutation(np.flatnonzero(transcript.releases.any(axis=1)))
    candidates = pd.unique(truth.wearers[released])[:MOST_WEARERS]
    released = released[np.isin(truth.wearers[released], candidates)]
    released = released[: MOST_VALUES // transcript.latest.shape[1]]
    is_later = ranks.to_numpy()[released] > 0.5
    earlier, later = released[~is_later], released[is_later]
    wearers, known = np.unique(truth.wearers[earlier], return_inverse=True)
    later = later[np.isin(truth.wearers[later], wearers)]
    if len(wearers) < 2 or not len(later):
        raise HfedslError("the run released too few windows for an audit to learn from")
    actual = np.searchsorted(wearers, truth.wearers[later])

    label_counts = np.full((len(wearers), len(truth.classes)), 0.5)
    np.add.at(label_counts, (known, truth.labels[earlier]), 1)
    label_odds = np.log(label_counts / label_counts.sum(axis=1, keepdims=True)).T[
        truth.labels[later]
    ]

    cuts = narrowed(
        *(transcript.latest[numbers].astype(np.float32) for numbers in (earlier, later))
    )
    labels = np.eye(len(truth.classes), dtype=np.float32)
    learn, apply = (
        np.hstack([c, labels[truth.labels[n]]]) for c, n in zip(cuts, (earlier, later), strict=True)
    )
    classifier = MLPClassifier(
        (128,),
        batch_size=min(256, len(learn)),
        learning_rate_init=3e-3,
        max_iter=20,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(
            learn, known, sample_weight=len(known) / len(wearers) / np.bincount(known)[known]
        )
    cut_odds = np.log(classifier.predict_proba(apply) + 1e-12)
    return {
        "reidentification": _balanced_accuracy(cut_odds, actual, 1),
        "reidentification_from_batch": _balanced_accuracy(cut_odds, actual, batch),
        "reidentification_from_label": _balanced_accuracy(label_odds, actual, 1),
        "reidentification_from_batch_labels": _balanced_accuracy(label_odds, actual, batch),
        "reidentification_by_chance": 1 / len(wearers),
    }


def _balanced_accuracy(log_odds: Floats, actual: Integers, batch: int) -> float:
    recalls = []
    for wearer in np.unique(actual):
        own = log_odds[actual == wearer]
        batches = np.add.reduceat(own, np.arange(0, max(1, len(own) - batch + 1), batch))
        recalls.append(np.mean(batches.argmax(axis=1) == wearer))
    return float(np.mean(recalls))
