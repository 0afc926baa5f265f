"""The budgets that bound the time and memory spent on one config. docs/evaluator.md lists them."""

FILE_BYTES = 2_000_000
INSTALLED_BYTES = 1_000_000
"""An installed package with more Python than this is not read."""
TOKENS = 500_000
"""In one file. Parsing needs about a kilobyte of memory for each."""
NESTING = 150
"""Depth of the syntax tree. Each operator of a chain and each `elif` is a level."""
STEPS = 1_200_000
"""One step is one expression evaluated, or as much work on a large value."""
FEWEST_STEPS = 5_000
"""Each time the steps run out, later calls get a quarter as many, down to this."""
CALL_DEPTH = 150
ITEMS = 1_000_000
CHARACTERS = 5_000_000
INTEGER_BITS = 10_000
VALUE_DEPTH = 200
"""Nesting of a value that is compared, printed, copied or used as a key."""

CHARACTERS_PER_STEP = 32
ITEMS_PER_STEP = 4
STEPS_PER_PARSED_CHARACTER = 2
"""For `eval` and `exec`: parsing is far slower than any other work on text."""
HOST_FRAMES = 6_000
"""Python frames that the evaluator itself may need at `CALL_DEPTH`."""
