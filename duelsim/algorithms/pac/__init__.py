"""Algorithms that are right with probability ``1 - delta``: published ones, and textbook rivals."""

from .active_ranking import active_ranking as active_ranking
from .all_pairs import all_pairs_ranking as all_pairs_ranking
from .beat_the_mean import beat_the_mean_pac as beat_the_mean_pac
from .binary_search_ranking import binary_search_ranking as binary_search_ranking
from .borda import borda_max as borda_max
from .borda import borda_ranking as borda_ranking
from .feige import feige_max as feige_max
from .feige import feige_sort as feige_sort
from .knockout import knockout as knockout
from .lucb import lucb as lucb
from .mallows import mallows_mpi as mallows_mpi
from .mallows import mallows_mpr as mallows_mpr
from .merge_rank import merge_rank as merge_rank
from .opt_maximize import opt_maximize as opt_maximize
from .plpac import plpac as plpac
from .plpac import plpac_ampr as plpac_ampr
from .seq_eliminate import seq_eliminate as seq_eliminate
from .tournament_top_k import epsilon_quickselect as epsilon_quickselect
from .tournament_top_k import tournament_top_k as tournament_top_k
from .wald import wald_eliminate as wald_eliminate
from .wald import wald_quickselect as wald_quickselect
from .wald import wald_quicksort as wald_quicksort
from .wald_copeland import wald_copeland as wald_copeland
