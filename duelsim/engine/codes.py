"""The small integers that kernels and Python exchange."""

NONE = -1

# In place of an opponent.
ANYONE_CODE = -1
THUMB = -2

# The rows of a batch's pairs, and those of its tallies. Each pair has a column in both.
A, B, LIMIT = range(3)
WINS, VOTES, WON, DECIDED = range(4)

# What came of a vote, in the order of `SHARES`. For a thumb, LEFT is up and RIGHT is down.
LEFT = 0
RIGHT = 1
TIE = 2
NO_ANSWER = 3
SKIP = 4

# Why a kernel returned early. Results are never negative.
BOUNDS_MISSING = -2
TRACE_FULL = -3
OUT_OF_BUDGET = -4
PAUSED = -5  # Only so that Python can see Ctrl-C.
UNANSWERABLE = -6  # The model has nothing to say on the pair or thumb.
CALLBACK_DUE = -7
BAD_DUEL = -8
POLICY_DONE = -9
SWITCH_DUE = -29  # The next vote is drawn from another model.
NOT_ELIGIBLE = -30  # Votes are wanted, but none that this annotator may take.
BLOCKS_FULL = -31
ELIGIBILITY_FULL = -32

# In place of a stopping rule, whose numbers start at 1.
POLL = -1
PLAY = -2
