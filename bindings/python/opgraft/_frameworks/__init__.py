"""An adapter for each array library. `registry` finds the one for an array."""
