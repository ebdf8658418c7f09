"""duelsim's own algorithms: the published guarantees for fewer votes and less waiting.

Their proofs are in docs/results/proofs.md.
"""

from .borda import fast_borda_max as fast_borda_max
from .maximum import fast_max as fast_max
from .ranking import fast_ranking as fast_ranking
from .top_k import fast_top_k as fast_top_k
