"""Times placements on a device, and fits the numbers of jit/cost/machine.cpp to those times."""

# The section of the benchmark whose rows are never fitted to.
HELD_OUT = "held-out"
