"""Mechanisms that rank a forum's posts on a few reviews each, with most care for the top.

The paper's "erf" is read as ``Phi(alpha x)``, the scaling that puts the threshold of Theorem 5.1 at
1, as printed.
"""

from .ladder import ladder as ladder
from .queue_tournament import queue_tournament as queue_tournament
from .sampling import rank_biased_sampling as rank_biased_sampling
from .sampling import thumbs as thumbs
from .static_tournament import static_tournament as static_tournament
