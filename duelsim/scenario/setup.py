"""What a combination builds: all that any process needs to make one of its runs."""

import functools
from typing import Any

from attrs import frozen

from duelsim.evaluators.evaluator import Evaluator
from duelsim.models.model import Model, RandomModel
from duelsim.protocol.declaration import Algorithm, told
from duelsim.scenario.plugins import bind_options, load_algorithm, running
from duelsim.scenario.user_code import UserCode
from duelsim.simulation import Run, simulate

MAX_RUNS = 10_000_000


@frozen(eq=False)
class Setup:
    """A combination, built. It can be sent to a worker, which then has no file to read."""

    algorithm: str | Algorithm
    options: dict[str, Any]
    code: UserCode | None
    """The plug-ins among the algorithm, the model and the evaluator."""
    model: Model | RandomModel
    evaluator: Evaluator
    settings: dict[str, Any]
    """Arguments of ``simulate``. Its epsilon is the one that answers are judged at."""
    own_epsilon: float | None
    """What the algorithm is told instead."""
    seed: int
    time_limit: float | None = None
    """CPU seconds after which a run in a batch is interrupted."""

    @functools.cached_property
    def loaded(self) -> Algorithm:
        """The algorithm with its options bound."""
        found = self.algorithm
        if isinstance(found, str):
            found = load_algorithm(found, self.code)
        bound = bind_options(found, self.options)
        return bound if self.own_epsilon is None else told(bound, epsilon=self.own_epsilon)

    def seed_of(self, run: int) -> int:
        """Return a run's seed. It is the same for every algorithm, which pairs the runs."""
        return self.seed * MAX_RUNS + run

    def simulate(self, run: int, trace: bool = False) -> Run:
        """Make one run."""
        seed = self.seed_of(run)
        with running(self.code):
            return simulate(
                self.loaded, self.model, self.evaluator, **self.settings, seed=seed, trace=trace
            )
