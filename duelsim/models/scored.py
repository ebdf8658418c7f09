"""Models in which each item has a hidden score, and chances follow from differences."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from duelsim._support import validate
from duelsim._support.arrays import Floats
from duelsim._support.limits import MAX_ITEMS
from duelsim.errors import InputError
from duelsim.models.model import Model, RandomModel, check_labels
from duelsim.models.preference_kernel import LOGISTIC, PROBIT, PreferenceKernel

Scores = Sequence[float] | Mapping[Any, float] | Floats


@frozen(eq=False)
class NormalScores(RandomModel):
    """Items whose scores are drawn from one normal distribution."""

    spread: float
    spread_error: float


@frozen(eq=False)
class UncertainScores(RandomModel):
    """Items whose scores are known roughly. Its ``labels``, ``scores`` and ``p`` are ``mean``'s."""

    mean: Model = field(repr=False)
    deviations: Floats = field(repr=False)

    def __getattr__(self, name: str) -> Any:
        if name == "mean" or name.startswith("_"):  # As while it is unpickled.
            raise AttributeError(name)
        return getattr(self.mean, name)


@frozen
class ScoredModels:
    """The models with one link from a difference in scores to a chance. Call it to build one."""

    name: str
    kind: int

    def __call__(
        self,
        n: int | Scores | None = None,
        spread: float = 1.0,
        *,
        scores: Scores | None = None,
        labels: Iterable[Any] | None = None,
        seed: int | None = None,
        features: Any = None,
        deviations: Scores | None = None,
        spread_error: float = 0.0,
    ) -> Model | RandomModel:
        """Give ``n``, for normal scores with deviation ``spread``, or the ``scores`` themselves.

        Scores are a list, or go by label. What is known only roughly is drawn: the ``scores`` with
        normal errors of these ``deviations``, and the ``spread`` with one of ``spread_error`` in
        its logarithm. Each run has a draw of its own, unless there is a ``seed``.
        """
        if (n is None) == (scores is None):
            raise InputError(
                f"{self.name} needs either n, for random scores, or the scores themselves."
            )
        spread_error = validate.number("spread_error", spread_error, 0, 5)
        model: Model | RandomModel
        if n is None or (isinstance(n, Iterable) and not isinstance(n, str)):
            if spread_error:
                raise InputError("spread_error goes with n. Give scores their own deviations.")
            mean = self.fixed(*_given("scores", scores if n is None else n, labels), features)
            model = mean if deviations is None else self._uncertain(mean, deviations)
        elif deviations is not None:
            raise InputError("deviations go with scores. Give n a spread_error.")
        else:
            n, spread = validate.count("n", n, 1, MAX_ITEMS), validate.number("spread", spread, 0)
            items = check_labels(labels, n), validate.features(features, n)
            draw = functools.partial(self._draw, spread, spread_error, *items)
            model = NormalScores(self.name, n, draw, spread, spread_error)
        if seed is None:
            return model
        return model.draw(np.random.default_rng(validate.count("seed", seed, 0)))

    def fixed(self, scores: Floats, labels: Sequence[Any], features: Any) -> Model:
        preferences = PreferenceKernel(self.kind, len(scores), scores)
        return Model(self.name, preferences, labels, merit=scores, features=features)

    def _uncertain(self, mean: Model, deviations: Any) -> UncertainScores:
        if hasattr(deviations, "keys"):
            deviations = [deviations.get(label) for label in mean.labels]
        values, _ = _given("deviations", deviations, None)
        if len(values) != mean.n or values.min() < 0:
            raise InputError(
                f"deviations must be {mean.n:,} numbers from 0 up, one for each score."
            )
        draw = functools.partial(self._draw_around, mean, values)
        return UncertainScores(mean.name, mean.n, draw, mean, values)

    def _draw(self, spread: float, error: float, labels: Any, features: Any, rng: Any) -> Model:
        # Sorted, so that item 0 is the best here too.
        scores = -np.sort(rng.normal(0, spread, len(labels)))
        return self.fixed(scores * rng.lognormal(0, error), labels, features)

    def _draw_around(self, mean: Model, deviations: Floats, rng: np.random.Generator) -> Model:
        scores = rng.normal(mean.preferences.values, deviations)
        return self.fixed(scores, mean.labels, mean.features)


bradley_terry = ScoredModels("bradley_terry", LOGISTIC)
"""``i`` beats ``j`` with chance ``1 / (1 + exp(s[j] - s[i]))``."""
thurstone = ScoredModels("thurstone", PROBIT)
"""``i`` beats ``j`` with chance ``Phi(s[i] - s[j])``."""


def plackett_luce(
    weights: Scores, *, labels: Iterable[Any] | None = None, features: Any = None
) -> Model:
    """``i`` beats ``j`` with chance ``w[i] / (w[i] + w[j])``: Bradley-Terry by its strengths."""
    values, names = _given("weights", weights, labels)
    if values.min() <= 0:
        raise InputError(f"weights holds {values.min()}, but every weight must be above 0.")
    return ScoredModels("plackett_luce", LOGISTIC).fixed(np.log(values), names, features)


def _given(name: str, numbers: Any, labels: Any) -> tuple[Floats, Sequence[Any]]:
    if hasattr(numbers, "keys"):
        labels = numbers.keys() if labels is None else labels
        numbers = [value for _, value in numbers.items()]
    values = validate.as_array(numbers)
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise InputError(f"{name} must be a list of finite numbers, one for each item.")
    validate.count(f"the number of {name}", len(values), 1, MAX_ITEMS)
    return values.astype(np.float64), check_labels(labels, len(values))
