"""The most that a request may hold. docs/configuration.md states these."""

ARMS = 10_000
BATCH = 10_000
BODY_BYTES = 8 * 2**20
NESTING = 200
PAGE = 1000
NAME_LENGTH = 200
TEXT_LENGTH = 1000
PAYLOAD_BYTES = 16 * 2**10
# Keep cubes of sums finite, and counts exact as floats.
MAGNITUDE = 1e15
COUNT = 10**12
SECONDS = 10 * 366 * 24 * 3600

EXPERIMENTS = 20_000
GOAL_DEPTH = 64
GOAL_SIZE = 100_000
SEQUENCE_LENGTH = 40
TABLE_ROWS = 5000
STRATEGY_NODES = 100_000
SOLVING_SECONDS = 60
