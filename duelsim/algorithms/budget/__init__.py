"""Algorithms for a fixed budget: duelsim's adaptive ones, and the methods in use elsewhere.

They promise nothing, and all answer from the same estimator. docs/results/budget.md compares them.
"""

from .adaptive import adaptive_max as adaptive_max
from .adaptive import adaptive_ranking as adaptive_ranking
from .adaptive import adaptive_top_k as adaptive_top_k
from .quicksort import repeated_quicksort as repeated_quicksort
from .rounds import random_pairs as random_pairs
from .rounds import sequential_halving as sequential_halving
from .rounds import swiss as swiss
