"""What kind each annotator is, from how well the other votes forecast theirs.

Annotators come from a crowd of unknown make-up. Until the votes show that they differ, everyone
is believed, so doubting a good crowd costs little.
"""

import itertools

import numpy as np

from duelsim._support.arrays import Floats
from duelsim.estimation.propagation import KINDS

_MIXES = itertools.product((0.02, 0.25), (0.03, 0.15, 0.35, 0.6), (0.01, 0.06))
_MIXED_CROWDS = np.array([(1 - sum(others), *others) for others in _MIXES])
"""The make-ups that a crowd may have: its share of each kind."""
_ALIKE_CROWDS = np.array([1.0, 0.7, 0.35, 0.0])
"""The reliability that everyone may seem to share."""
_ALIKE_PRIOR = np.array([0.6, 0.2, 0.1, 0.1])
_OVERLAP = 1.5
"""Two votes that agree each count for the other, so a crowd's evidence is in up to twice."""

# A log-likelihood is nearly a parabola in reliability, so three kinds give it at any other.
_BETWEEN = np.vander(_ALIKE_CROWDS, 3) @ np.linalg.inv(np.vander(KINDS[:3]))


def kind_chances(evidence: Floats, presumption: float) -> Floats:
    """Return each annotator's chance of each kind, given their log-likelihoods under each.

    ``presumption`` is the prior odds that annotators are all alike.
    """
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    likelihood = np.exp(evidence.clip(-200))
    by_crowd = likelihood @ _MIXED_CROWDS.T
    mixed = np.log(by_crowd).sum(axis=0) / _OVERLAP
    # If all are alike, they count as careful however little they agree: it is the items that
    # are closer than they seemed.
    alike = _BETWEEN @ evidence[:, :3].sum(axis=0) / _OVERLAP
    best = max(mixed.max(), alike.max())
    crowds = np.exp(mixed - best) / len(mixed)
    all_alike = presumption * _ALIKE_PRIOR @ np.exp(alike - best)
    chances = likelihood * ((crowds / by_crowd) @ _MIXED_CROWDS)
    chances[:, 0] += all_alike
    return np.asarray(chances / (crowds.sum() + all_alike))
