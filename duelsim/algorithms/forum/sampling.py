"""Reviews of items drawn with a bias to the top of the ranking: by comparison, or by thumbs."""

from duelsim._support.arrays import Ints
from duelsim.algorithms.forum.elo import DEFAULT_STEP, Step
from duelsim.algorithms.forum.forum import (
    DEFAULT_GAMMA,
    DEFAULT_REVIEWS_PER_ITEM,
    SOURCE,
    Forum,
    check_bandwidth,
)
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Rate, Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", guarantee="none", takes_arrivals=True, source=SOURCE)
def rank_biased_sampling(
    task: Task,
    reviews_per_item: float = DEFAULT_REVIEWS_PER_ITEM,
    gamma: float = DEFAULT_GAMMA,
    discount: float = 0.0,
    step: Step = DEFAULT_STEP,
) -> Steps[Ints]:
    """Draw rank r in proportion to r^-gamma, compare it with rank r + 1, and update both.

    Cost: ``reviews_per_item`` votes for each item that has arrived.

    Ranks are drawn by estimate minus ``discount`` times age in seconds, which is our formula
    for the paper's time discounting. The answer is by estimate alone.

    Ranks run from 1 to ``n - 1``, and equal estimates rank by arrival. Reviews that overlap draw
    from the ranking as it stands.
    """
    return (yield from Forum(task, check_bandwidth(reviews_per_item), gamma, discount, step).run())


@algorithm(goal="ranking", assumes=["thumbs"], guarantee="none", takes_arrivals=True, source=SOURCE)
def thumbs(
    task: Task,
    reviews_per_item: float = DEFAULT_REVIEWS_PER_ITEM,
    gamma: float = DEFAULT_GAMMA,
    discount: float = 0.0,
    step: Step = DEFAULT_STEP,
) -> Steps[Ints]:
    """Draw rank r in proportion to r^-gamma, and ask for a thumb up or down on that item alone.

    The paper's baseline, with the cost and options of ``rank_biased_sampling``. The update is
    ours: a thumb counts as a comparison with a fixed score of 0.
    """
    forum = _ThumbsForum(task, check_bandwidth(reviews_per_item), gamma, discount, step)
    return (yield from forum.run())


class _ThumbsForum(Forum):
    def sampled_review(self) -> Steps[None]:
        item = self.item_at(self.draw_place(self.arrived))
        self.elo.rated(item, (yield Rate(item)))
        self.rescore(item)
